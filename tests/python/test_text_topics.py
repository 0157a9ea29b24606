"""Text through klump.fit and the command line."""

import gzip
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    normalized_mutual_info_score,
)

import klump

pytestmark = pytest.mark.filterwarnings("ignore:.*nothing to cluster on")

EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS = (EXAMPLES / "tickets.txt").read_text().splitlines()[:21]
KINDS = [0, 1, 2] * 7


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    monkeypatch.chdir(tmp_path)


def run(*args, status=0):
    command = [sys.executable, "-m", "klump", *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == status and "panicked" not in done.stderr, done.stderr
    return done.stdout if status == 0 else done.stderr


def labels_of(output):
    return [int(line.split(",")[0]) for line in output.splitlines()[1:]]


def topics(summary):
    return [set(cluster["terms"][:4]) for cluster in summary["clusters"]]


def news(shared, name):
    with gzip.open(shared / "data" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [row["text"] for row in rows], [row["label"] for row in rows]


@pytest.mark.parametrize(
    ("name", "k", "least"),
    [("thucnews_articles", 10, 0.88), ("bbc_news", 5, 0.88), ("thucnews_titles", 10, 0.37)],
)
def test_news_sections_are_found(shared, name, k, least):
    texts, truth = news(shared, name)
    fits = (klump.fit(texts, k=k, seed=seed) for seed in range(5))
    assert np.mean([normalized_mutual_info_score(truth, fit.labels) for fit in fits]) >= least


@pytest.mark.parametrize(
    ("name", "low", "high"), [("thucnews_articles", 8, 14), ("bbc_news", 4, 8)]
)
def test_the_number_of_sections_is_found(shared, name, low, high):
    assert low <= klump.fit(news(shared, name)[0]).n_clusters <= high


@pytest.mark.parametrize(
    ("name", "section", "expected"),
    [
        ("bbc_news", "tech", ["mobile", "spam", "search"]),
        ("thucnews_titles", "科技", ["手机", "单反"]),
    ],
)
def test_topics_within_a_section_have_telling_names(shared, name, section, expected):
    texts = [text for text, label in zip(*news(shared, name), strict=True) if label == section]
    names = klump.fit(texts, k=8).topics
    assert all(any(word in name for name in names) for word in expected), names


@pytest.mark.parametrize("seed", range(4))
def test_short_texts_are_grouped_no_worse_than_by_scikit_learn(shared, seed):
    bank = pd.read_csv(shared / "data" / "banking77.csv.gz")
    intents = np.random.default_rng(seed).choice(bank.category.unique(), 6, replace=False)
    texts, truth = bank[bank.category.isin(intents)].T.to_numpy()
    theirs = KMeans(6, n_init=10, random_state=0).fit(TfidfVectorizer().fit_transform(texts))
    ours = normalized_mutual_info_score(truth, klump.fit(list(texts), k=6).labels)
    assert ours >= normalized_mutual_info_score(truth, theirs.labels_)


def test_fine_topics_are_found_and_named_by_phrases(shared):
    bank = pd.read_csv(shared / "data" / "banking77.csv.gz")
    fit = klump.fit(list(bank.text), k=77)
    assert adjusted_mutual_info_score(bank.category, fit.labels) >= 0.56
    assert len({tuple(name[:3]) for name in fit.topics}) == 77
    assert {"top up", "exchange rate"} < {term for name in fit.topics for term in name}
    assert any(term.startswith("not work") for name in fit.topics for term in name)
    for name in fit.topics:
        words = " ".join(name).split()
        for forms in ("card cards", "top topped topping topup", "verify verified verification"):
            assert sum(word in forms.split() for word in words) <= 1, name


def test_what_is_done_for_short_texts_can_be_undone():
    texts = ["my parcels are late", "the parcel is lost", "a refund please", "no refund yet"] * 25

    def n_terms(**options):
        return klump.fit(texts, k=2, **options).centers.shape[1]

    # Five stems, six stop words and nine pairs.
    assert [n_terms(), n_terms(ngrams=1), n_terms(ngrams=1, stem=False)] == [20, 11, 12]
    assert n_terms(ngrams=1, stop_words=["My", "the"]) == 9
    assert list(klump.fit(texts, k=2).predict(["is my", "the xylophone"])) == [-1, -1]


def test_empty_documents_are_counted_and_kept_out():
    texts = ["apple pear fruit", "pear apple juice", "goal match team", "team goal score"]
    with pytest.warns(UserWarning, match="row 5.*3 rows in all"):
        fit = klump.fit([*texts, "the and of", "", None], k=2)
    assert adjusted_rand_score(fit.labels[:4], [0, 0, 1, 1]) == 1
    assert list(fit.labels[4:]) == [-1, -1, -1] and fit.to_dict()["n_unlabelled"] == 3
    assert "3 rows without a cluster" in fit.summary()
    vectorizer = klump.text.TfidfVectorizer(stop_words="auto", idf_power=1.5)
    total = vectorizer.fit_transform([*texts, "the and of"])[:2].toarray().sum(axis=0)
    np.testing.assert_allclose(fit.centers[fit.labels[0]], total / np.linalg.norm(total))


def test_short_documents_that_share_few_words():
    def document(i):
        return " ".join(f"t{i % 4}w{(i // 4 + j * j) % 25}" for j in range(3)) + f" u{i}a u{i}b"

    fit = klump.fit([document(i) for i in range(200)], k=4)
    assert adjusted_rand_score(fit.labels, np.arange(200) % 4) == 1


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["", None], {}, "all 2 documents are empty"),
        (["the and of", "的"], {}, "only stop words; say `keep_stop_words`"),
        (["tea", "milk"], {"min_df": 2}, "lower min_df"),
    ],
)
def test_an_empty_vocabulary_names_its_cause(texts, options, cause):
    with pytest.raises(ValueError, match=f"vocabulary is empty.*{cause}"):
        klump.fit(texts, k=1, **options)


