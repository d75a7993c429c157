"""Precision dumps of msprobe: configure one, read it, and find where two runs part."""

from ascend_nb.precision._comparison import Comparison, compare
from ascend_nb.precision._config import ConfigCheck, check_config
from ascend_nb.precision._dump import Dump, load
from ascend_nb.precision._origin import Origin

__all__ = ["Comparison", "ConfigCheck", "Dump", "Origin", "check_config", "compare", "load"]
