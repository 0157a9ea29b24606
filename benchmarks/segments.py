"""How often `klump.fit` finds the true groups of a table without any option, and says so."""

import argparse
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import klump

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("KLUMP_SHARED") or ROOT.parent / "shared") / "data"
sys.path.append(str(ROOT / "tests" / "python"))

import business  # noqa: E402

# The thresholds were set on the first seeds and these sets.
FIRST_SEED = 100
TUNING_SETS = [
    *("iris.csv", "segmentation.csv", "water_treatment.csv", "shuttle.csv", "letter.csv"),
    "covertype_93k.parquet",
    *(f"tables/{name}.csv.gz" for name in "ecoli glass ionosphere sonar wdbc yeast".split()),
]


def segments(seeds: range) -> None:
    kinds = business.SEGMENTS + business.HELD_OUT_SEGMENTS
    others = list(business.UNRELATED | business.HELD_OUT_UNRELATED)
    found = pd.DataFrame(0.0, [kind.__name__ for kind in kinds], others)
    for kind in kinds:
        for other in others:
            tables = (business.segmented(kind, other, seed) for seed in seeds)
            scores = [adjusted_rand_score(truth, klump.fit(rows).labels) for rows, truth in tables]
            found.loc[kind.__name__, other] = np.mean(np.greater(scores, 0.9))
    print(found.to_string(float_format="{:.0%}".format))
    tuned = found.iloc[: len(business.SEGMENTS), : len(business.UNRELATED)].to_numpy()
    held_out = (found.to_numpy().sum() - tuned.sum()) / (found.size - tuned.size)
    print(f"\nAdjusted Rand above 0.9: {tuned.mean():.1%} of {tuned.size * len(seeds)} tables,")
    print(f"and {held_out:.1%} of {(found.size - tuned.size) * len(seeds)} of the held-out kinds\n")


def without_groups(seeds: range) -> None:
    for kind in business.WITHOUT_GROUPS:
        unclear = [klump.fit(business.without_groups(kind, seed)).best_k is None for seed in seeds]
        print(f"No clear clusters, {kind}: {sum(unclear)} of {len(unclear)}")


def held_out_sets() -> dict[str, pd.DataFrame]:
    views = np.load(DATA / "mfeat.npz")
    sets = {f"mfeat {name}": (views[name], views["label"]) for name in ("fou", "kar", "zer", "mor")}
    sets["wine"] = datasets.load_wine(return_X_y=True)
    sets["digits"] = datasets.load_digits(return_X_y=True)
    return {name: pd.DataFrame(X).add_prefix("v").assign(label=y) for name, (X, y) in sets.items()}


def labelled(tables: dict[str, pd.DataFrame]) -> None:
    def score(table: pd.DataFrame, k: int | str) -> float:
        labels = klump.fit(table, k, truth="label").labels
        return float(adjusted_mutual_info_score(table.label, labels))

    scores = {name: [score(t, "auto"), score(t, t.label.nunique())] for name, t in tables.items()}
    frame = pd.DataFrame(scores, ["AMI, K chosen", "K given"]).T
    frame.loc["mean"] = frame.mean()
    print(f"\n{frame.round(3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="the tables of each kind")
    count = parser.parse_args().seeds
    warnings.simplefilter("ignore", klump.TableWarning)
    segments(range(FIRST_SEED, FIRST_SEED + count))
    without_groups(range(FIRST_SEED, FIRST_SEED + 5 * count))
    read = {".parquet": pd.read_parquet}
    labelled({name: read.get(Path(name).suffix, pd.read_csv)(DATA / name) for name in TUNING_SETS})
    labelled(held_out_sets())


if __name__ == "__main__":
    main()
