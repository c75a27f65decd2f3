"""The reader of formulas: what it takes for true, for false, and for unreadable."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from support.formulas import M, N, Notation, anysize, syntax
from support.formulas.judgement import Judge
from support.formulas.text import Unreadable

ANY = Notation().matrices(r"\Omega B", M, N).matrices("A C", N, N).vectors("x z", N).vectors("u", M).scalars("c")
ANY = ANY.entries("l n", M).entries("m p", N).identity(N).let({"J": anysize.identity(M)})


def is_true(latex, notation=ANY, **standard):
    return Judge(notation, **standard).objection(syntax.statements(latex)) is None


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{\partial \lVert \Omega z \rVert^2}{\partial \Omega} = 2 \Omega z z^\top",
        r"\dfrac{\partial\left\lVert\Omega\,z\right\rVert^{2}}{\partial\Omega}=2\,\Omega\;zz^{\top}.",
        "\\begin{aligned}\n\\nabla_\\Omega \\lVert \\Omega z \\rVert^2 & = \\Omega z z^\\top \\\\\n"
        "& \\quad + (z (\\Omega z)^\\top)^\\top \\end{aligned}",
        r"\nabla_z z^\top A z = (A + A^\top) z",
        r"x x^\top z = (z^\top x) x",
        r"\operatorname{Tr}(A x z^\top) = z^\top A x, \qquad \operatorname{Tr}(A C) = \operatorname{Tr}(A^\top C^\top)",
        r"\frac{\partial^2 \lVert \Omega \rVert^2}{\partial \Omega_{lm} \partial \Omega_{np}}"
        r" = 2 J_{ln} I_{mp}",
        r"\tfrac12 c + \frac c2 = c, 0.25 = 2^{-2}",
    ],
)
def test_true_formulas_in_any_layout(latex):
    assert is_true(latex)


@pytest.mark.parametrize(
    "latex",
    [
        r"\nabla_\Omega \lVert \Omega z \rVert^2 = -2 \Omega z z^\top",
        r"\nabla_\Omega \lVert \Omega z \rVert^2 = \Omega z z^\top",
        r"\nabla_z z^\top A z = 2 A z",
        r"A C = C A",
        r"x z^\top = z x^\top",
        r"\operatorname{Tr}(A C) = \operatorname{Tr}(A C^\top)",
        r"\operatorname{Tr} I = 1",
        r"A_{mp} = A_{pm}",
        r"c = c = 2 c",
        r"c = c, c = 2 c",
    ],
)
def test_false_formulas(latex):
    assert not is_true(latex)


@pytest.mark.parametrize(
    ("latex", "cause"),
    [
        (r"z z = 0", "multiplies N×1 by N×1"),
        (r"\Omega + A = 0", "M×N and N×N"),
        (r"A + 1 = A", "N×N and a scalar"),
        (r"q = 1", "what q stands for"),
        (r"\frac{c}{0} = 1", "divides by zero"),
        (r"c +", "grammar"),
        (r"1 / c c = 1", "grammar"),
        (r"\frac{\partial^2 c}{\partial c} = 1", "order"),
        (r"c", "nothing is given"),
        (r"c \leftarrow c", "nothing is given"),
        (r"\nabla_A \ln \det A = 0", "fixed size"),  # SymPy's own derivative of this is silently zero
    ],
)
def test_what_has_no_meaning_is_refused(latex, cause):
    with pytest.raises(Unreadable, match=cause):
        is_true(latex)


def test_a_quotient_of_traces_keeps_both_terms():
    """SymPy's own matrix derivative loses the second."""
    left = r"\nabla_\Omega \frac{\operatorname{Tr}(\Omega A \Omega^\top)}{\operatorname{Tr}(\Omega \Omega^\top)}"
    first = r"\Omega (A + A^\top) / \lVert \Omega \rVert^2"
    second = r"\frac{2 \operatorname{Tr}(\Omega A \Omega^\top)}{\lVert \Omega \rVert^4} \Omega"
    assert is_true(f"{left} = {first} - {second}") and not is_true(f"{left} = {first}")


