"""The default method: what it chooses, that nothing is lost by it, and its levels."""

import json
import pickle

import business
import drawn
import numpy as np
import pandas as pd
import pytest
from catalogue import command
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import adjusted_rand_score as ari

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def draw(shape, seed=0):
    return shape(np.random.default_rng(seed))


def auto(k=None, **params):
    return klump.AutoCluster(k, **({"random_state": 0} | params))


def table_of(shape):
    X, truth = draw(shape)
    return pd.DataFrame(X, columns=["across", "up"]), truth


@pytest.mark.parametrize("shape", drawn.SHAPES)
def test_groups_of_every_shape_are_found_with_and_without_k(shape):
    X, truth = draw(shape)
    for k in None, len(set(truth)):
        model = auto(k).fit(X)
        assert ari(truth, model.labels_) > 0.85, model.reason_
        assert np.array_equal(model.predict(X), model.labels_)
        assert (np.diff(np.bincount(model.labels_)) <= 0).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_ring_around_a_core_is_not_cut_into_arcs(seed):
    X, truth = drawn.ring_and_core(np.random.default_rng(seed))
    assert ari(truth, auto().fit_predict(X)) == 1


@pytest.mark.parametrize("shape", [drawn.touching, drawn.blobs])
def test_round_groups_keep_the_very_fit_of_k_means(shape):
    X, truth = draw(shape)
    k = len(set(truth))
    model = auto(k).fit(X)
    assert model.finding_ == "centers"
    assert np.array_equal(model.labels_, klump.KMeans(k, random_state=0).fit(X).labels_)
    default, named = klump.fit(X), klump.fit(X, method="kmeans")
    assert default.to_dict()["method"] == "kmeans"
    assert np.array_equal(default.centers, named.centers)


@pytest.mark.parametrize("cloud", drawn.CLOUDS)
def test_one_cloud_has_no_clear_clusters(cloud):
    with pytest.warns(UserWarning, match="no clear clusters"):
        assert auto().fit(draw(drawn.CLOUDS[cloud])).finding_ == "no_clusters"


def test_random_words_have_no_topics():
    assert klump.fit(draw(drawn.random_texts)).best_k is None


def test_curved_groups_in_many_columns_go_to_the_graph():
    X, truth = load_digits(return_X_y=True)
    for k in None, 10:
        model = auto(k).fit(X)
        assert (model.finding_, ami(truth, model.labels_) > 0.85) == ("graph", True)


def test_the_threads_and_the_storage_do_not_matter():
    for X in draw(drawn.moons)[0], load_digits().data:
        labels = auto(n_threads=1).fit_predict(X)
        assert np.array_equal(labels, auto(n_threads=3).fit_predict(X))
    X, topics, _ = draw(drawn.themes)
    assert ari(topics, auto(metric="cosine").fit_predict(sparse.csr_array(X))) > 0.95


def test_new_rows_are_labelled_and_the_model_holds_no_row(tmp_path):
    (X, _), (new, new_truth) = draw(drawn.rings), draw(drawn.rings, 1)
    model = auto().fit(X)
    model.save(tmp_path / "m.klump")
    for copy in klump.load(tmp_path / "m.klump"), pickle.loads(pickle.dumps(model)):
        assert (copy.finding_, ari(new_truth, copy.predict(new))) == ("density", 1)
    saved = (tmp_path / "m.klump").read_bytes()
    assert not any(row.tobytes() in saved for row in X)


def test_every_row_gets_a_cluster_and_strays_are_outliers():
    table, truth = table_of(drawn.rings)
    table.loc[len(table)] = (0, 0)
    result = klump.fit(table)
    assert (result.labels.min(), ari(truth, result.labels[:-1])) == (0, 1)
    assert result.outliers[-1] and result.outliers.mean() < 0.02


