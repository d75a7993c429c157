"""The text and HTML forms that this package's results share."""

from html import escape

import pandas as pd

_MOST_ROWS = 60


class Report:
    def _summary(self) -> tuple[str, list[str], pd.DataFrame]:
        """A title, remarks and a table."""
        raise NotImplementedError

    def __repr__(self) -> str:
        title, remarks, table = self._summary()
        heading = "\n- ".join([f"<{type(self).__name__}: {title}>", *remarks])
        rows = table.to_string(index=False, max_rows=_MOST_ROWS, na_rep="–")
        return heading if table.empty else f"{heading}\n{rows}"

    def _repr_html_(self) -> str:
        title, remarks, table = self._summary()
        items = "".join(f"<li>{escape(remark)}</li>" for remark in remarks)
        rows = "" if table.empty else table.to_html(index=False, max_rows=_MOST_ROWS, na_rep="–")
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>'
            f"<ul>{items}</ul>{rows}</div>"
        )
