import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("KLUMP_SHARED") or Path(__file__).parents[3] / "shared")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the project whose `data` holds the labelled test sets."""
    if not (SHARED / "data").is_dir():
        problem = f"no test data in {SHARED}; set KLUMP_SHARED to its folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def single_threaded_peers():
    """OpenMP's threads spin while they wait, which on a busy machine turns seconds into minutes."""
    import sklearn.cluster  # noqa: F401  Its runtime must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One Spark cluster for all tests."""
    from spark_cluster import cluster

    with cluster(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browse(chromium, tmp_path):
    """Opens a page. The test fails if that logs an error or asks for anything but itself."""
    context, complaints = None, []

    def browse(html, **options):
        nonlocal context
        (path := tmp_path / "page.html").write_text(html, encoding="utf-8")
        context = chromium.new_context(reduced_motion="reduce", **options)
        page = context.new_page()
        for event in "console", "pageerror":
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", lambda to: to.url == path.as_uri() or complaints.append(to.url))
        page.goto(path.as_uri())
        return page

    yield browse
    if context:
        context.close()
    assert complaints == []


@pytest.fixture
def start():
    """Starts the command with pipes, and ends it with the test."""
    running = []

    def start(arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        line = [sys.executable, "-m", "klump", *arguments.split()]
        running.append(subprocess.Popen(line, text=True, **pipes))
        return running[-1]

    yield start
    for process in running:
        process.kill()
        process.wait()