def test_every_field_that_k_means_fills_has_a_value():
    def filled(value, path=""):
        if isinstance(value, list):
            return set().union(*(filled(item, path) for item in value))
        if isinstance(value, dict) and path != "/params":
            return set().union(*(filled(item, f"{path}/{key}") for key, item in value.items()))
        return set() if value is None else {path}

    table, _ = table_of(drawn.moons)
    result, named = (klump.fit(table, method=name, stability=True) for name in (None, "kmeans"))
    assert result.to_dict()["auto"]["finding"] == "density"
    assert filled(named.to_dict()) - filled(result.to_dict()) == set()
    assert result.reason in " ".join(result.summary().split())
    assert np.isfinite(result.distances).all() and result.centers.shape == (2, 2)
    assert result.transform(table).shape == (len(table), 2)


def test_pixels_in_a_table_give_what_their_array_does():
    X, truth = load_digits(return_X_y=True)
    table = pd.DataFrame(X).add_prefix("pixel_")
    result = klump.fit(table)
    assert ari(klump.fit(X).labels, result.labels) > 0.9 and ari(truth, result.labels) > 0.8
    assert np.array_equal(result.predict(table), result.labels)


def test_rows_with_gaps_join_a_shape():
    table, truth = table_of(drawn.moons)
    table.iloc[::50, 1] = np.nan
    result, whole = klump.fit(table), table.up.notna().to_numpy()
    assert result.labels.min() == 0 and ari(truth[whole], result.labels[whole]) > 0.95
    assert np.array_equal(result.predict(table), result.labels)


def test_a_flag_of_k_means_names_it():
    table, _ = table_of(drawn.moons)
    assert klump.fit(table, 2).to_dict()["method"] == "auto"
    assert klump.fit(table, 2, effort="fast").to_dict()["method"] == "kmeans"
    with pytest.raises(ValueError, match="auto has no effort"):
        klump.fit(table, 2, method="auto", effort="fast")


def test_a_later_fit_keeps_the_numbers_of_shapes():
    earlier = klump.fit(table_of(drawn.moons)[0])
    flipped = pd.DataFrame(draw(drawn.moons, 1)[0][200:], columns=["across", "up"])
    assert np.mean(klump.fit(flipped, like=earlier).labels == earlier.predict(flipped)) > 0.99


def test_a_file_larger_than_memory_keeps_its_shapes(tmp_path):
    parts = [draw(drawn.rings, seed) for seed in range(25)]
    X, truth = (np.concatenate(each) for each in zip(*parts, strict=True))
    pd.DataFrame(X, columns=["across", "up"]).to_csv(tmp_path / "rows.csv", index=False)
    line = "fit rows.csv --memory 2M --labels labels.csv --json"
    assert json.loads(command(*line.split(), folder=tmp_path))["n_sampled"] < len(X)
    assert ari(truth, pd.read_csv(tmp_path / "labels.csv").cluster) > 0.99


def test_topics_come_with_their_themes():
    X, topics, themes = draw(drawn.themes)
    model = auto().fit(X)
    assert [ari(*pair) for pair in zip(model.levels_.T, (themes, topics), strict=True)] == [1, 1]
    assert np.array_equal(model.predict_levels(X), model.levels_)
    coarse = auto(level=1).fit(X)
    assert np.array_equal(coarse.labels_, model.levels_[:, 0])
    assert np.array_equal(coarse.predict_levels(X), model.levels_)
    with pytest.raises(ValueError, match="no level 3; the last is 2.* 4, 20"):
        auto(level=3).fit(X)


def test_groups_without_themes_have_one_level():
    X, _, _ = drawn.themes(np.random.default_rng(0), n_themes=12, n_topics=1)
    assert auto().fit(X).levels_.shape == (len(X), 1)


def test_the_command_names_and_writes_every_level(tmp_path):
    X, topics, themes = draw(drawn.themes)
    pd.DataFrame(X).add_prefix("v").to_csv(tmp_path / "rows.csv", index=False)
    line = "fit rows.csv --level 1 --labels fit.csv --model m.klump --json"
    summary = json.loads(command(*line.split(), folder=tmp_path))
    names = [[group["name"] for group in level["clusters"]] for level in summary["levels"]]
    assert [len(set(level)) for level in names] == [4, 20]
    command("predict", "m.klump", "rows.csv", "--labels", "again.csv", folder=tmp_path)
    for name in "fit.csv", "again.csv":
        labels = pd.read_csv(tmp_path / name)
        assert labels.cluster.equals(labels.level_1)
        assert (ari(themes, labels.level_1), ari(topics, labels.level_2)) == (1, 1)


