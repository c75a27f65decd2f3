"""The report in Chromium: on a phone and on A4, nothing is cut off and no text is too small."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from gmlvq import GMLVQ, validate

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::UserWarning")]
A4 = round((210 - 2 * 16) / 25.4 * 96)  # pixels between the margins

# Each piece of text with its size as drawn, and whether it leaves the page or its picture.
TEXTS = """() => [...document.querySelectorAll("p, dt, dd, th, td, small, figcaption, svg text")].map(element => {
    const picture = element.closest("svg");
    const scale = picture ? picture.getBoundingClientRect().width / picture.viewBox.baseVal.width : 1;
    const frame = picture?.getBoundingClientRect() ?? {left: 0, right: innerWidth};
    const box = element.getBoundingClientRect();
    return {
        text: element.textContent,
        size: scale * parseFloat(getComputedStyle(element).fontSize),
        is_cut: box.left < frame.left - 1 || box.right > frame.right + 1,
    };
})"""


def awkward_study(n_classes, n_columns):
    rng, codes = np.random.default_rng(0), np.arange(20 * n_classes) % n_classes
    X = (rng.normal(size=(len(codes), n_columns)) + 2 * np.eye(n_classes, n_columns)[codes]) * 1e5 - 1e6
    names = [f"Serum_neurofilament_light_chain_at_visit_{i}" if i % 2 else f"marker {i}" for i in range(n_columns)]
    labels = np.array([f"adenocarcinoma of grade {c}" if c % 2 else f"hyperplasia{c}" for c in range(n_classes)])
    model = GMLVQ(prototypes_per_class=2, random_state=0)
    baselines = {"AVeryLongNameForADummyClassifier": DummyClassifier()}
    return validate(model, pd.DataFrame(X, columns=names), labels[codes], 3, baselines=baselines, progress=False)


@pytest.fixture(scope="module", params=[(2, 2000), (7, 20)], ids=["wide", "seven classes"])
def report(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    awkward_study(*request.param).to_html(path)
    return path


def test_the_first_screen_has_the_result(browser, report):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(report.as_uri())
    for selector in ("#performance", "#baselines", "figure svg"):
        box = page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] <= 800
    page.close()


@pytest.mark.parametrize(("media", "width", "least_size"), [("screen", 390, 10.5), ("print", A4, 9.5)])
def test_it_is_legible(browser, report, media, width, least_size):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    page.goto(report.as_uri())
    texts = page.evaluate(TEXTS)
    assert len(texts) > 250 and page.evaluate("document.documentElement.scrollWidth") <= width
    assert [text for text in texts if text["is_cut"] or text["size"] < least_size] == []
    page.close()
