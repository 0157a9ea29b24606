"""A keyword means what the flag of its name does, in `fit`, `compare` and `predict` alike."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import klump

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")

TABLE = {"x": [0.0, 1.0, 2.0, 10.0, 11.0, 13.0]}
TEXTS = ["green tea cups", "green tea leaves", "red wine cups", "red wine grapes"] * 2


def terms(result):
    return {term for topic in result.topics for term in topic}


@pytest.fixture(params=["fit", "compare", "predict"])
def call(request):
    return {
        "fit": lambda data, **options: klump.fit(data, 2, **options).labels,
        "compare": lambda data, **options: (
            klump.compare(data, 2, methods="kmeans", **options).best.labels
        ),
        "predict": klump.fit(TABLE, 2).predict,
    }[request.param]


def test_threads_memory_and_bad_rows_are_taken_everywhere(call):
    labels = call({"x": [*TABLE["x"], np.inf]}, threads=-1, memory="1G", skip_bad_rows=True)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, -1]


def test_a_tab_can_be_named(call, tmp_path):
    (tmp_path / "t.csv").write_text("x\tnote\n" + "".join(f"{x}\ta,b\n" for x in TABLE["x"]))
    assert call(tmp_path / "t.csv", delimiter="tab").tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"threads": -2}, ValueError, "^threads must be a positive integer"),
        ({"decimal": "dot"}, ValueError, "decimal: unknown variant"),
        ({"n_threads": 1}, TypeError, "give n_threads as threads"),
        ({"no_header": True}, TypeError, "header=False"),
    ],
)
def test_a_bad_keyword_is_named(call, options, kind, message):
    with pytest.raises(kind, match=message):
        call(TABLE, **options)


def test_bad_seeds_parameters_and_models_are_named():
    with pytest.raises(ValueError, match="^seed must be"):
        klump.fit(TABLE, 2, seed=-1)
    for tol in np.nan, object():
        with pytest.raises(ValueError, match="tol: invalid type"):
            klump.fit(TABLE, 2, tol=tol)
    with pytest.raises(TypeError, match="like takes a result of klump.fit"):
        klump.fit(TABLE, 2, like=klump.KMeans(2))


def test_one_string_names_a_file_of_words(tmp_path):
    words = tmp_path / "words.txt"
    words.write_text("tea\nred wine\n")
    assert "tea" in terms(klump.fit(TEXTS, 2, stop_words="english"))
    assert "tea" not in terms(klump.fit(TEXTS, 2, stop_words=str(words)))
    result = klump.fit(TEXTS, 2, user_words=words)
    assert "red wine" in terms(result)
    with pytest.raises(ValueError, match="this is an input"):
        result.save(words)
    with pytest.raises(FileNotFoundError):
        klump.fit(TEXTS, 2, stop_words=str(tmp_path / "absent.txt"))


def test_a_saved_model_keeps_its_topics(tmp_path):
    result = klump.fit(TEXTS, 2)
    result.save(tmp_path / "m.klump")
    assert "tea" in terms(result)
    assert klump.load(tmp_path / "m.klump").topics == result.topics
    assert klump.fit(TABLE, 2).topics == [[], []]


def test_labels_are_written_everywhere(call, tmp_path):
    labels = call(TABLE, labels=tmp_path / "out.csv", keep="all")
    written = pd.read_csv(tmp_path / "out.csv")
    assert (written["x"].tolist(), written["cluster"].tolist()) == (TABLE["x"], labels.tolist())


def test_stem_alone_is_english():
    assert "grape" in terms(klump.fit(TEXTS, 2, stem=True))


def test_a_comparison_has_what_a_fit_has():
    comparison = klump.compare(TABLE, 2, methods="kmeans")
    assert comparison.warnings == comparison.to_dict()["warnings"]
    assert "kmeans" in comparison.summary() and "<iframe" in comparison._repr_html_()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_arrays_that_the_model_would_ignore_stay_read_only_in_a_copy(copied):
    mixture = klump.GaussianMixture(2, random_state=0).fit(np.c_[TABLE["x"]])
    for name in "weights_", "covariances_", "cluster_centers_":
        assert not getattr(mixture, name).flags.writeable
        assert not getattr(copied(mixture), name).flags.writeable


@pytest.mark.parametrize("settings", [{}, {"stop_words": ["tea"], "vocabulary": ["wine"]}])
def test_the_vectorizer_tells_its_settings_as_scikit_learns_does(settings):
    ours, theirs = (
        cls(**settings).fit(TEXTS) for cls in (klump.text.TfidfVectorizer, TfidfVectorizer)
    )
    assert ours.get_stop_words() == theirs.get_stop_words()
    assert ours.fixed_vocabulary_ == theirs.fixed_vocabulary_


SHOP = pd.DataFrame({"customer_id": range(101, 107), **TABLE})


@pytest.mark.parametrize("from_file", [False, True])
def test_labels_are_written_with_their_ids(from_file, tmp_path):
    (tmp_path / "in.csv").write_text("Sales\n\n" + SHOP.to_csv(index=False))
    data, out = tmp_path / "in.csv" if from_file else SHOP, tmp_path / "out.csv"
    result = klump.fit(data, 2, labels=out)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert out.read_text().split()[:2] == ["customer_id,cluster", "101,0"]
    found = result.assign(data, labels=tmp_path / "out.parquet", keep=["x"])
    expected = {**TABLE, "cluster": found.labels, "distance": found.distances, "outlier": False}
    written = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(written, pd.DataFrame(expected), check_dtype=False)


def test_labels_replace_no_input_or_model(tmp_path):
    SHOP.to_csv(data := tmp_path / "in.csv", index=False)
    with pytest.raises(ValueError, match="this is an input"):
        klump.fit(data, 2, labels=data)
    klump.fit(data, 2).save(model := tmp_path / "m.klump")
    for output in data, model:
        with pytest.raises(ValueError, match="this is an input"):
            klump.load(model).predict(data, labels=output)
    with pytest.raises(TypeError, match="name it with labels="):
        klump.fit(data, 2, keep="all")


def test_transform_keeps_each_row_in_its_place():
    model = klump.fit(TABLE | {"y": [0.0, 0, 0, 4, 4, 4]}, 2, scale="none")
    rows = {"x": [None, 4.0, None, None, 1.0, None], "y": [None, 4.0, None, 4.0, 0.0, None]}
    with pytest.warns(klump.TableWarning) as caught:
        distances = model.transform(rows)
    assert caught[0].filename == __file__
    points = np.array([[np.nan] * 2, [4, 4], [np.nan] * 2, model.centers[1], [1, 0], [np.nan] * 2])
    np.testing.assert_allclose(distances, np.linalg.norm(points[:, None] - model.centers, axis=2))


def test_text_under_another_name_is_labelled_and_transformed():
    model = klump.fit({"title": TEXTS}, 2, text="title")
    rows = {"id": ["a", "b"], "body": TEXTS[1:3], "other": TEXTS[:2]}
    assert model.predict(rows, text="body").tolist() == model.labels[1:3].tolist()
    assert model.transform(rows, text="body").argmin(axis=1).tolist() == model.labels[1:3].tolist()


def test_one_row_is_a_list_of_one():
    model = klump.fit(TABLE, 2)
    assert model.predict([{"x": 12}, {"note": "?"}, {"x": 0}]).tolist() == [1, -1, 0]
    for row, kind, remedy in [
        ({"x": 12.0}, TypeError, r"pass \[row\]"),
        (np.array([12.0]), TypeError, "one dimension"),
        ("Shares fell.", FileNotFoundError, "text goes in a list"),
    ]:
        with pytest.raises(kind, match=remedy):
            model.predict(row)
    with pytest.raises(ValueError, match="colour: no such keyword; the method's own are `init`"):
        klump.fit(TABLE, 2, colour="red")
