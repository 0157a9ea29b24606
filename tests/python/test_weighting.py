"""Learnt column weights, and the verdict on tables with and without groups."""

import numpy as np
import pandas as pd
import pytest
from business import (
    HELD_OUT_SEGMENTS,
    HELD_OUT_UNRELATED,
    SEGMENTS,
    UNRELATED,
    WITHOUT_GROUPS,
    amounts,
    segmented,
    without_groups,
)
from catalogue import command
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from test_choose_k import SIPU
from test_preparation import assert_found, columns, three_groups

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


def weights(result):
    return [column["weight"] for column in result.to_dict()["columns"]]


@pytest.mark.parametrize("unrelated", UNRELATED | HELD_OUT_UNRELATED)
@pytest.mark.parametrize("segments", SEGMENTS + HELD_OUT_SEGMENTS)
def test_segments_are_found_beside_unrelated_columns(segments, unrelated):
    table, truth = segmented(segments, unrelated, 0)
    assert_found(klump.fit(table), truth, 0.9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", WITHOUT_GROUPS)
def test_a_table_without_groups_has_no_clear_clusters_and_loses_no_column(kind, seed):
    result = klump.fit(without_groups(kind, seed))
    assert result.best_k is None and min(weights(result)) > 0


@pytest.mark.parametrize("n_questions", [2, 3, 10])
@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"columns": ["q0", "q1"]}])
def test_random_answers_have_no_clear_clusters(options, n_questions):
    for seed in range(3):
        answers = np.random.default_rng(seed).choice(list("abcd"), (600, n_questions))
        table = pd.DataFrame(answers).add_prefix("q")
        assert klump.fit(table, **options).best_k is None
        assert klump.choose_k(pd.get_dummies(table, dtype=float)).best_k is None


@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize("noise", [0.05, 0.15])
def test_noisy_groups_in_categories_are_not_split_into_their_distinct_rows(noise, n_rows):
    random = np.random.default_rng(0)
    truth = random.integers(6, size=n_rows)
    is_noise = random.random((n_rows, 6)) < noise
    codes = np.where(is_noise, random.integers(6, size=is_noise.shape), truth[:, None])
    assert_found(klump.fit(pd.DataFrame(np.array(list("abcdef"))[codes])), truth, 0.95)


def test_the_summary_and_report_say_what_was_set_aside_and_why():
    table, truth, random = three_groups()
    table = table.assign(cents=100 * table.a, noise=random.normal(size=1000))
    result = klump.fit(table)
    assert_found(result, truth)
    assert weights(result) == [1, 1, 0, 0]
    assert [column["used"] for column in columns(result).values()] == [True, True, False, False]
    for text in result.summary(), result.report():
        assert (
            "Weight" in text
            and "since it follows from" in text
            and "unrelated to the groups" in text
        )
    assert [measure["column"] for measure in result.to_dict()["overall"]] == list(table)


def test_a_model_needs_no_column_that_was_set_aside(tmp_path):
    table, _, random = three_groups(60_000)
    table = table.assign(
        noise=random.normal(size=len(table)), side=random.choice(list("lr"), len(table))
    )
    result = klump.fit(table)
    result.save(tmp_path / "m.klump")
    table[["b", "a"]].to_csv(tmp_path / "new.csv", index=False)
    for memory in None, "2M":
        prediction = klump.load(tmp_path / "m.klump").assign(tmp_path / "new.csv", memory=memory)
        assert np.array_equal(prediction.labels, result.labels) and not prediction.warnings
    for junk in "n.v.", np.inf:
        assert np.array_equal(result.predict(table[:50].assign(noise=junk)), result.labels[:50])
    assert result.predict({"a": [None], "b": [None], "noise": [1.0]}) == [-1]


def test_the_user_has_the_last_word():
    table, _, random = three_groups()
    table["noise"] = random.normal(size=1000)
    assert weights(klump.fit(table, weight={"noise": 0.5})) == [1, 1, 0.5]
    for options in {"columns": list(table)}, {"scale": "standard"}, {"scale": "none"}:
        assert weights(klump.fit(table, **options)) == [1, 1, 1]


def skipped(random, n_columns, values):
    answers = pd.DataFrame(random.choice(values, (1000, n_columns))).add_prefix("q")
    return answers.mask(np.repeat(random.random((1000, 1)) < 0.35, n_columns, axis=1))


def banded(random):
    age = random.uniform(18, 80, 1000).round(1)
    return {"age": age, "band": pd.cut(age, [0, 30, 45, 60, 99]).astype(str), "senior": age > 65}


def looked_up(random, n_products):
    product, prices = random.integers(n_products, size=1000), random.uniform(5, 90, n_products)
    return {"product": [f"p{at}" for at in product], "price": prices[product].round(2)}


