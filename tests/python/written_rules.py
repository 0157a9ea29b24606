"""Applies rules to a data frame from their text alone, as a reader would."""

import re

import numpy as np
import pandas as pd


def _bound(text, column):
    return pd.Timestamp(text) if column.dtype.kind == "M" else float(re.sub("[,$]", "", text))


def _meets(condition, frame):
    if found := re.fullmatch(r"\((.*) or blank\)", condition):
        name = max((name for name in frame if name in condition), key=len)
        return _meets(found[1], frame) | frame[name].isna()
    if found := re.fullmatch(r"(.*) is (not )?(?:in \((.*)\)|(.*))", condition):
        column, words = frame[found[1]], (found[3] or found[4]).split(", ")
        listed = [
            word[1:-1] if word[0] == '"' else float(word) for word in words if word != "blank"
        ]
        return (column.isin(listed) | (column.isna() & ("blank" in words))) ^ bool(found[2])
    low, name, sign, bound = re.fullmatch(r"(?:(.*) ≤ )?(.*) ([<≥]) (.*)", condition).groups()
    column = frame[name]
    meets = column < _bound(bound, column) if sign == "<" else column >= _bound(bound, column)
    return meets & (column >= _bound(low, column)) if low else meets


def rows_of(rule, frame):
    conditions = [] if rule["text"] == "always" else rule["text"].split(" and ")
    return np.all([np.ones(len(frame), bool), *(_meets(one, frame) for one in conditions)], axis=0)


def labels_by(rules, frame):
    met = np.array([rows_of(rule, frame) for rule in rules])
    assert (met.sum(axis=0) == 1).all(), "each row meets exactly one rule"
    return np.array([rule["cluster"] for rule in rules])[met.argmax(axis=0)]
