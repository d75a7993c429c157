"""Which of the user's tensors a queue or a buffer hands out."""

from collections import defaultdict, deque

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.schedule.ascendc.core import Core
from ascend_nb.schedule.ascendc.values import View


class Queues:
    def __init__(self, core: Core, tensors: dict[str, View]) -> None:
        self._core, self._tensors = core, tensors
        self._waiting = defaultdict[str, deque[View]](deque)
        self._last: dict[str, View] = {}
        self._holder: dict[str, str] = {}  # for a tensor that is not freed: its variable

    def put(self, queue: str, view: View) -> None:
        self._waiting[queue].append(view)
        self._last[queue] = view

    def free(self, view: object) -> None:
        if isinstance(view, View):
            self._holder.pop(view.tensor, None)

    def take(self, owner: str, call: str, variable: str, own: View | None) -> View:
        """The first in the queue, or the variable's ``own`` tensor, or that of the queue."""
        if call == "DeQue" and self._waiting[owner]:
            return self._waiting[owner].popleft()
        view = own or self._tensors.get(owner) or self._last.get(owner)
        if not view:
            raise AscendError(
                tr(
                    "no tensor is named {name!r:.60}. Pass an array under the name of the "
                    "variable or of its queue. The tensors are {tensors}.",
                    name=variable or owner,
                    tensors=listing(self._tensors),
                )
            )
        if call == "Get":
            if (first := self._last.setdefault(owner, view)).tensor != view.tensor:
                self._core.remark(
                    f"shared {view.tensor}",
                    tr(
                        "{first} and {second} are both at the start of {owner}, so on the device "
                        "they share memory, but here they do not. Pass one array named {owner} "
                        "instead.",
                        first=first.tensor,
                        second=view.tensor,
                        owner=owner,
                    ),
                )
            self._last[owner] = view
        elif call != "GetWithOffset":
            holder = self._holder.setdefault(view.tensor, variable)
            if holder != variable and view is not own:
                raise AscendError(
                    tr(
                        "{owner} gives a second tensor while {holder} is not freed, but has only "
                        "one array. Pass another array under the name of the variable that this "
                        "line assigns.",
                        owner=owner,
                        holder=holder,
                    )
                )
        return view
