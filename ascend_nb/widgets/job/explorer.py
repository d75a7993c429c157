"""The job explorer."""

from collections.abc import Iterable
from typing import Any

import ipywidgets
import traitlets

from ascend_nb import widgets
from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.profile import load_many
from ascend_nb.profile.api import Ranks, open_rank, survey
from ascend_nb.samples import sample
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.timeline.viewer import TimelineViewer

render = templates(__package__)
_VERDICTS = {"late": 0, "slow": 1, "other work": 2, "typical": 3}


class JobExplorer(Explorer):
    """All ranks of a job: each one's split of the step, the verdicts, and the longest waits.

    ``selection`` is a rank or None, and ``explorer`` is the explorer that is open on it. ``ranks``
    is as from ``load_many``, and ``stragglers`` and ``collectives`` are its tables. Without a job,
    the synthetic sample opens.
    """

    _styles = ("views/profile/profile.css", "widgets/job/job.css")
    selection = traitlets.Any(None, allow_none=True)

    def __init__(
        self, job: Ranks | PathLike | Iterable[PathLike] | None = None, *, selection: Any = None
    ) -> None:
        job = sample("job") if job is None else job
        self.ranks = job if isinstance(job, Ranks) else load_many(job)
        found = survey(self.ranks)
        self.stragglers, self.collectives = found.stragglers(0.05), found.collectives()
        self._rows = found.by_step(self.stragglers).sort_values(
            "verdict", key=lambda verdicts: verdicts.map(_VERDICTS), kind="stable"
        )
        super().__init__()
        self.explorer: Explorer | None = None
        self._clicked: str | None = None
        """The clicked row's path, since two captures can have the same rank."""
        self._opened: str | None = None
        self.selection = selection
        self._body, self._heading = self._pane(is_result=False), self._pane()
        self._holder = ipywidgets.VBox()
        self.add_class("anb-job")
        self._viewer: TimelineViewer | None = None
        self._switch, self._lanes = self._pane(is_result=False), box("anb-timeline-place")
        parts = self._body, self._switch, self._lanes, self._alert, self._heading, self._holder
        self._start(*parts, inputs=("selection",))

    @property
    def timeline(self) -> TimelineViewer:
        """All ranks against time. It is made on first use, as it reads every rank again."""
        if self._viewer is None:
            self._viewer = TimelineViewer(self.ranks)
        return self._viewer

    def _on_timeline(self, _: str) -> None:
        self._lanes.children = [] if self._lanes.children else [self.timeline]

    def _on_path(self, path: str) -> None:
        self._clicked = path
        self._on_rank(str(self._rows["rank"][self._rows["path"] == path].iloc[0]))

    def _on_rank(self, rank: str) -> None:
        self.selection = int(rank) if rank else None
        self._reveal(".anb-job-rank")

    def _update(self) -> None:
        path = None
        if self.selection is not None:
            paths = self._rows["path"][[rank == self.selection for rank in self._rows["rank"]]]
            if paths.empty:
                raise AscendError(
                    tr(
                        "This job has no rank {rank!r:.40}. Its ranks are {ranks}.",
                        rank=self.selection,
                        ranks=listing(self.stragglers["rank"]),
                    )
                )
            path = self._clicked if self._clicked in set(paths) else paths.iloc[0]
        if path != self._opened:
            before = self.explorer
            self.explorer = widgets.explore(open_rank(self.ranks, path)) if path else None
            self._holder.children, self._opened = [self.explorer] if self.explorer else [], path
            if before:
                before.close()

    def _draw(self) -> None:
        self._body.html = self._html(self._screen)
        self._switch.html = render("switch", is_open=bool(self._lanes.children))
        ranks = self._rows["rank"][self._rows["path"] == self._opened]
        self._heading.html = render("rank", ranks=ranks.tolist())

    def _html(self, screen: Screen) -> str:
        ranks = screen.table("ranks", self._rows, label=tr("Ranks"))
        waits = screen.table("waits", self.collectives, label=tr("Waits"))
        ranks.select(lambda row: ("path", row["path"]), self._rows["path"] == self._opened)
        waits.select(lambda row: ("rank", str(row["late_rank"])))
        return render(
            "job",
            ranks=ranks,
            waits=waits,
            longest=self._rows["span_us"].max(),
            notes=self.stragglers.notes,
            wait_notes=self.collectives.notes[:1],
            screen=screen,
        )

    def _static_html(self) -> str:
        return self._with_rank(self.explorer.snapshot().data if self.explorer else "")

    def _opened_html(self) -> str:
        return self._with_rank(self.explorer._saved_html() if self.explorer else "")  # noqa: SLF001

    def _with_rank(self, rank: object) -> str:
        lanes = self.timeline.snapshot().data if self._lanes.children else ""
        return f'<div class="anb-job">{self._html(self._screen.still())}</div>{lanes}{rank}'

    def __repr__(self) -> str:
        return f"<JobExplorer on {self.ranks!r}>"
