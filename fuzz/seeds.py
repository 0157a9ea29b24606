"""Writes the first inputs of each fuzz target into a folder."""

import gzip
import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import feather

import klump
from klump._estimators import ESTIMATORS

TABLES = [
    'id,spend,rate,joined,plan\n001,"$1,200.50",5%,2020-01-31,Pro\n002,(30),7.5%,3/4/2021,basic\n'
    "003,?,1e-3,,Basic\n004,12 000,-0,1 Feb 2019,Pro\n",
    "Export of May\n\na;b;c\n1.200,50 €;ja;01.02.2020\n80,00 €;nein;31.12.2019 10:30\n3;NA;\n",
    '1\t2\n3\t4\n-5.5\t"6"\n7\t1e300\n',
    '{"a": 1, "v": [1, 2], "s": "x"}\n{"a": "2", "v": [3, 4.5], "s": null}\n{"v": [0, 0]}\n',
    '["a", "b", "at"]\n[1, NaN, "2024-01-31T12:00+0100"]\n'
    '[2, 5, "2024-07-01 09:00 Europe/Berlin"]\n[9, 7, "Mon Jul 01 14:00:00 CEST 2024"]\n',
    "# x y\n1 2\n3 4\n9 9\n",
    '"a"\t"b"\nr1\t1\t"open\nr2\t2\tplain\nr3\t9\t12"\n',
]

warnings.simplefilter("ignore")
models, states, tables = (Path(sys.argv[1], name) for name in ("model", "state", "table"))
for folder in models, states, tables:
    folder.mkdir(parents=True, exist_ok=True)
X = np.random.default_rng(0).random((24, 2))
for name, estimator in ESTIMATORS.items():
    path = models / name
    (estimator() if name in ("affinity", "birch") else estimator(2)).fit(X).save(path)
    if path.read_bytes().startswith(b"klump "):
        path.rename(states / name)
for method in "online-cc", "rcc", "sequential":
    stream = klump.StreamingKMeans(2, method=method, half_life=50, bucket_size=4)
    for batch in X, X, X[:7]:
        stream.partial_fit(batch).predict(X)
    stream.save(states / method)
for number, text in enumerate(TABLES):
    path = tables / f"{number}.{'jsonl' if text[0] in '{[' else 'csv'}"
    path.write_text(text, encoding="utf-8")
    klump.fit(path, k=2).save(models / f"table-{number}")
for ending in "parquet", "feather", "xlsx", "csv.zst":
    klump.fit(tables / "3.jsonl", k=2, keep="all", labels=tables / f"labels.{ending}")
(tables / "utf-16.csv.gz").write_bytes(gzip.compress(TABLES[1].encode("utf-16")))
# Without compression, a changed byte reaches the reader.
table = feather.read_table(tables / "labels.feather")
feather.write_feather(table, tables / "plain.feather", compression="uncompressed")
with pa.ipc.new_stream(tables / "plain.arrows", table.schema) as writer:
    writer.write_table(table)
klump.fit(["red apple", "red pear", "blue goal", "blue team"], k=2).save(models / "text")
