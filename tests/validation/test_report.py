"""The report: what it says, that it stands alone, and that the user's names stay text."""

import dataclasses
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.linear_model import LogisticRegression

import gmlvq
from gmlvq import GLVQ, GMLVQ, LGMLVQ, Validation, validate
from reference import blobs, cases_and_controls

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y = blobs(gap=2)
FRAME = pd.DataFrame(X)
SHORT = dict(gamma=2, max_iter=8, tol=0, random_state=0)
QUIET = dict(progress=False, n_jobs=1)


def report_of(result, folder):
    result.to_html(folder / "report.html")
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def table_after(page, title):
    table = page.find(["h2", "h3"], string=title).find_next("table")
    titles, *rows = [[cell.get_text("|") for cell in row.find_all(["th", "td"])] for row in table.find_all("tr")]
    return pd.DataFrame(rows, columns=titles).set_index(titles[0])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table, labels = cases_and_controls(35, 45)
    table = (1000 * table + 5000).mask(np.eye(80, 6, dtype=bool))
    baselines = {"nearest mean": GLVQ(max_iter=0)}
    result = validate(GMLVQ(**SHORT), table, labels, positive="case", baselines=baselines, **QUIET)
    return result, report_of(result, tmp_path_factory.mktemp("report")), table.groupby(labels).mean()


def test_it_opens_with_what_was_done(study):
    result, page, _ = study
    assert [title.text for title in page.find_all("h2")][:4] == ["Data", "Splits", "Settings", "Methods"]
    assert page.find("h2", string="Methods").find_next("p").text == result.methods
    facts = ["80 rows", "35 of class “case”", "6 columns", "1.2% were missing, in 6 rows", "10 repeats", "γ = 2"]
    facts += ["“nearest mean”", "Nadeau and Bengio", "Wilson", f"gmlvq {gmlvq.__version__}"]
    assert [fact for fact in facts if fact not in result.methods] == []


def test_its_numbers_are_those_of_the_result_and_plain(study):
    result, page, class_means = study
    error = result.summary.loc["error"]
    shown = table_after(page, "Performance on held-out rows").loc["error"].tolist()
    assert shown == [f"{error['mean']:.1%}", f"{error['low']:.1%} to {error['high']:.1%}", f"{35 / 80:.1%}"]
    assert table_after(page, "Confusion").astype(float).sum(axis=1).tolist() == pytest.approx([35, 45], abs=0.11)
    assert table_after(page, "Class “case”").loc["e", "class mean"] == f"{class_means.loc['case', 'e']:,.0f}"
    assert not [cell.text for cell in page.find_all("td") if re.search(r"\de[-+]|nan", cell.text)]


def test_every_figure_and_every_column_is_explained(study):
    _, page, _ = study
    assert all(len(figure.figcaption.text) > 60 for figure in page.find_all("figure"))
    prose = " ".join(part.text for part in page.find_all(["p", "dl"])).lower()
    titles = {title.text.lower() for title in page.select("thead th")[1:]} - {
        "",
        "value",
        "predicted case",
        "predicted control",
    }
    assert [title for title in titles if title not in prose] == []
    training, held_out = page.find("h2", string=re.compile("as the model sees")).find_next("div").find_all("figure")
    assert "training samples" in training.svg.text and "Held-out rows" in held_out.figcaption.text


def test_a_wide_table_of_noise_gets_the_warning_and_says_what_it_cuts(tmp_path):
    noise = np.random.default_rng(0).normal(size=(40, 2000))
    page = report_of(validate(GMLVQ(), noise, np.arange(40) % 2, 4, **QUIET), tmp_path)
    assert "does not beat chance" in page.h1.find_next("p").text
    assert "mean nothing" in page.find("h2", string="Relevances").find_next("p").text
    assert "Only the 50 most relevant of the 2,000 features" in page.text
    assert table_after(page, "Relevances")["range of ranks"].str.fullmatch(r"[\d,]+ to [\d,]+").all()


@pytest.mark.parametrize("kind", [GLVQ, LGMLVQ])
def test_a_cohorts_report_speaks_of_no_folds(kind, tmp_path):
    model, baseline = kind(prototypes_per_class=2, **SHORT).fit(X[:45], y[:45]), LogisticRegression().fit(X, y)
    result = validate(model, X[45:], y[45:], "prefit", baselines={"logistic": baseline}, n_permutations=9)
    text = report_of(result, tmp_path).text
    assert "external cohort" in text and "p = 0.10" in text
    assert not re.search(r"\bfolds?\b|Training rows|nan\b", text)


def test_many_classes_get_their_commonest_mistakes(tmp_path):
    table = np.random.default_rng(0).normal(size=(150, 3)) + np.arange(150)[:, None] % 15
    result = validate(GLVQ(**SHORT), table, np.arange(150) % 15, 2, **QUIET)
    mistakes = result.confusion.to_numpy() * (1 - np.eye(15))
    assert int(table_after(report_of(result, tmp_path), "Confusion")["rows"].iloc[0]) == mistakes.max()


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
    assert page.tags.count("svg") == 9 and all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"@import|url\((?!#)", html)
    for name in [*names, *classes]:
        assert ("th", name) in page.texts and ("text", name) in page.texts
    assert not {"script", "i", "u", "link"} & {*page.tags, *Page(result._repr_html_()).tags}
    assert ("th", names[0]) in Page(result._repr_html_()).texts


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
