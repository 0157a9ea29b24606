"""Everything that a fit tells, on each route."""

import html
import json
import re
import subprocess
import sys

import klump

ROUTES = ["frame", "file", "passes", "command", "compare", "compare command"]


def command(*arguments):
    words = [sys.executable, "-m", "klump", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, check=True, text=True, encoding="utf-8")


def in_passes(table, k, folder, **options):
    table.to_csv(folder / "table.csv", index=False)
    result = klump.fit(folder / "table.csv", k, memory="4M", **options)
    assert result.to_dict()["n_sampled"]
    return result


def told_by(result):
    """The summary, the JSON and the report as one text."""
    facts = json.dumps(result.to_dict(), ensure_ascii=False)
    return "\n".join([result.summary(), facts, html.unescape(result.report())])


def told(route, table, k, folder, **options):
    path, report = folder / "table.csv", folder / "report.html"
    table.to_csv(path, index=False)
    if route == "passes":
        return told_by(in_passes(table, k, folder, **options))
    if route == "compare":
        comparison = klump.compare(path, k, methods="kmeans", **options)
        return told_by(comparison) + told_by(comparison.best)
    if route in ("frame", "file"):
        return told_by(klump.fit(table if route == "frame" else path, k, **options))
    words = ["fit"] if route == "command" else ["compare", "--methods", "kmeans"]
    words += [path, "-k", k, *(f"--{name}={value}" for name, value in options.items())]
    runs = [command(*words, "--report", report), command(*words, "--json")]
    page = html.unescape(report.read_text(encoding="utf-8"))
    return "".join(run.stdout + run.stderr for run in runs) + page


def profile_lines(result):
    """The report's table of profiles: for each line's title, its cells."""

    def text(cell):
        return " ".join(html.unescape(re.sub("<wbr>|[▲▼]", "", cell)).split())

    lines = {}
    for table in re.findall(r'<table class="profiles">.*?<tbody>(.*?)</tbody>', result.report()):
        for line in table.split("</tr>")[:-1]:
            cells = re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", re.sub("</?small>", " ", line))
            lines.setdefault(text(cells[0]), []).extend(map(text, cells[1:]))
    return lines
