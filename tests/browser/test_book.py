"""The built book in Chromium, served on loopback. Run `make pdf`, then `make browser-test`."""

import re
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from pdf import ROOT, SITE
from support.check import ledger
from support.notebooks import cells

pytestmark = pytest.mark.browser
each_page = pytest.mark.parametrize("source", ledger.PAGES, ids=lambda path: path.stem)
ALL_THAT_SCROLLS_SAYS_SO = """[...document.querySelectorAll("article mjx-math")].every((formula) => {
    const isCut = formula.getBoundingClientRect().right > formula.closest(".math").getBoundingClientRect().right + 3;
    return !isCut || formula.closest(".scrolls");
})"""


def built(source):
    return source.relative_to(ROOT).with_suffix(".html").as_posix()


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
    page.goto(site + built(source))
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
    assert page.locator("details.solution:not([open])").count() == written.count(f'"{cells.SOLUTION}"')
    assert page.locator("details.digression:not([open])").count() == written.count('"#### Digression')
    numbered = page.locator("article .eqno").count()
    exempt = sum(f"$$ ({label})" in written for label in ledger.EXEMPT)
    assert page.locator("article .eqno a.mark-of-check").count() == numbered - exempt
    assert page.locator("details.checks[open]").count() == 0

    page.locator("article details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    pictures = page.locator("article figure:has(figcaption) img:visible")
    assert pictures.count() == written.count(f'"{cells.CAPTION}')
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


def test_an_equations_mark_opens_its_check_which_names_it_by_its_number(page, site):
    page.goto(f"{site}book/02_2_gmlvq.html")
    page.evaluate("MathJax.startup.promise")
    label = page.locator("#equation-scaling .eqno")
    number = re.match(r"\(\d+\)", label.inner_text())[0]
    verdict = page.locator("details.checks p", has_text="The size of Ω cancels")
    expect(verdict).to_be_hidden()
    label.get_by_role("link", name="✓ all sizes").tap()
    expect(verdict).to_be_in_viewport()
    expect(verdict).to_contain_text(f"✓ Equation {number}:")


def test_row_labels_stay_in_view_while_a_table_scrolls(page, site):
    page.goto(f"{site}book/04_2_experiments.html")
    tables = page.locator(".scrolls:has(table.dataframe)")
    tables.first.wait_for()
    for table in tables.all():
        label = table.locator("tbody th").last
        table.scroll_into_view_if_needed()
        table.evaluate("box => [box, ...box.querySelectorAll('*')].forEach(part => part.scrollLeft = 1000)")
        assert table.evaluate("box => [box, ...box.querySelectorAll('*')].some(part => part.scrollLeft > 0)")
        assert 0 <= label.bounding_box()["x"] < 200


def test_the_map_of_the_sources_leads_to_the_very_algorithm(page, site):
    page.goto(f"{site}book/reference/sources.html")
    page.get_by_role("link", name="Algorithm 2").tap()
    page.wait_for_url("**#thesis-algorithm-2")
    page.evaluate("MathJax.startup.promise")
    expect(page.locator("#thesis-algorithm-2")).to_be_in_viewport()


@each_page
def test_links_lead_somewhere(source):
    here = SITE / built(source)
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


def test_the_archives_readme_starts_the_book_without_make():
    readme = ZipFile(SITE / "gmlvq-book.zip").read("gmlvq-book/README.md").decode()
    assert "start.py" in readme and "make " not in readme


def search(page, site, words):
    page.goto(f"{site}search.html?q={words}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("#search-results li > a")


@pytest.mark.parametrize(
    ("term", "section"),
    [
        ("missing values", "reference/defaults.html#missing-values"),
        ("imputation", "reference/defaults.html#missing-values"),
        ("decision boundary", "02_2_gmlvq.html#classification"),
        ("batch effect", "11_nuisance.html#batch-effects-and-confounders"),
        ("feature selection", "10_selection.html#feature-selection"),
        ("Mahalanobis", "02_2_gmlvq.html#the-model"),
        ("subgradient", "03_1_stationarity.html#minima-at-non-differentiable-points"),
        ("group lasso", "09_relevances.html#a-margin-that-allows-for-noise"),
    ],
)
def test_a_standard_terms_section_is_among_the_first_three_hits(page, site, term, section):
    hits = [hit.get_attribute("href") for hit in search(page, site, term).all()]
    assert f"book/{section}" in hits[:3]


def test_excerpts_quote_neither_latex_nor_a_pages_contents(page, site):
    search(page, site, "eigenvector")
    excerpts = page.locator("#search-results .context")
    excerpts.nth(4).wait_for()
    assert [text for text in excerpts.all_inner_texts() if "\\" in text or "Contents" in text] == []


def test_the_menu_opens_on_a_phone(page, site):
    page.goto(f"{site}book/00_front.html")
    page.locator(".primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a[href*='02_2_gmlvq']").click()
    assert page.url.endswith("02_2_gmlvq.html")