DERIVED = {
    "bands": banded,
    "quarters": lambda random: {"m": (m := random.integers(12, size=1000)), "q": m // 3},
    "a few prices": lambda random: looked_up(random, 6),
    "many prices": lambda random: looked_up(random, 25),
}
SKIPPED = {
    "a skipped rating": lambda random: skipped(random, 1, range(1, 6)),
    "two skipped ratings": lambda random: skipped(random, 2, range(1, 6)),
    "skipped ratings": lambda random: skipped(random, 3, range(1, 6)),
    "skipped answers": lambda random: skipped(random, 4, list("abcd")),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", DERIVED | SKIPPED)
def test_unrelated_columns_that_agree_with_each_other_split_no_groups(kind, seed):
    table, truth, random = three_groups(seed=seed)
    others = (DERIVED | SKIPPED)[kind](random)
    assert_found(klump.fit(table.assign(**others)), truth)
    if kind in DERIVED:
        assert klump.fit(pd.DataFrame(others).assign(noise=random.normal(size=1000))).best_k is None


def test_like_keeps_the_weights():
    table, _, random = three_groups()
    table["noise"] = random.normal(size=1000)
    for options in {}, {"columns": list(table), "weight": {"a": 2}}:
        before = klump.fit(table, **options)
        assert weights(klump.fit(table[:30], like=before)) == weights(before) != [1, 1, 1]


def test_uneven_row_weights_leave_enough_rows_to_learn_on():
    table, _, random = three_groups(100_000)
    table["noise"], table["w"] = random.normal(size=len(table)), random.lognormal(0, 2, len(table))
    assert weights(klump.fit(table, 3, weight="w")) == [1, 1, 0, None]


@pytest.mark.parametrize("k", [6, "6..9"])
def test_clusters_beyond_the_clear_ones_come_from_the_other_columns(k):
    random = np.random.default_rng(0)
    is_dear, size = random.random(2000) < 0.5, random.normal(size=2000)
    table = {
        "fee": random.normal(10 + 20 * is_dear),
        "spend": size,
        "visits": random.normal(size, 0.5),
    }
    clusters = pd.DataFrame(table | {"is_dear": is_dear}).groupby(klump.fit(table, k).labels)
    assert clusters.is_dear.nunique().max() == 1 and clusters.spend.std().mean() < 0.8


def test_a_sharp_column_counts_more_than_a_vague_one():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=700)
    table = pd.DataFrame(
        {"sharp": random.normal(truth * 9), "vague": random.normal(truth % 2 * 1.2)}
    )
    result = klump.fit(table)
    assert_found(result, truth)
    assert weights(result)[0] > 4 * weights(result)[1] > 0


def test_the_command_weighs_columns_in_passes_and_when_it_scores(tmp_path):
    table, truth, random = three_groups(60_000)
    table[list("wxyz")] = random.normal(size=(len(table), 4)).round(2)
    table.to_csv(tmp_path / "t.csv", index=False)
    fitted = command("fit", "t.csv", "--memory", "4M", "--labels", "l.csv", folder=tmp_path)
    assert "in passes" in fitted and "K = 3 is the best" in fitted
    assert adjusted_rand_score(truth, pd.read_csv(tmp_path / "l.csv").cluster) > 0.99
    assert (
        command("score", "t.csv", "--labels", "l.csv", folder=tmp_path).count("set aside, since")
        == 4
    )


@pytest.mark.parametrize("unrelated", UNRELATED)
def test_subspace_k_means_weighs_the_columns_of_a_matrix(unrelated):
    table, truth = segmented(amounts, unrelated, 1)
    model = klump.SubspaceKMeans(truth.max() + 1, random_state=0).fit(table)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert model.feature_weights_.sum() == pytest.approx(1) and model.feature_weights_.min() == 0
    gaps = (table.to_numpy()[:, None] - model.cluster_centers_) * model.column_scales_
    assert np.array_equal(model.labels_, (gaps**2).sum(axis=2).argmin(axis=1))
    means = table.groupby(model.labels_).mean()
    assert np.allclose(model.cluster_centers_, means, atol=0.02 * table.std().to_numpy())
    assert klump.fit(table.to_numpy(), method="subspace").best_k == truth.max() + 1


@pytest.mark.parametrize(("name", "k"), SIPU.items())
def test_weights_keep_many_close_clusters(shared, name, k):
    # Standardising, with or without weights, squeezes its five small clusters into three.
    options = {"scale": "none"} if name == "unbalance" else {}
    assert klump.fit(shared / f"data/sipu/{name}.csv", truth="label", **options).best_k == k


def test_weights_lose_nothing_on_real_tables(shared):
    names = ["iris.csv", "segmentation.csv", "water_treatment.csv", "letter.csv"]
    names += [f"tables/{n}.csv.gz" for n in "ecoli glass ionosphere sonar wdbc yeast".split()]

    def score(name, **options):
        truth = pd.read_csv(shared / "data" / name).label
        result = klump.fit(shared / "data" / name, truth.nunique(), truth="label", **options)
        return adjusted_mutual_info_score(truth, result.labels)

    assert np.mean([score(name) - score(name, scale="standard") for name in names]) > 0
