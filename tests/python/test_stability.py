"""How well each cluster comes back, and how firmly each row lies in its own."""

import numpy as np
import pandas as pd
import pytest
from explained import command, in_passes
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def blobs(sizes=(300, 200, 100), gap=6.0, n_columns=3):
    centers = np.repeat(gap * np.eye(len(sizes), n_columns), sizes, axis=0)
    values = centers + np.random.default_rng(0).normal(size=centers.shape)
    return pd.DataFrame(values.round(4)).add_prefix("x")


def test_a_real_cluster_is_stable_and_the_parts_of_one_are_not():
    table = blobs((900, 100), gap=20.0, n_columns=24)
    result = klump.fit(table, 4, scale="none", method="kmeans")
    assert result.stability[result.labels[-1]] == 1.0
    assert max(result.stability[:3]) < 0.75
    assert "Clusters 0, 1, 2 are not to be relied on" in result.summary()


def test_the_default_method_measures_it_with_k_given_or_not():
    for k in 3, "auto":
        assert min(klump.fit(blobs(), k).stability) > 0.95


def test_a_small_cluster_is_not_lost_from_the_sample():
    result = klump.fit(blobs((30_000, 20_000, 12), gap=200.0), 3, scale="none", method="kmeans")
    assert (result.sizes[2], result.stability) == (12, [1.0, 1.0, 1.0])


def test_threads_do_not_change_it():
    one, two = (klump.fit(blobs(gap=1.0), 5, threads=threads).stability for threads in (1, 2))
    assert one == two and None not in one


@pytest.mark.parametrize("method", ["hdbscan", "gmm", "agglomerative"])
def test_other_methods_measure_it_on_request(method):
    k = "auto" if method == "hdbscan" else 3
    assert klump.fit(blobs(gap=12.0), k, method=method).stability == [None] * 3
    assert min(klump.fit(blobs(gap=12.0), k, method=method, stability=True).stability) > 0.9


def test_a_refit_that_cannot_be_made_is_only_a_warning():
    result = klump.fit({"x": [0.0, 1.0, 5.0, 9.0]}, 4, stability=True)
    assert result.stability == [None] * 4
    assert any("stability was not measured" in warning for warning in result.warnings)


def test_margins_are_by_the_two_nearest_centres_over_the_cells_that_a_row_has():
    table = blobs(gap=3.0)
    table.iloc[::7, 1] = np.nan
    table.iloc[5] = np.nan
    result = klump.fit(table, 3, scale="none", method="kmeans", margins=True)
    distances = np.sqrt(np.nansum((table.to_numpy()[:, None] - result.centers) ** 2, axis=2))
    nearest, following = np.sort(np.delete(distances, 5, axis=0))[:, :2].T
    for found in result, result.assign(table, margins=True):
        assert (found.runners_up[5], np.isnan(found.margins[5])) == (-1, True)
        assert np.array_equal(*np.delete([found.runners_up, distances.argsort()[:, 1]], 5, axis=1))
        np.testing.assert_allclose(np.delete(found.margins, 5), 1 - nearest / following, atol=1e-4)
    assert klump.fit(table, 3).margins is None


def test_a_soft_method_has_margins_of_membership():
    result = klump.fit(blobs(gap=3.0), 3, method="gmm", margins=True, memberships=True)
    ranked = np.sort(result.memberships)
    np.testing.assert_allclose(result.margins, ranked[:, -1] - ranked[:, -2])
    assert np.array_equal(result.runners_up, result.memberships.argsort()[:, -2])


def test_a_curved_cluster_is_as_near_as_its_nearest_part():
    points, truth = make_moons(1000, noise=0.04, random_state=0)
    result = klump.fit(points, 2, margins=True)
    assert klump.metrics.adjusted_rand_score(truth, result.labels) == 1.0
    assert (cdist(points, result.centers).argmin(axis=1) != result.labels).any()
    assert result.margins.min() > 0


def test_margins_are_written_for_a_file_of_any_size(tmp_path):
    table, labels = blobs((30_000, 20_000, 10_000)), tmp_path / "labels.csv"
    result = in_passes(table, 3, tmp_path, method="kmeans", margins=True)
    np.testing.assert_allclose(result.margins, result.assign(table, margins=True).margins)
    result.save(tmp_path / "m.klump")
    command(
        "predict", tmp_path / "m.klump", tmp_path / "table.csv", "--margins", "--labels", labels
    )
    written = pd.read_csv(labels)
    assert list(written) == ["cluster", "distance", "outlier", "runner_up", "margin"]
    assert np.array_equal(written["runner_up"], result.runners_up)


def test_margins_need_centres_and_a_second_cluster():
    with pytest.raises(ValueError, match="hdbscan has no centres"):
        klump.fit(blobs(), method="hdbscan", margins=True)
    assert set(klump.fit(blobs(), 1, margins=True).runners_up) == {-1}
