"""The report: what it says, that it stands alone, and that the user's names stay text."""

import dataclasses
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

import gmlvq
from gmlvq import GLVQ, GMLVQ, LGMLVQ, StabilitySelection, Validation, validate
from reference import blobs, cases_and_controls

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y = blobs(gap=2)
FRAME = pd.DataFrame(X)
SHORT = dict(gamma=2, max_iter=8, tol=0, random_state=0)
QUIET = dict(progress=False, n_jobs=1)


def report_of(result, folder, **options):
    result.to_html(folder / "report.html", **options)
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def table_of(page, name):
    """Return a table's cells as text, with | before any small print."""
    rows = page.find("table", id=name) if isinstance(name, str) else name
    titles, *rows = [
        ["|".join(" ".join(text.split()) for text in cell.stripped_strings) for cell in row.find_all(["th", "td"])]
        for row in rows.find_all("tr")
    ]
    return pd.DataFrame(rows, columns=titles).set_index(titles[0])


def text_of(element):
    return " ".join(element.text.split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table, labels = cases_and_controls(35, 45)
    table = (1000 * table + 5000).mask(np.eye(80, 6, dtype=bool))
    baselines = {"nearest mean": GLVQ(max_iter=0)}
    result = validate(GMLVQ(**SHORT), table, labels, positive="case", baselines=baselines, **QUIET)
    return result, report_of(result, tmp_path_factory.mktemp("report")), table.groupby(labels).mean()


def test_it_opens_with_the_result_and_ends_with_the_methods(study):
    result, page, _ = study
    assert [title.text for title in page.find_all("h2")] == ["Features", "Further results", "Methods", "Settings"]
    first = [element["id"] for element in page.h2.find_all_previous(["table", "figure"])]
    assert first == ["roc", "baselines", "performance"]
    assert text_of(page.find(id="methods")) == result.methods
    facts = ["80 samples", "35 of class “case”", "6 features", "1.2% were missing, in 6 of", "10 repeats", "γ = 2"]
    facts += ["“nearest mean”", "Nadeau and Bengio", "Korn and Graubard", f"gmlvq {gmlvq.__version__}"]
    assert [fact for fact in facts if fact not in result.methods] == []


def test_its_numbers_are_those_of_the_result_and_plain(study):
    result, page, class_means = study
    shown = table_of(page, "performance")
    error, auc, rates = result.summary.loc["error"], result.summary.loc["auc"], result.class_rates.loc["case"]
    assert shown.loc["Error rate"].tolist() == [f"{error['mean']:.1%}", f"{error.low:.1%} to {error.high:.1%}", "43.8%"]
    assert shown.loc["AUC"].tolist() == [f"{auc['mean']:.3f}", f"{auc.low:.3f} to {auc.high:.3f}", "0.500"]
    assert shown.loc[["Sensitivity", "Specificity"], "Estimate"].tolist() == [
        f"{rates.sensitivity:.1%}",
        f"{rates.specificity:.1%}",
    ]
    theirs, change, _ = table_of(page, "baselines").loc["nearest mean", "AUC"].split("|")
    assert float(change[2:].replace("−", "-")) == pytest.approx(float(theirs) - auc["mean"], abs=0.0011)
    assert (
        table_of(page, page.find("table", "means")).loc["e", "case"].startswith(f"{class_means.loc['case', 'e']:,.0f}|")
    )
    assert not [cell.text for cell in page.find_all("td") if re.search(r"\de[-+]|nan", cell.text)]


def test_two_classes_have_one_axis_and_no_picture_of_a_second(study):
    _, page, _ = study
    assert not page.find(id=["plane", "eigenvalues"]) and not re.search("second (axis|direction)", page.text)
    assert "probability of “case”" in text_of(page.find(id="scores").figcaption)
    assert "probability of case" in page.find(id="scores").svg.text
    assert "weights" not in page.find(id="prototypes").figcaption.text


def test_seven_classes_get_one_confusion_matrix_and_their_means(tmp_path):
    table, labels = blobs(210, 9, 7, gap=2.5)
    result = validate(GMLVQ(), table, labels, 3, **QUIET)
    page = report_of(result, tmp_path)
    first = [element["id"] for element in page.h2.find_all_previous(["table", "figure"])]
    assert first == ["confusion", "classes", "performance"] and page.find(id="plane") and page.find(id="eigenvalues")

    held_out = result.predictions
    percent = 100 * confusion_matrix(held_out["truth"], held_out["prediction"], normalize="true")
    assert "percentage of each true class" in text_of(page.find(id="confusion").figcaption)
    assert [text.text for text in page.find(id="confusion").find_all("text")][-49:] == [
        f"{x:.0f}" for x in percent.flat
    ]

    means = pd.concat([table_of(page, each) for each in page.find_all("table", "means")], axis=1)
    highest = means.map(lambda cell: float(cell.split("|")[0].replace("−", "-"))).idxmax(axis=1)
    assert [highest[f"x{c}"] for c in range(7)] == list("0123456")
    assert "read from the class means how the classes differ" in text_of(page)


def test_under_class_weights_the_caption_names_the_zero_of_the_picture(tmp_path):
    table, labels = cases_and_controls()
    result = validate(GMLVQ(class_weight="balanced"), table, labels, 3, **QUIET)
    caption = text_of(report_of(result, tmp_path).find(id="prototypes").figcaption)
    assert "mean of the training samples, under the weights" in caption
    ax = gmlvq.plots.prototypes(result, Figure().subplots())
    strokes = [line.get_xdata() for line in ax.lines if line.get_marker() == "|"]
    assert np.mean(strokes, axis=0) == pytest.approx(0)  # which weighs the two classes equally


def test_a_selector_brings_its_list_and_its_method_and_unused_features_are_left_out(tmp_path):
    table, labels = blobs(150, 40, 2)
    selector = StabilitySelection(0.1, n_splits=5, random_state=0).fit(table, labels)
    result = validate(GMLVQ(penalty="sparse", beta=4), table, labels, 3, **QUIET)
    page = report_of(result, tmp_path, selector=selector)
    assert sorted(table_of(page, "selected").index) == ["x0", "x1"] and "against the rest" in text_of(page)
    assert "bound of 0.1 on the expected number" in text_of(page.find(id="methods"))
    used = result.relevances.index[result.relevances["mean"] > 0]
    assert table_of(page, "relevances").index.tolist() == used.tolist() and len(used) < 20


def test_the_template_can_be_edited(study, tmp_path):
    result, _, _ = study
    mine = tmp_path / "mine.j2"
    mine.write_text(Validation.TEMPLATE.read_text(encoding="utf-8").replace("Features</h2>", "Größen</h2>"), "utf-8")
    assert report_of(result, tmp_path, template=mine).h2.text == "Größen"


def test_a_path_may_begin_with_a_tilde(study, tmp_path, monkeypatch):
    result, _, _ = study
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    result.to_html("~/report.html")
    result.estimator.scorecard("~/card.csv")
    gmlvq.save(result.estimator, "~/model.gmlvq")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["card.csv", "model.gmlvq", "report.html"]
    assert gmlvq.load("~/model.gmlvq").n_features_in_ == 6


def test_wide_noise_gets_the_warning_and_says_what_it_cuts(tmp_path):
    noise = np.random.default_rng(0).normal(size=(40, 2000))
    page = report_of(validate(GMLVQ(), noise, np.arange(40) % 2, 4, **QUIET), tmp_path)
    assert "does not beat chance" in page.h1.find_next("p", "warning").text
    assert "mean nothing" in page.find("h3", string="Relevances").find_next("p").text
    assert "of the 2,000 features" in page.text and "The first 20 are listed" in page.text


@pytest.mark.parametrize("kind", [GLVQ, LGMLVQ])
def test_a_cohorts_report_speaks_of_no_folds(kind, tmp_path):
    model, baseline = kind(prototypes_per_class=2, **SHORT).fit(X[:45], y[:45]), LogisticRegression().fit(X, y)
    result = validate(model, X[45:], y[45:], "prefit", baselines={"logistic": baseline}, n_permutations=9)
    text = report_of(result, tmp_path).text
    assert "external cohort" in text and "p = 0.100" in text
    assert not re.search(r"\bfolds?\b|trained on these|nan\b", text)


def test_a_result_with_only_the_first_releases_fields_still_shows(study, tmp_path):
    result, _, _ = study
    old = Validation(*(getattr(result, field.name) for field in dataclasses.fields(result)[:15]))
    assert "balanced_accuracy" in report_of(old, tmp_path).text and "balanced_accuracy" in old._repr_html_()
    with pytest.raises(ValueError, match="Run validate again"):
        old.threshold(0.9)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.texts.append((self.tags[-1] if self.tags else None, data))


def test_the_report_is_self_contained_and_names_stay_text(tmp_path):
    names, classes = ["<script>x</script>", "$\\frac$ & $5", "血糖 ü", "_d"], np.array(["<i>ill</i>", "$a$", "Ж"])
    result = validate(
        GMLVQ(**SHORT, class_weight={classes[0]: 2}),
        FRAME.set_axis(names, axis=1),
        classes[y],
        3,
        baselines={"<u>rival</u>": GLVQ()},
        **QUIET,
    )
    result.to_html(tmp_path / "report.html", title="<u>Title</u>")
    page = Page(html := (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.tags.count("svg") == 8 and all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"@import|url\((?!#)", html)
    for name in [*names, *classes]:
        assert ("text", name) in page.texts
        assert name in [cell.text.strip() for cell in BeautifulSoup(html, "html.parser").find_all("th")]
    assert not {"script", "i", "u", "link"} & {*page.tags, *Page(result._repr_html_()).tags}
    assert names[0] in BeautifulSoup(result._repr_html_(), "html.parser").text


def test_a_failed_report_leaves_the_old_one_and_a_new_one_keeps_its_mode(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("disk full")

    result, path = validate(GMLVQ(), *blobs(), cv=2, progress=False), tmp_path / "report.html"
    path.write_text("the old report")
    path.chmod(0o600)
    mode = path.stat().st_mode
    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk full"):
        patch.setattr("os.fsync", full)
        result.to_html(path)
    assert path.read_text() == "the old report" and list(tmp_path.iterdir()) == [path]
    result.to_html(path)
    assert path.read_text(encoding="utf-8").startswith("<!doctype") and path.stat().st_mode == mode
