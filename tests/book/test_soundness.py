"""No false formula is proved: known traps, and random identities that exact arithmetic judges."""

import random
from fractions import Fraction
from typing import NamedTuple

import nbformat
import numpy as np
import pytest
import sympy as sp

from support import check, formulas
from support.check import claims
from support.formulas import M, N, Notation

SCALARS = Notation().scalars("a b c")
ONE = formulas.example()
H = sp.Symbol("h", positive=True)


@pytest.fixture
def verdict(monkeypatch, tmp_path):
    """Save a display in a notebook, and return what a reader is told when it is checked."""
    lines = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(claims.STRICT, raising=False)
    monkeypatch.setattr(claims, "report", lambda verdict: lines.append(verdict.markdown))

    def of(latex, notation=SCALARS, **options):
        cell = nbformat.v4.new_markdown_cell(f"$$\n{latex}\n$$ (mine)")
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "mine.ipynb")
        check.display("mine", "It is so", notation, **options)
        return lines[-1]

    return of


@pytest.mark.parametrize(
    ("latex", "notation", "cause"),
    [
        (r"\frac{\partial d}{\partial z} = 0", ONE, "not defined as a function of z"),
        (r"\frac{\partial d}{\partial z} = 2 \Lambda z", ONE, "not defined as a function of z"),
        (r"\frac{\partial d}{\partial \Lambda} = 0", ONE, "not defined as a function"),
        (r"\nabla_z (d + z^\top z) = 2 z", ONE, "not defined as a function of z"),
        (r"\frac{\partial e}{\partial S} = 0", ONE, "not defined as a function of S"),
        (r"\partial_{d_+} (x^\top \nabla_{w_+} e) = 0", ONE, "not defined as a function"),
        (r"\partial_h g = 0", Notation().let({"h": H, "g": H**2}), "not defined as a function of h"),
        (r"\partial_h f(1) = 0", Notation().let({"h": H, "f": lambda t: t * H}), "not defined as a function"),
        (r"\partial_a b = 0", Notation().let({"a": 1.0, "b": 2.0}), "not defined as a function of a"),
        (r"\partial_t \lvert t \rvert = 0", Notation().let({"t": 0}), "no derivative"),
        (r"\partial_t \frac{t^2}{t} = 1", Notation().let({"t": 0}), "divides by zero"),
        (r"1 = \frac{(a + 1)^2 - a^2 - 2 a - 1}{(b + 1)^2 - b^2 - 2 b - 1} = 2", SCALARS, "divides by zero"),
        (r"0 = 0 ((a + 1)^2 - a^2 - 2 a - 1)^{-1}", SCALARS, "divides by zero"),
        (r"1 = \frac{a}{a} = \frac{0}{a} = 0", SCALARS.assuming("a = 0"), "divides by zero"),
        (r"\ln 0 = \ln 0 + 1", SCALARS, "no finite value"),
        (r"\begin{bmatrix} a & b \end{bmatrix} = \begin{bmatrix} b & a \end{bmatrix}", SCALARS, "nothing but space"),
        (r"\begin{vmatrix} a & b \\ c & 1 \end{vmatrix} = a b c", SCALARS, "nothing but space"),
        (r"\begin{cases} a \end{cases} = a", SCALARS, "grammar"),
        (r"2 \cdot 3 = 23", SCALARS, "what .cdot stands for"),
        (r"2 \, 3 = 23", SCALARS, "nothing but space"),
        (r"2 \frac12 = 1", SCALARS, "a sum or a product"),
        (r"a = a \\ 1 = a", SCALARS, "nothing but space"),
        (r"a = a \qquad 1 = a", SCALARS, "nothing but space"),
        (r"{a + b} c = a c + b c", SCALARS, "grammar"),
        (r"a^{} 2 = a a", SCALARS, "nothing but space"),
        (r"\min_a a^2 = a^2", SCALARS, "minimum"),
        (r"\ln a b = b \ln a", SCALARS, "where the argument"),
        (r"\exp(-a) = \exp^{-1}(a)", SCALARS, "a power stands"),
        (r"\partial_a a / a = 1 / a", SCALARS, "after the slash"),
        (r"\lvert \Omega \rvert = \lVert \Omega \rVert", ONE, "absolute value"),
        (r"a^2 \ge b", SCALARS, "cannot tell"),
        (r"\Lamda = \Omega, \quad z = x - w", ONE, "defines a new name, which nothing uses"),
        (r"q = 1, \quad q = 2, \quad a = a", SCALARS, None),
    ],
)
def test_a_trap_is_refused_and_not_called_false(verdict, latex, notation, cause):
    line = verdict(latex, notation)
    assert line[0] == ("?" if cause else "✗")
    assert not cause or ("cannot be read" in line and cause.replace(".", "\\") in line)


