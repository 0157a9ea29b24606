"""A small BERT with random weights, a hub that serves it, and the network in plain NumPy."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

TOPICS = [
    "parcel courier delivery tracking address".split(),
    "invoice payment refund card charge".split(),
    "password account reset login locked".split(),
]
# No size fills a whole number of vectors or blocks.
WIDTH, INNER, HEADS, LAYERS, PLACES = 36, 150, 3, 2, 40
COMMIT = "0123456789" * 4


def tickets(count, seed=0):
    """Texts, and the topic of each."""
    random = np.random.default_rng(seed)
    topics = np.arange(count) % len(TOPICS)
    return [" ".join(random.choice(TOPICS[topic], 12)) for topic in topics], topics


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def write_model(folder, modules=("Transformer", "Pooling"), seed=0, dtype=np.float32):
    words = ["[UNK]", "[CLS]", "[SEP]", "the", *sum(TOPICS, [])]
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS,
        "max_position_embeddings": PLACES,
    }
    write_json(folder / "config.json", {"model_type": "bert", "hidden_act": "gelu", **sizes})
    listed = [
        {"path": f"{at}_{name}" if at else "", "type": f"sentence_transformers.models.{name}"}
        for at, name in enumerate(modules)
    ]
    write_json(folder / "modules.json", listed)
    write_json(folder / "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 20})

    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(words)}))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))

    random = np.random.default_rng(seed)
    rows = {"word": len(words), "position": PLACES, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": random.normal(size=(count, WIDTH)) / shrink
        for (name, count), shrink in zip(rows.items(), [1, 3, 3], strict=True)
    }
    themes = random.normal(size=(len(TOPICS), WIDTH)).repeat(len(TOPICS[0]), axis=0)
    weights["embeddings.word_embeddings.weight"][-len(themes) :] += themes
    dense = {f"attention.self.{part}": (WIDTH, WIDTH) for part in ["query", "key", "value"]}
    dense["attention.output.dense"] = WIDTH, WIDTH
    dense |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{at}" for at in range(LAYERS)):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in dense.items():
            weights[f"{layer}.{name}.weight"] = random.normal(size=shape) / shape[1] ** 0.5
            weights[f"{layer}.{name}.bias"] = random.normal(size=shape[0]) / 5
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = random.uniform(0.5, 1.5, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = random.normal(size=WIDTH) / 5
    weights = {name: values.astype(dtype) for name, values in weights.items()}
    save_file(weights, folder / "model.safetensors")
    return folder


def token_vectors(folder, texts, max_tokens):
    """For each text, BERT's vector of each of its tokens."""
    config = json.loads((folder / "config.json").read_text())
    weights = load_file(folder / "model.safetensors")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def attend(x, name):
        parts = (dense(x, f"{name}.{part}") for part in ["query", "key", "value"])
        heads = zip(
            *(np.hsplit(part, config["num_attention_heads"]) for part in parts), strict=True
        )
        return np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in heads])

    for text in texts:
        ids = tokenizer.encode(text).ids
        x = weights["embeddings.word_embeddings.weight"][ids].astype(np.float32)
        x += weights["embeddings.position_embeddings.weight"][: len(ids)]
        x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
        for layer in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])):
            mixed = dense(attend(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
            x = norm(x + mixed, f"{layer}.attention.output")
            wide = dense(x, f"{layer}.intermediate.dense")
            wide = wide * (1 + erf(wide / 2**0.5)) / 2
            x = norm(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        yield x


@contextmanager
def hub(folder):
    """Serves `folder` as sentence-transformers/small, and keeps the `requests`.

    The weights stop halfway if `fault` is "cut", and hang there if it is "stall".
    """
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            name, _, rest = self.path.partition("/resolve/")
            file = folder / rest.partition("/")[2]
            if name != "/sentence-transformers/small":
                return self.send_error(401)
            if not file.exists():
                return self.send_error(404)
            content, fault = file.read_bytes(), file.suffix == ".safetensors" and server.fault
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content[: len(content) // 2] if fault else content)
            if fault == "stall":
                server.stalled.set()
                ended.wait()

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault, server.stalled = [], None, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            ended.set()
            server.shutdown()
