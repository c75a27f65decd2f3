"""From LaTeX to a tree. What a reader could take in another way than the grammar does is refused.

SymPy's own LaTeX parsers do not serve. They cannot be told that Ω is a matrix or that d₊ is a
name, and they read neither norms nor sums over an index without limits. So we give Lark a grammar.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from lark import Lark, LarkError, Tree

from .text import Unreadable

GRAMMAR = r"""
start: statement (("," | "\\text{subject to}") statement)*
statement: sum (RELATION sum)*
sum: SIGN? term (SIGN term)*
?term: product | product "/" factor -> quotient
product: (factor | operator)+
operator: OPERATOR SUBSCRIPT SUPERSCRIPT?
factor: primary (SUBSCRIPT | SUPERSCRIPT)*
?primary: NAME -> name
    | NUMBER -> number
    | "(" sum ("," sum)* ")" -> bracket
    | "[" sum "]" -> bracket
    | "\\frac" "{" sum "}" "{" sum "}" -> quotient
    | "\\frac" "{" PARTIAL [SUPERSCRIPT] product "}" "{" (PARTIAL factor)+ "}" -> derivative
    | "\\sqrt" "{" sum "}" -> root
    | "\\lVert" sum "\\rVert" -> norm
    | "\\lvert" sum "\\rvert" -> absolute
    | "\\langle" sum "," sum "\\rangle" -> inner
    | "\\begin{pmatrix}" row ("\\\\" row)* "\\end{pmatrix}" -> matrix
row: sum ("&" sum)*

