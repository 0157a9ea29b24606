"""The methods for clusters of any shape, on tables and from the command line."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from catalogue import command
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")
CHOSEN = {
    "hdbscan": {"min_cluster_size", "min_samples"},
    "dbscan": {"eps"},
    "optics": {"min_cluster_size", "min_samples"},
    "meanshift": {"bandwidth"},
    "agglomerative": {"k"},
    "mst": {"k"},
    "spectral": {"k"},
    "leiden": set(),
}
EARTH_KM = 6371.0088


def table(X):
    return pd.DataFrame(X, columns=["x", "y"])


def moons():
    return make_moons(600, noise=0.05, random_state=0)


def rings():
    return make_circles(600, noise=0.04, factor=0.5, random_state=0)


def spirals():
    random, arm = np.random.default_rng(0), np.arange(1500) % 2
    turn = 3 * np.pi * np.sqrt(random.uniform(0.05, 1, 1500))
    X = turn[:, None] * np.c_[np.cos(turn + np.pi * arm), np.sin(turn + np.pi * arm)]
    return X + random.normal(0, 0.1, X.shape), arm


def frames():
    """Two squares, one in the other. Each column alone has groups, which are not theirs."""
    random, outer = np.random.default_rng(0), np.arange(1200) % 3 > 0
    X = np.c_[random.uniform(-1, 1, 1200), random.choice([-1, 1], 1200)]
    X[::2] = X[::2, ::-1]
    return X * (1 + outer[:, None]) + random.normal(0, 0.03, X.shape), outer


def towns():
    """Three towns and stray places, across the date line."""
    centres = [(60, 179.99), (60.3, -179.5), (60.6, 179.4)]
    X = make_blobs(600, centers=centres, cluster_std=0.02, random_state=0)[0]
    X = np.vstack([X, np.random.default_rng(0).uniform((59, 178), (62, 182), (30, 2))])
    return pd.DataFrame({"lat": X[:, 0], "lon": (X[:, 1] + 180) % 360 - 180})


@pytest.mark.parametrize("name", ["hdbscan", "mst", "spectral"])
@pytest.mark.parametrize("make", [moons, rings, spirals, frames])
def test_shapes_need_no_other_option(make, name):
    X, truth = make()
    assert adjusted_rand_score(truth, klump.fit(table(X), method=name).labels) > 0.99


@pytest.mark.parametrize("name", CHOSEN)
@pytest.mark.parametrize("rows", [table(moons()[0]), towns()], ids=["moons", "towns"])
def test_chosen_values_give_the_same_clusters_when_they_are_given(name, rows):
    fit = klump.fit(rows, method=name)
    chosen = fit.to_dict().get("chosen", {})
    on_places = {"cluster_selection_epsilon"} if name == "hdbscan" and "lat" in rows else set()
    assert set(chosen) == CHOSEN[name] | on_places
    again = klump.fit(rows, method=name, **chosen)
    assert_array_equal(again.labels, fit.labels)
    assert "chosen" not in again.to_dict()
    assert_array_equal(fit.predict(rows), fit.labels)
    assert (fit.assign(rows).noise is None) == (fit.noise is None)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("dbscan", r"--eps [\d.]+km"), ("mst", "-k 3"), ("hdbscan", "--cluster.*km --min.*5")],
)
def test_the_command_states_them_as_flags(name, pattern, tmp_path):
    towns().to_csv(tmp_path / "towns.csv", index=False)
    fit = ["fit", "towns.csv", "--method", name, "--labels"]
    printed = command(*fit, "a.csv", "--report", "r.html", folder=tmp_path)
    flags = re.search(f"Chosen from the data: ({pattern})\n", printed)[1]
    assert f"<code>{flags}</code>" in (tmp_path / "r.html").read_text("utf-8")
    command(*fit, "b.csv", *shlex.split(flags), folder=tmp_path)
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


@pytest.mark.parametrize("eps", ["1km", "1000 m", f"{1 / 1.609344}mi", 1])
@pytest.mark.parametrize("metric", [{}, {"metric": "haversine"}])
def test_a_distance_between_places_is_that_of_scikit_learn(eps, metric):
    fit = klump.fit(towns(), method="dbscan", eps=eps, **metric)
    theirs = sklearn.cluster.DBSCAN(1 / EARTH_KM, metric="haversine").fit(np.radians(towns()))
    assert_array_equal(fit.noise, theirs.labels_ == -1)
    assert fit.to_dict()["params"]["eps"] == eps and 30 < fit.noise.sum() < 300


@pytest.mark.parametrize(
    ("name", "key", "others"),
    [
        ("dbscan", "eps", {"min_samples": 1}),
        ("agglomerative", "distance_threshold", {"linkage": "single"}),
    ],
)
def test_a_long_distance_follows_the_great_circle(name, key, others):
    # A quarter of the equator is 10,007.6 km, and the straight line 9,010.
    places = {"lat": [0.0, 0.01, 0.0, 0.01], "lon": [0.5, 0.5, 90.5, 90.5]}
    fits = [
        klump.fit(places, method=name, **{key: far}, **others) for far in ("10007km", "10008km")
    ]
    assert [fit.n_clusters for fit in fits] == [2, 1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (table(moons()[0]), {"eps": "2km"}, "eps with a unit needs a latitude and a longitude"),
        (towns().assign(z=np.sin(range(630))), {"eps": "2km"}, "only used columns.*`columns`"),
        (table(moons()[0]), {"metric": "haversine"}, "call them lat and lon"),
        (towns(), {"eps": "2 furlongs"}, "no distance.*km, m or mi"),
        (towns(), {"eps": "-2km"}, "must be above 0, not -2"),
        (towns(), {"eps": "2km", "metric": "cosine"}, "has no unit"),
    ],
)
def test_a_unit_needs_a_place(rows, options, message):
    with pytest.raises(ValueError, match=message):
        klump.fit(rows, method="dbscan", **options)


def texts():
    random = np.random.default_rng(0)
    words = [[f"{topic}{letter}" for letter in "abcdefghij"] for topic in ("fruit", "goal", "star")]
    return [" ".join(random.choice(words[row % 3], 8)) for row in range(150)]


@pytest.mark.parametrize("name", ["hdbscan", "dbscan", "mst", "spectral", "leiden"])
def test_text_is_compared_by_cosine(name):
    fit = klump.fit(texts(), method=name)
    assert fit.to_dict()["params"]["metric"] == "cosine"
    assert adjusted_rand_score(np.arange(150) % 3, fit.labels) > 0.95
    assert_array_equal(fit.predict(texts()), fit.labels)
    straight = klump.fit(texts(), method=name, metric="euclidean")
    assert straight.to_dict()["params"]["metric"] == "euclidean"


@pytest.mark.parametrize("name", ["agglomerative", "meanshift"])
def test_a_method_for_dense_rows_refuses_text(name):
    with pytest.raises(ValueError, match="sparse"):
        klump.fit(texts(), method=name)


@pytest.mark.parametrize("name", CHOSEN)
def test_gaps_weights_and_an_earlier_model(name):
    X, truth = make_blobs(300, 4, centers=12 * np.eye(3, 4), random_state=0)
    rows = pd.DataFrame(X, columns=list("abcd"))
    rows.loc[::10, "a"] = np.nan
    fit = klump.fit(rows, method=name)
    assert klump.metrics.purity_score(truth[fit.labels >= 0], fit.labels[fit.labels >= 0]) > 0.97
    assert_array_equal(fit.predict(rows), fit.labels)
    assert (klump.fit(rows, method=name, like=fit).labels == fit.labels).mean() > 0.97
    if name in ("optics", "spectral", "leiden"):
        with pytest.raises(ValueError, match="weights"):
            klump.fit(rows.assign(w=2), method=name, weight="w")
    else:
        weighted = klump.fit(rows.assign(w=np.arange(300) % 2 + 1), method=name, weight="w")
        assert adjusted_rand_score(truth, weighted.labels) > 0.9


@pytest.mark.parametrize("name", ["hdbscan", "dbscan", "mst"])
@pytest.mark.parametrize("weight", [1 / 1024, 1024])
def test_the_unit_of_the_weights_changes_nothing(name, weight):
    rows = table(moons()[0])
    weighted = klump.fit(rows.assign(w=weight), method=name, weight="w")
    assert_array_equal(weighted.labels, klump.fit(rows, method=name).labels)
    assert weighted.to_dict()["chosen"]["min_samples"] == pytest.approx(5 * weight, rel=1e-4)


def test_a_threshold_decides_the_count_beside_an_earlier_model():
    options = {"method": "agglomerative", "linkage": "single", "distance_threshold": 0.3}
    fit = klump.fit(table(moons()[0]), **options)
    assert klump.fit(table(moons()[0]), like=fit, **options).n_clusters == 2
    assert fit.to_dict()["params"]["n_clusters"] is None and "chosen" not in fit.to_dict()


def test_mean_shift_has_centres_and_noise_together():
    options = {"method": "meanshift", "bandwidth": "4km", "cluster_all": False}
    fit = klump.fit(towns(), bin_seeding=True, min_bin_freq=5, **options)
    n_noise = fit.to_dict()["n_noise"]
    assert fit.centers.shape[0] == 3 and n_noise == (fit.labels == -1).sum() >= 30
    assert fit.to_dict()["n_unlabelled"] == 0 and f"{n_noise} rows of noise" in fit.summary()
    assert '<path class="noise"' in fit.report()
    assert_array_equal(fit.assign(towns()).noise, fit.noise)
    assert "saved model holds" not in fit.summary()


def test_the_note_counts_the_rows_that_a_model_holds():
    rows = pd.concat([towns(), towns()[:100]])
    assert "holds the used values of 630 rows" in klump.fit(rows, method="hdbscan").summary()
    cores = sklearn.cluster.DBSCAN(1 / EARTH_KM, metric="haversine").fit(np.radians(towns()))
    summary = klump.fit(towns(), method="dbscan", eps="1km").summary()
    assert f"values of {len(cores.core_sample_indices_)} rows" in summary


def test_hundreds_of_tiny_clusters_take_one_line():
    fit = klump.fit(towns(), method="dbscan", eps="300m", min_samples=1)
    assert fit.n_clusters > 200 and len(fit.summary().splitlines()) < 90
    assert re.search(r"and \d+ more clusters of up to \d rows, together \d+%", fit.summary())
    assert fit.report().count("<article") < 25


def test_counts_are_of_the_file_when_a_sample_is_fitted(tmp_path):
    X, _ = make_blobs([48_000, 10_000, 2000], centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    table(X).round(4).to_csv(tmp_path / "rows.csv", index=False)

    def fit(*flags):
        flags = "--method", "hdbscan", "--memory", "4M", "--json", *flags
        return json.loads(command("fit", "rows.csv", *flags, folder=tmp_path))

    chosen = fit()
    each = 60_000 / chosen["n_sampled"]
    assert each > 3 and any("on a sample of" in note for note in chosen["notes"])
    assert chosen["sizes"] == pytest.approx([48_000, 10_000, 2000], abs=20)
    assert chosen["chosen"]["min_samples"] == round(int(chosen["n_sampled"] ** 0.5) // 10 * each)
    # The sample has fewer than 1,500 rows of the smallest group, and the file has more.
    given = fit("--min-cluster-size", "1500", "--min-samples", "100")
    assert (given["n_clusters"], given["params"]["min_cluster_size"]) == (3, 1500)
    with pytest.raises(AssertionError, match="raise --min-samples to .* --memory"):
        fit("--min-samples", "2")


def test_towns_are_clusters_and_scattered_places_are_noise(shared):
    places = pd.read_csv(shared / "data/tables/mopsi_finland.csv.gz")
    added = np.random.default_rng(0).uniform(places.min(), places.max(), (len(places) // 10, 2))
    rows = pd.concat([places, pd.DataFrame(added, columns=places.columns)])
    fit = klump.fit(rows, method="hdbscan")
    assert fit.noise[len(places) :].mean() > 0.5
    assert fit.noise[: len(places)].mean() < 0.2
    centres = {"Joensuu": (62.60, 29.76), "Helsinki": (60.17, 24.94), "Kuopio": (62.89, 27.68)}
    found = fit.predict(pd.DataFrame(centres.values(), columns=places.columns))
    # Two thirds of the places lie in and around Joensuu, which must not fall into its streets.
    assert fit.sizes[found[0]] > 8000
    assert len(set(found)) == len(centres) and found.min() >= 0
