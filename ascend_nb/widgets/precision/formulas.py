"""The formula editor, over the statistics of a precision dump or comparison."""

import pandas as pd

from ascend_nb.common.files import package_data
from ascend_nb.formula import Result
from ascend_nb.formula.api import TableScope, function_completions
from ascend_nb.locale import tr
from ascend_nb.precision import Comparison, Dump
from ascend_nb.precision.api import summary_of
from ascend_nb.views.api import Subject
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.sheet.editor import SheetEditor


class StatisticsEditor(SheetEditor):
    """Formulas over the rows of ``frame``, recomputed as they are typed."""

    _groupings = ("module", "op", "entry", "dtype", "direction", "step, rank")
    _example_filter = 'role == "output"'

    def __init__(self, source: Comparison | Dump) -> None:
        words = package_data("precision/data/columns.toml")
        is_pair = isinstance(source, Comparison)
        metrics = words["metrics"]["comparison"] * is_pair + words["metrics"]["dump"]
        super().__init__(metrics[0]["line"])
        self._about, self._scope = summary_of(source), TableScope(source.frame)
        self._labels = {
            name: source.frame[name].array for name in ("step", "rank", "entry", "slot")
        }
        self._sheet.names = _completions(source.frame, words["columns"])
        self._sheet.metrics = [
            {"word": each["line"].split()[0], "unit": "", **each, "meaning": tr(each["meaning"])}
            for each in metrics
        ]
        controls = box("anb-controls", self._by, self._where)
        self._start(
            self._files,
            self._sheet,
            controls,
            self._results,
            inputs=("formula", "by", "where"),
            boxes=self._text_boxes,
        )

    def _evaluate(self) -> Result:
        return self._evaluate_in(self._scope)

    def _subject(self) -> Subject:
        is_synthetic = self._about.is_synthetic
        return Subject(
            noun="row",
            table="frame",
            origin=tr("synthetic statistics of the whole dump")
            if is_synthetic
            else tr("measured statistics of the whole dump"),
            shown={name: self._labels[name] for name in ("entry", "slot")},
            exported=lambda rows: {name: column[rows] for name, column in self._labels.items()},
        )

    def _python(self) -> str:
        paths = [repr(str(path)) for path in self._about.paths]
        call = f"{'compare' if len(paths) > 1 else 'load'}({', '.join(paths)})"
        return (
            f"import ascend_nb as anb\n\nframe = anb.precision.{call}.frame\n"
            f"result = anb.formula.evaluate({self._arguments('frame')})\nresult.frame\n"
        )

    def __repr__(self) -> str:
        return f"<StatisticsEditor: {self._about.title}>"


def _completions(frame: pd.DataFrame, meanings: dict[str, str]) -> list[dict[str, str]]:
    def meaning(name: str) -> str:
        text = tr(meanings[name.removeprefix("bench_")])
        return tr("{meaning} (in the bench)", meaning=text) if name.startswith("bench_") else text

    columns = [
        {"word": n, "kind": "column", "unit": "", "meaning": meaning(n)} for n in frame.columns
    ]
    return columns + function_completions()
