"""Text by meaning: the network, the download, and tables of embedded text."""

import hashlib
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants
from sentence_models import (
    COMMIT,
    TOPICS,
    WIDTH,
    edit_json,
    hub,
    tickets,
    token_vectors,
    write_json,
    write_model,
)
from sklearn.base import clone
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import klump
from klump.text import Embedder

ENGLISH, MULTILINGUAL = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = ["card", "the parcel, the Card", "refund " * 15 + "locked " * 30, "球", "login reset"]

pytestmark = pytest.mark.filterwarnings("ignore::klump.TableWarning")


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "small")


@pytest.fixture
def server(model, tmp_path, monkeypatch):
    with hub(model) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server


def published(name):
    """A model from the real hub, which is downloaded once."""
    try:
        return Embedder(name).fit()
    except ValueError as error:
        is_offline = "could not be downloaded" in str(error) or "HF_HUB_OFFLINE" in str(error)
        (pytest.skip if is_offline and not os.environ.get("CI") else pytest.fail)(str(error))


def command(*arguments):
    line = [sys.executable, "-m", "klump", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def assert_close(found, expected):
    """Within the rounding to bytes."""
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < 0.04


@pytest.mark.parametrize(
    "config, pool",
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda x: x.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda x: x[0]),
        ({"pooling_mode": "max"}, lambda x: x.max(0)),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda x: x.sum(0) / len(x) ** 0.5),
    ],
)
def test_the_network_and_each_pooling_match_numpy(model, config, pool):
    write_json(model / "1_Pooling/config.json", config)
    expected = [pool(tokens) for tokens in token_vectors(model, TEXTS, 20)]
    assert_close(Embedder(model).transform(TEXTS), np.array(expected))


def test_the_settings_of_a_model_are_honoured(tmp_path):
    model = write_model(tmp_path, ["Transformer", "Pooling", "Normalize"], dtype=np.float16)
    write_json(model / "sentence_bert_config.json", {"do_lower_case": True})
    write_json(model / "tokenizer_config.json", {"model_max_length": 10**30})
    prompts = {"prompts": {"query": "the address "}, "default_prompt_name": "query"}
    write_json(model / "config_sentence_transformers.json", prompts)
    texts = [f"the address {text.lower()}" for text in TEXTS]
    expected = normalize([tokens.mean(0) for tokens in token_vectors(model, texts, 40)])
    assert_close(Embedder(model).transform(TEXTS), expected)


@pytest.mark.parametrize("name, max_tokens", [(ENGLISH, 256), (MULTILINGUAL, 128)])
def test_the_published_models_match_numpy(name, max_tokens):
    embedder = published(name)
    cache = Path(constants.HF_HUB_CACHE) / f"models--sentence-transformers--{name}"
    folder = cache / "snapshots" / embedder.identity["revision"]
    texts = [
        "?",
        "My card STILL hasn't come!",
        "今晚有暴雨，球赛推迟",
        "Où est mon café ? 🙂\n\tｆｉｎ",
    ]
    texts.append(" ".join(tickets(30)[0]))
    expected = np.array([tokens.mean(0) for tokens in token_vectors(folder, texts, max_tokens)])
    found = embedder.transform(texts)
    assert (normalize(found) * normalize(expected)).sum(axis=1).min() > 0.99
    lengths = 1 if name == ENGLISH else np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), lengths, rtol=0.03)


def test_meaning_finds_the_topics_of_tickets_better_than_words(shared):
    published(ENGLISH)
    table = pd.read_csv(shared / "data/banking77.csv.gz")[::3]
    by_words, by_meaning = (
        adjusted_mutual_info_score(table.category, klump.fit(table.text, k=77, embed=name).labels)
        for name in [None, ENGLISH]
    )
    assert by_meaning > max(0.6, by_words + 0.1)


def test_a_vector_depends_on_its_text_alone(model):
    texts = [*tickets(200)[0], *TEXTS, "", None, " \n", *TEXTS]
    one, three = (Embedder(model, n_threads=count) for count in [1, 3])
    together = three.transform(texts)
    np.testing.assert_array_equal(together, np.vstack([one.transform([text]) for text in texts]))
    assert together.dtype == np.float32 and (~together.any(axis=1)).sum() == 3
    assert one.transform([]).shape == (0, WIDTH)


