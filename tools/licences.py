"""Writes the licences of the crates that the wheel and the command embed.

Run it after changing a dependency. With --check, it fails if the committed file differs.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
OUTPUT = ROOT / "LICENSE-THIRD-PARTY"
HEADING = (
    "klump's binaries embed the crates below. Where a crate offers several licences, klump takes\n"
    "MIT, or else Apache-2.0. Where it ships no text, LICENSE-MIT and LICENSE-APACHE apply.\n"
    "The dictionary in jieba-rs is that of jieba, copyright 2013 Sun Junyi, under MIT.\n"
    "Written by tools/licences.py.\n"
)
TARGETS = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def embedded() -> list[dict[str, str]]:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "-p", "klump-py", "-e", "normal,no-proc-macro", "--prefix=none", *targets)
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [p for p in packages if p["source"] and (p["name"], p["version"]) in linked]


def notices(package: dict[str, str]) -> list[Path]:
    """The licence files that apply, with those of C libraries one folder down."""
    folder, terms = Path(package["manifest_path"]).parent, package["license"]
    own = sorted(p for p in folder.iterdir() if re.match("(?i)licen[cs]e|notice", p.name))
    chosen = "mit" if "MIT" in terms else "apache"
    if "AND" not in terms and any(chosen in path.name.lower() for path in own):
        own = [path for path in own if re.search(f"(?i){chosen}|notice", path.name)]
    nested = [path for path in sorted(folder.glob("*/LICENSE")) if "test" not in path.parent.name]
    return [path for path in [*(own or folder.glob("COPYING")), *nested] if path.is_file()]


def text() -> str:
    users = defaultdict(set)
    for package in embedded():
        if "GPL" in package["license"] and " OR " not in package["license"]:
            sys.exit(f"{package['name']} is under {package['license']}; replace it")
        texts = [path.read_text(encoding="utf-8") for path in notices(package)]
        authors = ", ".join(re.sub(" <.*", "", author) for author in package["authors"])
        for licence in texts or [f"{package['license']}, by {authors or 'its authors'}."]:
            lines = (line.strip() for line in licence.strip().splitlines())
            users["\n".join(lines)].add(package["name"])
    entries = sorted((", ".join(sorted(names)), licence) for licence, names in users.items())
    return HEADING + "".join(f"\n{'=' * 80}\n{names}\n\n{licence}\n" for names, licence in entries)


if __name__ == "__main__":
    if "--check" not in sys.argv:
        OUTPUT.write_text(text(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != text():
        sys.exit(f"{OUTPUT.name} is out of date; run tools/licences.py")
