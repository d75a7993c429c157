"""What other packages may import from here, besides the names for users."""

from ascend_nb.profile import library
from ascend_nb.profile.advice import SYNTHETIC
from ascend_nb.profile.analysis.diagnosis.explain import Explanation
from ascend_nb.profile.analysis.diagnosis.rules import evidence_text, value_text
from ascend_nb.profile.analysis.job.rank_paths import is_a_job
from ascend_nb.profile.analysis.job.ranks import Ranks, open_rank, survey
from ascend_nb.profile.analysis.kernel.efficiency import Roofs
from ascend_nb.profile.analysis.kernel.work import device_of
from ascend_nb.profile.analysis.runs.changes import by_part
from ascend_nb.profile.analysis.runs.compare import gap
from ascend_nb.profile.analysis.step.gap_causes import CAUSES
from ascend_nb.profile.analysis.step.memory import MemoryPeak, on_device
from ascend_nb.profile.analysis.step.timeline import PARTS
from ascend_nb.profile.analysis.tables import noted
from ascend_nb.profile.cleaned import Blocks
from ascend_nb.profile.details import Kernel, KernelDetails, ProfileDetails
from ascend_nb.profile.metrics.platforms import platform
from ascend_nb.profile.profile import with_chip
from ascend_nb.profile.readers.joins import expand
from ascend_nb.profile.readers.locate import SYNTHETIC_MARK, is_device
from ascend_nb.profile.readers.raw import records
from ascend_nb.profile.recording import TASKS
from ascend_nb.profile.scenes.job import scene_of_ranks
from ascend_nb.profile.summary import START_HEADER
from ascend_nb.profile.table import for_users
from ascend_nb.profile.tables import how_to_capture, stored

__all__ = [
    "CAUSES",
    "PARTS",
    "START_HEADER",
    "SYNTHETIC",
    "SYNTHETIC_MARK",
    "TASKS",
    "Blocks",
    "Explanation",
    "Kernel",
    "KernelDetails",
    "MemoryPeak",
    "ProfileDetails",
    "Ranks",
    "Roofs",
    "by_part",
    "device_of",
    "evidence_text",
    "expand",
    "for_users",
    "gap",
    "how_to_capture",
    "is_a_job",
    "is_device",
    "library",
    "noted",
    "on_device",
    "open_rank",
    "platform",
    "records",
    "scene_of_ranks",
    "stored",
    "survey",
    "value_text",
    "with_chip",
]
