"""Each kernel's FLOPs and bytes, and why they are only a bound or are missing."""

from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb.errors import listing
from ascend_nb.formula.api import Floats, Groups, Mask
from ascend_nb.locale import marked, tr
from ascend_nb.ops.api import Remark
from ascend_nb.profile.analysis.kernel.kernels import Kernels
from ascend_nb.profile.table import categorical, for_users

_WITHHELD = marked(
    "The estimate is more than the chip could do in the duration, so it is withheld."
)
_CAUSAL = marked(
    "The cube did too little for dense attention, so it counts as causal, with half the FLOPs."
)
_DENSE = marked(
    "The cube did enough for dense attention, so it counts as dense. This is an upper bound."
)
_COUNTED = marked("The figure is an upper bound from the counters, which count padding as work.")
_MC2 = marked("Its duration includes communication, so its MFU is a lower bound.")


def _sentences(remarks: Any, added: dict[str, Mask]) -> Any:
    """A remark's text, then each further sentence that holds. Each case is put together once."""
    cases = Groups.of({"": remarks, **added}, len(remarks))
    said = []
    for number, *holds in zip(*cases.keys.values(), strict=True):
        more = (tr(text) for text, does in zip(added, holds, strict=True) if does)
        said.append(" ".join([tr(list(Remark)[int(number)].text), *more]).strip() or None)
    return for_users(categorical(said, cases.codes))


class Estimates:
    """The mean of a call, for each kernel. It is withheld if any call's figure is impossible."""

    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self.flops, self.flops_withheld = self._checked("flops")
        self.bytes, self.bytes_withheld = self._checked("bytes")
        is_estimated = ~np.isnan(self.flops) & ~kernels.anywhere("not missing(given_flops)")
        self.is_causal = is_estimated & kernels.anywhere("model_flops < shape_flops")
        self._is_counted = is_estimated & ~kernels.anywhere("not missing(model_flops)")
        self._is_loose = is_estimated & ~self.is_causal & kernels.anywhere("shape_flops_is_bound")
        self.flops_is_bound = self._is_counted | self._is_loose

    def _checked(self, name: str) -> tuple[Floats, Mask]:
        kernels = self._kernels
        withheld = kernels.anywhere(f"missing({name}) and not missing(claimed_{name})")
        means = kernels.reduce("mean", kernels.scope.numbers(name))
        return np.where(withheld, np.nan, means), withheld

    def _remarks(self, of_tasks: Any, *other_sources: str) -> Any:
        """Calls of one kernel can differ in dtypes and outputs. Any remark wins over none."""
        remarks = np.nan_to_num(self._kernels.reduce("max", of_tasks.astype(float)))
        for name in other_sources:
            remarks[self._kernels.anywhere(f"not missing({name})")] = Remark.NONE
        return remarks

    @cached_property
    def flops_notes(self) -> Any:
        kernels = self._kernels
        is_attention = kernels.anywhere('op_class == "attention"')
        added = {
            _CAUSAL: self.is_causal,
            _DENSE: self._is_loose & ~self._is_counted & is_attention,
            _COUNTED: self._is_counted,
            _WITHHELD: self.flops_withheld,
            _MC2: ~np.isnan(self.flops) & kernels.anywhere("communicates"),
        }
        return _sentences(self._remarks(kernels.scope.work.flops_remarks(), "given_flops"), added)

    @cached_property
    def bytes_notes(self) -> Any:
        work = self._kernels.scope.work
        remarks = self._remarks(work.bytes_remarks(), "given_bytes", "counted_bytes")
        added = {_WITHHELD: self.bytes_withheld}
        if unknown := work.calls.unknown_dtypes():
            named = tr("The profile's unknown dtypes are: {dtypes}.", dtypes=listing(unknown))
            added[named] = remarks == Remark.UNKNOWN_DTYPE
        return _sentences(remarks, added)