def test_every_form_of_input_gives_the_same_labels():
    Path("lines.txt").write_bytes(("\ufeff" + "\r\n".join(TICKETS)).encode())
    Path("folder/sub").mkdir(parents=True)
    Path("folder/picture.png").write_bytes(b"\x89PNG")
    for number, text in enumerate(TICKETS):
        Path(f"folder/sub/{number:02}.txt").write_text(text, encoding="utf-16")
    table = pd.DataFrame({"source": ["web", "mail"] * 10 + ["web"], "body": TICKETS})
    table.to_csv("table.txt", index=False)
    expected = klump.fit(TICKETS, k=3).labels
    assert adjusted_rand_score(expected, KINDS) == 1
    for data in ("lines.txt", "folder", table["body"], np.array(TICKETS), table[["body"]]):
        np.testing.assert_array_equal(klump.fit(data, k=3).labels, expected)
    np.testing.assert_array_equal(klump.fit("table.txt", k=3, text="body").labels, expected)


def test_a_saved_model_labels_new_documents_in_a_fresh_process():
    fit = klump.fit({"body": TICKETS}, k=3, stem="english", ngrams=2)
    fit.save("m.klump")
    new = [*TICKETS, "Two PARCELS are lost", "bonjour"]
    Path("new.txt").write_text("\n".join(new))
    expected = [*fit.labels, fit.labels[1], -1]
    assert labels_of(run("predict", "m.klump", "new.txt")) == expected
    assert list(klump.load("m.klump").predict(new)) == expected


@pytest.mark.parametrize("text", [None, "note"])
def test_text_beside_numbers_is_one_more_block(text):
    random = np.random.default_rng(0)
    row = np.arange(400)
    notes = [" ".join(f"topic{i % 2}word{j}" for j in random.integers(12, size=8)) for i in row]
    size = row // 2 % 2 + random.normal(0, 0.02, 400)
    table = pd.DataFrame({"size": np.where(row < 396, size, np.nan), "note": notes})
    fit = klump.fit(table, k=4, text=text)
    assert adjusted_rand_score(fit.labels[:396], row[:396] % 4) == 1
    # A row without its number still joins its topic.
    assert all(fit.labels[i] in (fit.labels[i % 2], fit.labels[i % 2 + 2]) for i in row[396:])
    np.testing.assert_array_equal(fit.predict(table), fit.labels)


def test_embeddings_are_named_from_their_text():
    halves = np.eye(2)[[kind % 2 for kind in KINDS]]
    fit = klump.fit({"embedding": halves, "body": TICKETS}, k=2, describe="body")
    assert fit.sizes == [14, 7] and fit.centers.shape == (2, 2)
    assert {"parcel", "courier"} < topics(fit.to_dict())[1]
    assert list(fit.predict({"embedding": np.eye(2)})) == [0, 1]


def test_the_walk_through():
    summary = json.loads(run("fit", EXAMPLES / "tickets.txt", "-k", 3, "--json"))
    assert (summary["sizes"], summary["n_unlabelled"]) == ([7, 7, 7], 1)
    assert {"parcel", "courier", "delivery", "tracking"} in topics(summary)
    assert all(cluster["typical_text"] in TICKETS for cluster in summary["clusters"])


def test_word_lists_and_wide_characters_on_the_command_line():
    Path("stop.txt").write_text("球员\n", encoding="utf-8")
    Path("user.txt").write_text("联赛冠军 10 n\n", encoding="utf-8")
    lines = (EXAMPLES / "headlines.txt").read_text(encoding="utf-8").splitlines()
    pd.DataFrame({"新闻标题": lines, "id": range(12)}).to_csv("news.csv", index=False)
    flags = ["--text", "新闻标题", "--stop-words", "stop.txt", "--user-words", "user.txt"]
    printed = run("fit", "news.csv", "-k", 3, "--model", "m.klump", *flags).splitlines()
    assert list(klump.load("m.klump").predict(["球员", "台风"]) >= 0) == [False, True]
    # Once as the user's word, and once in the vocabulary.
    assert Path("m.klump").read_bytes().count('"联赛冠军'.encode()) == 2

    def width_before(word):
        line = next(line for line in printed if word in line)
        return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line[: line.index(word)])

    assert width_before("Role") == width_before("text  ")


def test_bad_files_are_named():
    Path("empty").mkdir()
    assert "no text files" in run("fit", "empty", status=1)
    Path("empty/old.txt").write_bytes("one line\n篮球比赛".encode("gbk"))
    for source in ("empty", "empty/old.txt"):
        assert "old.txt, line 2: this is not UTF-8" in run("fit", source, status=1)
    assert "篮球" in run("fit", "empty", "--encoding", "gbk", "-k", 1)
    assert "input folder" in run("fit", "empty", "--model", "empty/old.txt", status=1)


@pytest.mark.parametrize("number", [1, 2])
def test_a_text_model_of_every_format_still_opens(number):
    model = klump.load(Path(__file__).parent / "fixtures" / f"text-format-{number}.klump")
    tickets = ["Please refund my invoice", "Where is my parcel?", "I forgot my password"]
    assert list(model.predict(tickets)) == [0, 1, 2]
