"""Awkward input gets the right result, or an error that says where and what to do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import GLVQ, GMLVQ, LGMLVQ
from reference import MODELS, assert_same_model, blobs

X, y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd"))
SHORT = dict(gamma=2, max_iter=8, tol=0)  # too short for rounding to lead two fits apart
every_model = pytest.mark.parametrize("model", MODELS)


@every_model
@pytest.mark.parametrize("value", [0, 0.1, 1e12])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_constant_column_changes_nothing(model, value, standardize):
    plain, padded = (model(**SHORT, standardize=standardize).fit(t, y) for t in (X, np.insert(X, 1, value, axis=1)))
    assert_allclose(padded.feature_importances_, np.insert(plain.feature_importances_, 1, 0), atol=1e-7)
    assert_allclose(padded.prototypes_, np.insert(plain.prototypes_, 1, value, axis=1), atol=1e-7)


@every_model
@pytest.mark.parametrize("penalty", ["nuclear", "logdet", "scad"])
def test_copies_of_a_column_share_its_relevance(model, penalty):
    table, fitted = np.c_[X, 5 * X[:, 0], X[:, 1] + X[:, 2]], model(**SHORT)
    fitted.set_params(**{"penalty": penalty} if hasattr(fitted, "penalty") else {}).fit(table, y)
    assert fitted.score(table, y) > 0.9
    assert fitted.feature_importances_[0] == pytest.approx(
        fitted.feature_importances_[4], abs=0.02 if penalty == "scad" else 1e-6
    )


@every_model
def test_units_and_offsets_change_nothing(model):
    units, offsets = np.array([1e-200, 1e200, -1, 1e-3]), np.array([0, 0, 1e7, -50])
    plain, scaled = model(**SHORT).fit(X, y), model(**SHORT).fit(X * units + offsets, y)
    assert_allclose((scaled.prototypes_ - offsets) / units, plain.prototypes_, atol=1e-5)
    assert_allclose(scaled.predict_proba(X * units + offsets), plain.predict_proba(X), atol=1e-5)


@every_model
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_a_common_unit_changes_nothing_without_standardising(model, unit):
    plain, scaled = (model(**SHORT, standardize=False).fit(table, y) for table in (X, X * unit))
    assert_allclose(scaled.predict_proba(X * unit), plain.predict_proba(X), atol=1e-6)


@every_model
def test_duplicate_rows(model):
    smooth = SHORT if model is GLVQ else SHORT | {"penalty": None}  # the noise depends on the number of samples
    assert_same_model(model(**smooth).fit(np.vstack([X, X]), np.r_[y, y]), model(**smooth).fit(X, y))
    assert model(gamma=2).fit(np.vstack([X, X[:6]]), np.r_[y, (y[:6] + 1) % 3]).score(X, y) > 0.9
    undecided = model().fit(np.vstack([X, X]), np.repeat([0, 1], 90))
    assert_allclose(undecided.predict_proba(X), 0.5, atol=0.05)


@every_model
@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "vsgd-l", "vsgd-b1", "waypoint"])
def test_every_row_lies_on_its_prototype(model, solver):
    assert model(solver=solver, random_state=0).fit(X[:3], y[:3]).score(X[:3], y[:3]) == 1


@every_model
def test_a_class_with_one_row(model):
    table, labels = np.vstack([X, [0, 0, 0, 9]]), np.r_[y, 3]
    assert model().fit(table, labels).predict(table[-1:]) == 3


@every_model
def test_hundreds_of_classes(model):
    rng, labels = np.random.default_rng(0), np.arange(600) % 300
    table = rng.normal(size=(300, 5))[labels] + rng.normal(0, 0.01, (600, 5))
    assert_array_equal(model(max_iter=3, tol=0).fit(table, labels).predict_proba(table).argmax(axis=1), labels)


@every_model
def test_a_prototype_that_wins_nothing(model):
    W = np.vstack([np.full(4, 1e3), 3 * np.eye(3, 4)])
    fitted = model(prototypes_per_class={0: 2, 1: 1, 2: 1}, prototypes_init=W, gamma=2).fit(X, y)
    assert fitted.score(X, y) > 0.9 and np.isfinite(fitted.prototypes_).all()
    assert model(prototypes_per_class=2).fit(X[y], y).score(X[y], y) == 1  # one distinct row a class


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.astype(np.int8),
        lambda t: (t + 128).astype(np.uint8),
        lambda t: t.astype(np.float16),
        lambda t: t.astype(np.float32),
        lambda t: t.astype(np.longdouble),
        lambda t: t.astype(">f8"),
        lambda t: t.astype(object),
        lambda t: np.broadcast_to(t, t.shape),  # read-only
        lambda t: t.repeat(2, axis=1)[:, ::2],
        np.asfortranarray,
        np.ndarray.tolist,
        lambda t: pd.DataFrame(t).astype({0: "Int64", 1: "Float32", 2: "category", 3: object}),
    ],
)
@every_model
def test_types_and_layouts(model, convert):
    whole = (20 * X).round()
    fitted = model(**SHORT).fit(convert(whole), y)
    assert_allclose(fitted.predict_proba(convert(whole)), model(**SHORT).fit(whole, y).predict_proba(whole), atol=1e-8)
    assert np.isfinite(fitted.certainty(convert(whole))).all()


def test_pandas_missing_values_are_gaps():
    frame = FRAME.assign(d=FRAME["d"] > 0).astype({"a": "Float64", "d": "boolean"})
    frame.loc[3, ["a", "d"]] = pd.NA
    assert_same_model(GMLVQ(**SHORT).fit(frame, y), GMLVQ(**SHORT).fit(frame.to_numpy(float, na_value=np.nan), y))


@pytest.mark.parametrize("dtype", ["category", "string", object, "Int64", "boolean", float])
def test_types_of_label(dtype):
    labels = pd.Series(np.where(y == 0, "ill", "well") if dtype in ("category", "string", object) else y == 0).astype(
        dtype
    )
    model = GMLVQ().fit(X, labels)
    assert model.classes_.tolist() == sorted(set(labels)) and model.score(X, labels) > 0.9


def test_numpys_variable_width_strings_as_labels():
    labels = y.astype(str).astype(np.dtypes.StringDType())
    assert GMLVQ().fit(X, labels).classes_.tolist() == ["0", "1", "2"]


def test_numpy_numbers_as_parameters():
    options = dict(prototypes_per_class=2, n_components=2, max_iter=8, gamma=3, tol=0, random_state=1)
    narrow = {name: np.uint8(value) for name, value in options.items()}
    assert_same_model(GMLVQ(**narrow).fit(X, y), GMLVQ(**options).fit(X, y), 0)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_the_model(seed):
    a, b, c = (
        GMLVQ(prototypes_per_class=2, solver="sgd", max_iter=2, random_state=seed(s)).fit(X, y) for s in (1, 1, 2)
    )
    assert_same_model(a, b, 0)
    assert not np.allclose(a.prototypes_, c.prototypes_)


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "vsgd-l", "waypoint"])
@pytest.mark.parametrize("model", [GMLVQ, LGMLVQ])
def test_the_callers_arrays_are_never_changed(model, solver):
    arrays = [np.where(np.eye(90, 4), np.nan, X), y.copy(), np.full(90, 2.0), X[:3].copy(), np.eye(4)]
    copies = [array.copy() for array in arrays]
    fitted = model(solver=solver, standardize=False, prototypes_init=arrays[3], omega_init=arrays[4], **SHORT)
    fitted.set_params(random_state=0).fit(*arrays[:3]).partial_fit(*arrays[:2]).transform(arrays[0])
    for array, copy in zip(arrays, copies, strict=True):
        assert_array_equal(array, copy)


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (FRAME.assign(b="1,5"), y, "Feature 'b' holds text, such as '1,5'.*decimal=','"),
        (FRAME.assign(b=["1"] * 89 + ["<0.1"]), y, "'<0.1' in sample 89"),
        (FRAME.assign(b=pd.Categorical(["f", "m"] * 45)), y, "Feature 'b'.*one-hot"),
        (FRAME.assign(b=pd.Timestamp(0)), y, "Feature 'b' holds dates"),
        (FRAME.replace(X[5, 2], -np.inf), y, "Feature 'c' holds -inf in sample 5. Replace"),
        (X, np.r_[y[:-1], np.nan], "label is missing: sample 89"),
        (X, ["a", "b", None] * 30, "label is missing: sample 2"),
        (X, ["a", "b", np.nan] * 30, "label is missing: sample 2"),
        (X, pd.array([0, 1, pd.NA] * 30), "label is missing: sample 2"),
        (X, ["a", "b", 1] * 30, "mixes text .* sample 2"),
        (X, y + 0.5, "continuous"),
        (X, y[1:], "90 samples, but y has 89"),
        (X, 0 * y, "only one class"),
        (0 * X + 0.1, y, "constant"),
    ],
)
def test_clear_errors(table, labels, message):
    with pytest.raises(ValueError, match=message):
        GMLVQ().fit(table, labels)


def test_more_prototypes_than_rows():
    with pytest.raises(ValueError, match="Class 0 has 30 .* Lower prototypes_per_class"):
        GMLVQ(prototypes_per_class=31).fit(X, y)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "decision_function", "transform", "certainty", "explain"]
)
def test_columns_are_checked_in_prediction(method):
    call, row = getattr(GMLVQ().fit(FRAME, y), method), FRAME[:1]
    with pytest.raises(ValueError, match="same order"):
        call(row[list("bacd")])
    with pytest.raises(ValueError, match=r"(?s)unseen.*- A.*missing.*- a"):
        call(row.rename(columns={"a": "A"}))
    with pytest.raises(ValueError, match="Feature 'c' holds inf in sample 0"):
        call(row.assign(c=np.inf))


def test_a_repeated_column_is_refused():
    with pytest.raises(ValueError, match="unique column names|5 features"):
        GMLVQ().fit(FRAME, y).predict(FRAME[list("abcda")])


def test_reordered_integer_columns_are_refused_too():
    frame = pd.DataFrame(X)
    with pytest.raises(ValueError, match="reorder"):
        GMLVQ().fit(frame, y).predict(frame[[1, 0, 2, 3]])


@pytest.mark.parametrize("first, others", [(1e308, 1e308), (1e-320, 1e-320), (1e200, 1e-200)])
def test_weights_beyond_floating_point_are_named_as_the_cause(first, others):
    with pytest.raises(ValueError, match="sample_weight or class_weight is too extreme"):
        GMLVQ().fit(X, y, np.where(y == y[0], first, others))
