"""Precision dumps of msprobe: configure one, read it, and find two runs' first divergence."""

from ascend_nb.precision.comparing.comparison import Comparison, compare
from ascend_nb.precision.config.check import ConfigCheck, check_config
from ascend_nb.precision.dump import Dump, load
from ascend_nb.precision.origin import Origin

__all__ = ["Comparison", "ConfigCheck", "Dump", "Origin", "check_config", "compare", "load"]
