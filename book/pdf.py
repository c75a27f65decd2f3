"""Prints the built site as one file, `_build/gmlvq-book.pdf`."""

import re
from collections.abc import Iterator
from html import escape
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from bs4 import BeautifulSoup, Tag
from playwright.sync_api import Browser, Page
from pypdf import PdfReader

from support.check import ledger
from support.site.chromium import launched

ROOT = Path(__file__).resolve().parents[1]
SITE = ROOT / "_build" / "html"
TARGET = ROOT / "_build" / "gmlvq-book.pdf"
PAGES = {SITE / page.relative_to(ROOT).with_suffix(".html") for page in ledger.PAGES}
MAX_PRINTINGS = 4
FOOTER = (
    '<div style="width: 100%; text-align: center; font-size: 8pt" class="pageNumber"></div>'
)

SHOW = """async (book) => {
    const article = document.querySelector("article");
    article.innerHTML = book;
    await MathJax.typesetPromise([article]);
    await Promise.all([...article.querySelectorAll("img")].map((image) => image.decode()));
    await document.fonts.ready;
}"""
NUMBER = """(pages) => {
    for (const entry of document.querySelectorAll(".contents a")) {
        entry.lastChild.textContent = pages[entry.hash.slice(1)] ?? "";
    }
}"""


def settings(name: str) -> dict:
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


def chapter(file: str) -> Tag:
    """Return a page's text, with anchors and links that hold once all pages are one."""
    html = (SITE / f"{file}.html").read_text(encoding="utf-8")
    (article,) = BeautifulSoup(html, "html.parser").select("article")
    name = Path(file).name
    for sign in article.select(".headerlink"):
        sign.decompose()
    for anchor in article.select("[id]"):
        anchor["id"] = f"{name}--{anchor['id']}"
    for link in article.select("a[href]"):
        _lead_within(link, (SITE / file).parent, name)
    for image in article.select("img:not([src^='data:'])"):  # as seen from a chapter
        image["src"] = re.sub(r"^(\.\./)+", "../", str(image["src"]))
    article.name = "div"
    article.attrs = {"class": "whole-page", "id": name}
    return article


def _lead_within(link: Tag, folder: Path, here: str) -> None:
    url = urlsplit(str(link["href"]))
    if url.scheme:
        return
    if url.path and (folder / url.path).resolve() not in PAGES:  # only the site has it
        link.unwrap()
        return
    page = Path(url.path).stem or here
    link["href"] = f"#{page}--{url.fragment}" if url.fragment else f"#{page}"


def entries(text: Tag) -> Iterator[str]:
    """Yield a chapter's lines in the contents, each with an empty place for its page number."""
    for heading in text.select("h1, h2"):
        (section,) = heading.find_parents("section", limit=1)
        kind = "chapter" if heading.name == "h1" else "section"
        words = heading.decode_contents()
        yield f'<a class="{kind}" href="#{section["id"]}"><span>{words}</span><span></span></a>'


def whole_book() -> str:
    about, toc = settings("_config.yml"), settings("_toc.yml")
    texts, contents = [chapter(toc["root"])], []
    for part in toc["parts"]:
        contents.append(f'<p class="part">{escape(part["caption"])}</p>')
        for page in part["chapters"]:
            texts.append(chapter(page["file"]))
            contents.extend(entries(texts[-1]))
    title = f"<p>{escape(about['title'])}</p><p>{escape(about['author'])}</p>"
    return (
        f'<div class="title-page">{title}</div>'
        f'<div class="whole-page contents"><h1>Contents</h1>{"".join(contents)}</div>'
        + "".join(map(str, texts))
    )


def show_book(page: Page) -> None:
    """Put the whole book in place of a chapter, whose styles and scripts it then has."""
    page.goto((SITE / "book" / "02_2_gmlvq.html").as_uri())
    page.evaluate("MathJax.startup.promise")
    page.evaluate(SHOW, whole_book())
    page.evaluate("(title) => document.title = title", settings("_config.yml")["title"])


def printed(browser: Browser, numbers: dict[str, int]) -> bytes:
    """Return the book with these page numbers in its contents."""
    # Chromium may break the pages elsewhere when it prints a tab again, so each printing has its own.
    with browser.new_page() as page:
        show_book(page)
        page.evaluate(NUMBER, numbers)
        return page.pdf(
            format="A4",
            print_background=True,
            display_header_footer=True,
            header_template="<div></div>",
            footer_template=FOOTER,
            outline=True,
            tagged=True,
        )


def page_numbers(pdf: bytes) -> dict[str, int]:
    """Return the page of each anchor that a link leads to."""
    reader = PdfReader(BytesIO(pdf))
    indices = {
        name.removeprefix("/"): reader.get_destination_page_number(place)
        for name, place in reader.named_destinations.items()
    }
    return {name: index + 1 for name, index in indices.items() if index is not None}


def numbered(browser: Browser) -> bytes:
    """Return the book, printed until its contents tell the truth: only a printing gives the page numbers."""
    promised: dict[str, int] = {}
    for _ in range(MAX_PRINTINGS):
        book = printed(browser, promised)
        found = page_numbers(book)
        if found == promised:
            return book
        promised = found
    raise RuntimeError(f"The page numbers still moved after {MAX_PRINTINGS} printings.")


if __name__ == "__main__":
    with launched() as browser:
        TARGET.write_bytes(numbered(browser))
    print(TARGET)
