"""What a student can count on in every chapter."""

import re
from itertools import pairwise

import pytest

from reader import glossary, hands
from support.check import ledger
from support.formulas import text
from support.notebooks import cells

each_chapter = pytest.mark.parametrize("path", hands.CHAPTERS, ids=lambda path: path.stem)
MAP = text.prose(text.REFERENCE_PART / "sources.md")


@each_chapter
def test_a_chapter_ends_with_what_was_learned(path):
    headings = re.findall(r"^## (.+)$", text.prose(path), re.M)
    assert headings[-4:] == ["What we have learned", "Try it", "Exercises", "Next"]


@each_chapter
def test_a_chapter_asks_the_reader_to_derive_or_build_and_solves_each_exercise(path):
    sources = [cell.source for cell in hands.read(path).cells]
    exercises = [(source, below) for source, below in pairwise(sources) if source.startswith("### Exercise")]
    assert all(below == cells.SOLUTION for _, below in exercises)
    assert any("**Derive.**" in source or "**Build.**" in source for source, _ in exercises)


@each_chapter
def test_every_computed_table_has_a_caption_above_it(path):
    for above, cell in pairwise(hands.read(path).cells):
        shown = (output.get("data", {}).get("text/html", "") for output in cell.get("outputs", []))
        has_caption = re.match(r"(\(.*\)=\n)?\*\*Table\.\*\* ", above.source) is not None
        assert has_caption == any("<table" in html for html in shown), cell.source


@each_chapter
def test_the_first_use_of_each_term_links_to_the_glossary(path):
    assert glossary.unlinked(text.prose(path)) == []


def test_a_missing_link_is_noticed():
    linked = "[epochs](reference/glossary.ipynb#Epoch)"
    assert glossary.unlinked(f"## An epoch\n\nTwo {linked}, and an epoch, and `sigmoid`.") == []
    assert glossary.unlinked(f"An epoch, and two {linked}. The winner weights.") == ["Epoch", "Winner weight"]


def test_each_term_is_defined_in_bold_once():
    """The search leads there."""
    book = "\n".join(map(text.prose, ledger.PAGES))
    defined = re.findall(r"\*\*\[[^]]+\]\((?:reference/)?glossary\.ipynb#([\w-]+)\)\*\*", book)
    assert sorted(defined) == sorted(glossary.anchor(term).partition("#")[2] for term in glossary.TERMS)


@pytest.mark.parametrize("path", [*ledger.PAGES, text.BOOK.parent / "README.md"], ids=lambda path: path.stem)
def test_a_page_uses_the_fields_words(path):
    private = r"\b(kinks?|blends?|friction|leash|blind|cured|the race|rivals?|peers?|borders?|errs|near-copies)\b"
    words = re.sub(r"\{eq\}`.*?`|\]\(.*?\)|\$\$ \(.*\)", "", text.prose(path))
    assert re.findall(private, words, re.I) == []


def test_the_terms_are_in_order_and_each_letter_is_listed_once():
    assert sorted(glossary.TERMS, key=str.lower) == glossary.TERMS
    listed = [letter for letter, _ in glossary.symbols()]
    assert len(set(listed)) == len(listed)


@each_chapter
def test_every_letter_is_listed_and_none_comes_before_its_chapter(path):
    known = {letter for letter, page in glossary.symbols() if page is None or page <= path.name}
    assert glossary.letters(text.prose(path)) <= known


@pytest.mark.parametrize(
    ("source", "kind", "count"),
    [
        ("thesis", "Figure", 17),
        ("thesis", "Table", 3),
        ("thesis", "Algorithm", 5),
        ("paper", "Figure", 3),
        ("paper", "Table", 1),
    ],
)
def test_the_map_links_each_numbered_item_of_the_sources(source, kind, count):
    links = re.findall(rf"\[{kind} \w+\]\(\.\./\w+\.ipynb#{source}-{kind.lower()}-(\d+)", MAP)
    assert set(map(int, links)) == set(range(1, count + 1))
