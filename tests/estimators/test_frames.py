"""Tables of other libraries give what a pandas frame gives."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gmlvq import GMLVQ, GMLVQCV, StabilitySelection, validate
from reference import assert_same_model, blobs

pl, pa, xr = (pytest.importorskip(name) for name in ("polars", "pyarrow", "xarray"))
X, y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(
    count=pd.array([None, *range(89)], "Int64"), flag=pd.array([True, None, False] + [True] * 40 + [False] * 47)
)
LIBRARIES = pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["Polars", "Arrow"])


@LIBRARIES
def test_names_gaps_and_flags_are_as_for_pandas(convert):
    table = convert(FRAME)
    model, expected = GMLVQ().fit(table, pl.Series(y)), GMLVQ().fit(FRAME, y)
    assert_same_model(model, expected, 1e-9)
    assert_array_equal(model.feature_names_in_, FRAME.columns)
    assert_allclose(model.predict_proba(table), expected.predict_proba(FRAME))
    pd.testing.assert_frame_equal(model.explain(table[:1]).features, expected.explain(FRAME[:1]).features)
    assert set(validate(GMLVQ(), table, y, cv=2, progress=False).relevances.index) == set(FRAME.columns)
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(FRAME.iloc[:, ::-1]))


@LIBRARIES
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.date_range("2020", periods=90), "dates"),
        (pd.date_range("2020", periods=90).date, "dates"),
        (pd.date_range("2020", periods=90, tz="UTC"), "dates"),
        (pd.to_timedelta(range(90), "D"), "dates or durations"),
        (["x", "y"] * 45, "text"),
        (pd.Categorical(["x", "y"] * 45), "text"),
    ],
)
def test_what_is_no_number_is_refused_by_name(convert, column, message):
    with pytest.raises(ValueError, match=f"Feature 'odd' holds {message}"):
        GMLVQ().fit(convert(FRAME.assign(odd=column)), y)


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(ValueError, match="collect"):
        GMLVQ().fit(pl.from_pandas(FRAME).lazy(), y)


def test_an_xarray_is_an_array():
    pytest.importorskip("dask.array")  # once Dask is loaded, every xarray looks like one of its collections
    model = GMLVQ().fit(xr.DataArray(X), xr.DataArray(y))
    assert_same_model(model, GMLVQ().fit(X, y), 1e-12)
    assert_array_equal(model.predict(xr.DataArray(X)), model.predict(X))


def test_the_advice_on_reordered_features_works_for_names_that_are_numbers():
    X_train = pd.DataFrame(X, columns=[400, 410, 420, 430])
    model = GMLVQ().fit(X_train, y)
    reordered = X_train.iloc[:, ::-1]
    with pytest.raises(ValueError, match=r"as by X\[X_train.columns\]"):
        model.predict(reordered)
    assert_array_equal(model.predict(reordered[X_train.columns]), model.predict(X_train))


def test_one_odd_name_among_many_is_found():
    wide, labels = blobs(6, 20_000)
    frame = pd.DataFrame(wide).add_prefix("gene ")
    with pytest.raises(ValueError, match=r"(?s)unseen.*- other.*missing.*- gene 19999"):
        GMLVQ(max_iter=0).fit(frame, labels).predict(frame.rename(columns={"gene 19999": "other"}))


def test_a_masked_label_is_missing():
    with pytest.raises(ValueError, match="label is missing: sample 4"):
        GMLVQ().fit(X, np.ma.array(y, mask=np.arange(90) == 4))


def test_a_batch_of_arrow_records_is_a_table():
    (batch,) = pa.Table.from_pandas(FRAME).to_batches()
    model = GMLVQ().fit(batch, y)
    assert_same_model(model, GMLVQ().fit(FRAME, y), 1e-9)
    with pytest.raises(ValueError, match="same order"):
        model.predict(batch.select(FRAME.columns[::-1].tolist()))


def test_the_column_labels_of_an_xarray_are_its_names():
    table = xr.DataArray(X, dims=["row", "marker"], coords={"marker": list("abcd")})
    model = GMLVQ().fit(table, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[:, ::-1])


def test_gaps_in_an_arrow_dictionary_stay_gaps():
    table = pa.table({"a": X[:, 0], "b": pa.array([1.0, None, 4.0] * 30).dictionary_encode()})
    assert GMLVQ().fit(table, np.arange(90) % 2).mean_[1] == pytest.approx(2.5)

    labels = pa.chunked_array([pa.array(["ill", "well", None] * 30).dictionary_encode()])
    with pytest.raises(ValueError, match="label is missing: sample 2"):
        GMLVQ().fit(X, labels)


def test_a_mask_holds_in_a_list_of_rows_and_in_the_weights():
    masked = np.ma.masked_greater(X, 4)
    assert masked.mask.any()
    assert_same_model(GMLVQ().fit(list(masked), y), GMLVQ().fit(masked.filled(np.nan), y), 1e-9)
    with pytest.raises(ValueError, match="sample_weight is masked in sample 5"):
        GMLVQ().fit(X, y, sample_weight=np.ma.masked_equal(np.arange(90.0), 5))


def test_a_list_of_masked_rows_keeps_its_masks_in_the_folds():
    masked = np.ma.masked_equal(np.where(X > 4, -9999, X), -9999)
    found, expected = (
        validate(GMLVQ(), table, y, cv=3, random_state=0, progress=False)
        for table in (list(masked), masked.filled(np.nan))
    )
    pd.testing.assert_frame_equal(found.relevances, expected.relevances)


@pytest.mark.parametrize("name", ["y", "groups", "nuisance"])
@pytest.mark.parametrize(
    "fit",
    [GMLVQ().fit, GMLVQCV().fit, StabilitySelection().fit, partial(validate, GMLVQ())],
    ids=["model", "search", "selector", "validate"],
)
def test_a_series_with_the_index_in_another_order_is_refused(fit, name):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)))
    numbers = frame.index.to_series()
    arguments = {"y": numbers % 2, "groups": numbers // 2, "nuisance": numbers // 30}
    arguments[name] = arguments[name].sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=rf"{name} has the index of X in another order.*{name}.loc\[X.index\]"):
        fit(frame, **arguments)