def test_a_hypothesis_is_needed_and_proves_no_more_than_it_should():
    claim, given = r"\lVert \Omega (x + z) \rVert^2 = \lVert \Omega x \rVert^2", ANY.assuming(r"\Omega z = 0")
    assert is_true(claim, given) and not is_true(claim)
    assert not is_true(r"\Omega x = 0", given) and not is_true(r"B z = 0", given)


def test_free_indices_run_over_all_their_values_and_limits_are_read():
    table = Notation().counting("i", n=3).let({"a_i": [1.0, 1.0, 4.0]})
    assert is_true(r"\sum_{i=1}^n a_i = 6, a_i \ge 1", table) and not is_true("a_i = 1", table)
    with pytest.raises(Unreadable, match="from 1 to 3"):
        is_true(r"\sum_{i=2}^n a_i = 6", table)


@pytest.mark.parametrize("notation", [Notation().scalars("c"), Notation().let({"c": 0.7})], ids=["symbols", "numbers"])
def test_a_matrix_is_read_by_its_rows_and_columns(notation):
    square = r"\begin{pmatrix} 1 & c \\ 3 & -4 \end{pmatrix} \begin{pmatrix} 10 \\ 1 \end{pmatrix}"
    assert is_true(square + r" = \begin{pmatrix} 10 + c \\ 26 \end{pmatrix}", notation)
    assert not is_true(square + r" = \begin{pmatrix} 13 \\ 10 c - 4 \end{pmatrix}", notation)
    with pytest.raises(Unreadable, match="equally many"):
        is_true(r"\begin{pmatrix} 1 & 2 \\ 3 \end{pmatrix} = 0", notation)


def test_a_circular_definition_is_refused():
    with pytest.raises(Unreadable, match="defined by itself"):
        is_true("a = 1", Notation().let("a = 2 b", "b = a"))


def test_nan_is_never_true():
    assert not any(is_true(latex, Notation().let({"a": np.nan})) for latex in ("a = a", r"a \le 1", r"a \ge 1"))


SHAPES = {"A": (N, N), "C": (N, N), r"\Omega": (M, N), "B": (M, N), "x": (N, 1), "z": (N, 1), "u": (M, 1)}


def random_matrix(rng, rows, columns, depth):
    """Return the LaTeX of a random product or sum of this shape."""
    letters = [name for name, shape in SHAPES.items() if shape == (rows, columns)]
    letters += [rf"{name}^\top" for name, shape in SHAPES.items() if shape == (columns, rows)]
    if letters and depth <= 0:
        return rng.choice(letters)
    if depth > 0 and rng.random() < 0.3:
        return "({} - {})".format(*(random_matrix(rng, rows, columns, depth - 1) for _ in range(2)))
    inner = (M, N, 1)[rng.integers(3)] if depth > 0 else N
    return f"({random_matrix(rng, rows, inner, depth - 1)} {random_matrix(rng, inner, columns, depth - 1)})"


@pytest.mark.parametrize("seed", range(20))
def test_the_normal_form_of_a_gradient_has_the_value_of_finite_differences(seed):
    rng, sizes = np.random.default_rng(seed), {M: 2, N: 3, 1: 1}
    top, bottom = (rf"\operatorname{{Tr}}(\Omega {random_matrix(rng, N, M, 2)})" for _ in range(2))
    latex = rf"\nabla_\Omega \frac{{{top}}}{{9 + {bottom}^2}}"
    values = {name: 0.5 * rng.normal(size=[sizes[size] for size in shape]) for name, shape in SHAPES.items()}

    letters = {next(iter(ANY.value(name).terms))[0]: value for name, value in values.items()}
    letters |= {letter.T: value.T for letter, value in letters.items()}

    def number(word):
        return np.linalg.multi_dot([letters[letter] for letter in word]) if len(word) > 1 else letters[word[0]]

    found = np.zeros((2, 3))
    for word, factor in ANY.value(latex).terms.items():
        traces = {symbol: np.trace(number(anysize._TRACES[symbol])) for symbol in sp.sympify(factor).free_symbols}
        found += float(sp.sympify(factor).subs(traces)) * number(word)
    assert_allclose(found, Notation().let(values).value(latex), atol=1e-8)