def test_it_is_a_transformer_whose_pickle_knows_its_model(model):
    texts, topics = tickets(60)
    steps = clone(make_pipeline(Embedder(model), klump.KMeans(3, random_state=0))).fit(texts)
    saved = pickle.dumps(steps)
    assert adjusted_rand_score(topics, pickle.loads(saved).predict(texts)) == 1
    assert Embedder(model).set_output(transform="pandas").transform(texts).shape == (60, WIDTH)

    files = "config modules 1_Pooling/config sentence_bert_config tokenizer".split()
    paths = [*(model / f"{file}.json" for file in files), model / "model.safetensors"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    assert steps[0].identity == {"model": str(model), "revision": None, "sha256": digest}
    write_model(model, seed=1)
    with pytest.raises(ValueError, match="is not the one that was fitted with"):
        pickle.loads(saved).predict(texts)
    other = write_model(model.with_name("other"), seed=2)
    assert steps[0].set_params(model=other).identity["model"] == str(other)


@pytest.mark.parametrize(
    "file, changes, message",
    [
        ("config.json", {"model_type": "mpnet"}, 'not supported: its model_type is "mpnet"'),
        ("config.json", {"hidden_act": "relu"}, "not supported: its hidden_act"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "not supported: its pooling"),
        ("config.json", {"num_attention_heads": 0}, "unusable config.json"),
    ],
)
def test_a_model_is_refused_by_name_before_its_weights(model, server, file, changes, message):
    edit_json(model / file, **changes)
    with pytest.raises(ValueError, match=f'"sentence-transformers/small" .*{message}'):
        Embedder("small").fit()
    assert not any("safetensors" in path for path in server.requests)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda at: write_model(at, ["Transformer", "Pooling", "Dense"]), "Pooling, Dense"),
        (lambda at: (at / "modules.json").unlink(), "has no modules.json"),
        (lambda at: os.truncate(at / "model.safetensors", 9000), "unusable model.safetensors"),
        (lambda at: os.truncate(at / "tokenizer.json", 90), "tokenizer.json is not understood"),
        (lambda at: edit_json(at / "config.json", hidden_size=48), "has the shape"),
        (lambda at: edit_json(at / "config.json", num_hidden_layers=3), "layer.2.* is missing"),
        (lambda at: edit_json(at / "sentence_bert_config.json", max_seq_length=1), "damaged"),
        (shutil.rmtree, "is not a folder"),
    ],
)
def test_a_faulty_folder_is_explained(model, damage, message):
    damage(model)
    with pytest.raises(ValueError, match=message):
        Embedder(model).transform(TEXTS)


def test_a_model_is_downloaded_once_and_only_if_named(model, server, tmp_path, monkeypatch):
    texts, _ = tickets(30)
    klump.fit(texts, k=3)
    assert server.requests == []
    result = klump.fit(texts, k=3, embed="small")
    result.save(saved := tmp_path / "model.klump")
    server.requests.clear()
    np.testing.assert_array_equal(*(Embedder(at).transform(texts) for at in ["small", model]))
    assert server.requests == []

    shutil.rmtree(tmp_path / "cache")
    np.testing.assert_array_equal(klump.load(saved).predict(texts), result.labels)
    assert server.requests and all(f"/{COMMIT}/" in path for path in server.requests)
    with pytest.raises(ValueError, match='"someone/else" is neither a folder nor a model'):
        Embedder("someone/else").fit()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ValueError, match="HF_HUB_OFFLINE is set"):
        Embedder("other").fit()


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_download_leaves_nothing_behind(server, monkeypatch, fault):
    server.fault = fault
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="not be downloaded"):
        patch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
        Embedder("small").fit()
    server.fault = None
    assert Embedder("small").transform(TEXTS).any()


