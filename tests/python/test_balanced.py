"""BalancedKMeans, against a linear-programming solver."""

import numpy as np
import pandas as pd
import pytest
from catalogue import command
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import klump

UNEVEN = make_blobs([300, 60, 25, 15], 3, random_state=0)[0]


def least_cost(costs, low, high, weights=None):
    """The optimum of the linear programme, in which rows may be divided."""
    n, k = costs.shape
    weights = np.ones(n) if weights is None else weights
    loads = sparse.kron(weights[None], sparse.eye(k))
    result = linprog(
        (costs * weights[:, None]).ravel(),
        A_ub=sparse.vstack([loads, -loads]),
        b_ub=np.r_[np.broadcast_to(high, k), -np.broadcast_to(low, k)],
        A_eq=sparse.kron(sparse.eye(n), np.ones((1, k))),
        b_eq=np.ones(n),
    )
    assert result.success
    return result.fun


def costs_of(X, model):
    return cdist(X, model.cluster_centers_, "sqeuclidean")


def random_rows(random, n, d):
    """Uniform, in distant groups, with heavy tails, or on a small grid that is full of ties."""
    return [
        random.random((n, d)),
        random.normal(size=(n, d)) + 30 * random.geometric(0.5, (n, 1)),
        random.standard_t(2, (n, d)),
        random.integers(4, size=(n, d)).astype(float),
    ][random.integers(4)]


def random_limits(random, n, k):
    """Parameters that can be met, and the least and greatest sizes that they mean."""
    sizes = 1 + random.multinomial(n - k, random.dirichlet(np.ones(k)))
    low, high = (
        np.maximum(sizes - random.integers(3, size=k), 1),
        sizes + random.integers(3, size=k),
    )
    least, most = max(n // k - random.integers(5), 1), -(-n // k) + random.integers(5)
    return [
        ({}, n // k, -(-n // k)),
        ({"size_min": least}, least, n),
        ({"size_min": 1, "size_max": most}, 1, most),
        ({"size_min": least, "size_max": most}, least, most),
        ({"size_min": low, "size_max": high}, low, high),
    ][random.integers(5)]


def assert_cheapest(X, model, labels, low, high):
    costs, sizes = costs_of(X, model), np.bincount(labels, minlength=model.n_clusters)
    assert (low <= sizes).all() and (sizes <= high).all()
    cost = costs[np.arange(len(X)), labels].sum()
    assert cost == pytest.approx(least_cost(costs, low, high), rel=1e-9, abs=1e-9)
    return cost


@pytest.mark.filterwarnings("ignore:not converged")
@pytest.mark.parametrize("seed", range(150))
def test_the_assignment_costs_what_the_linear_programme_does(seed):
    random = np.random.default_rng(seed)
    k, d = random.integers(1, 19), random.integers(1, 11)
    n = random.integers(k, 250)
    X, (limits, low, high) = random_rows(random, n, d), random_limits(random, n, k)
    # Poor centres and no prices, or centres and prices that many steps have passed on.
    start = {"init": X[:k] + random.normal(size=(k, d)), "max_iter": 1} if seed % 2 else {}
    model = klump.BalancedKMeans(k, random_state=seed, **limits, **start).fit(X)
    assert model.inertia_ == pytest.approx(assert_cheapest(X, model, model.labels_, low, high))
    batch = random_rows(random, n, d)
    assert_cheapest(batch, model, model.predict(batch, keep_limits=True), low, high)


def test_the_assignment_is_cheapest_after_samples_too():
    X = random_rows(np.random.default_rng(1), 5000, 2)
    model = klump.BalancedKMeans(6, random_state=0).fit(X)
    assert_cheapest(X, model, model.labels_, 833, 834)


@pytest.mark.parametrize("seed", range(60))
def test_loads_are_within_the_heaviest_row_of_their_limits(seed):
    random = np.random.default_rng(seed)
    k, n = random.integers(2, 14), random.integers(100, 300)
    X = random_rows(random, n, 2)
    weights = random.integers(0, 6, n).astype(float) if seed % 2 else random.lognormal(size=n)
    model = klump.BalancedKMeans(k, random_state=0).fit(X, sample_weight=weights)
    loads, target = np.bincount(model.labels_, weights, k), weights.sum() / k
    assert_allclose(model.cluster_weights_, loads)
    assert np.abs(loads - target).max() <= weights.max() * (1 + 1e-9)
    # The prices prove the optimum among divided rows, and each row is in a cluster that it prefers.
    priced = costs_of(X, model) + model.prices_
    regrets = priced[np.arange(n), model.labels_] - priced.min(axis=1)
    assert regrets.max() <= 1e-9 * priced.max()
    bound = weights @ priced.min(axis=1) - target * model.prices_.sum()
    assert bound == pytest.approx(least_cost(costs_of(X, model), target, target, weights), 1e-6)


def test_equal_weights_are_as_exact_as_none():
    model = klump.BalancedKMeans(7, random_state=0).fit(UNEVEN, sample_weight=np.full(400, 0.3))
    assert np.bincount(model.labels_).tolist() == [58] + [57] * 6


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_prices_repeat_the_labels_on_any_number_of_threads(metric, tmp_path):
    X = np.random.default_rng(0).lognormal(size=(30_000, 5))
    one, two = (
        klump.BalancedKMeans(17, metric=metric, random_state=0, n_threads=n).fit(X) for n in (1, 2)
    )
    assert one._current_model().to_bytes() == two._current_model().to_bytes()
    assert np.ptp(np.bincount(one.labels_)) == 1
    one.save(tmp_path / "model.klump")
    assert_array_equal(klump.load(tmp_path / "model.klump").predict(X), two.labels_)


def test_cosine_ignores_lengths():
    lengths = np.random.default_rng(0).lognormal(size=(400, 1))
    model = klump.BalancedKMeans(4, metric="cosine", random_state=0).fit(UNEVEN * lengths)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert_cheapest(
        UNEVEN / np.linalg.norm(UNEVEN, axis=1)[:, None], model, model.labels_, 100, 100
    )


def test_centres_are_the_means_of_their_clusters():
    model = klump.BalancedKMeans(5, random_state=0).fit(UNEVEN)
    means = pd.DataFrame(UNEVEN).groupby(model.labels_).mean()
    assert_allclose(model.cluster_centers_, means, atol=1e-3)


def test_limits_that_do_not_bind_give_k_means():
    model = klump.BalancedKMeans(4, size_min=5, size_max=0.9, random_state=0).fit(UNEVEN)
    assert_array_equal(model.labels_, klump.KMeans(4, random_state=0).fit_predict(UNEVEN))
    assert not model.prices_.any()


def test_shares_and_a_limit_for_each_cluster():
    def sizes(**limits):
        return np.bincount(klump.BalancedKMeans(4, random_state=0, **limits).fit_predict(UNEVEN))

    assert sizes(size_max=0.3).max() == 120
    assert sizes(size_min=0.2).min() == 80
    assert sizes(size_max=[40, 0.5, 100, 60]).tolist() == [40, 200, 100, 60]


def test_equal_rows_are_parted_to_meet_the_limits():
    assert np.bincount(klump.BalancedKMeans(3).fit_predict(np.ones((30, 2)))).tolist() == [10] * 3


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"size_min": 101}, "size_min asks for 404 rows in 4 clusters, .* only 400 rows"),
        ({"size_max": 0.2}, "size_max allows 320 rows in 4 clusters, but the data has 400"),
        ({"size_min": [9, 50, 9, 9], "size_max": [400, 40, 9, 9]}, "50 rows in cluster 1, .* 40"),
        ({"size_max": [200, 200]}, "size_max: 2 limits for 4 clusters"),
        ({"size_min": -1}, "size_min: must be 0 or more, not -1"),
        ({"size_max": float("nan")}, "size_max: must be a number"),
    ],
)
def test_limits_that_cannot_be_met_are_refused_with_the_numbers(limits, message):
    with pytest.raises(ValueError, match=message):
        klump.BalancedKMeans(4, **limits).fit(UNEVEN)


