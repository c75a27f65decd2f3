"""Numbers as people write them: no more digits than mean something, and no exponent unless they are extreme."""

import math

MISSING = "–"


def fixed(value: float, decimals: int) -> str:
    if math.isnan(value):
        return MISSING
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    if math.isnan(share):
        return MISSING
    return f"{fixed(100 * share, decimals)}%"


def plain(value: float, resolution: float | None = None) -> str:
    """Write a value down to the first digit of `resolution`, which is by default a thousandth of it."""
    if not math.isfinite(value):
        return fixed(value, 0)
    if value and not 1e-7 < abs(value) < 1e12 and not (resolution and 1e-8 < resolution < 1e12):
        return f"{value:.4g}".replace("-", "−")
    step = resolution or abs(value) / 1000 or 1
    return fixed(value, max(-math.floor(math.log10(step)), 0))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
