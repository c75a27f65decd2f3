"""From the site's download to a moved slider, as the page "Running the book" says. It installs with pip."""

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
from support import cells

pytestmark = pytest.mark.browser
CHAPTER = "02_gmlvq.ipynb"
MINUTES = 60_000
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
    page = browser.new_page()
    page.goto((SITE / "book" / CHAPTER.replace(".ipynb", ".html")).as_uri())
    page.locator("a.btn-run-button").click()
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
    # JupyterLab draws only the cells that are near the window, so this one is as tall as a chapter.
    page = browser.new_page(viewport={"width": 1200, "height": 16_000})

    def open_chapter(name):
        page.goto(f"{url}lab/tree/{name}?token={token}&reset")
        expect(page.locator(".jp-StatusBar-Widget, #jp-main-statusbar").first).to_contain_text("Idle", timeout=MINUTES)
        return page

    yield open_chapter
    page.close()


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text("Run All Cells", exact=True).click()
    busy = page.locator(".jp-InputPrompt", has_text="[*]")
    busy.first.wait_for(state="attached")
    expect(busy).to_have_count(0, timeout=5 * MINUTES)


def replace(page, old, new):
    """Type a change into the open cell that holds some text."""
    editor = page.locator(".jp-CodeCell .cm-content", has_text=old).first
    source = "\n".join(editor.locator(".cm-line").all_text_contents())
    editor.click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text(source.replace(old, new))


def numbers_in_prose(page):
    return page.locator(".jp-MarkdownCell .myst-RenderedExpression:visible").all_inner_texts()


def test_an_untrusted_chapter_reads_well_before_it_is_run(open_chapter):
    page, stored = open_chapter(CHAPTER), read(ROOT / "book" / CHAPTER).cells
    expect(page.locator("[title*='Notebook trusted'], [title*='cell not trusted'], [title*='code cells trusted']")).to_have_count(1)
    notebook = page.locator(".jp-Notebook")
    expect(notebook).to_contain_text("Exercise 1")
    page.pause_here = None
