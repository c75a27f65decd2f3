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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
