"""Small inputs on which clustering libraries have gone wrong, for every method that they fit."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from catalogue import ANY_SIZES, METHODS, can, command, estimator, names
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import klump

pytestmark = pytest.mark.filterwarnings("ignore:.*too few different rows")
B = np.array([0.0, 1.0, 10.0, 11.0])
PAIRS = [0, 0, 1, 1]
# Numbers on a line have only two directions.
COSINE = ["spherical"]
# Their centres are rows, where the others' lie between rows.
EXEMPLARS = ["medoids", "kcenter", "affinity", "meap", "frsde", "frsmeap"]
# A pair's rows have a share in the other pair's centre.
ENTROPY = ["mec", "comec", "wcomec"]
# Their inertia is not measured in the data's units, by straight lines, to the centres.
OWN_MEASURE = [*names("views"), "spherical", "subspace", "medians", "meap", "gmm", "birch"]
GIVEN_STARTS = names(having="init", but=[*COSINE, "medoids", "bisecting"])
# They choose their own starts, and cannot undo a poor early split.
SPLITTING = ["bisecting", "trilevel"]


def each(*abilities, **conditions):
    """These cases are about centres, and a given number of them."""
    return pytest.mark.parametrize("name", names("centers", "takes_k", *abilities, **conditions))


def each_told_k(*abilities, but=()):
    """These need only the labels, and so take in the methods without centres."""
    # Spectral clustering sees only who is whose neighbour, and among four rows all are.
    return pytest.mark.parametrize("name", names("takes_k", *abilities, but=[*but, "spectral"]))


@pytest.fixture(params=[1, 2], ids=["one column", "two columns"])
def rows(request):
    """Values as a matrix. One column is solved exactly; beside a column of zeros, by search."""
    return lambda values, dtype=np.float64: np.pad(
        np.asarray(values, dtype)[:, None], [(0, 0), (0, request.param - 1)]
    )


def centres(model):
    return np.sort(model.cluster_centers_[:, 0]).astype(np.float64)


def slack(name):
    """How far a centre may lie from the middle of its pair."""
    return 0.5 if name in EXEMPLARS else 0.1 if name in ENTROPY else 1e-3


def squares(model, X):
    return ((X - model.cluster_centers_[model.labels_]) ** 2).sum()


@each(but=COSINE)
@pytest.mark.parametrize(("offset", "dtype"), [(1e6, np.float32), (1.7e12, np.float64)])
def test_an_offset_changes_nothing_else(name, rows, offset, dtype):
    X, plain = rows(B + offset, dtype), estimator(name, 2).fit(rows(B))
    for form in [X, sparse.csr_array(X)] if can(name, "sparse") else [X]:
        model = estimator(name, 2).fit(form)
        assert model.labels_.tolist() == PAIRS
        assert_allclose(centres(model) - offset, [0.5, 10.5], atol=slack(name))
        assert model.inertia_ == pytest.approx(plain.inertia_, rel=1e-3)


@each_told_k("predict", but=COSINE)
@pytest.mark.parametrize(("offset", "dtype"), [(1e6, np.float32), (1.7e12, np.float64)])
def test_a_label_does_not_depend_on_the_batch(name, rows, offset, dtype):
    X = rows(B + offset, dtype)
    model = estimator(name, 2).fit(X)
    for repeats in 1, 50_000:
        assert_array_equal(model.predict(np.tile(X, (repeats, 1))), np.tile(PAIRS, repeats))


@each(but=COSINE)
def test_structure_far_below_the_spread_is_kept(name, rows):
    X = rows([*B - 1e6, *B + 1e6], np.float32)
    model = estimator(name, 4).fit(X)
    assert_array_equal(model.labels_, np.arange(8) // 2)
    assert squares(model, X) == pytest.approx(4 if name in EXEMPLARS else 2, rel=0.03)


@each_told_k(but=COSINE)
@pytest.mark.parametrize(
    ("factor", "dtype"), [(1e20, np.float32), (1e-25, np.float32), (1e128, float), (1e-128, float)]
)
def test_squares_neither_overflow_nor_vanish(name, rows, factor, dtype):
    X = rows(B * factor, dtype)
    for scale_views in [True, False] if can(name, "views") else [None]:
        model = estimator(name, 2, unit=factor, scale_views=scale_views).fit(X)
        assert model.labels_.tolist() == PAIRS
        assert not can(name, "predict") or model.predict(X).tolist() == PAIRS


@each_told_k()
def test_values_beyond_the_range_are_refused(name, rows):
    with pytest.raises(ValueError, match="range"):
        estimator(name, 2).fit(rows(B * 1e160))


@each_told_k()
def test_values_below_the_range_are_refused_where_they_would_be_lost(name, rows):
    model, X = estimator(name, 2, unit=1e-160), rows(B * 1e-160)
    if name in ("medians", "birch"):
        assert model.fit(X).labels_.tolist() == PAIRS
    else:
        with pytest.raises(ValueError, match="range"):
            model.fit(X)


@each(but=[*COSINE, *EXEMPLARS, "minibatch", "medians", "drcc"])
def test_the_mean_of_many_float32_rows_is_exact(name):
    # These add up to 2^31, where float32 counts in steps of 256.
    X = np.tile(np.float32([1, 20_003]), 110_000)[:, None]
    assert centres(estimator(name, 1, max_iter=2).fit(X)) == pytest.approx(10_002, rel=1e-9)


@pytest.mark.parametrize("name", GIVEN_STARTS)
def test_an_outlier_does_not_end_the_run(name, rows):
    X = rows([*range(100), 1e6])
    model = estimator(name, 3, init=rows([0, 1, 1e6]), **ANY_SIZES).fit(X)
    assert_allclose(centres(model), [24.5, 74.5, 1e6], atol=2.5)
    assert squares(model, X) == pytest.approx(20825, rel=0.01)


@each(having="max_iter", but=[*COSINE, *SPLITTING])
def test_running_out_of_iterations_is_said(name, rows):
    start = {"init": rows([0, 1])} if name in GIVEN_STARTS else {"means_init": rows([0, 1])}
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        model = estimator(name, 2, max_iter=1, **start).fit(rows(range(100)))
    assert not model.converged_
    # These take a fixed number of steps by design.
    is_fixed = name in ("global-minibatch", "lssmtc", "drcc")
    assert any("not converged" in str(warning.message) for warning in told) != is_fixed


@each(but=[*COSINE, "frsde"])
@pytest.mark.parametrize(("values", "k"), [([1, 1, 1, 5, 5, 5], 3), ([7] * 5, 2)])
def test_too_few_distinct_rows_end_the_fit_and_are_counted(name, rows, values, k):
    with pytest.warns(ConvergenceWarning, match=f"only {k - 1} (distinct|subclusters)"):
        model = estimator(name, k, **ANY_SIZES).fit(rows(values))
    assert (squares(model, rows(values)), set(centres(model))) == (0, set(values))
    assert model.n_iter_ <= 4
    # A mixture's inertia also counts how unlikely a row's component is.
    assert model.inertia_ == 0 or name == "gmm"


# FRSDE keeps rows for a density, which is not one for each group.
@each(but=[*COSINE, *SPLITTING, "frsde"])
def test_many_small_groups_are_all_found(name):
    arms = [(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]
    X = [(10 * a + x, 10 * b + y) for a in range(7) for b in range(7) for x, y in arms]
    # DRCC's usual neighbours would reach beyond a cross.
    params = {"n_neighbors": 4} if name == "drcc" else {}
    for seed in range(
        1 if METHODS[name]["capabilities"]["k"] == "optional" or name == "drcc" else 5
    ):
        model = estimator(name, 49, random_state=seed, **params).fit(X)
        assert adjusted_rand_score(np.arange(245) // 5, model.labels_) == 1
        assert name in EXEMPLARS or squares(model, X) == pytest.approx(784, rel=0.01)


@each(but=[*(set(OWN_MEASURE) - {"medians"}), *names("pairwise")])
def test_the_inertia_is_that_of_all_rows(name):
    X = np.random.default_rng(0).random((20_000, 2))
    model = estimator(name, 8, sample_size=500, max_reduced=100).fit(X)
    order = 1 if name == "medians" else 2
    distances = np.linalg.norm(X - model.cluster_centers_[model.labels_], order, axis=1)
    assert model.inertia_ == pytest.approx((distances**2).sum(), rel=1e-9)


@pytest.mark.parametrize("name", [*names("views", but=["drcc"]), "subspace"])
@pytest.mark.filterwarnings("ignore:not converged")
def test_the_inertia_of_views_is_that_of_all_scaled_rows(name):
    X = np.random.default_rng(0).random((20_000, 2))
    model = estimator(name, 8, max_iter=5).fit(X)
    gaps = (X - model.cluster_centers_[model.labels_]) * model.column_scales_
    assert model.inertia_ == pytest.approx((gaps**2).sum(), rel=1e-9)


@each_told_k(but=COSINE)
def test_reported_sizes_count_the_labels(name):
    X = np.array([[7 * i * i % 101] for i in range(60)], float)
    starts = {"n_init": 10} if name in names(having="n_init") else {}
    fit = klump.fit(X, 4, method=name, scale="none", **starts)
    assert [c["size"] for c in fit.to_dict()["clusters"]] == np.bincount(fit.labels).tolist()


@each("weights", but=[*COSINE, "kcenter", "meap"])
def test_weights_move_the_centre(name, rows):
    # No weight changes k-center's radius, and both rows serve MEAP equally as the leader.
    on_a_row = name in [*EXEMPLARS, "medians"]
    for weights, mean, heavy in ([9, 1], 1, 0), ([1, 9], 9, 10):
        model = estimator(name, 1).fit(rows([0, 10]), sample_weight=weights)
        assert centres(model) == pytest.approx(heavy if on_a_row else mean)


@each("weights", but=OWN_MEASURE)
def test_weights_count_in_the_inertia(name, rows):
    model = estimator(name, 1).fit(rows([0, 10]), sample_weight=[9, 1])
    assert model.inertia_ == pytest.approx(100 if name in EXEMPLARS else 90)


@each("weights", but=COSINE)
@pytest.mark.parametrize(("values", "far"), [(B, 1000), (range(100), 1e6)], ids=["pairs", "run"])
def test_a_row_of_no_weight_is_only_labelled(name, rows, values, far):
    start = {"init": rows([0, 1])} if name in GIVEN_STARTS and len(values) > 4 else {}
    ones = [1] * len(values)
    without = estimator(name, 2, **start).fit(rows(values), sample_weight=ones)
    model = estimator(name, 2, **start).fit(rows([*values, far]), sample_weight=[*ones, 0])
    assert_allclose(centres(model), centres(without))
    assert model.inertia_ == pytest.approx(without.inertia_)
    assert adjusted_rand_score(model.labels_[:-1], without.labels_) == 1
    assert model.labels_[-1] in model.labels_[:-1]


@each_told_k("weights")
@pytest.mark.parametrize(
    ("weights", "message"),
    [([0, 0, 0, 0], "weights are zero"), ([2, -1, 1, 1], "weights: row 1"), ([1], "1 weights")],
)
def test_bad_weights_are_named(name, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator(name, 2).fit(B[:, None], sample_weight=weights)


@each_told_k("predict", but=COSINE)
def test_the_model_is_not_tied_to_a_type(name, rows):
    assert estimator(name, 2).fit(rows(B, np.float32)).predict(rows([3.0]).tolist()) == [0]
    assert estimator(name, 2).fit(rows(B)).predict(rows([3.0], np.float32)) == [0]


@each_told_k("sparse")
def test_sparse_indices_may_have_64_bits(name):
    X = sparse.csr_array((np.ones(4), np.int64(PAIRS), np.arange(5, dtype=np.int64)), (4, 2))
    assert X.indices.dtype == X.indptr.dtype == np.int64
    assert adjusted_rand_score(estimator(name, 2).fit_predict(X), PAIRS) == 1


@each("sparse")
def test_huge_centres_are_refused_with_an_estimate(name):
    X = sparse.csr_array((np.ones(200), 80_000 * np.arange(200), np.arange(201)), (200, 2**24))
    with pytest.raises(MemoryError, match="12.5 GiB"):
        estimator(name, 100, max_iter=5).fit(X)


@each()
@pytest.mark.filterwarnings("ignore:only 1 distinct")
def test_the_layout_changes_nothing_and_input_is_never_modified(name, rows, tmp_path):
    X = rows([0.1, 0.2, 10.3, 1e8])
    expected = estimator(name).fit(X.copy())
    frozen = X.copy()
    frozen.flags.writeable = False
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    reverse = X[::-1].copy()[::-1]
    for form in X.copy(), frozen, mapped, reverse, X.astype(">f8"), X.copy("F"), unaligned:
        before = form.tobytes()
        model = estimator(name, copy_x=False, copy=False).fit(form)
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
        assert_array_equal(model.labels_, expected.labels_)
        assert form.tobytes() == before


@each_told_k(but=COSINE)
def test_cluster_numbers_do_not_depend_on_the_seed(name, rows):
    for seed in range(8):
        assert estimator(name, 2, random_state=seed).fit_predict(rows(B)).tolist() == PAIRS


@pytest.mark.parametrize("name", ["kmeans", "minibatch", "global", "global-minibatch"])
def test_a_model_from_centres_alone(name, rows):
    model = estimator(name)
    model.cluster_centers_ = rows([0, 10])
    assert model.predict(rows(B)).tolist() == PAIRS


@pytest.mark.parametrize("name", ["affinity", "meap"])
@pytest.mark.parametrize("copies", [1, 30])
def test_ties_and_duplicates_do_not_decide_the_number_of_clusters(name, copies):
    for seed in range(20):
        labels = estimator(name, None, random_state=seed).fit_predict(B.repeat(copies)[:, None])
        assert_array_equal(labels, np.repeat(PAIRS, copies))


@each("soft")
def test_memberships_stay_apart_in_many_dimensions(name):
    groups = np.arange(200) % 10
    X = np.hstack([3 * np.eye(10)[groups], np.eye(200)])
    model = estimator(name, 10).fit(X)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert model.predict_proba(X).max(axis=1).min() > 0.5


@each("soft", but=["gmm"])
def test_memberships_do_not_depend_on_the_unit(name, rows):
    plain, tiny = (estimator(name, 2).fit(X).predict_proba(X) for X in (rows(B), rows(B * 1e-18)))
    assert_allclose(tiny, plain, atol=1e-9)


# The methods that compare all pairs take the number from the same sweep, but are slow to fit it.
@each(but=[*COSINE, "affinity", "meap", "frsmeap"])
def test_the_number_of_clusters_does_not_depend_on_the_range_or_exist_in_a_grid(name):
    def chosen(X, ks):
        return klump.fit(X + 0.5, ks, method=name, scale="none").to_dict()["choice"]["best_k"]

    runs = np.array([[100 * j + i] for j in range(8) for i in range(10)])
    assert [chosen(runs, ks) for ks in (range(1, 11), range(2, 21), range(4, 13))] == [8] * 3
    assert chosen(np.indices((20, 20)).reshape(2, -1).T, range(1, 11)) is None


@each_told_k("sparse")
def test_empty_documents_join_no_topic(name):
    texts = ["apple pear fruit", "pear apple juice", "goal match team", "team goal score"]
    with pytest.warns(UserWarning, match="3 rows in all"):
        labels = klump.fit([*texts, "the and of", "", None], k=2, method=name).labels
    assert adjusted_rand_score(labels[:4], PAIRS) == 1
    assert list(labels[4:]) == [-1, -1, -1]


def short_documents():
    def document(i):
        return " ".join(f"t{i % 4}w{(i // 4 + j * j) % 25}" for j in range(3)) + f" u{i}a u{i}b"

    return klump.text.TfidfVectorizer().fit_transform([document(i) for i in range(200)])


# No one document shares a word with all of its topic, so exemplars cannot hold a topic together.
@each("sparse", but=[*EXEMPLARS, *SPLITTING])
def test_short_documents_do_not_stick_to_their_first_centre(name):
    X = short_documents()
    for seed in range(8):
        labels = estimator(name, 4, random_state=seed).fit_predict(X)
        assert adjusted_rand_score(np.arange(200) % 4, labels) == 1


@pytest.mark.parametrize("name", ["kmeans", "spherical"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_documents_do_not_stick_as_a_dense_array_either(name, dtype):
    X = short_documents().toarray().astype(dtype)
    for seed in range(8):
        model = estimator(name, 4, random_state=seed).fit(X)
        assert adjusted_rand_score(np.arange(200) % 4, model.labels_) == 1
        assert_array_equal(model.predict(X), model.labels_)
    X[70, 3] = np.nan
    with pytest.raises(ValueError, match="row 70, column 3"):
        model.fit(X)


@each_told_k("weights", but=COSINE)
def test_the_command_keeps_timestamps_apart_and_ignores_a_row_of_no_weight(name, tmp_path):
    table = pd.DataFrame({"x": np.r_[B, 1000] + 1.7e12, "w": [1, 1, 1, 1, 0]})
    table.to_csv(tmp_path / "rows.csv", index=False)
    flags = ["--method", name, "-k", "2", "--columns", "x", "--weight", "w", "--json"]
    printed = command("fit", "rows.csv", *flags, "--labels", "labels.csv", folder=tmp_path)
    labels = pd.read_csv(tmp_path / "labels.csv")["cluster"]
    assert json.loads(printed)["n_clusters"] == 2
    assert adjusted_rand_score(labels, [*PAIRS, 1]) == 1
