"""A method with noise, no centres and no K, through every interface. DBSCAN stands for them."""

import json

import numpy as np
import pandas as pd
import pytest
from catalogue import command
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs, make_moons

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")
DBSCAN = {"method": "dbscan", "scale": "none", "eps": 0.2}
N_STRAY = 6


def moons():
    """Two moons, then stray rows, and last a row with nothing to cluster on."""
    X, side = make_moons(300, noise=0.04, random_state=0)
    X = np.vstack([X, [[4 + at, 5] for at in range(N_STRAY)], [np.nan, np.nan]])
    sides = np.where(np.r_[side, [0] * (N_STRAY + 1)], "upper", "lower")
    return pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "side": sides})


def test_noise_and_unusable_rows_are_counted_and_explained_apart():
    fit = klump.fit(moons(), truth="side", **DBSCAN)
    facts = fit.to_dict()
    assert (fit.sizes, facts["n_noise"], facts["n_unlabelled"]) == ([150, 150], N_STRAY, 1)
    assert_array_equal(fit.labels[300:], -1)
    assert fit.noise.tolist() == [False] * 300 + [True] * N_STRAY + [False]
    assert fit.inertia is None and fit.outliers is None and fit.centers.shape == (0, 2)
    assert facts["noise"]["share"] == pytest.approx(N_STRAY / 306)
    assert {measure["column"] for measure in facts["noise"]["distinguishing"]} == {"x", "y"}
    assert fit.scores["n_rows"] == 306 and 0.9 < fit.scores["ari"] < 1
    assert "6 rows of noise, 1 row without a cluster" in fit.summary()
    assert "Noise: 6 rows" in fit.report() and '<path class="noise"' in fit.report()
    assert all(cluster["typical"] for cluster in facts["clusters"])
    assert [c["size"] for c in facts["silhouette"]["clusters"]] == [150, 150]


def test_what_a_method_knows_of_each_row_keeps_the_order_of_the_table():
    firmness = klump.fit(moons(), ignore="side", method="hdbscan").row_values["probabilities"]
    assert firmness[:300].min() > 0 and firmness[300] == 0 and np.isnan(firmness[-1])


def test_a_saved_model_finds_noise_and_fills_gaps(tmp_path):
    table = moons()
    table.loc[[3, 40, *range(100, 130)], "y"] = np.nan
    fit = klump.fit(table, ignore="side", **DBSCAN)
    fit.save(tmp_path / "model.klump")
    again = klump.load(tmp_path / "model.klump").assign(table)
    assert_array_equal(again.labels, fit.labels)
    assert (again.labels[[3, 40]] >= 0).all()
    assert (again.to_dict()["n_noise"], again.to_dict()["n_unlabelled"]) == (N_STRAY, 1)
    with pytest.raises(ValueError, match="no centres"):
        fit.transform(table)
    reordered = klump.fit(table[::-1], ignore="side", like=fit, **DBSCAN)
    assert_array_equal(reordered.labels[::-1][130:], fit.labels[130:])


def test_all_rows_may_be_noise(tmp_path):
    fit = klump.fit(moons(), truth="side", **DBSCAN | {"eps": 1e-6})
    assert (fit.sizes, fit.noise.sum(), fit.scores["ari"]) == ([], 306, 0)
    assert any("every row is noise" in warning for warning in fit.warnings)
    assert "0 clusters" in fit.report()
    fit.save(tmp_path / "model.klump")
    assert_array_equal(klump.load(tmp_path / "model.klump").predict(moons()), -1)


def test_a_number_of_clusters_is_refused():
    with pytest.raises(ValueError, match="finds the number of clusters itself"):
        klump.fit(moons(), 2, **DBSCAN)


def test_the_command_marks_noise_in_memory_and_in_passes(tmp_path):
    def klump_(*arguments):
        return json.loads(command(*arguments, "--json", folder=tmp_path))

    moons().to_csv(tmp_path / "moons.csv", index=False)
    pd.concat([moons()] * 300).to_csv(tmp_path / "many.csv", index=False)
    flags = ["--method", "dbscan", "--scale", "none", "--eps", "0.2", "--truth", "side"]
    fit = klump_("fit", "moons.csv", *flags, "--model", "m", "--labels", "l.csv")
    assert pd.read_csv(tmp_path / "l.csv")["noise"].sum() == fit["n_noise"] == N_STRAY
    predict = ["predict", "m", "many.csv", "--truth", "side", "--labels", "l.csv"]
    whole, in_passes = klump_(*predict), klump_(*predict, "--memory", "4M")
    assert whole["n_noise"] == in_passes["n_noise"] == 300 * N_STRAY
    assert whole["scores"] == in_passes["scores"] and whole["inertia"] is None


def test_compare_runs_it_and_it_wins_where_it_is_right():
    table = moons()
    comparison = klump.compare(table, 2, truth="side", scale="none", methods=["kmeans", "dbscan"])
    first, second = comparison.ranking
    assert (first["method"], second["n_noise"]) == ("dbscan", 0) and first["ari"] > 0.9
    assert comparison.best.noise[300:306].all()
    assert f"{first['n_noise']} rows of noise" in comparison.report()


@pytest.mark.parametrize("share", [0.02, 0.1, 0.4])
@pytest.mark.parametrize("sizes", [[1000] * 3, [2700, 300], [2400, 400, 200]])
def test_calling_the_hardest_rows_noise_raises_no_score(share, sizes, tmp_path):
    X, truth = make_blobs(sizes, centers=[[0, 0], [4, 0], [0, 4]][: len(sizes)], random_state=0)
    model = klump.KMeans(len(sizes), random_state=0).fit(X)
    distances = np.sort(model.transform(X), axis=1)
    margins = distances[:, 1] - distances[:, 0]

    def scores(labels):
        table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "truth": truth, "cluster": labels})
        table.to_csv(tmp_path / "rows.csv", index=False)
        printed = command(
            "score", "rows.csv", "--truth", "truth", "--scale=none", "--json", folder=tmp_path
        )
        return json.loads(printed)["scores"]

    full = scores(model.labels_)
    abstaining = scores(np.where(margins < np.quantile(margins, share), -1, model.labels_))
    assert abstaining.pop("n_rows") == full.pop("n_rows") == 3000
    assert abstaining.pop("davies_bouldin") > full.pop("davies_bouldin")
    assert [name for name in full if abstaining[name] > full[name]] == []
