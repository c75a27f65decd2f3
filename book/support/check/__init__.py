"""The book's one way to check a claim. Each function states the claim, and shows what was found.

`that`, `less` and `equal` take values. `display`, `criterion` and `erratum` read a formula from the
text, and `formula` takes one that the text does not display. A `name` lets a proposition cite the check.
"""

from .verbs import criterion, display, equal, erratum, formula, less, that

__all__ = ["criterion", "display", "equal", "erratum", "formula", "less", "that"]
