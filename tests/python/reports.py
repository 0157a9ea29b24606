"""What the tests of the report share."""

import numpy as np
import pandas as pd

PHONE, PAPER, DESK = 360, 690, 1200


def table(n_rows, n_cols, k):
    random = np.random.default_rng(0)
    centers = 10 * np.eye(k, n_cols) + random.normal(size=(k, n_cols))
    X = centers[random.integers(k, size=n_rows)] + random.normal(size=(n_rows, n_cols))
    return pd.DataFrame(X, columns=[f"measure_{i}_of_the_table" for i in range(n_cols)])


def overflow(page, query):
    """The most pixels by which one of these elements is wider than its room."""
    excess = "all => Math.max(0, ...all.map(one => one.scrollWidth - one.clientWidth))"
    return page.locator(query).evaluate_all(excess)
