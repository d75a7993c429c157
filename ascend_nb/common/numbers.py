"""Numbers as people read them. Notes, charts and views all write them this way."""

import math

MISSING = "–"


def number_text(value: float) -> str:
    """Three significant digits, and no exponent for a number of ordinary size."""
    if math.isnan(value):
        return MISSING
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"


def _scaled(value: float, units: list[str]) -> str:
    if math.isnan(value):
        return MISSING
    power = sum(abs(value) >= 999.5 * 1000**at for at in range(len(units) - 1))
    return f"{number_text(value / 1000**power)} {units[power]}"


def time_text(microseconds: float) -> str:
    return _scaled(round(microseconds, 4), ["µs", "ms", "s"])


def amount_text(value: float, unit: str) -> str:
    return _scaled(value, [prefix + unit for prefix in ("", "k", "M", "G", "T", "P")])


def share_text(share: float) -> str:
    """Never 100% for a share that is a little short of the whole, or a little past it."""
    if math.isnan(share):
        return MISSING
    if 0 < share < 0.0001:
        return "<0.01%"
    if 1 + 1e-9 < share < 1.005:
        return ">100%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{number_text(100 * share)}%"


def signed(microseconds: float) -> str:
    return ("+" if round(microseconds, 4) > 0 else "") + time_text(microseconds)


def bytes_text(count: float) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:,.2f}".rstrip("0").rstrip(".") + f" {unit}"
    return f"{count:g} B"


def exact_time_text(nanoseconds: int) -> str:
    """Microseconds with three decimals, as the profiler writes them, and no rounding."""
    whole, rest = divmod(abs(nanoseconds), 1000)
    return f"{'-' * (nanoseconds < 0)}{whole:,}.{rest:03} µs"