def test_a_row_that_fits_nowhere_is_named():
    with pytest.raises(ValueError, match="row 0 alone has a weight of 300, .* a weight of 200"):
        klump.BalancedKMeans(4, size_max=200).fit(UNEVEN, sample_weight=[300] + [1] * 399)


def test_a_table_keeps_its_limits_despite_gaps_and_ties(tmp_path):
    table = pd.DataFrame(UNEVEN.round(), columns=list("abc"))
    table.loc[::7, "b"] = np.nan
    table.to_csv(tmp_path / "rows.csv", index=False)
    table[:300].to_csv(tmp_path / "new.csv", index=False)

    def sizes(*arguments):
        command(*arguments, "--labels", "labels.csv", folder=tmp_path)
        return np.bincount(pd.read_csv(tmp_path / "labels.csv")["cluster"]).tolist()

    fit = ["fit", "rows.csv", "--method", "balanced", "-k", "3", "--model", "m.klump"]
    assert sizes(*fit, "--size-max", "50,250,100") == [50, 250, 100]
    assert sizes(*fit) == [134, 133, 133]
    assert sizes("predict", "m.klump", "new.csv", "--keep-limits") == [100] * 3
    pipeline = klump.load(tmp_path / "m.klump")
    assert np.bincount(pipeline.predict(table[:30], keep_limits=True)).tolist() == [10] * 3


def test_limits_are_refused_where_they_could_not_be_kept(tmp_path):
    table = pd.DataFrame(UNEVEN, columns=list("abc")).assign(load=np.arange(400) % 5)
    with pytest.raises(ValueError, match="needs a model of `method='balanced'`"):
        klump.fit(table, 3, method="kmeans").predict(table, keep_limits=True)
    with pytest.raises(ValueError, match="limits are on a weight"):
        klump.fit(table, 3, method="balanced", weight="load").predict(table, keep_limits=True)
    pd.concat([table] * 500).to_parquet(tmp_path / "rows.parquet")
    with pytest.raises(ValueError, match="size limits need all rows at once"):
        klump.fit(tmp_path / "rows.parquet", 3, method="balanced", memory="16MB")


def test_twelve_territories_of_finland(shared):
    places = pd.read_csv(shared / "data/tables/mopsi_finland.csv.gz")
    assert set(np.bincount(klump.fit(places, 12, method="balanced").labels)) == {1122, 1123}
    places["sales"] = np.random.default_rng(0).lognormal(size=len(places))
    labels = klump.fit(places, 12, method="balanced", weight="sales").labels
    assert_allclose(np.bincount(labels, places["sales"]), places["sales"].sum() / 12, rtol=0.02)


def test_counts_as_limits_hold_for_the_refits_of_stability_and_margins_have_prices():
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    rows += np.repeat([0, 20, 40], [600, 300, 100])[:, None]
    apart = klump.fit(rows, 3, method="balanced", size_min=90, stability=True)
    assert apart.stability == [1, 1, 1]
    margins = klump.fit(rows, 3, method="balanced", margins=True).margins
    assert margins.min() >= 0 and np.mean(margins > 0) > 0.95
