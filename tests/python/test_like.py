"""A refit with `like` repeats what the earlier model was asked for."""

import drawn
import numpy as np
import pandas as pd
import pytest

import klump


@pytest.mark.parametrize("options", [{}, {"level": 1}, {"min_size": 100}])
def test_levels_and_names_come_back(options, tmp_path):
    rows, _, _ = drawn.themes(np.random.default_rng(0))
    first = klump.fit(rows, **options).rename({0: "Mine"})
    first.save(tmp_path / "model.klump")
    loaded = klump.load(tmp_path / "model.klump")
    again = klump.fit(rows, like=loaded)
    assert np.array_equal(again.levels, first.levels) and again.warnings == []
    assert again.level_names == loaded.level_names == first.level_names
    assert first.names in first.level_names and first.names[0] == "Mine"


def test_territories_keep_their_method_and_their_weight():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.lognormal(size=(900, 3)), columns=["a", "b", "sales"])
    first = klump.fit(table, 6, method="balanced", weight="sales")
    again = klump.fit(table[100:], like=first)
    loads = np.bincount(again.labels, table.sales[100:])
    assert len(loads) == 6 and np.ptp(loads) <= 2 * table.sales.max()
    assert any("total weights run from" in note for note in again.to_dict()["notes"])
    assert klump.fit(table, like=first, method="kmeans").to_dict()["method"] == "kmeans"
