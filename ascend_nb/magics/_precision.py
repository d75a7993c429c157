"""The magic for precision dumps."""

from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, line_magic, magics_class

from ascend_nb.magics._options import Options

if TYPE_CHECKING:
    from ascend_nb.widgets import PrecisionExplorer


@magics_class
class PrecisionMagics(Magics):
    @line_magic
    def ascend_precision(self, line: str) -> "PrecisionExplorer":
        """Find where two runs part: %ascend_precision TARGET [BENCH]

        Each is the path of a dump.json or of a dump's folder, or a variable that holds a path or a
        Dump. TARGET alone opens on its first overflow, and may also be a Comparison. With neither,
        a synthetic pair opens.
        """
        import os

        from ascend_nb.precision import Comparison, Dump, compare
        from ascend_nb.samples import sample
        from ascend_nb.widgets import PrecisionExplorer

        parser = Options("%ascend_precision")
        parser.add_argument("target", nargs="?")
        parser.add_argument("bench", nargs="?")
        options = parser.read(line)
        runs: list[Any] = []
        for word in filter(None, (options.target, options.bench)):
            held = self.shell.user_ns.get(word) if self.shell else None
            runs.append(held if isinstance(held, str | os.PathLike | Dump | Comparison) else word)
        runs = runs or [sample("precision-target"), sample("precision-bench")]
        return PrecisionExplorer(compare(*runs) if len(runs) > 1 else runs[0])


MAGICS = PrecisionMagics
