"""The report as a document: in print, without scripts, and whatever the data."""

import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reports import DESK, PAPER, PHONE, overflow, table

import klump

PENGUINS = Path(__file__).parents[2] / "examples/penguins.csv"


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize(("n_cols", "k"), [(3, 3), (50, 8)])
def test_every_part_shows_at_every_width(browse, n_cols, k, scripts):
    data = table(1500, n_cols, k)
    page = browse(klump.fit(data).report(), java_script_enabled=scripts)
    for width, media in (PHONE, "screen"), (PAPER, "print"), (DESK, "screen"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        text = page.inner_text("body")
        assert f"{k} clusters in 1,500 rows" in text
        assert "NaN" not in text
        assert all(column in text for column in data)
        assert page.locator("article").count() == k
        is_live = scripts and media == "screen"
        assert page.locator(".frame").is_visible() == is_live
        assert page.locator("svg.map").is_visible() != is_live
        assert overflow(page, "html") == 0
        if media == "print":
            assert overflow(page, "section > .scrolls") == 0, "a table would be cut off"


def test_the_plain_map_has_a_colour_for_each_cluster(browse):
    page = browse(klump.fit(table(1500, 10, 8), 8).report(), java_script_enabled=False)
    strokes = "paths => paths.map(path => getComputedStyle(path).stroke)"
    assert len(set(page.locator("svg.map path").evaluate_all(strokes))) == 8


def test_the_command_writes_a_report_that_prints(browse, tmp_path):
    command = [sys.executable, "-m", "klump", "fit", PENGUINS, "--report", tmp_path / "out.html"]
    subprocess.run(command, check=True, capture_output=True)
    report = (tmp_path / "out.html").read_text(encoding="utf-8")
    # The last hint names options, which each caller spells in its own way.
    assert report.split("give it a ")[0] == klump.fit(PENGUINS).report().split("give it a ")[0]
    assert 1 <= len(re.findall(rb"/Type /Page\b", browse(report).pdf())) <= 4


def test_a_report_never_replaces_its_input(tmp_path):
    source = Path(shutil.copy(PENGUINS, tmp_path))
    command = [sys.executable, "-m", "klump", "fit", source, "--report", source]
    assert b"this is an input" in subprocess.run(command, capture_output=True).stderr
    clustering = klump.fit(source, 3)
    with pytest.raises(ValueError, match="this is an input"):
        clustering.report(source)
    assert source.read_bytes() == PENGUINS.read_bytes()
    clustering.report(tmp_path / "out.html")
    assert (tmp_path / "out.html").read_text(encoding="utf-8") == clustering.report()
    assert html.escape(clustering.report()) in clustering._repr_html_()


@pytest.mark.parametrize(("shape", "k"), [((200_000, 4), 4), ((2000, 120), 100)])
def test_size_is_bounded(shape, k):
    assert len(klump.fit(table(*shape, k), k, effort="fast").report().encode()) < 3_000_000


@pytest.mark.filterwarnings("ignore::klump.TableWarning")
@pytest.mark.parametrize(
    ("data", "k", "headline"),
    [
        ({"x": [1.5, 2.5]}, 2, "2 clusters in 2 rows"),
        ({"x": [1.5, 2.5, 4.5], "y": [0.5, 0.1, 0.2]}, 1, "1 cluster in 3 rows"),
        ({"x": [1.5, 2.5] * 3, "y": [0.5, 0.1] * 3, "z": [7.5, 1] * 3}, 3, "3 clusters in 6 rows"),
        (np.random.default_rng(0).random((300, 40)), "auto", "No clear clusters in 300 rows"),
    ],
)
def test_odd_results_have_a_report(data, k, headline):
    report = klump.fit(data, k).report()
    assert f"<h1>{headline}</h1>" in report
    assert not re.search(r"NaN|\binf\b", report)
