"""Numbers in full, for columns whose meaning is not known. The rest are in ``common.numbers``."""

import math
import re

from markupsafe import Markup

from ascend_nb.locale import tr


def missing() -> Markup:
    return Markup('<span class="anb-missing" title="{}">–</span>').format(tr("missing"))


def plain(value: float, significant: int = 6) -> str:
    """Six significant digits, but every digit of a whole part that float64 holds exactly."""
    if 10 ** (significant - 1) <= abs(value) < 2**53:
        return f"{value:.0f}"
    return f"{value + 0.0:.{significant}g}"


def shared_decimals(values: list[float]) -> int | None:
    """Decimals that line a column up: six digits of its largest value, and four of its smallest."""
    sizes = [abs(value) for value in values if 0 < abs(value) < math.inf]
    texts = [plain(size) for size in sizes]
    if not sizes or any("e" in text for text in texts):
        return None
    wanted = max(5 - math.floor(math.log10(max(sizes))), 3 - math.floor(math.log10(min(sizes))), 0)
    return min(wanted, max(len(text.partition(".")[2]) for text in texts))


def digits(value: float, significant: int = 6, decimals: int | None = None) -> Markup:
    """Thousands are set apart by style alone, so that a copied number is still a number.

    With ``decimals``, blank space takes the place of trailing zeros, so that a column lines up.
    """
    if math.isnan(value):
        return missing()
    text = plain(value, significant) if decimals is None else f"{value + 0.0:.{decimals}f}"
    whole, point, rest = (str(value) if isinstance(value, int) else text).partition(".")
    if re.fullmatch(r"-?\d{5,}", whole):
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", '<i class="anb-gap"></i>', whole)
    fraction = (point + rest).rstrip(".0") if decimals else point + rest
    zeros = (point + rest).removeprefix(fraction)
    return Markup(whole + fraction + f'<i class="anb-pad" data-pad="{zeros}"></i>' * bool(zeros))
