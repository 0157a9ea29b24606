"""Seeded business tables: clear segments beside unrelated columns, and tables without groups."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist


def _centers(random, k, n_cols, gap):
    """Random centres whose nearest two lie `gap` apart."""
    centers = max(random.normal(size=(20, k, n_cols)), key=lambda one: pdist(one).min())
    return centers * gap / pdist(centers).min()


def _patterns(random, k, n_cols, levels, least):
    """A level in each column for each segment. Any two segments differ in `least` columns."""
    while True:
        patterns = random.integers(levels, size=(k, n_cols))
        if pdist(patterns, "hamming").min() * n_cols >= least - 1e-9:
            return patterns


def _gaussians(random, truth, k):
    n_cols = random.integers(2, 7)
    noise = random.normal(size=(len(truth), n_cols))
    return _centers(random, k, n_cols, random.uniform(6, 9))[truth] + noise


def _in_units(random, values):
    values = values - values.min(axis=0) + random.uniform(0, 20, values.shape[1])
    return (values * 10 ** random.uniform(0, 3, values.shape[1])).round(2)


def amounts(random, truth, k):
    return _in_units(random, _gaussians(random, truth, k))


def lognormal_amounts(random, truth, k):
    values = _gaussians(random, truth, k)
    spreads = random.uniform(0.1, 0.4, values.shape[1])
    return np.exp((values - values.min(axis=0)) * spreads + 2).round(2)


def ratings(random, truth, k):
    means = 1.3 + 1.7 * _patterns(random, k, random.integers(6, 11), 3, 4)[truth]
    return np.clip(random.normal(means, 0.55).round(), 1, 5).astype(int)


def flags(random, truth, k):
    patterns = _patterns(random, k, random.integers(10, 17), 2, 4)[truth]
    return patterns ^ (random.random(patterns.shape) < random.uniform(0.02, 0.05))


def categories(random, truth, k):
    levels = random.integers(3, 7)
    patterns = _patterns(random, k, random.integers(6, 9), levels, 4)[truth]
    is_noise = random.random(patterns.shape) < random.uniform(0.05, 0.13)
    return _words(np.where(is_noise, random.integers(levels, size=patterns.shape), patterns))


def counts(random, truth, k):
    return random.poisson(np.array([2, 14, 40])[_patterns(random, k, 6, 3, 3)][truth])


def uneven_amounts(random, truth, k):
    """Some segments are three times as wide as others."""
    noise = random.normal(size=(len(truth), 4)) * random.uniform(0.4, 1.2, (k, 1))[truth]
    return _in_units(random, _centers(random, k, 4, 8)[truth] + noise)


def mixed(random, truth, k):
    """Two amounts that tell only some segments apart, with ratings and categories."""
    noise = random.normal(size=(len(truth), 2))
    coarse = _in_units(random, _centers(random, 3, 2, 7)[truth % 3] + noise)
    parts = [coarse, ratings(random, truth, k)[:, :4], categories(random, truth, k)[:, :5]]
    return pd.concat(map(pd.DataFrame, parts), axis=1)


def _words(codes):
    return np.array(["north", "south", "east", "west", "inland", "abroad"])[codes]


def _factor(random, n_rows, n_cols):
    """Standard columns that share one cause."""
    share = random.uniform(0.5, 0.9)
    common, own = random.normal(size=(n_rows, 1)), random.normal(size=(n_rows, n_cols))
    return share**0.5 * common + (1 - share) ** 0.5 * own


def _mostly_zero(random, n):
    return (random.lognormal(4, 1, (n, 1)) * (random.random((n, 1)) < 0.2)).round(2)


def _copies(random, n):
    amount, rating = random.normal(50, 9, (n, 1)).round(2), random.integers(1, 6, (n, 1))
    return np.c_[amount, amount, (amount * 1.09).round(2), rating, rating]


# The kinds that the thresholds were set on, and those that were kept out of that.
SEGMENTS = [amounts, lognormal_amounts, ratings, flags, categories]
HELD_OUT_SEGMENTS = [counts, uneven_amounts, mixed]
UNRELATED = {
    "noise": lambda random, n: random.normal(50, 9, (n, 4)).round(2),
    "ratings": lambda random, n: random.integers(1, 6, (n, 3)),
    "mostly zero": _mostly_zero,
    "correlated": lambda random, n: (50 + 9 * _factor(random, n, 4)).round(2),
    "flags": lambda random, n: (random.random((n, 3)) < random.uniform(0.04, 0.5, 3)).astype(int),
}
HELD_OUT_UNRELATED = {
    "skewed": lambda random, n: random.lognormal(5, 1, (n, 3)).round(2),
    "categories": lambda random, n: _words(random.integers(4, size=(n, 3))),
    "correlated ratings": lambda random, n: np.clip(
        (3 + 1.2 * _factor(random, n, 4)).round(), 1, 5
    ),
    "copies": _copies,
    "many": lambda random, n: random.uniform(0, 100, (n, 30)).round(2),
}
WITHOUT_GROUPS = {
    "answers": lambda random, n: _words(random.integers(4, size=(n, random.integers(2, 13)))),
    "flags": lambda random, n: (
        1 * (random.random((n, d := random.integers(2, 13))) < random.uniform(0.04, 0.6, d))
    ),
    "ratings": lambda random, n: random.integers(1, 6, (n, random.integers(2, 13))),
    "skewed": lambda random, n: random.lognormal(
        5, random.uniform(0.3, 1.5), (n, random.integers(1, 9))
    ).round(2),
    "correlated": lambda random, n: (50 + 9 * _factor(random, n, random.integers(2, 9))).round(2),
    "uniform": lambda random, n: random.uniform(0, 100, (n, random.integers(1, 9))).round(2),
    "wide": lambda random, n: random.normal(size=(min(n, 1000), random.integers(50, 200))).round(3),
    "all kinds": lambda random, n: _table(random, [make(random, n) for make in UNRELATED.values()]),
}


def _table(random, parts):
    table = pd.concat(map(pd.DataFrame, parts), axis=1)
    table.columns = [f"v{at}" for at in range(table.shape[1])]
    return table[random.permutation(table.columns)]


def _n_rows(random):
    return int(np.exp(random.uniform(np.log(300), np.log(10_000))))


def segmented(segments, unrelated, seed):
    """A table with 3 to 7 segments and 300 to 10,000 rows, and the segment of each row."""
    random = np.random.default_rng([seed, *(segments.__name__ + unrelated).encode()])
    k, n_rows = random.integers(3, 8), _n_rows(random)
    shares = random.uniform(1, 3, k)
    truth = random.choice(k, n_rows, p=shares / shares.sum())
    others = (UNRELATED | HELD_OUT_UNRELATED)[unrelated](random, n_rows)
    return _table(random, [segments(random, truth, k), others]), truth


def without_groups(kind, seed):
    random = np.random.default_rng([seed, *kind.encode()])
    return _table(random, [WITHOUT_GROUPS[kind](random, _n_rows(random))])