def test_a_problem_is_compared_with_its_minimum(verdict):
    at_one, problem = Notation().let({"a": 1.0}), r"\min_a (a^2 - 2 a)"
    assert verdict(problem, at_one, against={problem: -1.0})[0] == "✓"
    assert verdict(problem, at_one, against={problem: -2.0})[0] == "✗"


@pytest.mark.parametrize(
    ("latex", "notation", "options", "hypothesis"),
    [
        (r"\lvert a \rvert = a", Notation().scalars("a", positive=True), {}, "$a$ positive"),
        (r"\lvert h \rvert = h", Notation().let({"h": H}), {}, "$h$ positive"),
        ("t a = t b", SCALARS.let({"t": 0}), {}, "$t = 0$"),
        ("a = b", SCALARS.let("a = b"), {}, "given $a = b$"),
        ("a = 1", SCALARS.assuming("a = 1"), {}, "given $a = 1$"),
        (r"A = A^\top", Notation().matrices("A", N, N, symmetric=True), {}, "$A$ symmetric"),
        ("f(a) = 0", SCALARS.let({"f": lambda a: 0 * a}), {}, "$f$ as the cell defines it"),
        ("a = b", SCALARS, {"against": {"a": "b"}}, "left side $a$ stands for $b$"),
        ("q = 2 a = a + a", SCALARS, {}, "the definitions in [(1)](mine.ipynb#mine)"),
        (r"S = d_+ + d_-", ONE, {}, "the book's notation"),
        (r"\Omega z = 0", ONE.let("w = x"), {}, "$w = x$"),
    ],
)
def test_every_hypothesis_is_printed(verdict, latex, notation, options, hypothesis):
    line = verdict(latex, notation, **options)
    assert line[0] == "✓" and hypothesis in line


@pytest.mark.parametrize("latex", ["a + a = 2 a", "a + a = 3 a", r"a \cdot 2 = 2 a"])
def test_a_reader_is_shown_what_was_read_and_from_where(verdict, latex):
    assert verdict(latex).endswith(f"Read from `mine.ipynb`, as it was last saved: ${latex}$")


@pytest.mark.parametrize("latex", [r"x^T x = x^T x", r"\log S = \log S", r"\tanh S = \tanh S", r"\mathbf x = x"])
def test_a_true_formula_in_unknown_notation_is_not_called_false(verdict, latex):
    assert verdict(latex, ONE).startswith("? **Equation [(1)](mine.ipynb#mine) cannot be read")


def test_with_no_reader_there_what_cannot_be_read_fails_in_its_own_way(verdict, monkeypatch):
    monkeypatch.setenv(claims.STRICT, "1")
    with pytest.raises(claims.UnreadClaim):
        verdict(r"\min_a a = a")
    with pytest.raises(claims.FalseClaim):
        verdict("a = 2 a")


SHAPES = {"a": (1, 1), "b": (1, 1), "x": (N, 1), "w": (N, 1), "z": (N, 1), "A": (N, N), "B": (M, N)}
RANDOM = Notation().scalars("a b").vectors("x w", N).matrices("A", N, N).matrices("B", M, N).let("z = x - w")


class Formula(NamedTuple):
    """Two ways to write one expression, and what a mathematician takes it to mean."""

    latex: str
    rewritten: str
    meaning: object  # from the letters' values to a matrix of fractions


def product(left, right):
    return left * right if 1 in (left.size, right.size) else left @ right