def test_small_clusters_join_the_nearest():
    X, truth = draw(drawn.unequal)
    model = auto(min_size=200).fit(X)
    assert ari(truth > 0, model.labels_) > 0.95
    with pytest.raises(ValueError, match="drop one"):
        auto(3, min_size=200).fit(X)


def test_the_shared_shapes(shared):
    scores = []
    for _, rows in pd.read_parquet(shared / "data/shapes.parquet").groupby("set"):
        X, truth = rows[["x", "y", "z"]].dropna(axis=1), rows.label.to_numpy()
        fits = [klump.fit(X, k, scale="none") for k in ("auto", len(set(truth) - {-1}))]
        scores.append([ari(truth[truth >= 0], fit.labels[truth >= 0]) for fit in fits])
    assert (np.mean(scores, axis=0) >= (0.86, 0.89)).all()


def test_short_questions_get_fine_topics_within_themes(shared):
    tickets = pd.read_csv(shared / "data/banking77.csv.gz")
    result = klump.fit(list(tickets.text))
    assert ami(tickets.category, result.labels) > 0.53
    assert result.levels.shape[1] > 1


def test_letters_are_grouped_by_their_neighbours(shared):
    result = klump.fit(shared / "data/letter.csv", truth="label")
    assert result.to_dict()["scores"]["ami"] > 0.55


def test_a_long_gaussian_is_one_component():
    random = np.random.default_rng(1)
    truth = random.integers(3, size=1500)
    spreads = np.array([[0.3, 0.3], [1, 4], [2.5, 0.5]])[truth]
    rows = np.array([[0, 0], [3, 0], [10, 0]])[truth] + spreads * random.normal(size=(1500, 2))
    assert klump.fit(pd.DataFrame(rows, columns=["a", "b"])).n_clusters == 3


def test_levels_and_a_map_in_a_labels_file_are_not_clustered_on(tmp_path):
    rows, _, _ = drawn.themes(np.random.default_rng(0))
    table = pd.DataFrame(rows).add_prefix("v")
    klump.fit(table, map=True, margins=True, labels=tmp_path / "all.csv", keep="all")
    columns = klump.fit(tmp_path / "all.csv", 3).to_dict()["columns"]
    assert {"level_1", "map_x", "margin"} < {column["column"] for column in columns}
    assert {column["role"] for column in columns[48:]} == {"ignored"}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_noisy_topics_are_found_within_their_themes(metric):
    random = np.random.default_rng(0)
    X, topics, themes = drawn.themes(random, n_themes=6, n_topics=7, n_rows=100, n_cols=128)
    model = klump.AutoCluster(metric=metric, random_state=0).fit(X + random.normal(0, 2, X.shape))
    assert ari(topics, model.labels_) > 0.99 and ari(themes, model.levels_[:, 0]) == 1


@pytest.mark.parametrize("decay", [0.5, 1])
def test_a_cloud_of_directions_has_no_clear_clusters(decay):
    X = np.random.default_rng(0).normal(size=(4000, 96)) / np.arange(1, 97) ** decay + 0.2
    assert klump.fit(X / np.linalg.norm(X, axis=1, keepdims=True)).best_k is None


def test_a_rival_that_does_not_come_back_is_dropped():
    counts = next(kind for kind in business.HELD_OUT_SEGMENTS if kind.__name__ == "counts")
    table, truth = business.segmented(counts, "many", 100)
    assert ari(truth, klump.fit(table).labels) > 0.9
    for seed in range(100, 110):
        assert klump.fit(business.without_groups("ratings", seed)).best_k is None
