"""The built book in Chromium, served on loopback. Run `make book`, then `make browser-test`."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
SOURCES = sorted(path for path in (ROOT / "book").iterdir() if path.suffix in (".ipynb", ".md"))
each_page = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def site():
    assert SITE.exists(), "Build the book first."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(browser, site):
    """A phone-sized page on which no request may leave the site or fail."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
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

    sliders = page.locator(".slider").all()
    assert len(sliders) == (source.read_text(encoding="utf-8").count('"slider(') if source.suffix == ".ipynb" else 0)
    for slider in sliders:
        before = slider.locator("img:visible").get_attribute("src")
        slider.locator("input").press("ArrowRight")
        assert slider.locator("img:visible").get_attribute("src") != before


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


def test_search_finds_a_term(page, site):
    page.goto(f"{site}search.html?q=Wolfe")
    assert "Quasi-Newton" in page.locator("#search-results a[href*='04_1b']").first.inner_text()


def test_the_menu_opens_on_a_phone(page, site):
    page.goto(f"{site}book/00_front.html")
    page.locator(".primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a[href*='02_gmlvq']").click()
    assert page.url.endswith("02_gmlvq.html")
