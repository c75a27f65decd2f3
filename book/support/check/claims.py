"""How a check speaks, and what happens when its claim is false."""

import os
import re
from dataclasses import dataclass

from ..formulas import text
from .verdicts import Verdict, report

#: If this variable is set, a false claim raises. nbval and the refresh set it.
STRICT = "GMLVQ_STRICT"
ALL_SIZES, SMALL_SIZE, IN_NUMBERS = "all sizes", "a small size", "in numbers"
_RECORD = re.compile(r"✓ (?:(?P<kind>\w+) (?P<name>.+?) )?\[(?P<reach>[\w ]+)\] (?P<words>.*)")
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class FalseClaim(AssertionError):
    """The book says something that its own code does not bear out."""


class UnreadClaim(AssertionError):
    """The book says something that a check can neither confirm nor refute."""


@dataclass(frozen=True)
class Claim:
    """What is claimed, and how far its check reaches."""

    words: str
    reach: str = IN_NUMBERS
    name: str | None = None
    kind: str = "check"  # or "equation" or "erratum", if it was read from the text
    source: str = ""  # which file that was, and what it said

    def record(self) -> str:
        """Return the line that nbval compares. It has no digits that a processor could change."""
        title = f"{self.kind} {self.name} " if self.name else ""
        return f"✓ {title}[{self.reach}] {self.words}"

    @staticmethod
    def from_record(line: str) -> "Claim | None":
        found = _RECORD.fullmatch(line)
        return found and Claim(**found.groupdict())

    def confirm(self, finding: str) -> None:
        """Show the claim, and what was found, which is Markdown."""
        title = "" if self.kind == "check" else f"{self._subject()}: "
        stop = "" if finding.endswith("$") else "."  # it could wrap onto a line of its own
        self._show(True, f"✓ {title}{escaped(self.words)}. {finding}{stop}", self.record())

    def refute(self, finding: str) -> None:
        """Say that the claim is false."""
        self._object("✗", "does not hold here", finding, FalseClaim)

    def decline(self, reason: str) -> None:
        """Say that the claim was not understood, so that it may be true or false."""
        self._object("?", "cannot be read", reason, UnreadClaim)

    def _object(self, mark: str, verdict: str, why: str, error: type[Exception]) -> None:
        """Raise only if no reader is there to be told."""
        subject = f"{self.kind.capitalize()} ({self.name})" if self.name else "This claim"
        sentence = f"{subject} {verdict}: “{self.words}”. {why.replace('**', '')}."
        if os.environ.get(STRICT):
            raise error(sentence)
        markdown = f"{mark} **{self._subject()} {verdict}:** “{escaped(self.words)}”. {why}."
        self._show(False, markdown, f"{mark} {sentence}")

    def _subject(self) -> str:
        """Name the claim as the page does."""
        if self.kind == "equation":
            return f"Equation {cited(str(self.name))}"
        return escaped(str(self.name)) if self.kind == "erratum" else "This claim"

    def _show(self, holds: bool, markdown: str, plain: str) -> None:
        # A reader may have edited the formula on the screen, and not saved it.
        if self.source and not os.environ.get(STRICT):
            markdown += f"\n\n{self.source}"
        report(Verdict(holds, markdown, plain))


def cited(label: str) -> str:
    """Return an equation's number, or else its label if no saved notebook has it."""
    try:
        return text.reference(label)
    except text.Unreadable:
        return f"({label})"


def escaped(words: str) -> str:
    """Return Markdown that shows just these words."""
    return re.sub(r"([\\`*_<>$\[\]])", r"\\\1", words)


def number(value: float, digits: int = 3) -> str:
    """Write a number as the prose would."""
    sign = "−" if value < 0 else ""
    mantissa, _, exponent = f"{abs(value):.{digits}g}".partition("e")
    if not exponent:
        return sign + mantissa
    if 0 < int(exponent) < 6:
        return f"{sign}{abs(value):.0f}"
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPT)
    return sign + (power if mantissa == "1" else f"{mantissa}×{power}")
