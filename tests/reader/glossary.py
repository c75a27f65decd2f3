"""Reads the glossary, and finds its terms and symbols in a chapter's prose."""

import re

from support.formulas import syntax, text

PAGE = text.REFERENCE_PART / "glossary.ipynb"
_SOURCE = text.prose(PAGE)
TERMS = re.findall(r"^### (.+)$", _SOURCE, re.M)

_MATHS = re.compile(r"\$\$.*?\$\$|\$[^$]+\$", re.S)
_NOT_PROSE = [
    re.compile(r"^(#|```|:label:|\*Checks:\*|\(.*\)=$|\*\*(Figure|Table)\.\*\*|\|).*$", re.M),
    re.compile(r"`[^`\n]+`"),
    re.compile(r"\$\$.*?\$\$ *\([\w-]+\)|\$[^$]+\$", re.S),
    re.compile(rf"\[[^]]*\]\((?!reference/{PAGE.name}#(?!Symbols))[^)]*\)"),  # a link that leads elsewhere
    re.compile(r"(?<=\])\([^)]*\)"),
]
_LETTER = re.compile(
    r"[a-zA-Z]|\\(alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|upsilon"
    r"|phi|varphi|chi|psi|omega|ell)",
    re.I,
)


def anchor(term):
    return f"reference/{PAGE.name}#{term.replace(' ', '-')}"


def _pattern(term):
    return re.compile(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", re.I)


def first_use(term, markdown):
    """Return the match of a term's first use in running text, or None. A longer term that holds it is no use."""
    longer = [_pattern(other) for other in TERMS if other != term and _pattern(term).search(other)]
    for pattern in [*_NOT_PROSE, *longer]:
        markdown = pattern.sub(lambda found: "_" * len(found[0]), markdown)
    return re.compile(_pattern(term).pattern.replace(r"\w", "a-z0-9"), re.I).search(markdown)


def unlinked(markdown):
    """Return the terms whose first use is no link to their entry."""
    uses = {term: first_use(term, markdown) for term in TERMS}
    return [term for term, use in uses.items() if use and not markdown.startswith(f"]({anchor(term)})", use.end())]


def letters(markdown):
    """Return the Latin and Greek letters in some text's formulas."""
    found = set()
    for formula in _MATHS.findall(re.sub(r"`[^`\n]+`", "", markdown)):
        without_words = re.sub(r"\\mathbb \w|\$(p|t|F|k)\$", "", formula)  # as in p-value
        tokens = syntax.tokens(without_words)
        found |= {token for token in tokens if _LETTER.fullmatch(token)}
    return found


def symbols():
    """Return each listed letter, with the page that defines it, or None if it is for passing use."""
    tables = _SOURCE.partition("## Symbols")[2].partition("| Mark |")[0]
    listed = []
    for first_column, rest in re.findall(r"^\| (\$.*?) \|(.*)$", tables, re.M):
        page = re.search(r"\]\(\.\./(\w+\.ipynb)", rest)
        listed += [(letter, page and page[1]) for letter in letters(first_column.replace("$", " $ "))]
    return listed
