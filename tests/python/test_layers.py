"""Each top-level module of a crate uses only those that its `lib.rs` lists before it."""

import re
from pathlib import Path

import pytest

CRATES = Path(__file__).parents[2] / "crates"


def code_of(path):
    """Without comments, whose links may point anywhere."""
    return re.sub(r"//.*", "", path.read_text(encoding="utf-8"))


def first_names(tree):
    """The first name of each path in `a::b` or `{a, b::{c, d}}`."""
    while (flat := re.sub(r"::\{[^{}]*\}", "", tree)) != tree:
        tree = flat
    return re.findall(r"(?<![\w:])\w+", tree)


def upward_uses(source):
    """Each file with a name that it takes from a later layer."""
    root = code_of(source / "lib.rs")
    layers = re.findall(r"^(?:pub )?mod (\w+);", root, re.M)
    assert set(layers) == {path.stem for path in source.iterdir()} - {"lib"}
    homes = {layer: layer for layer in layers}
    for layer, names in re.findall(r"^pub use (\w+)::([^;]*);", root, re.M):
        homes = dict.fromkeys(re.findall(r"(\w+)\s*(?:[,}]|$)", names), layer) | homes

    found = []
    for path in sorted(set(source.rglob("*.rs")) - {source / "lib.rs"}):
        module = path.relative_to(source).with_suffix("").parts
        depth = len(module) - (module[-1] == "mod")
        code = code_of(path).split("#[cfg(test)]\nmod tests {")[0]
        from_root = rf"\b(?:crate|(?<!::)super{'::super' * (depth - 1)})::(\{{[^;]*|\w+)"
        for name in (name for tree in re.findall(from_root, code) for name in first_names(tree)):
            if homes.get(name) in layers[layers.index(module[0]) + 1 :]:
                found.append(f"{path.relative_to(source).as_posix()} uses {name}")
    return found


@pytest.mark.parametrize("crate", ["klump", "klump-workflow"])
def test_imports_go_one_way(crate):
    assert upward_uses(CRATES / crate / "src") == []


def test_an_upward_import_is_seen_however_it_is_written(tmp_path):
    (tmp_path / "lib.rs").write_text("mod low;\nmod high;\npub use high::deep::{One, Two};\n")
    (tmp_path / "high.rs").write_text("use crate::low::Thing;\n")
    (tmp_path / "low").mkdir()
    (tmp_path / "low/mod.rs").write_text("use super::high::deep;\n// crate::high\n")
    (tmp_path / "low/a.rs").write_text("use crate::{low::{b, c}, Two};\nfn f(_: crate::One) {}\n")
    assert upward_uses(tmp_path) == [
        "low/a.rs uses Two",
        "low/a.rs uses One",
        "low/mod.rs uses high",
    ]
