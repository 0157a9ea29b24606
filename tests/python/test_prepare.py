"""`klump.Prepare` gives other libraries the rows that `klump.fit` clusters."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from customers import HEADER, customers
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

import klump
from klump import Prepare

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

SHOP = pd.DataFrame(
    {"id": range(101, 131), "spend": ["$10", "$30"] * 14 + ["$20", "$25"], "plan": [*"aabbcc"] * 5}
)


def messy(seed=0, blank=0.02):
    rows, truth = customers(600, seed, blank)
    return pd.DataFrame(rows, columns=HEADER), truth


@parametrize_with_checks([Prepare(), Prepare(scale="standard")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        check_set_output_transform_pandas,
        check_transformer_get_feature_names_out,
        check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_checks_of_names(check):
    check("Prepare", Prepare(scale="standard"))


@pytest.mark.parametrize("options", [{"k": 4}, {"k": 4, "scale": "standard", "ignore": "age"}])
def test_the_rows_are_those_of_a_fit(options):
    frame, new = messy()[0], messy(seed=1, blank=0)[0]
    result, rows = klump.fit(frame, method="kmeans", **options), Prepare(**options).fit(frame)
    np.testing.assert_allclose(cdist(rows.transform(new), result.centers), result.transform(new))


def test_it_serves_another_library():
    (frame, _), (new, truth) = messy(), messy(seed=1, blank=0.1)
    pipeline = make_pipeline(Prepare(), KMeans(4, n_init=5, random_state=0)).fit(frame)
    assert adjusted_rand_score(truth, pickle.loads(pickle.dumps(pipeline)).predict(new)) > 0.9


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, lambda own: own.to_dict("list")])
def test_columns_are_named_and_matched_by_name(form):
    prepare = Prepare(scale="standard").fit(form(SHOP))
    assert prepare.get_feature_names_out().tolist() == ["spend", "plan=a", "plan=b", "plan=c"]
    rows = prepare.transform(form(SHOP[["plan", "spend"]]))
    spend = SHOP["spend"].str[1:].astype(float)
    np.testing.assert_allclose(rows[:, 0], (spend - spend.mean()) / spend.std(ddof=0))
    np.testing.assert_array_equal(rows[:, 1:], pd.get_dummies(SHOP["plan"]))


def test_a_frame_comes_back_with_its_index():
    frame = SHOP.set_index("id")
    rows = Prepare(scale="standard").set_output(transform="pandas").fit_transform(frame)
    assert rows.index.equals(frame.index) and rows.columns[0] == "spend"


def test_an_array_is_named_by_position():
    prepare = Prepare(scale="standard", category=[1]).fit(
        np.c_[np.arange(20.0) ** 0.5, [5, 7] * 10]
    )
    assert prepare.get_feature_names_out(["size", "kind"]).tolist() == ["size", "kind=7"]


def test_an_array_may_hold_text_and_gaps():
    frame = messy()[0].iloc[:, 4:9]
    np.testing.assert_array_equal(*(Prepare().fit_transform(X) for X in (frame, frame.to_numpy())))


def test_gaps_take_the_values_of_similar_rows_and_an_empty_row_the_mean():
    x = np.random.default_rng(0).normal(np.repeat([0, 50], 100))
    prepare = Prepare(scale="none").fit({"x": x, "y": 2 * x + np.arange(200) % 3})
    rows = prepare.transform({"x": [0, None, None], "y": [None, 101, None]})
    np.testing.assert_allclose(rows, [[0, 1], [50, 101], [25, 51]], atol=1.5)


def test_what_is_new_is_warned_of():
    prepare = Prepare(scale="standard").fit(SHOP)
    with pytest.warns(klump.TableWarning, match="gold"):
        prepare.transform(SHOP.replace("c", "gold"))
    with pytest.raises(ValueError, match='"plan"'):
        prepare.transform(SHOP[["spend"]])


def test_free_text_is_refused():
    notes = [f"the parcel number {at} came late and the box was open" for at in range(30)]
    with pytest.raises(ValueError, match="free text"):
        Prepare().fit({"note": notes})
