"""The plots show the model's numbers, under the user's names, legibly."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gmlvq import GMLVQ, plots, validate
from reference import MODELS, blobs

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing")  # the machine may have no font for a script
NAMES, CLASSES = ["$\\frac$ in US$", "<b> Жир", "血糖"], np.array(["$x^$", "_hidden", "Ж"])
X, y = blobs(60, 3)
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure((6.4, 6), layout="constrained")).figure.subplots()


@pytest.fixture(scope="module")
def model():
    return GMLVQ(gamma=2).fit(FRAME, CLASSES[y])


@pytest.fixture(scope="module")
def validation(model):
    return validate(model, FRAME, CLASSES[y], 3, n_jobs=1, progress=False)


def drawn(labels):
    labels[0].figure.canvas.draw()
    return [label.get_text() for label in labels]


def test_relevances(model, ax):
    assert plots.relevances(model, ax) is ax
    shown = dict(zip(drawn(ax.get_yticklabels()), (bar.get_width() for bar in ax.patches), strict=True))
    assert list(shown.items()) == sorted(zip(NAMES, model.feature_importances_, strict=True), key=lambda item: -item[1])


def test_a_validation_adds_error_bars(validation, ax):
    bars = plots.relevances(validation, ax).collections[0].get_segments()
    assert_allclose([np.ptp(bar[:, 0]) / 2 for bar in bars], validation.relevances["std"])


def test_relevance_matrix(model, ax):
    assert_allclose(plots.relevance_matrix(model, ax).images[0].get_array(), model.lambda_, atol=1e-12)
    assert drawn(ax.get_xticklabels()) == drawn(ax.get_yticklabels()) == NAMES
    with pytest.raises(ValueError, match="needs a Validation"):
        plots.relevance_matrix(model, ax, spread=True)


def test_eigenvalues_and_learning_curve(model, ax):
    assert_allclose([bar.get_height() for bar in plots.eigenvalues(model, ax).patches], model.eigenvalues_)
    assert_allclose(plots.learning_curve(model, ax).lines[0].get_ydata(), model.cost_history_)


def test_prototypes(model, ax):
    values = [markers.lines[0].get_xdata() for markers in plots.prototypes(model, ax).containers]
    order = [NAMES.index(name) for name in drawn(ax.get_yticklabels())]
    assert_allclose(np.array(values, float), ((model.prototypes_ - X.mean(axis=0)) / X.std(axis=0))[:, order])
    assert drawn(ax.get_legend().get_texts()) == CLASSES.tolist()


def test_roc_and_reject_curve(validation, ax):
    assert_allclose(plots.roc(validation, ax).lines[1].get_ydata()[1:], validation.roc[CLASSES[1]])
    first = plots.reject_curve(validation, ax).lines[-1].get_xydata()[0]
    assert_allclose(first, [0, 1 - validation.scores["error"].mean()])


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("n_columns", [1, 2])
def test_discriminant_regions_are_the_models_when_it_has_no_further_axis(kind, n_columns, ax):
    table = X[:, :n_columns]
    pipeline = make_pipeline(StandardScaler(), kind(gamma=2)).fit(table, y)
    plots.discriminant(pipeline, table, y, ax)
    points, image = np.empty((60, 2)), ax.images[0]
    for c in range(3):
        points[y == c] = ax.collections[2 * c].get_offsets()
    assert_allclose(points[:, 0], pipeline.transform(table)[:, 0])
    extent = np.reshape(image.get_extent(), (2, 2))
    column, row = ((points - extent[:, 0]) / np.ptp(extent, axis=1) * 399).round().astype(int).T
    colours = np.array([ax.collections[2 * c].get_facecolor()[0, :3] for c in range(3)])
    assert np.isclose(image.get_array()[row, column, :3], colours[pipeline.predict(table)]).all(axis=1).mean() > 0.96


@pytest.fixture(scope="module")
def wide():
    return validate(GMLVQ(max_iter=3, tol=0), *blobs(30, 3000), 2, n_jobs=1, progress=False)


@pytest.mark.parametrize("plot", [plots.relevances, plots.relevance_matrix, plots.prototypes])
@pytest.mark.parametrize("validated", [False, True])
def test_3000_features_stay_legible(wide, plot, validated, ax):
    labels = plot(wide if validated else wide.estimator, ax).get_yticklabels()
    assert len(drawn(labels)) == 30 and "of 3000" in ax.get_ylabel()
    assert not any(a.overlaps(b) for a, b in combinations([label.get_window_extent() for label in labels], 2))


@pytest.mark.parametrize("plot", [plots.relevances, plots.relevance_matrix, plots.prototypes])
def test_long_names_leave_room_for_the_plot(plot, ax):
    names = [
        f"How often in the last twelve months did you feel that things were going your way? Visit {i}" for i in range(3)
    ]
    labels = plot(GMLVQ().fit(FRAME.set_axis(names, axis=1), np.take(names, y)), ax).get_yticklabels()
    assert len(set(drawn(labels))) == 3 and min(label.get_window_extent().x0 for label in labels) >= 0
    assert ax.get_position().width > 0.25


def test_ten_classes_have_ten_colours_and_a_compact_legend(ax):
    table, labels = blobs(2000, 10, 10)
    key = plots.discriminant(GMLVQ(max_iter=0).fit(table, labels), table, labels, ax).get_legend()
    assert len({tuple(handle.get_facecolor()[0]) for handle in key.legend_handles[:10]}) == 10
    assert len(drawn(key.get_texts())) == 11 and key.get_window_extent().height < 0.15 * ax.figure.bbox.height


def test_without_axes_a_plot_makes_a_figure(model):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = plots.discriminant(model, FRAME).figure
    assert figure is plt.gcf()
    plt.close(figure)


def test_error_bars_stop_at_zero(ax):
    noise = np.random.default_rng(0).normal(size=(60, 8))
    result = validate(GMLVQ(penalty=None), noise, y, 5, n_jobs=1, progress=False)
    assert (result.relevances["std"] > result.relevances["mean"]).any()
    assert np.min(np.array(plots.relevances(result, ax).collections[0].get_segments())[..., 0]) == 0


@pytest.mark.parametrize("positive", CLASSES[:2])
def test_the_held_out_pictures_are_of_the_positive_class(positive, ax):
    result = validate(GMLVQ(), FRAME, CLASSES[y % 2], 3, positive=positive, n_jobs=1, progress=False)
    assert_allclose(plots.roc(result, ax).lines[0].get_ydata()[1:], result.roc[positive])
    assert drawn(ax.get_legend().get_texts()) == [positive]

    ax.clear()
    assert_allclose(plots.calibration(result, ax).lines[1].get_xydata(), result.calibration[["predicted", "observed"]])
    assert drawn([ax.xaxis.label]) == [f"probability of {positive}"]

    ax.clear()
    strips = plots.held_out_scores(result, ax).collections
    for strip, (_, rows) in zip(strips, result.predictions.groupby("truth"), strict=True):
        assert_allclose(np.sort(strip.get_offsets()[:, 0]), np.sort(rows[f"p_{positive}"]))


def test_class_means_stand_beside_the_prototypes(validation, ax):
    strokes = [line.get_xdata() for line in plots.prototypes(validation, ax).lines if line.get_marker() == "|"]
    scores = (FRAME - FRAME.mean()) / FRAME.std(ddof=0)
    assert_allclose(strokes, scores.groupby(CLASSES[y]).mean()[drawn(ax.get_yticklabels())])


def test_training_rows_are_called_so(model, ax):
    assert "training samples" in plots.discriminant(model, FRAME, ax=ax).get_xlabel()
    assert "training samples" not in plots.discriminant(model, FRAME + 0.1, ax=ax).get_xlabel()
