"""The built book in Chromium, served on loopback. Run `make pdf`, then `make browser-test`."""

import re
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from pdf import ROOT, SITE
from support.notebooks import cells

pytestmark = pytest.mark.browser
SOURCES = sorted(path for path in (ROOT / "book").iterdir() if path.suffix in (".ipynb", ".md"))
each_page = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
ALL_THAT_SCROLLS_SAYS_SO = """[...document.querySelectorAll("article mjx-math")].every((formula) => {
    const isCut = formula.getBoundingClientRect().right > formula.closest(".math").getBoundingClientRect().right + 3;
    return !isCut || formula.closest(".scrolls");
})"""


@pytest.fixture
def page(browser, site):
    """A phone-sized page on which no request may leave the site or fail."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True), []
    page.route(lambda url: not url.startswith(site), lambda route: (faults.append(route.request.url), route.abort()))
    page.on("response", lambda response: response.ok or faults.append(response.url))
    yield page
    page.close()
    assert faults == []


@each_page
def test_formulas_images_and_sliders(page, site, source):
    page.goto(f"{site}book/{source.stem}.html")
    formulas = page.locator("article .math").count()
    if formulas:
        page.wait_for_function("window.MathJax?.startup?.promise")
        page.evaluate("MathJax.startup.promise")
    assert page.locator("article .math:has(mjx-container)").count() == formulas
    assert page.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    prose = page.locator("article p").all_inner_texts()
    assert [text for text in prose if "{eval}" in text or "\\" in text] == []
    assert page.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.src)") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    written = source.read_text(encoding="utf-8")
    pictures = page.locator("article figure:has(figcaption) img:visible")
    assert pictures.count() == written.count(f'"{cells.CAPTION}')
    assert page.locator("details.solution:not([open])").count() == written.count(f'"{cells.SOLUTION}"')
    sliders = page.locator(".slider").all()
    assert len(sliders) == written.count('"slider(')
    for slider in sliders:
        control, before = slider.locator("input"), slider.locator("img:visible").get_attribute("src")
        control.press("ArrowRight")
        assert slider.locator("img:visible").get_attribute("src") != before
        assert control.get_attribute("aria-valuetext") == slider.locator("output").inner_text()
        assert control.bounding_box()["width"] > 200
    page.wait_for_function(ALL_THAT_SCROLLS_SAYS_SO)


def test_a_wide_formula_says_that_it_scrolls_until_there_is_room(page, site):
    page.goto(f"{site}book/02_2_gmlvq.html")
    wide = page.locator("div.math.scrolls")
    assert "scroll" in wide.first.evaluate("formula => getComputedStyle(formula, '::after').content")
    page.set_viewport_size({"width": 1600, "height": 800})
    expect(wide).to_have_count(0)


def test_a_figure_enlarges_on_a_tap_and_closes_on_another(page, site):
    page.goto(f"{site}book/02_2_gmlvq.html")
    picture, enlarged = page.locator("article figure > img").last, page.locator("dialog.enlarged img")
    picture.tap()
    assert enlarged.bounding_box()["width"] > 1.8 * picture.bounding_box()["width"]
    page.get_by_role("button", name="Close").tap()
    expect(enlarged).to_have_count(0)


def test_a_solution_opens_where_it_is(page, site):
    page.goto(f"{site}book/02_2_gmlvq.html")
    solution = page.locator("details.solution").first
    expect(solution.locator("p").first).to_be_hidden()
    solution.locator("summary").first.tap()
    expect(solution.locator("p").first).to_be_in_viewport()
    assert "#" not in page.url


def test_the_map_of_the_sources_leads_to_the_very_algorithm(page, site):
    page.goto(f"{site}book/reference/sources.html")
    page.get_by_role("link", name="Algorithm 2").tap()
    page.wait_for_url("**#thesis-algorithm-2")
    page.evaluate("MathJax.startup.promise")
    expect(page.locator("#thesis-algorithm-2")).to_be_in_viewport()


@each_page
def test_links_lead_somewhere(source):
    here = SITE / "book" / f"{source.stem}.html"
    for link in BeautifulSoup(here.read_text(encoding="utf-8"), "html.parser").select("a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = here.parent / unquote(url.path) if url.path else here
            assert target.is_file(), link["href"]
            assert not url.fragment or f'id="{unquote(url.fragment)}"' in target.read_text(encoding="utf-8"), link[
                "href"
            ]


def test_every_entry_of_the_reference_links_to_its_own_lines():
    here = SITE / "book" / "reference" / "api.html"
    entries = BeautifulSoup(here.read_text(encoding="utf-8"), "html.parser").select("dt.sig.py")
    assert len(entries) > 50
    for entry in entries:
        url = urlsplit(entry.select_one("a:has(.viewcode-link)")["href"])
        source = (here.parent / url.path).read_text(encoding="utf-8")
        from_there = re.sub("<[^>]*>", "", source.partition(f'<span id="{url.fragment}">')[2])
        name = "\\w+" if "attribute" in entry.parent["class"] else entry["id"].rpartition(".")[2]
        assert re.match(rf"(\s*@.*\n)*\s*(def|class) {name}\b", from_there), entry["id"]


def test_the_site_offers_the_readers_program(page, site):
    page.goto(f"{site}book/02_5_from_scratch.html")
    with page.expect_download() as started:
        page.get_by_role("link", name="scratch.py").first.click()
    assert started.value.path().read_bytes() == (ROOT / "book" / "scratch.py").read_bytes()


def test_the_archive_has_every_file_of_the_package():
    files = (path.relative_to(ROOT).as_posix() for path in (ROOT / "gmlvq").rglob("*.*"))
    wanted = {f"gmlvq-book/{file}" for file in files if not re.search("__pycache__|ruff", file)}
    assert wanted <= set(ZipFile(SITE / "gmlvq-book.zip").namelist())


def test_search_finds_a_term(page, site):
    page.goto(f"{site}search.html?q=Wolfe")
    assert "Quasi-Newton" in page.locator("#search-results a[href*='04_1_3']").first.inner_text()


def test_search_shows_no_latex(page, site):
    page.goto(f"{site}search.html?q=eigenvector")
    excerpts = page.locator("#search-results .context")
    excerpts.nth(4).wait_for()
    assert [text for text in excerpts.all_inner_texts() if "\\" in text] == []


def test_the_menu_opens_on_a_phone(page, site):
    page.goto(f"{site}book/00_front.html")
    page.locator(".primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a[href*='02_2_gmlvq']").click()
    assert page.url.endswith("02_2_gmlvq.html")
