"""Races klump's all-MiniLM-L6-v2 against ONNX Runtime's, and scores the topics that it finds.

ONNX Runtime gets texts sorted by length, and its best batch size and use of the threads. Times
include the tokenizer but not the loading, and are the best of rounds in which all take turns.
"""

import argparse
import csv
import gzip
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sklearn.metrics import adjusted_mutual_info_score
from tokenizers import Tokenizer

import klump
from klump.text import Embedder

SHARED = Path(os.environ.get("KLUMP_SHARED") or Path(__file__).parents[2] / "shared")
ENGLISH, MULTILINGUAL = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
MODELS = {
    "banking77": ENGLISH,
    "bbc_news": ENGLISH,
    "thucnews_titles": MULTILINGUAL,
    "thucnews_articles": MULTILINGUAL,
}
ONNX_FILES = {"f32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
BATCH_TOKENS = (256, 1024, 4096)
THREADS = 2


def load(name: str) -> tuple[list[str], list[str]]:
    is_csv = name == "banking77"
    path = SHARED / "data" / f"{name}.{'csv' if is_csv else 'jsonl'}.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file) if is_csv else map(json.loads, file))
    return [row["text"] for row in rows], [row["category" if is_csv else "label"] for row in rows]


class Peer:
    """ONNX Runtime, with its threads on one batch or on a batch each."""

    def __init__(self, file: str, batch_tokens: int, side_by_side: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS // side_by_side
        path = hf_hub_download(f"Xenova/{ENGLISH}", file)
        self.session = onnxruntime.InferenceSession(path, options)
        path = hf_hub_download(f"sentence-transformers/{ENGLISH}", "tokenizer.json")
        self.tokenizer = Tokenizer.from_file(path)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)
        self.batch_tokens, self.side_by_side = batch_tokens, side_by_side

    def __call__(self, texts: list[str]) -> np.ndarray:
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        order, batches = np.argsort([-len(ids) for ids in tokens]), []
        rest = order
        while len(rest):
            batch, rest = np.split(rest, [self.batch_tokens // len(tokens[rest[0]])])
            batches.append([tokens[row] for row in batch])
        with ThreadPoolExecutor(self.side_by_side) as pool:
            return np.vstack(list(pool.map(self.run, batches)))[np.argsort(order)]

    def run(self, batch: list[list[int]]) -> np.ndarray:
        ids = np.array([ids + [0] * (len(batch[0]) - len(ids)) for ids in batch])
        mask = (ids > 0).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * mask}
        sums = (mask[:, None].astype(np.float32) @ self.session.run(None, inputs)[0])[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def seconds(embed: Callable[[list[str]], np.ndarray], texts: list[str]) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    vectors = embed(texts)
    return time.perf_counter() - start, vectors


def best_peer(file: str, texts: list[str]) -> Peer:
    peers = (Peer(file, tokens, count) for tokens in BATCH_TOKENS for count in (1, THREADS))
    return min(peers, key=lambda peer: min(seconds(peer, texts[::8])[0] for _ in range(2)))


def speed(rounds: int) -> None:
    print("| Texts | Library | Seconds | Against klump | Mean cosine | Least cosine |")
    for name, count in [("banking77", None), ("bbc_news", 250)]:
        texts = list(dict.fromkeys(load(name)[0]))[:count]
        contenders = {"klump": Embedder(ENGLISH, n_threads=THREADS).fit().transform}
        for kind, file in ONNX_FILES.items():
            contenders[f"ONNX Runtime, {kind}"] = best_peer(file, texts)
        turns = [
            {library: seconds(embed, texts) for library, embed in contenders.items()}
            for _ in range(rounds)
        ]
        best = {library: min(turn[library][0] for turn in turns) for library in contenders}
        for library, (_, vectors) in turns[0].items():
            cosines = (vectors * turns[0]["ONNX Runtime, f32"][1]).sum(axis=1)
            print(
                f"| {len(texts):,} of {name} | {library} | {best[library]:.2f} "
                f"| {best[library] / best['klump']:.1f} | {cosines.mean():.4f} "
                f"| {cosines.min():.4f} |",
                flush=True,
            )


def topics() -> None:
    print("| Texts | True K | AMI by words | By meaning | K found | AMI at that K |")
    for name, model in MODELS.items():
        texts, truth = load(name)
        k, score = len(set(truth)), partial(adjusted_mutual_info_score, truth)
        fits = [klump.fit(texts, k=k), klump.fit(texts, k=k, embed=model)]
        fits.append(klump.fit(texts, embed=model))
        words, meaning, found = (f"{score(fit.labels):.3f}" for fit in fits)
        print(
            f"| {name} | {k} | {words} | {meaning} | {fits[2].n_clusters} | {found} |", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["speed", "topics"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.part != "topics":
        speed(arguments.rounds)
    if arguments.part != "speed":
        topics()
