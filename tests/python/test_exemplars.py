"""FRSDE, FRSMEAP and the medoid methods."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import KernelDensity, KNeighborsClassifier

import klump
from klump import FRSDE, FRSMEAP, MEAP, KCenter, KMedians, KMedoids
from klump.metrics import normalized_mutual_info_score

pytestmark = pytest.mark.filterwarnings("error")
HERE = Path(__file__).parent
INPUTS = runpy.run_path(str(HERE.parents[1] / "benchmarks/exemplar_inputs.py"))
cd = INPUTS["cd"]
B = np.array([[0.0], [1], [10], [11]])


def mean_nmi(n_rows, **params):
    rows, classes = cd(n_rows)
    labels = [FRSMEAP(**params, random_state=seed).fit_predict(rows) for seed in range(8)]
    return np.mean([normalized_mutual_info_score(classes, found) for found in labels])


def test_the_cd_data_is_the_same_everywhere():
    assert_allclose(cd(3)[0][[0, 2]], [[-0.753563, 2.345803], [4.708939, -1.891453]], atol=1e-6)


@pytest.mark.parametrize("n_rows", [120, 480, 1920, 38_400])
def test_frsmeap_separates_discs_and_arcs(n_rows):
    assert mean_nmi(n_rows, n_clusters=4) >= 0.98
    tuned = {"bandwidth": 0.6, "preference_scale": 0.02, "super_preference_scale": 0.5}
    if n_rows in (480, 1920):
        assert mean_nmi(n_rows, preset="paper", **tuned) >= 0.95
    if n_rows >= 1920:
        assert {FRSMEAP(random_state=s).fit(cd(n_rows)[0]).n_clusters_ for s in range(4)} == {4}


@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("d31", 31), ("dim032", 16)])
def test_frsmeap_finds_the_number_of_clear_clusters(shared, name, k):
    rows = pd.read_csv(shared / f"data/sipu/{name}.csv").drop(columns="label")
    assert FRSMEAP(random_state=0).fit(rows).n_clusters_ == k


@pytest.mark.parametrize(
    ("method", "name", "k"), [(MEAP, "r15", 15), (FRSMEAP, "r15", 15), (FRSMEAP, "unbalance", 8)]
)
def test_clusters_of_several_scales_are_all_found(shared, method, name, k):
    table = pd.read_csv(shared / f"data/sipu/{name}.csv")
    for seed in range(2):
        model = method(random_state=seed).fit(table.drop(columns="label"))
        assert model.n_clusters_ == k
        assert adjusted_rand_score(table["label"], model.labels_) > 0.97


@pytest.mark.parametrize("method", [MEAP, FRSMEAP])
def test_groups_within_groups_are_found_unless_a_preference_is_given(method):
    centers = [[x + far, y] for far in (0, 150) for x in (0, 15) for y in (0, 15)]
    rows, groups = make_blobs(240, centers=centers, random_state=0)
    assert adjusted_rand_score(groups, method(random_state=0).fit_predict(rows)) == 1
    price = {"super_preference": -50.0} if method is MEAP else {"super_preference_scale": 0.5}
    assert method(random_state=0, **price).fit(rows).n_clusters_ == 2


@pytest.mark.parametrize("n_cols", [1, 2, 10, 50])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_one_cloud_is_one_cluster(kind, n_cols):
    rows = getattr(np.random.default_rng(0), kind)(size=(2000, n_cols))
    assert FRSMEAP(random_state=0).fit(rows).n_clusters_ == 1
    assert MEAP(random_state=0).fit(rows[:200]).n_clusters_ == 1


@pytest.mark.parametrize(("n_cols", "n_remote", "k"), [(2, 20, 4), (20, 20, 4), (2, 6, 4)])
def test_frsmeap_finds_remote_rows_that_its_sample_misses(n_cols, n_remote, k):
    centers = np.pad([[0, 0], [20, 0], [0, 20], [1000, 1000]], [(0, 0), (0, n_cols - 2)])
    rows, groups = make_blobs([40_000] * 3 + [n_remote], centers=centers, random_state=0)
    for seed in range(3):
        model = FRSMEAP(k, random_state=seed).fit(rows)
        assert adjusted_rand_score(groups, model.labels_) == 1
        assert len(model.reduced_indices_) <= 500
    assert_array_equal(model.predict(rows), model.labels_)


def test_stray_rows_take_no_cluster_from_frsmeap():
    rows, groups = make_blobs([40_000] * 3, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    rows[:3] = [[1e4, 0], [0, -2e4], [-3e4, 3e4]]
    assert adjusted_rand_score(groups[3:], FRSMEAP(3, random_state=0).fit_predict(rows)[3:]) == 1


@pytest.mark.parametrize("name", ["faces", "shuttle"])
def test_clumps_without_a_clear_valley_are_not_one_cloud(shared, name):
    rows, classes = INPUTS[name]()
    for seed in range(2):
        labels = FRSMEAP(random_state=seed).fit_predict(rows)
        assert normalized_mutual_info_score(classes, labels) > {"faces": 0.8, "shuttle": 0.2}[name]


def test_a_power_of_two_changes_nothing_in_frsmeap():
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    plain, scaled = (FRSMEAP(random_state=1).fit(rows * factor) for factor in (1, 2.0**-40))
    assert_array_equal(plain.labels_, scaled.labels_)
    assert set(plain.cluster_centers_indices_) <= set(plain.exemplar_indices_)
    assert_array_equal(plain.labels_[plain.exemplar_indices_], plain.exemplar_labels_)
    assert_array_equal(rows[plain.reduced_indices_], plain.prototypes_)
    assert_allclose(plain.inertia_, ((rows - plain.cluster_centers_[plain.labels_]) ** 2).sum())


def test_neighbours_vote():
    rows = np.random.default_rng(0).normal(size=(3000, 6))
    model = FRSMEAP(2, n_neighbors=5, random_state=0).fit(rows)
    voters = KNeighborsClassifier(5).fit(model.prototypes_, model.prototype_labels_)
    distances = voters.kneighbors(rows)[0]
    all_vote = distances[:, -1] < 3 * distances[:, 0]
    assert all_vote.mean() > 0.7
    assert_array_equal(model.labels_[all_vote], voters.predict(rows)[all_vote])
    assert (model.labels_ != FRSMEAP(2, random_state=0).fit_predict(rows)).any()


@pytest.mark.parametrize("spread", [0, 1e-3])
def test_a_tight_cluster_is_not_outvoted_from_afar(spread):
    centers = [[0, 0], [15, 0], [0, 15], [-20, -20]]
    rows, groups = make_blobs(
        [1000, 1000, 1000, 3000], centers=centers, cluster_std=[1, 1, 1, spread], random_state=0
    )
    labels = FRSMEAP(4, n_neighbors=5, random_state=0).fit_predict(rows)
    assert adjusted_rand_score(groups, labels) == 1


def test_frsmeap_says_when_there_may_be_more_clusters_than_it_tries():
    rows = make_blobs(3000, 20, centers=80, random_state=0)[0]
    with pytest.warns(ConvergenceWarning, match="no more than 64 are tried"):
        FRSMEAP(random_state=0).fit(rows)


def all_weights(model, n_rows):
    return np.bincount(model.cluster_centers_indices_, model.weights_, n_rows)


def test_four_points_give_the_weights_worked_out_by_hand():
    rows = [[0], [1], [2], [6]]
    published = FRSDE(bandwidth=1, target="published", tol=1e-12).fit(rows)
    assert_allclose(all_weights(published, 4), [0, 0.714796, 0, 0.285204], atol=1e-6)
    assert published.objective_ == pytest.approx(-0.727242, abs=1e-6)
    assert_allclose(all_weights(FRSDE(bandwidth=1, tol=1e-12).fit(rows), 4), 0.25, atol=1e-9)


def programme(rows, bandwidth):
    squares = pairwise_distances(rows, metric="sqeuclidean") / bandwidth**2
    return np.exp(-squares / 4), 2 ** (rows.shape[1] / 2) * np.exp(-squares / 2).mean(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_frsde_solves_the_quadratic_programme(seed):
    rows = make_blobs(90, 1 + seed, centers=4, random_state=seed)[0]
    kernel, target = programme(rows, 0.9)
    direct = optimize.minimize(
        lambda weights: weights @ kernel @ weights - 2 * weights @ target,
        np.full(90, 1 / 90),
        jac=lambda weights: 2 * (kernel @ weights - target),
        method="SLSQP",
        bounds=[(0, None)] * 90,
        constraints=optimize.LinearConstraint(np.ones(90), 1, 1),
        options={"ftol": 1e-16, "maxiter": 2000},
    )
    params = {"bandwidth": 0.9, "target": "published", "random_state": 0}
    exact = FRSDE(**params, tol=1e-13, n_candidates=90).fit(rows)
    assert_allclose(all_weights(exact, 90), direct.x, atol=1e-5)

    objectives = []
    for cap in 1, 2, 4, 8, 16, 90:
        model = FRSDE(cap, **params).fit(rows)
        weights = all_weights(model, 90)
        slopes = kernel @ weights - target
        assert weights.sum() == pytest.approx(1) and (model.weights_ > 0).all()
        assert model.objective_ == pytest.approx(weights @ (slopes - target))
        assert model.objective_ - direct.fun <= 2 * (weights @ slopes - slopes.min()) + 1e-9
        objectives.append(model.objective_)
    assert (np.diff(objectives) <= 1e-12).all()


def test_frsde_is_a_density_close_to_that_of_all_rows():
    rows, new = cd(4000)[0], np.r_[cd(300, seed=1)[0], [[500, 0]]]
    model = FRSDE(200, random_state=0).fit(rows)
    own = KernelDensity(bandwidth=model.bandwidth_, leaf_size=500)
    own.fit(model.cluster_centers_, sample_weight=model.weights_)
    assert_allclose(model.score_samples(new), own.score_samples(new))
    full = KernelDensity(bandwidth=model.bandwidth_).fit(rows)
    assert np.abs(model.score_samples(new[:-1]) - full.score_samples(new[:-1])).mean() < 0.02
    assert model.score(new) == pytest.approx(own.score(new))


@pytest.mark.parametrize("algorithm", ["swap", "alternate"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_medoids_of_points_are_those_of_their_distances(metric, algorithm):
    rows = make_blobs(300, 40, centers=5, cluster_std=6, random_state=0)[0]
    matrix, params = pairwise_distances(rows, metric=metric), {"algorithm": algorithm, "n_init": 5}
    given = KMedoids(5, metric="precomputed", random_state=0, **params).fit(matrix)
    for form in [rows] + [sparse.csr_array(rows)] * (metric != "manhattan"):
        model = KMedoids(5, metric=metric, random_state=0, **params).fit(form)
        assert set(model.medoid_indices_) == set(given.medoid_indices_)
        assert model.cost_ == pytest.approx(given.cost_)
    assert_array_equal(given.predict(matrix[:20]), given.labels_[:20])
    assert_array_equal(given.transform(matrix), matrix[:, given.medoid_indices_])
    if metric in ("euclidean", "manhattan"):
        assert_allclose(model.transform(rows), matrix[:, model.medoid_indices_], atol=1e-6)


@pytest.mark.parametrize("model", [KMedoids(3, sample_size=300), KMedians(3), KCenter(3)])
def test_a_sample_does_not_lose_a_small_remote_group(model):
    rows, groups = make_blobs(
        [15_000, 15_000, 5], centers=[[0, 0], [30, 0], [0, 1e6]], random_state=0
    )
    for seed in range(5):
        assert (
            adjusted_rand_score(groups, model.set_params(random_state=seed).fit_predict(rows)) == 1
        )


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.zeros((3, 4)), "must be square"),
        (np.exp(-pairwise_distances(B)), "distances, not similarities"),
        (np.where(np.eye(4, k=2), np.nan, pairwise_distances(B)), "is NaN"),
        (np.where(np.eye(4, k=3), -1, pairwise_distances(B)), "row 0, column 3 is -1"),
    ],
)
@pytest.mark.parametrize("algorithm", ["swap", "alternate"])
def test_bad_distances_are_named(matrix, message, algorithm):
    with pytest.raises(ValueError, match=message):
        KMedoids(1, metric="precomputed", algorithm=algorithm).fit(matrix)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_below_zero_is_no_negative_distance(dtype):
    rows = make_blobs(200, 8, centers=3, random_state=0)[0].astype(dtype)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    matrix = 1 - rows @ rows.T
    given = KMedoids(3, metric="precomputed", random_state=0).fit(matrix)
    assert matrix.min() < 0
    assert set(given.medoid_indices_) == set(KMedoids(3, metric="cosine").fit(rows).medoid_indices_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MEAP(linkage=0), "linkage: must be from 1e-140 to"),
        (FRSDE(bandwidth=-1), "bandwidth: must be from 1e-140 to 1e140"),
        (KMedoids(2, init=np.array([0, 2])), "given medoids are not taken"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(B)


def test_rows_without_direction_are_no_medoids():
    with pytest.warns(ConvergenceWarning, match="3 rows are all zeros"):
        model = KMedoids(2, metric="cosine").fit([[0, 0]] * 3 + [[1, 0], [2, 0], [0, 3]])
    assert model.cost_ == 0 and min(model.medoid_indices_) >= 3


@pytest.mark.parametrize("shape", ["prototypes", "votes", "manhattan", "precomputed", "density"])
@pytest.mark.parametrize("number", [1, 2])
def test_models_of_every_format_still_open(shape, number):
    model = klump.load(HERE / f"fixtures/{shape}-format-{number}.klump")
    rows = pairwise_distances(B + 0.1, B) if shape == "precomputed" else B + 0.1
    assert adjusted_rand_score(model.predict(rows), [0, 0, 1, 1]) == 1


def command(*arguments, folder):
    run = [sys.executable, "-m", "klump", *arguments]
    return subprocess.run(run, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("method", ["affinity", "meap", "frsmeap", "medoids", "kcenter"])
def test_exemplars_are_named_as_rows_of_the_table(method, tmp_path):
    table = pd.DataFrame(cd(400)[0], columns=["x", "y"])
    # Rows that cannot be clustered shift the others in the matrix.
    table.loc[:9] = np.nan
    table.insert(0, "id", [f"<i>{row}" for row in table.index])
    table.to_csv(tmp_path / "rows.csv", index=False)
    fit = ["fit", "rows.csv", "--method", method, "-k", "4", "--show", "id"]
    outputs = ["--json", "--report", "report.html", "--labels", "labels.csv"]
    clusters = json.loads(command(*fit, *outputs, folder=tmp_path).stdout)["clusters"]
    labels, report = pd.read_csv(tmp_path / "labels.csv"), (tmp_path / "report.html").read_text()
    printed = command(*fit, folder=tmp_path).stdout
    assert ("other exemplars" in printed) == ("Other exemplars" in report) == ("meap" in method)
    for cluster in clusters:
        first, *others = cluster["exemplars"]
        assert first == cluster["typical"]
        assert f"exemplar: {first['id']}, line {first['row'] + 2}" in printed
        for exemplar in first, *others[:5]:
            own = labels.iloc[exemplar["row"]]
            assert (own["id"], own["cluster"]) == (exemplar["id"], cluster["number"])
            assert f"&lt;i&gt;{exemplar['row']}" in report


def test_a_table_is_not_taken_for_a_precomputed_matrix(tmp_path):
    np.savetxt(tmp_path / "rows.csv", pairwise_distances(B), delimiter=",")
    flags = ["--method", "medoids", "--metric", "precomputed", "-k", "2"]
    assert "a table holds points" in command("fit", "rows.csv", *flags, folder=tmp_path).stderr