RELATION.2: "=" | /\\(le|ge|succeq|leftarrow)(?![a-zA-Z])/
OPERATOR.3: /\\(sum|min|nabla|partial)(?= _)/
PARTIAL.2: "\\partial"
SIGN: "+" | "-"
NUMBER: /\d( \d)*( \. \d( \d)*)?/
SUBSCRIPT: "_ " GROUP
SUPERSCRIPT: "^ " GROUP
GROUP: /\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\}/
NAME: (ACCENTED | WORD | LETTER) / '/*
ACCENTED: /\\(hat|bar|dot|tilde|mathbb) \{ \S+ \}/ | /\\nabla \S+/
WORD: /\\(text|mathrm|operatorname)\{(?!subject to)[^{}]*\}/
LETTER: /[a-zA-Z]/ | /\\(?!(frac|sqrt|[lr][vV]ert|[lr]angle|text|begin|end)\b)[a-zA-Z]+/
%ignore " "
"""
_PARSER = Lark(GRAMMAR, parser="lalr", propagate_positions=True)

_TOKEN = re.compile(
    r"\\(?:text|mathrm|operatorname|begin|end)\s*\{[^{}]*\}|\\[a-zA-Z]+|\\.|\{\}|\S", re.S
)
_LAYOUT = re.compile(
    r"\\(begin|end)\{(aligned|gathered)\}|\\(left|right|[bB]igg?[lr]?|q?quad|[\\,;:!\s])|[&~∎]|\{\}"
)
_WIDE = {r"\\", r"\quad", r"\qquad", "&", "{}"}
_JOINT = re.compile(r"[,=+-]|\\(leq?|geq?|succeq|leftarrow|text\{subject to\})")
_MIXED_NUMBER = re.compile(r"\d \\frac( \{[\d ]+\}){2}")
_MATRIX = re.compile(r"(\\begin\{pmatrix\}.*?\\end\{pmatrix\})", re.S)
_OF_A_MATRIX = (r"\begin{pmatrix}", "&", r"\\", r"\end{pmatrix}")
_SYNONYMS = {r"\tfrac": r"\frac", r"\dfrac": r"\frac", r"\leq": r"\le", r"\geq": r"\ge"}
_ONE_ARGUMENT = ("_", "^", r"\sqrt", r"\hat", r"\bar", r"\dot", r"\tilde", r"\mathbb")
_ARGUMENTS = dict.fromkeys(_ONE_ARGUMENT, 1) | {r"\frac": 2}


@dataclass(frozen=True)
class Statement:
    """A chain of sides, with a relation between each two."""

    sides: list[Tree]
    relations: list[str]
    latex: str


def tokens(latex: str) -> list[str]:
    """Return the tokens that carry meaning. Line breaks and alignment do so in a matrix alone."""
    meaningful = []
    for part in _MATRIX.split(latex):
        kept = _OF_A_MATRIX if _MATRIX.fullmatch(part) else ()
        found = (_SYNONYMS.get(token, token) for token in _TOKEN.findall(part))
        meaningful += [
            token for token in found if token in kept or not _LAYOUT.fullmatch(token)
        ]
    return meaningful


def _require_plain_layout(latex: str) -> None:
    """Refuse a space or a line break that parts two things which would be read as one."""
    in_one_line = _MATRIX.sub(lambda matrix: re.sub(r"&|\\\\", ",", matrix[0]), latex)
    found = _TOKEN.findall(in_one_line)
    runs = [list(run) for _, run in groupby(found, lambda t: bool(_LAYOUT.fullmatch(t)))]
    for before, between, after in zip(runs, runs[1:], runs[2:], strict=False):
        if not _LAYOUT.fullmatch(between[0]):
            continue
        left, right = before[-1], after[0]
        is_joined = _JOINT.fullmatch(left) or _JOINT.fullmatch(right)
        if (left + right).isdigit() or (_WIDE.intersection(between) and not is_joined):
            raise Unreadable(f"nothing but space stands between `{left}` and `{right}`")


def _next_item(rest: list[str]) -> Iterator[str]:
    """Take one group, or one token with its arguments, and put braces round every argument."""
    token = rest.pop(0)
    yield token
    if token == "{":
        while rest[0] != "}":
            yield from _next_item(rest)
        yield rest.pop(0)
    for _ in range(_ARGUMENTS.get(token, 0)):
        has_braces = rest[0] == "{"
        argument = list(_next_item(rest))
        yield from argument if has_braces else ["{", *argument, "}"]


@cache
def statements(latex: str) -> list[Statement]:
    """Parse a display. Commas part its statements."""
    _require_plain_layout(latex)
    rest, braced = tokens(latex), list[str]()
    try:
        while rest:
            braced.extend(_next_item(rest))
        plain = " ".join(braced).rstrip(" .,")
        tree: Tree = _PARSER.parse(plain)
    except (LarkError, IndexError) as error:
        raise Unreadable(f"the grammar does not cover {latex.strip()!r}") from error
    if _MIXED_NUMBER.search(plain):
        raise Unreadable("a number before a fraction of numbers could be a sum or a product")

    found = []
    for statement in tree.children:
        sides, relations = statement.children[::2], list(map(str, statement.children[1::2]))
        whole = plain[statement.meta.start_pos : statement.meta.end_pos]
        found.append(Statement(sides, relations, whole))
    return found


def expression(latex: str) -> Tree:
    """Parse a formula that has no relation in it."""
    first, *others = statements(latex)
    if others or first.relations:
        raise Unreadable(f"{latex!r} is not a single expression")
    return first.sides[0]


def factors(side: Tree) -> list[Tree]:
    """Return the factors of a side that is one product with no sign, and otherwise none."""
    first, *others = side.children
    is_product = not others and first.data == "product"
    return first.children if is_product else []


def script(factor: Tree, kind: str) -> list[str]:
    """Return the tokens in a factor's SUBSCRIPT or SUPERSCRIPT."""
    scripts = [part for part in factor.children[1:] if getattr(part, "type", None) == kind]
    if len(scripts) > 1:
        raise Unreadable(f"a symbol has more than one {kind.lower()}")
    return tokens(str(scripts[0]))[2:-1] if scripts else []
