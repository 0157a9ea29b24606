"""The `.fvecs` and `.fbin` files of vector search give what their array does."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

import klump


def fvecs(X):
    return np.insert(X.view("<u4"), 0, X.shape[1], axis=1).tobytes()


def fbin(X):
    return np.array(X.shape, "<u4").tobytes() + X.tobytes()


def vectors(n_rows=300, n_cols=5):
    noise = np.random.default_rng(0).normal(size=(n_rows, n_cols))
    return (noise + 20 * (np.arange(n_rows) % 3)[:, None]).astype("<f4")


def assert_read(path, X, **options):
    result, expected = klump.fit(path, 3, method="kmeans", **options), klump.KMeans(3).fit(X)
    assert np.array_equal(result.labels == result.labels[0], np.arange(len(X)) % 3 == 0)
    assert result.inertia == pytest.approx(expected.inertia_, rel=1e-4)
    return result


@pytest.mark.parametrize("encode", [fvecs, fbin])
def test_whole_packed_in_parts_and_piped(encode, tmp_path):
    X, kind = vectors(), encode.__name__
    (tmp_path / "parts").mkdir()
    contents = {
        f"x.{kind.upper()}": encode(X),
        f"x.{kind}.gz": gzip.compress(encode(X)),
        f"parts/1.{kind}": encode(X[:99]),
        f"parts/2.{kind}": encode(X[99:]),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for name in [*list(contents)[:2], "parts"]:
        assert_read(tmp_path / name, X)
    line = [sys.executable, "-m", "klump", "fit", "-", "-k3", "--format", kind, "--labels", "-"]
    piped = subprocess.run(line, input=encode(X), capture_output=True, check=True)
    assert piped.stdout.count(b"\n") == 1 + len(X)


@pytest.mark.parametrize("encode", [fvecs, fbin])
def test_in_passes(encode, tmp_path):
    X, path = vectors(90_000, 16), tmp_path / f"x.{encode.__name__}"
    path.write_bytes(encode(X))
    assert assert_read(path, X, memory="4M").to_dict()["n_sampled"] < len(X)


@pytest.mark.parametrize(("encode", "shape"), [(fvecs, (30, 0x0280)), (fbin, (0x8B1F, 2))])
def test_a_start_like_that_of_a_pickle_or_of_gzip_does_not_mislead(encode, shape, tmp_path):
    X, path = vectors(*shape), tmp_path / f"x.{encode.__name__}"
    path.write_bytes(encode(X))
    assert_read(path, X)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("x.fvecs", b"", "too short"),
        ("x.fvecs", fvecs(vectors())[:-3], "not whole rows of 5 float32"),
        ("x.fvecs", fvecs(vectors()) + fvecs(vectors(2, 2)), "has 2 values, and the first has 5"),
        ("x.fvecs", bytes(64), "rows of 0"),
        ("x.fbin", fbin(vectors())[:-4], "not 300 rows of 5 float32"),
        ("x.fbin", fbin(vectors()) + bytes(4), "not 300 rows of 5 float32"),
        ("x.fbin", b"\xff" * 64, "not 4294967295 rows"),
        ("x.fbin", fbin(vectors() * np.nan), "NaN"),
    ],
    ids=range(8),
)
def test_damage_is_named(name, content, problem, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=problem):
        klump.fit(tmp_path / name, 2)
