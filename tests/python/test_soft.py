"""Fuzzy and multi-view estimators: a peer's results, real data, and hard cases."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import klump
from klump import DRCC, LSSMTC, MEC, CoFKM, CombKM, CoMEC, FuzzyCMeans, TWKMeans, WCoMEC

B = np.array([[0.0], [1], [10], [11]])
IRIS, SPECIES = load_iris(return_X_y=True)
IN_VIEWS = [WCoMEC, CoMEC, CoFKM, TWKMeans, CombKM, LSSMTC, DRCC]
EVERY = [FuzzyCMeans, MEC, klump.GaussianMixture, *IN_VIEWS]


@pytest.fixture(scope="module")
def mfeat(shared):
    arrays = dict(np.load(shared / "data/mfeat.npz"))
    return arrays.pop("label"), list(arrays.values())


def fit_views(cls, k, blocks, **params):
    ends = np.cumsum([block.shape[1] for block in blocks])
    views = np.split(np.arange(ends[-1]), ends[:-1])
    return cls(k, views=views, **params).fit(np.hstack(blocks))


@pytest.mark.parametrize("m", [2, 1.5, 2.7])
def test_the_same_start_gives_scikit_fuzzys_fit(m):
    from skfuzzy import cmeans

    random = np.random.default_rng(0)
    X, first = (
        random.normal(size=(999, 9)) + 2 * random.integers(3, size=(999, 1)),
        random.random((4, 999)),
    )
    start = cmeans(X.T, 4, m, error=0, maxiter=1, init=first)[0]
    centers, memberships, *_ = cmeans(X.T, 4, m, error=0, maxiter=13, init=first)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = FuzzyCMeans(4, m=m, init=start, max_iter=12, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centers, atol=1e-10)
    assert_allclose(model.predict_proba(X), memberships.T, atol=1e-10)


def test_fuzzy_c_means_reaches_the_known_objective_on_iris():
    assert FuzzyCMeans(3, tol=1e-9).fit(IRIS).objective_ == pytest.approx(60.5057, abs=5e-5)


@pytest.mark.parametrize("factor", [1, 1e-18, 1e100])
def test_memberships_do_not_depend_on_the_unit(factor):
    before = np.random.get_state()[1:3]
    model = FuzzyCMeans(2, m=2, random_state=0).fit(B * factor)
    assert_allclose(model.cluster_centers_.ravel() / factor, [0.49981, 10.50019], atol=5e-6)
    assert model.predict_proba(B * factor)[0, 0] == pytest.approx(0.99774, abs=5e-6)
    np.testing.assert_equal(np.random.get_state()[1:3], before)


def test_centres_never_merge_in_silence():
    groups = np.arange(200) % 10
    X = np.hstack([3 * np.eye(10)[groups], np.eye(200)])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert adjusted_rand_score(groups, FuzzyCMeans(10).fit_predict(X)) == 1
    for model in FuzzyCMeans(10, m=4), MEC(10, gamma=10), CoFKM(10, m=4), WCoMEC(10, gamma=10):
        with pytest.warns(ConvergenceWarning, match="merged"):
            model.fit(X)


def test_the_default_fuzzifier_falls_in_many_dimensions(mfeat):
    truth, blocks = mfeat
    model = FuzzyCMeans(10, random_state=0).fit(blocks[2])
    assert model.m_ < 2
    assert normalized_mutual_info_score(truth, model.labels_) > 0.6


def test_the_third_view_of_iris_gets_the_top_weight():
    model = WCoMEC(3, views=[[0], [1], [2]], random_state=0).fit(IRIS[:, :3])
    assert_allclose(model.view_weights_, [0.331, 0.200, 0.469], atol=1e-3)


def test_views_and_priors_may_come_from_pandas():
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    views, priors = [frame.columns[:2], frame.columns[2:]], pd.Series([3, 1])
    assert_allclose(
        CoMEC(3, views=views, view_priors=priors).fit(frame).view_weights_, [0.75, 0.25]
    )


@pytest.mark.parametrize("seed", range(3))
def test_digits_are_found_and_a_noise_view_counts_least(mfeat, seed):
    truth, blocks = mfeat
    for extra in [], [np.random.default_rng(seed).normal(size=(2000, 50))]:
        model = fit_views(WCoMEC, 10, blocks + extra, random_state=seed)
        assert normalized_mutual_info_score(truth, model.labels_) >= 0.90
    assert model.view_weights_.argmin() == 6


def test_co_clustering_improves_on_its_start(mfeat):
    truth, blocks = mfeat
    model = fit_views(DRCC, 10, blocks, random_state=0)
    assert normalized_mutual_info_score(truth, model.labels_) >= 0.925
    assert model.column_labels_.shape == (649,)


@pytest.mark.parametrize("cls", EVERY)
def test_coincident_points_are_said_to_be_few(cls):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = cls(3).fit(np.array([[1.1, 7]] * 3 + [[5.3, 7]] * 3))
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert_allclose(model.cluster_centers_[:2], [[1.1, 7], [5.3, 7]])
    if cls not in (TWKMeans, CombKM, LSSMTC, DRCC):
        assert_allclose(model.predict_proba([[1.1, 7], [3, 0]]).sum(1), 1)


@pytest.mark.parametrize("cls", IN_VIEWS)
def test_constant_columns_and_those_in_no_view_do_not_count(cls):
    frame = pd.DataFrame(IRIS, columns=list("abcd")).assign(e=0.1, f=-3.0)
    model = cls(3, views=[["a"], ["e"], [2]], random_state=0).fit(frame)
    plain = cls(3, views=[[0], [1]], random_state=0).fit(IRIS[:, [0, 2]])
    assert_array_equal(model.labels_, plain.labels_)
    assert_allclose(model.view_weights_, np.insert(plain.view_weights_, 1, 0))
    means = frame.groupby(model.labels_).mean()
    assert_allclose(model.cluster_centers_[:, [1, 3, 4, 5]], means[list("bdef")])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FuzzyCMeans(2, m=1), "must be above 1"),
        (CoFKM(2, m=0.5), "must be above 1"),
        (FuzzyCMeans(2, m=np.nan), "m: "),
        (FuzzyCMeans(2, init=[[1, 2]]), "2 centres of 4"),
        (MEC(2, gamma=0), "gamma: must be above 0"),
        (WCoMEC(2, eta=0), "eta: must be above 0"),
        (CoMEC(2, collaboration=2), "from 0 to 1"),
        (WCoMEC(2, views=[]), "there are none"),
        (WCoMEC(2, views=[[0], []]), "view 1 is empty"),
        (CombKM(2, views=[[0, 1], [1]]), "column 1 is in views 0 and 1"),
        (DRCC(2, views=[[0, 0]]), "twice"),
        (TWKMeans(2, views=[[4]]), "column 4 of view 0 does not exist"),
        (WCoMEC(2, views=[[-1]]), r"views\[0\]\[0\]"),
        (WCoMEC(2, views=[["a"]]), "no names"),
        (WCoMEC(2, views=[0, 1]), "list of lists"),
        (WCoMEC(2, views=[[0], [1]], view_priors=[1]), "each of the 2 views"),
        (LSSMTC(2, views=[[0], [1, 2]]), r"equal width.*\[1, 2\]"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(IRIS)


@pytest.mark.parametrize("name", ["fuzzy", "wcomec", "cofkm", "twkmeans", "gmm", "drcc"])
@pytest.mark.parametrize("number", [1, 2])
def test_models_of_every_format_open(name, number):
    model = klump.load(Path(__file__).parent / f"fixtures/{name}-format-{number}.klump")
    X = np.hstack([B, -B]).repeat(20, axis=0)
    assert_array_equal(model.labels_ if name == "drcc" else model.predict(X), np.repeat([0, 1], 40))
    if name not in ("twkmeans", "drcc"):
        assert_allclose(model.predict_proba([[5.5, -5.5]]), 0.5, atol=1e-6)