def random_formula(rng, rows, columns, depth):
    letters = [name for name, shape in SHAPES.items() if shape == (rows, columns)]
    if letters and depth <= 0:
        name = rng.choice(letters)
        return Formula(name, "(x - w)" if name == "z" else name, lambda at: at[name])

    def part(rows=rows, columns=columns):
        return random_formula(rng, rows, columns, depth - 1)

    kind = rng.choice(["sum", "product", "transpose", "quotient", "scalar"])
    if depth <= 0:  # no letter has this shape
        kind = "transpose" if (columns, rows) in SHAPES.values() else "product"
    if kind == "sum":
        p, q = part(), part()
        return Formula(
            f"({p.latex} - {q.latex})", f"(-{q.rewritten} + {p.rewritten})", lambda at: p.meaning(at) - q.meaning(at)
        )
    if kind == "transpose":
        p = part(columns, rows)
        return Formula(rf"({p.latex})^\top", rf"({p.rewritten})^\top", lambda at: p.meaning(at).T)
    if kind == "quotient":
        p, q = part(), part(1, 1)
        over, under = rf"\frac{{{p.latex}}}{{{q.latex}}}", f"(({q.rewritten})^{{-1}} {p.rewritten})"
        return Formula(over, under, lambda at: p.meaning(at) / q.meaning(at))
    if kind == "scalar" and (rows, columns) == (1, 1):
        p = part(rng.choice([M, N]), N)
        trace = rf"\operatorname{{Tr}}({p.rewritten} ({p.rewritten})^\top)"
        return Formula(rf"(\lVert {p.latex} \rVert^2)", trace, lambda at: np.sum(p.meaning(at) ** 2, keepdims=True))
    inner = rng.choice([1, M, N]) if depth > 0 else N
    p, q = part(rows, inner), part(inner, columns)
    turned = rf"(({q.rewritten})^\top ({p.rewritten})^\top)^\top"
    return Formula(f"({p.latex} {q.latex})", turned, lambda at: product(p.meaning(at), q.meaning(at)))


def random_point(rng):
    def matrix(rows, columns):
        return np.array([[Fraction(rng.randint(1, 10**6), 10**5) for _ in range(columns)] for _ in range(rows)])

    at = {name: matrix(*({1: 1, M: 3, N: 4}[size] for size in shape)) for name, shape in SHAPES.items()}
    return at | {"z": at["x"] - at["w"]}


def slope(formula, at, name):
    """Differentiate along a letter's own value. Moving z means moving x, and moving x moves z."""
    step = Fraction(1, 10**30)
    moved = dict(at)
    for letter in ("x", "z") if name in "xz" else name:
        moved[letter] = at[letter] + step * at[name]
    return (formula.meaning(moved) - formula.meaning(at)) / step


@pytest.mark.parametrize("seed", range(12))
def test_no_random_false_identity_is_proved_and_the_true_ones_are(verdict, seed):
    rng = random.Random(seed)
    said = {True: [], False: []}
    for _ in range(15):
        shape = rng.choice([(1, 1), (1, 1), (N, 1), (M, N)])
        p, q = (random_formula(rng, *shape, depth=rng.choice([1, 2])) for _ in range(2))
        cases = [
            (f"{p.latex} = {p.rewritten}", p.meaning, p.meaning),
            (f"{p.latex} = {q.rewritten}", p.meaning, q.meaning),
            (f"{p.latex} = -{p.rewritten}", p.meaning, lambda at, p=p: -p.meaning(at)),
        ]
        if shape == (1, 1):
            name, degree = rng.choice("axzB"), rng.choice([0, 1, 2])
            euler = rf"\langle {name}, \nabla_{name} {p.latex} \rangle = {degree} {p.rewritten}"
            cases.append((euler, lambda at, p=p, n=name: slope(p, at, n), lambda at, p=p, k=degree: k * p.meaning(at)))

        for latex, left, right in cases:
            at = random_point(rng)
            try:
                is_true = np.abs(left(at) - right(at)).max() < 1e-15
            except ZeroDivisionError:
                is_true = False
            mark = verdict(latex, RANDOM)[0]
            assert mark != ("✗" if is_true else "✓"), latex
            said[bool(is_true)].append(mark)
    assert said[True].count("✓") > 0.8 * len(said[True]) and "✗" in said[False]
