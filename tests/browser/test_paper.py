"""The book on paper: single chapters, and the file that `make pdf` prints."""

import re
from io import BytesIO
from itertools import cycle

import pytest
from pypdf import PdfReader

import pdf
from reader.hands import read
from support.check.ledger import NOTEBOOKS
from support.formulas.text import BOOK
from support.notebooks import cells

pytestmark = pytest.mark.browser
A4_TEXT = {"width": 680, "height": 1000}  # 210 mm less the margins
#: The lines, formulas and pictures that reach past the paper's edge, or past a box that hides the rest.
CLIPPED = """() => {
    const edge = (box) => {
        if (box === document.body) return innerWidth;
        const own = getComputedStyle(box).overflowX === "visible" ? Infinity : box.getBoundingClientRect().right;
        return Math.min(own, edge(box.parentElement));
    };
    const ends = (node) => {
        const range = new Range();
        range.selectNode(node);
        return [...range.getClientRects()].map((line) => line.right);
    };
    const clipped = [];
    const walker = document.createTreeWalker(document.querySelector("article"));
    for (let node; (node = walker.nextNode()); ) {
        const parent = node.parentElement;
        const isInk = node.nodeType === Node.TEXT_NODE ? node.data.trim() : node.matches?.("img, mjx-math");
        if (isInk && parent.checkVisibility() && !parent.closest("mjx-math, mjx-assistive-mml")) {
            const over = Math.max(...ends(node)) - edge(parent);
            const place = parent.closest("[id]").id;
            if (over > 1) clipped.push(`${place}, by ${Math.round(over)} px: ${node.textContent}`);
        }
    }
    return clipped;
}"""
COLOURS = """(selector) => [...document.querySelectorAll(selector)]
    .filter((box) => box.checkVisibility())
    .map((box) => getComputedStyle(box))
    .map((style) => [style.color, style.backgroundColor])"""


def on_paper(browser, theme="light"):
    page = browser.new_page(viewport=A4_TEXT, color_scheme=theme)
    page.emulate_media(media="print")
    return page


def without_spaces(text):
    return re.sub(r"\s", "", text)


def lightness(colour):
    """Return a CSS colour's mean level from 0 to 1, as it shows on white."""
    red, green, blue, opacity = [*map(float, re.findall(r"[\d.]+", colour)), 1][:4]
    return 1 - opacity * (1 - (red + green + blue) / 765)


@pytest.fixture(scope="module")
def book():
    assert pdf.TARGET.exists(), "Run `make pdf` first."
    return PdfReader(pdf.TARGET)


@pytest.fixture(scope="module")
def texts(book):
    return [page.extract_text() for page in book.pages]


def test_nothing_in_the_whole_book_is_clipped(browser):
    page = on_paper(browser)
    pdf.show_book(page)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(CLIPPED) == []
    assert page.locator(".slider img:visible").count() == page.locator(".slider").count() > 0


def test_lines_that_do_not_wrap_are_found_clipped(browser, site):
    page = on_paper(browser)
    page.goto(f"{site}book/02_5_from_scratch.html")
    page.add_style_tag(content="div.highlight pre { white-space: pre !important; font-size: 1rem !important }")
    assert page.evaluate(CLIPPED)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_printed_chapter_is_whole_and_dark_on_white(browser, site, theme):
    page = on_paper(browser, theme)
    page.goto(f"{site}book/02_2_gmlvq.html")
    page.evaluate("MathJax.startup.promise")
    page.evaluate(
        f"""addEventListener("beforeprint", () => {{
            window.colours = ({COLOURS})("html, body, article :is(h1, h2, p, pre, td, th, mjx-math, .cell_input)");
            window.clipped = ({CLIPPED})();
        }})"""
    )
    assert page.locator("html").get_attribute("data-theme") == theme
    printed = "".join(sheet.extract_text() for sheet in PdfReader(BytesIO(page.pdf(format="A4"))).pages)
    assert page.locator("html").get_attribute("data-theme") == theme

    assert page.evaluate("clipped") == []
    inks, papers = zip(*page.evaluate("colours"), strict=True)
    assert max(map(lightness, inks)) < 0.4 and min(map(lightness, papers)) > 0.85
    code = (cell.source for cell in read(BOOK / "02_2_gmlvq.ipynb").cells if cells.is_open_code(cell))
    lines = [without_spaces(line) for source in code for line in source.splitlines()]
    assert [line for line in lines if line not in without_spaces(printed)] == []


def test_the_file_has_every_solution(texts):
    n_solutions = sum(cells.is_solution(cell) for path in NOTEBOOKS for cell in read(path).cells)
    assert len(re.findall(r"^\W*Solution$", "\n".join(texts), re.M)) == n_solutions
    assert "Oneprototypeownsoneconvexregion" in without_spaces("".join(texts))


def test_the_contents_give_the_page_on_which_each_chapter_starts(texts):
    contents = without_spaces("".join(texts[1:4]))
    openings = [re.sub(r"\(\d+\)", "", without_spaces(text)) for text in texts]  # equations' numbers come first
    for path in NOTEBOOKS[1:]:
        title = without_spaces(re.search("^# (.*)", read(path).cells[0].source, re.M)[1])
        starts = [number for number, text in enumerate(openings, 1) if text.startswith(title)]
        assert any(f"{title}{number}" in contents for number in starts), title


def test_the_book_is_printed_again_while_its_page_numbers_move(monkeypatch):
    starts = iter([102, 101, 101])
    monkeypatch.setattr(pdf, "printed", lambda browser, numbers: (numbers, {"chapter": next(starts)}))
    monkeypatch.setattr(pdf, "page_numbers", lambda book: book[1])
    assert pdf.numbered(browser=None) == ({"chapter": 101}, {"chapter": 101})

    starts = cycle([102, 101])
    with pytest.raises(RuntimeError, match="still moved"):
        pdf.numbered(browser=None)