def test_ctrl_c_ends_a_silent_download(server):
    server.fault = "stall"
    press = threading.Thread(
        target=lambda: server.stalled.wait(60) and signal.raise_signal(signal.SIGINT)
    )
    press.start()
    with pytest.raises(KeyboardInterrupt):
        Embedder("small").fit()


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_work(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def flush(self):
            if self.getvalue().endswith("%"):
                signal.raise_signal(signal.SIGINT)

    embedder = published(ENGLISH)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        embedder.transform([f"{number} " * 200 for number in range(50_000)])
    assert terminal.getvalue().startswith("\rklump: embedding, ")
    assert "100%" not in terminal.getvalue()


def test_text_alone_is_clustered_by_direction_and_named_by_its_terms(model):
    texts, topics = tickets(90)
    result = klump.fit([*texts, "", "the"], k=3, embed=model)
    assert adjusted_rand_score(topics, result.labels[:90]) == 1
    # A text of stop words has a meaning, unlike an empty one.
    assert result.labels[90] == -1 and result.labels[91] >= 0
    assert sorted(map(sorted, result.topics)) == sorted(map(sorted, TOPICS))
    directions = normalize(Embedder(model).transform(texts))
    np.testing.assert_allclose(np.linalg.norm(result.centers, axis=1), 1, rtol=1e-5)
    distances = np.linalg.norm(directions - result.centers[result.labels[:90]], axis=1)
    np.testing.assert_allclose(result.distances[:90], distances, atol=1e-4)
    assert "the words in text" in result.report()
    assert list(pickle.loads(pickle.dumps(result)).predict([texts[4], ""])) == [
        result.labels[4],
        -1,
    ]
    assert klump.fit(["the", "the the", "of"], k=2, embed=model).topics == [[], []]


def test_text_is_weighed_beside_other_columns(model):
    texts, topics = tickets(240)
    sizes = np.arange(240) % 2
    table = pd.DataFrame({"body": texts, "amount": sizes + np.linspace(0, 0.1, 240)})
    table.loc[0, "body"], table.loc[1, "amount"] = "", np.nan
    for weight, k, truth in [(1, 6, 2 * topics + sizes), (0.01, 2, sizes), (100, 3, topics)]:
        result = klump.fit(table, k=k, text="body", weight={"body": weight}, embed=model)
        assert adjusted_rand_score(truth[2:], result.labels[2:]) == 1
        assert result.labels.min() == 0
        np.testing.assert_array_equal(result.predict(table), result.labels)
    with pytest.raises(ValueError, match="no column of free text"):
        klump.fit(table[["amount"]], embed=model)


def test_the_saved_model_follows_its_embedding_model_and_refuses_another(model, tmp_path):
    texts, _ = tickets(30)
    (file := tmp_path / "tickets.txt").write_text("\n".join(texts))
    saved, labels = tmp_path / "model.klump", tmp_path / "labels.csv"
    fitted = command("fit", file, "-k3", "--embed", model, "--model", saved, "--labels", labels)
    assert f"in {WIDTH} dimensions" in fitted.stdout
    expected = pd.read_csv(labels).cluster

    moved = model.rename(tmp_path / "moved")
    assert klump.load(saved).n_clusters == 3
    lost = command("predict", saved, file)
    assert lost.returncode != 0 and "--embed says where" in lost.stderr
    found = command("predict", saved, file, "--embed", moved)
    assert pd.read_csv(io.StringIO(found.stdout)).cluster.equals(expected)
    np.testing.assert_array_equal(klump.load(saved).predict(texts, embed=moved), expected)
    write_model(model, seed=1)
    with pytest.raises(ValueError, match="is not the one that was fitted with"):
        klump.load(saved).predict(texts)
    with pytest.raises(ValueError, match="was not fitted with `embed`"):
        klump.fit(texts, k=3).predict(texts, embed=moved)


def test_compare_and_score_see_the_embedded_rows(model, tmp_path):
    texts, topics = tickets(60)
    best = klump.compare(texts, k=3, embed=model, methods=["gmm", "spherical"]).best
    assert best.centers.shape == (3, WIDTH) and adjusted_rand_score(topics, best.labels) == 1
    pd.DataFrame({"text": texts, "cluster": topics}).to_csv(file := tmp_path / "a.csv", index=False)
    scored = command("score", file, "--text", "text", "--embed", model, "--json")
    expected = klump.metrics.silhouette_score(
        Embedder(model).transform(texts), topics, metric="cosine"
    )
    assert json.loads(scored.stdout)["scores"]["silhouette"] == pytest.approx(expected, abs=1e-4)


def test_a_file_larger_than_memory_is_embedded_in_blocks(model, tmp_path):
    texts, topics = tickets(16_000)
    pd.DataFrame({"body": texts}).to_csv(file := tmp_path / "large.csv", index=False)
    result = klump.fit(file, k=3, text="body", embed=model, memory="8MB")
    assert result.to_dict()["n_sampled"] < 8000
    assert adjusted_rand_score(topics, result.labels) > 0.99
    result.save(saved := tmp_path / "model.klump")
    np.testing.assert_array_equal(klump.load(saved).predict(file, memory="8MB"), result.labels)
