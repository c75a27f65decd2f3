"""The seven kinds of check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..formulas import Notation, syntax, text
from ..formulas.judgement import EQUALITIES, Judge, difference
from ..formulas.text import Unreadable
from .claims import ALL_SIZES, IN_NUMBERS, SMALL_SIZE, Claim, cited, number


class _Refuted(Exception):
    """What was found in place of the claim."""


def _settle(claim: Claim, test: Callable[[], str], notation: Notation | None = None) -> None:
    labels = dict.fromkeys(notation.displays if notation else ())
    hint = f". It uses definitions from {', '.join(map(cited, labels))}" if labels else ""
    try:
        claim = replace(claim, source=_source(claim))
        with np.errstate(all="ignore"):
            finding = test()
    except _Refuted as refuted:
        claim.refute(f"{refuted}{hint}")
    except Unreadable as error:
        claim.decline(f"It is neither confirmed nor refuted, since {error}{hint}")
    else:
        claim.confirm(finding)


def _source(claim: Claim) -> str:
    """Say which file a claim's formula is read from, and what stands there."""
    if claim.kind == "equation":
        notebook, latex = text.source(str(claim.name))
    elif claim.kind == "erratum":
        row = text.erratum(str(claim.name))
        notebook, latex = row.notebook, r", \quad ".join(row.printed + row.correct)
    else:
        return ""
    return f"Read from `{notebook.name}`, as it was last saved: ${' '.join(latex.split())}$"


def that(words: str, condition: ArrayLike, name: str | None = None) -> None:
    """Check a condition, or every one in an array."""

    def test() -> str:
        cases = np.asarray(condition)
        if cases.dtype != bool:
            raise TypeError(f"A condition must be true or false; got {condition!r}.")
        if not (cases.size and cases.all()):
            raise _Refuted(f"It is true in {cases.sum()} of {cases.size} cases")
        return "Found true" if cases.size == 1 else f"Found in all {cases.size} cases"

    _settle(Claim(words, name=name), test)


def less(words: str, *chain: ArrayLike, name: str | None = None) -> None:
    """Check that each value is below the next. Of arrays, the closest case is shown.

    What was measured is shown in bold, and a plain round number, which is a bound, is not.
    """

    def test() -> str:
        cases = np.array(np.broadcast_arrays(*chain), dtype=float).reshape(len(chain), -1)
        if not cases.size:
            raise _Refuted("There is nothing to compare")
        room = np.nan_to_num(np.diff(cases, axis=0), nan=-np.inf).min(axis=0)
        closest = cases[:, room.argmin()]
        digits = 3
        while digits < 17 and len({number(x, digits) for x in closest}) < len(set(closest)):
            digits += 1
        shown = [
            number(x, 4) if _is_bound(given) else f"**{number(x, digits)}**"
            for x, given in zip(closest, chain, strict=True)
        ]
        for i, (low, high) in enumerate(pairwise(closest)):
            if not low < high:
                raise _Refuted(f"{shown[i]} is not below {shown[i + 1]}")
        among = f", in the closest of {len(room)} cases" if len(room) > 1 else ""
        return "Found " + " < ".join(shown) + among

    if len(chain) < 2:
        raise TypeError("less needs two values or more.")
    _settle(Claim(words, name=name), test)


def _is_bound(value: Any) -> bool:
    return type(value) in (int, float) and float(f"{value:.4g}") == value


def equal(
    words: str, found: Any, expected: Any, within: float = 1e-10, name: str | None = None
) -> None:
    """Check that two arrays of numbers agree within a tolerance, or that two of anything else are equal."""

    def test() -> str:
        a, b = np.asarray(found), np.asarray(expected)
        if not a.size or (b.ndim and a.shape != b.shape):
            raise _Refuted(f"The shapes are {a.shape} and {b.shape}")
        if "f" in (a.dtype.kind, b.dtype.kind):
            largest = np.abs(a - b).max()
            if not largest <= within:
                raise _Refuted(
                    f"The largest difference is {number(largest)}, "
                    f"and only {number(within)} is allowed"
                )
            return f"Largest difference below {number(within)}"
        if not (a == b).all():
            raise _Refuted(f"Found {_listed(a)} in place of {_listed(b)}")
        return f"Found {_listed(a)}"

    _settle(Claim(words, name=name), test)


def _listed(items: np.ndarray) -> str:
    return ", ".join(f"`{item}`" for item in items.ravel()[:12]) + ", …" * (items.size > 12)


