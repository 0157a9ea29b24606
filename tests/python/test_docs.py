"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from manual_files import MAKERS

import klump

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its Python runs with the Spark tests, which share a cluster.
SPARK_PAGE = ROOT / "docs" / "spark.md"

# Every command that is not run, by how it starts. Any other must succeed.
NOT_RUN = {
    "installs": ("pip install ", "cargo install ", "python -m venv ", "env/bin/"),
    "needs a cluster": ("spark-submit ", "export PYSPARK_"),
    "takes minutes": ("benchmarks/run ", "tools/test"),
}
# The build under test stands in for the one that Cargo would make.
PROGRAMS = {
    "klump": f'exec {shlex.quote(sys.executable)} -m klump "$@"',
    "cargo": '[ "$1 $2 $3" = "run --release --" ] && shift 3 && exec klump "$@"',
    "producer": "exec cat sensors.csv",
}


def blocks(page):
    """The language and text of each fenced block."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.DOTALL | re.M)


def python_of(page):
    return "\n".join(text for language, text in blocks(page) if language == "python")


def commands_of(page):
    """Each command to run, with the output that the page shows for it, if any."""
    found = []
    for language, text in blocks(page):
        text = text.replace("\\\n", "")
        if language == "sh":
            found += [(line, "") for line in text.splitlines() if line.strip()]
        elif language == "console":
            found += [part.split("\n", 1) for part in re.split(r"^\$ ", text, flags=re.M)[1:]]
    skipped = tuple(start for starts in NOT_RUN.values() for start in starts)
    return [(command, shown) for command, shown in found if not command.startswith(skipped)]


def over(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def enter(folder, monkeypatch):
    (folder / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(folder)


def run_python(page, folder, monkeypatch):
    enter(folder, monkeypatch)
    exec(compile(python_of(page), page.name, "exec"), {})


@over(page for page in PAGES if python_of(page) and page != SPARK_PAGE)
def test_python_examples_run(page, tmp_path, monkeypatch):
    run_python(page, tmp_path, monkeypatch)


@over(filter(commands_of, PAGES))
def test_commands_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    enter(folder := tmp_path, monkeypatch)
    (folder / "bin").mkdir()
    for name, script in PROGRAMS.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(klump.__file__).resolve().parents[1]))
    for name in MAKERS.keys() & " ".join(command for command, _ in commands_of(page)).split():
        MAKERS[name](folder / name)
    for command, shown in commands_of(page):
        if "--follow" in command:
            follow_then_stop(shlex.split(command))
            continue
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        if shown:
            assert done.stdout.split() == shown.split(), f"{command}\n{done.stdout}"


def follow_then_stop(words):
    """It never ends by itself, so it is stopped once it has labelled a row."""
    labels, deadline = Path(words[words.index("--labels") + 1]), time.monotonic() + 120
    with subprocess.Popen(words) as process:
        while process.poll() is None and time.monotonic() < deadline:
            if labels.exists() and labels.read_text().count("\n") > 1:
                break
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert labels.read_text().count("\n") > 1


@over(PAGES)
def test_every_block_is_run_or_is_plain_text(page):
    languages = {language for language, _ in blocks(page)}
    assert languages <= {"python", "sh", "console", "rust", "text"}
    if "rust" in languages:
        crate = (ROOT / "crates/klump/src/lib.rs").read_text("utf-8")
        assert f'/{page.name}")]' in crate, "include the page there, which makes it a doctest"


@over(PAGES)
def test_links_lead_to_files_and_headings(page):
    def leads_somewhere(path, heading):
        target = page.parent / path if path else page
        return target.exists() and (not heading or heading in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(*link)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
