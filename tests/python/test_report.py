import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import klump

PENGUINS = Path(__file__).parents[2] / "examples/penguins.csv"
PHONE, PAPER, DESK = 360, 690, 1200
HOSTILE = '</title></svg><script>document.title="ran"</script><img src=x onerror=1>'

# The report allows no script, so a page around it takes the measurements.
FRAME = """<!DOCTYPE html><meta charset="utf-8"><pre id="facts"></pre>{frames}<script>
const inner = [...document.querySelectorAll("iframe")];
onload = () => facts.textContent = JSON.stringify(inner.map(f => {{
  const page = f.contentDocument, all = query => [...page.querySelectorAll(query)];
  const overflow = element => element.scrollWidth - element.clientWidth;
  const map = page.querySelector(".map");
  return {{
    text: page.body.innerText,
    headings: all("h2").map(heading => heading.textContent),
    active: all("script, img, iframe, a, [src], [onerror]").length,
    requests: f.contentWindow.performance.getEntriesByType("resource").length,
    overflow: overflow(page.documentElement),
    hidden: Math.max(0, ...all(".scrolls").map(overflow)),
    colors: all(".map path").map(path => f.contentWindow.getComputedStyle(path).stroke),
    spread: map.getBBox().width / map.viewBox.baseVal.width,
    curves: all(".curve polyline").map(line => line.points.length),
    cards: all("article").length,
  }};
}}));
</script>"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    folder = tmp_path_factory.mktemp("chromium")
    # Its sandbox cannot start as root, which containers often are.
    flags = ["--headless", "--no-sandbox", "--disable-background-networking"]

    def run(page, action):
        (folder / "page.html").write_text(page, encoding="utf-8")
        command = [program, *flags, f"--user-data-dir={folder}", action]
        command.append((folder / "page.html").as_uri())
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return run


def views(chromium, report):
    """What the browser makes of the report on a phone, on paper and on a desk."""
    frame = '<iframe width="{}" height="800" srcdoc="{}"></iframe>'
    pages = {PHONE: report, PAPER: report.replace("@media print", "@media all"), DESK: report}
    frames = "".join(frame.format(width, html.escape(page)) for width, page in pages.items())
    dom = chromium(FRAME.format(frames=frames), "--dump-dom")
    found = json.loads(html.unescape(re.search(r'<pre id="facts">(.*?)</pre>', dom, re.S)[1]))
    for view in found:
        assert (view["active"], view["requests"], view["overflow"]) == (0, 0, 0)
        assert "NaN" not in view["text"]
    assert found[1]["hidden"] == 0, "a table would be cut off in print"
    return found


def table(n_rows, n_cols, k):
    random = np.random.default_rng(0)
    centers = 10 * np.eye(k, n_cols) + random.normal(size=(k, n_cols))
    X = centers[random.integers(k, size=n_rows)] + random.normal(size=(n_rows, n_cols))
    return pd.DataFrame(X, columns=[f"measure_{i}_of_the_table" for i in range(n_cols)])


@pytest.mark.parametrize(("n_cols", "k"), [(3, 3), (50, 8)])
def test_every_part_shows_at_every_width(chromium, n_cols, k):
    data = table(1500, n_cols, k)
    for view in views(chromium, klump.fit(data).report()):
        assert f"{k} clusters in 1,500 rows" in view["text"]
        assert all(column in view["text"] for column in data)
        assert len(view["headings"]) == 6
        assert view["cards"] == len(set(view["colors"])) == k
        assert view["spread"] > 0.8
        assert view["curves"] == [30, 29, 29, 29]


def test_users_text_stays_text(chromium, tmp_path):
    data = table(200, 2, 2).set_axis(["<b>x</b>", "w" * 300], axis=1)
    data[HOSTILE] = np.where(data["<b>x</b>"] > 5, "<i>high</i>", "\u202e&lt;low")
    data["id"] = [f"<img src={row}>" for row in range(200)]
    data["note"] = "<u>say</u> " + data[HOSTILE].map({"<i>high</i>": "tennis court"}).fillna("soup")
    source, report = tmp_path / "<s>.csv", tmp_path / "report.html"
    data.to_csv(source, index=False)
    command = [sys.executable, "-m", "klump", "fit", source, "-k2", "--describe", "note"]
    command += ["--show", "id"]
    subprocess.run([*command, "--report", report], check=True, capture_output=True)
    text = views(chromium, report.read_text(encoding="utf-8"))[0]["text"]
    for shown in [
        "<s>.csv",
        "<u>say",
        "<b>x</b>",
        HOSTILE[:40],
        "<i>high</i>",
        "&lt;low",
        "<img src=",
        "tennis",
    ]:
        assert shown in text
    assert "\u202e" not in text


def test_the_command_writes_a_report_that_prints(chromium, tmp_path):
    report, printed = tmp_path / "report.html", tmp_path / "report.pdf"
    command = [sys.executable, "-m", "klump", "fit", PENGUINS, "--report", report]
    subprocess.run(command, check=True, capture_output=True)
    page = report.read_text(encoding="utf-8")
    # The last hint names options, which each caller spells in its own way.
    assert page.split("give it a ")[0] == klump.fit(PENGUINS).report().split("give it a ")[0]
    chromium(page, f"--print-to-pdf={printed}")
    assert 1 <= len(re.findall(rb"/Type /Page\b", printed.read_bytes())) <= 3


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
    assert len(klump.fit(table(*shape, k), k, effort="fast").report().encode()) < 200_000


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