def display(
    label: str,
    words: str,
    notation: Notation,
    against: Mapping[str, Any] | None = None,
    implies: str | None = None,
    within: float = 1e-12,
    tight: bool = False,
) -> None:
    """Check the display with this label, as it stands in the saved notebook.

    A statement that defines a new name cannot be false by itself. It is tested by the display's
    other statements, by `against`, which maps a left side to the value that it must have, or by a
    formula that it `implies`. One that none of these uses is refused, since it may be a mistyped
    claim. With `tight`, inequalities must hold with equality.
    """

    def test() -> str:
        judge = Judge(notation.defining(label), against or {}, within, tight)
        statements = syntax.statements(text.display(label))
        compared = {syntax.expression(left) for left in judge.against}
        if not compared <= {statement.sides[0] for statement in statements}:
            raise Unreadable(f"its left sides do not include all of {list(judge.against)}")
        definitions = [
            statement
            for statement in statements
            if statement.sides[0] not in compared
            and len(statement.sides) == 2
            and judge.notation.names_from(statement)
        ]
        claims = [each for each in statements if not any(each is d for d in definitions)]
        finding = _judged(judge, claims + (syntax.statements(implies) if implies else []))
        for definition in definitions:
            if not judge.notation.names_from(definition) & judge.scope.used:
                raise Unreadable(f"${definition.latex}$ defines a new name, which nothing uses")
        return finding

    _settle(Claim(words, _reach(notation), label, "equation"), test, notation)


def formula(
    words: str, latex: str, notation: Notation, within: float = 1e-12, name: str | None = None
) -> None:
    """Check a formula that is given here, in LaTeX."""
    judge = Judge(notation, within=within)
    claim = Claim(words, _reach(notation), name)
    _settle(claim, lambda: _judged(judge, syntax.statements(latex)), notation)


def criterion(label: str, words: str, cases: Sequence[tuple[Notation, bool]]) -> None:
    """Check that a displayed condition is met in those cases that are marked true, and in no other."""

    def test() -> str:
        statements = syntax.statements(text.display(label))
        met = np.array([not Judge(case).objection(statements) for case, _ in cases])
        wrong = met != [expected for _, expected in cases]
        if wrong.any() or met.all() or not met.any():
            raise _Refuted(f"It is met in {met.sum()} cases, and misjudges {wrong.sum()}")
        return f"Formula and code agree on {met.sum()} cases that meet it and {(~met).sum()} that do not"

    _settle(Claim(words, IN_NUMBERS, label, "equation"), test)


def erratum(
    where: str, notation: Notation, error: str, against: Mapping[str, Any] | None = None
) -> None:
    """Check a row of the errata, as it stands in the saved notebook.

    The correction must be true. The printed form must be false, and by just the `error` that is
    stated, as its right side less its left. Otherwise any false formula would pass for it.
    """

    def test() -> str:
        row, judge = text.erratum(where), Judge(notation, against or {}, within=1e-9)
        if len(row.printed) != 1 or not row.correct:
            raise Unreadable("the row needs one printed formula, and a correction")
        _judged(judge, syntax.statements(", ".join(row.correct)))
        (printed,) = syntax.statements(row.printed[0])
        if not judge.objection([printed]):
            raise _Refuted("The printed form is right after all")
        for sides in judge.sides(printed):
            found = difference(sides[-1], sides[0])
            if not judge.vanishes(difference(found, notation.value(error))):
                raise _Refuted(f"The printed form is not off by ${error}$")
        return f"{_extent(notation)}{_given(judge)}. The printed form is off by ${error}$"

    _settle(Claim("The correction holds", _reach(notation), where, "erratum"), test, notation)


def _judged(judge: Judge, statements: list[syntax.Statement]) -> str:
    if not statements:
        raise Unreadable("it only defines names, so there is nothing to test")
    if objection := judge.objection(statements):
        raise _Refuted(objection[0].upper() + objection[1:])
    if judge.notation.is_numeric:
        relations = {relation for statement in statements for relation in statement.relations}
        is_bound = not judge.tight and relations - set(EQUALITIES)
        return f"{'Met to within' if is_bound else 'Largest difference below'} {number(judge.within)}"
    proved = ", ".join(f"${statement.latex}$" for statement in statements)
    return f"{_extent(judge.notation)}: {proved}{_given(judge)}"


def _given(judge: Judge) -> str:
    premises = [] if judge.notation.is_numeric else judge.premises()
    if labels := [premise for premise in premises if premise in judge.notation.displays]:
        others = [premise for premise in premises if premise not in labels]
        premises = [*others, f"the definitions in {', '.join(map(cited, labels))}"]
    return f", given {'; '.join(premises)}" if premises else ""


def _reach(notation: Notation) -> str:
    if notation.is_numeric:
        return IN_NUMBERS
    return SMALL_SIZE if notation.fixed_sizes else ALL_SIZES


def _extent(notation: Notation) -> str:
    if notation.is_numeric:
        return "Found in numbers"
    *first, last = sorted(notation.any_sizes) or ["values"]
    sizes = list(dict.fromkeys(notation.fixed_sizes))
    if notation.any_sizes or not sizes:
        sizes.append(f"all {', '.join(first)} and {last}" if first else f"all {last}")
    return f"Proved for {' and '.join(sizes)}"
