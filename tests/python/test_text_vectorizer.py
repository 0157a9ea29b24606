"""klump.text.TfidfVectorizer, against scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import klump
from klump.text import TfidfVectorizer

WORDS = "Apple pear FIG plum goal team match x 2024 score".split()
RANDOM = np.random.default_rng(0)
DOCUMENTS = [", ".join(RANDOM.choice(WORDS[: 3 + i % 8], i % 9)) for i in range(60)]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"sublinear_tf": True, "min_df": 5, "max_df": 0.5},
        {"binary": True, "norm": "l1", "smooth_idf": False},
        {"use_idf": False, "norm": None, "lowercase": False},
        {"ngram_range": (1, 3), "stop_words": ["pear"], "min_df": 0.05},
        {"max_features": np.int64(4), "dtype": np.float32},
        {"vocabulary": {"team": 1, "kiwi": 2, "fig": 0}},
    ],
)
def test_it_matches_scikit_learn(params):
    ours, theirs = TfidfVectorizer(**params), text.TfidfVectorizer(**params)
    found, expected = ours.fit_transform(DOCUMENTS), theirs.fit_transform(DOCUMENTS)
    assert isinstance(found, sparse.csr_matrix) and found.dtype == expected.dtype
    assert ours.vocabulary_ == theirs.vocabulary_
    np.testing.assert_allclose(found.toarray(), expected.toarray(), rtol=1e-6)
    new = ["plum PLUM unseen team", ""]
    np.testing.assert_allclose(*(v.transform(new).toarray() for v in (ours, theirs)), rtol=1e-6)


def test_scripts_without_spaces_and_with_marks():
    def terms(*documents):
        return set(TfidfVectorizer().fit(documents).get_feature_names_out())

    assert {"喜欢", "篮球"} < terms("我喜欢足球比赛，也喜欢篮球", "股票市场今天上涨")
    assert terms("猫 吃 鱼", "狗 吃 肉") == set("猫吃鱼狗肉")
    assert terms("हिन्दी भाषा किताब") == {"हिन्दी", "भाषा", "किताब"}


def test_its_own_parameters():
    vectorizer = TfidfVectorizer(stop_words="auto", stem="english", user_words={"云原生"})
    assert vectorizer.build_analyzer()("The races 的云原生") == ["race", "云原生"]


def test_missing_documents_are_rows_of_zeros():
    documents = pd.Series(["tea", None, np.nan, pd.NA, b"tea"], dtype=object)
    assert TfidfVectorizer().fit_transform(documents).toarray().tolist() == [
        [1],
        [0],
        [0],
        [0],
        [1],
    ]


def test_it_clones_and_pickles_in_a_pipeline():
    pipeline = make_pipeline(TfidfVectorizer(min_df=2), klump.KMeans(3, random_state=0))
    labels = clone(pipeline).fit_predict(DOCUMENTS)
    assert (pickle.loads(pickle.dumps(pipeline.fit(DOCUMENTS))).predict(DOCUMENTS) == labels).all()


@pytest.mark.parametrize(
    ("params", "documents", "message"),
    [
        ({}, "one string", "not one string"),
        ({}, pd.DataFrame({"text": ["tea"]}), "not a table"),
        ({}, ["tea", 7], "document 1 is of type int"),
        ({"stop_words": "english"}, ["the and of"], "only stop words"),
        ({"stop_words": "klingon"}, ["tea"], "stop_words must be one of"),
        ({"min_df": -1}, ["tea"], "min_df"),
        ({"max_df": 1.5}, ["tea"], "max_df"),
        ({"norm": "l3"}, ["tea"], "norm"),
        ({"vocabulary": {"tea": 1}}, ["tea"], "vocabulary"),
    ],
)
def test_bad_input_is_named(params, documents, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TfidfVectorizer(**params).fit(documents)


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        TfidfVectorizer().transform(["tea"])


@pytest.mark.parametrize("params", [{}, {"norm": "l1", "sublinear_tf": True}, {"norm": None}])
@pytest.mark.parametrize("edit", ["replaced", "in place", "vocabulary", "attributes", "terms"])
def test_given_weights_and_terms_are_used(params, edit):
    def edited(cls):
        fitted = cls(**params).fit(DOCUMENTS)
        terms, idf = fitted.vocabulary_, np.linspace(-1, 3, len(fitted.idf_))
        vectorizer = cls(**params, vocabulary=terms if edit == "vocabulary" else None)
        if edit == "in place":
            fitted.idf_[:] = idf
        elif edit == "replaced":
            fitted.idf_ = idf
        elif edit == "terms":
            fitted.vocabulary_ = {term: len(terms) - 1 - at for term, at in terms.items()}
        else:
            fitted, vectorizer.idf_ = vectorizer, idf
            if edit == "attributes":
                vectorizer.vocabulary_ = terms
        return pickle.loads(pickle.dumps(fitted))

    ours, theirs = edited(TfidfVectorizer), edited(text.TfidfVectorizer)
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    for _ in "edited", "fitted again":
        found, expected = (v.transform(DOCUMENTS).toarray() for v in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=1e-12)
        ours, theirs = ours.fit(DOCUMENTS), theirs.fit(DOCUMENTS)


def test_unusable_weights_are_refused():
    vectorizer = TfidfVectorizer().fit(["tea cup", "tea pot"])
    for idf, message in ([1, 2], "3 weights"), ([1, np.nan, 2], "column 1"):
        with pytest.raises(ValueError, match=message):
            vectorizer.idf_ = idf
    with pytest.raises(ValueError, match="use_idf"):
        vectorizer.set_params(use_idf=False).idf_ = [1, 2, 3]
    vectorizer = TfidfVectorizer()
    vectorizer.vocabulary_ = {"tea": 0}
    with pytest.raises(NotFittedError, match="idf_"):
        vectorizer.transform(["tea"])


def test_a_type_of_whole_numbers_becomes_float64():
    with pytest.warns(UserWarning, match="int32 becomes float64"):
        assert TfidfVectorizer(dtype=np.int32).fit_transform(DOCUMENTS).dtype == np.float64
