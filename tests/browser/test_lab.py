"""From the site's download to a moved slider, as the page "Running the book" says. It installs with pip."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
import time

import psutil
import pytest
from playwright.sync_api import expect

from pdf import ROOT, SITE
from reader.hands import read
from support.check import ledger
from support.notebooks import cells

pytestmark = pytest.mark.browser
CHAPTER = "02_2_gmlvq.ipynb"
MINUTES = 60_000
LAPTOP = {"width": 1200, "height": 800}
#: Nothing of the repository, and nothing of this user's Jupyter, may help.
NOT_INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "GMLVQ", "JUPYTER", "MPL", "TQDM")


def environment(home):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    path = [folder for folder in inherited["PATH"].split(os.pathsep) if not folder.startswith(str(ROOT))]
    folders = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    return inherited | folders | {"PATH": os.pathsep.join(path)}


def address(server, runtime):
    """Wait until JupyterLab tells where it listens, which is on loopback."""
    deadline = time.monotonic() + 900
    while not list(runtime.glob("jpserver-*-open.html")):
        assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(1)
    about = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
    return about["url"], about["token"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("my books")


@pytest.fixture(scope="module")
def lab(browser, folder, tmp_path_factory):
    chapter = browser.new_page()
    chapter.goto((SITE / "book" / CHAPTER.replace(".ipynb", ".html")).as_uri())
    with chapter.expect_popup() as opened:
        chapter.locator("a.btn-run-button").click()
    page = opened.value
    with page.expect_download() as download:
        page.get_by_role("link", name="gmlvq-book.zip").click()
    download.value.save_as(folder / download.value.suggested_filename)
    lines = page.locator("article pre").first.inner_text().strip().splitlines()
    unpack, start = ([sys.executable, *shlex.split(line)[1:]] for line in lines)

    home = tmp_path_factory.mktemp("jupyter")
    subprocess.run(unpack, cwd=folder, env=environment(home), check=True)
    quietly = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.news_url=None"]
    server = psutil.Popen([*start, *quietly], cwd=folder, env=environment(home))
    try:
        yield address(server, home / "RUNTIME")
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


@pytest.fixture
def open_chapter(browser, lab):
    url, token = lab
    page = browser.new_page(viewport=LAPTOP)

    def open_chapter(name):
        page.goto(f"{url}lab/tree/{name}?token={token}&reset")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=2 * MINUTES)
        return page

    yield open_chapter
    page.close()


def read_all(page):
    """Bring the whole chapter into view, since JupyterLab draws only the cells near the window."""
    page.set_viewport_size(LAPTOP | {"height": 16_000})
    expect(page.get_by_role("heading", name="Next")).to_be_visible()  # the last cell
    return page.locator(".jp-Notebook")


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text("Run All Cells", exact=True).click()
    busy = page.locator(".jp-InputPrompt", has_text="[*]")
    busy.first.wait_for(state="attached")
    read_all(page)
    expect(busy).to_have_count(0, timeout=5 * MINUTES)


def replace(page, old, new):
    """Type a change into the open cell that holds some text."""
    editor = read_all(page).locator(".jp-CodeCell .cm-content", has_text=old)
    source = "\n".join(editor.locator(".cm-line").all_text_contents())
    editor.click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(source.replace(old, new))
    page.set_viewport_size(LAPTOP)


def cell_with(notebook, text):
    return notebook.locator(".jp-Cell", has_text=text).first


def picture_above(notebook, caption):
    return cell_with(notebook, caption).locator("xpath=preceding-sibling::*[1]").locator("img")


def test_an_untrusted_chapter_reads_well_before_it_is_run(open_chapter):
    page, stored = open_chapter(CHAPTER), read(ROOT / "book" / CHAPTER).cells
    notebook = read_all(page)
    expect(page.get_by_title("Notebook not trusted: 0 of")).to_have_count(1)

    expect(cell_with(notebook, "tasting notes")).to_contain_text(re.compile(r"The error rate is \d\.\d%\."))
    expect(cell_with(notebook, "2.3.4 Solving it")).to_contain_text("after every step. By Proposition 1 we")
    n_figures = sum(map(cells.is_caption, stored))
    expect(notebook.locator("img:visible")).to_have_count(n_figures)
    expect(notebook.locator("strong:visible", has_text="Figure.")).to_have_count(n_figures)
    expect(notebook.get_by_text("Run the chapter to move the slider")).to_have_count(2)
    expect(notebook.get_by_role("heading", name="Solution")).to_have_count(sum(map(cells.is_solution, stored)))
    assert "With standardising, nothing." in "".join(cell.source for cell in stored)
    assert "With standardising, nothing." not in notebook.inner_text()
    assert not re.search(r'f"\{|\{(eval|eq|prf|cite)|Unknown', notebook.inner_text())


def test_a_changed_chapter_runs_and_its_slider_moves(open_chapter):
    page = open_chapter(CHAPTER)
    notebook = read_all(page)
    prose, picture = cell_with(notebook, "tasting notes"), picture_above(notebook, "The wine model. Left")
    text_before, picture_before = prose.text_content(), picture.get_attribute("src")
    assert "✗" not in notebook.inner_text()

    replace(page, "prototypes_per_class=1, gamma=5", "prototypes_per_class=3, gamma=50")
    run_all(page)
    expect(notebook.locator("[data-mime-type$=stderr]")).to_have_count(0)
    expect(prose).not_to_have_text(text_before)
    expect(prose).to_contain_text(re.compile(r"The error rate is \d\.\d%\."))
    expect(picture).not_to_have_attribute("src", picture_before)
    expect(notebook.get_by_text("“Two eigenvalues hold over 99%”")).to_be_visible()  # a failure opens its line
    expect(notebook.get_by_text("The size of Ω cancels. Proved")).to_be_hidden()

    expect(notebook).to_contain_text("Read from 02_2_gmlvq.ipynb, as it was last saved")

    assert "reached when every sample is mapped" not in notebook.inner_text()  # the last solution

    slider = notebook.locator(".slider").first
    frame = slider.locator("img:visible").get_attribute("src")
    slider.get_by_role("slider").press("ArrowRight")
    expect(slider.locator("output")).to_have_text("60")
    expect(slider.locator("img:visible")).not_to_have_attribute("src", frame)


def test_a_term_leads_to_its_entry_in_the_glossary(open_chapter):
    page = open_chapter(CHAPTER)
    page.get_by_role("link", name="positive semi-definite").click()
    expect(page.get_by_role("heading", name="Positive semi-definite")).to_be_in_viewport(timeout=MINUTES)


def test_a_file_that_fails_leaves_no_numbers_of_the_last_one(open_chapter):
    page = open_chapter("08_your_data.ipynb")
    outputs = read_all(page).locator(".jp-OutputArea-output")
    assert outputs.count() > 5
    replace(page, "FILE = example()", 'FILE = "no such table.csv"')
    run_all(page)
    expect(outputs).to_have_count(1)
    expect(outputs).to_contain_text("no such table.csv")


def test_the_download_has_all_that_any_chapter_imports(lab, folder, tmp_path):
    book = folder / "gmlvq-book" / "book"
    notebooks = [read(path) for path in book.rglob("*.ipynb") if "checkpoint" not in path.name]
    assert len(notebooks) == len(ledger.NOTEBOOKS)
    code = "\n".join(cell.source for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code")
    imports = [ast.unparse(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom)]
    python = book.parent / ".venv" / "bin" / "python"
    subprocess.run([python, "-c", "\n".join(imports)], cwd=book, env=environment(tmp_path), check=True)
