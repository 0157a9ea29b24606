"""How every method behaves in a process: interrupts, forks, memory and a fresh start."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest
from catalogue import ANY_SIZES, METHODS, can, each, estimator, names
from sklearn.datasets import make_blobs

import klump

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
X = make_blobs([60, 50, 40], 4, centers=10 * np.eye(3, 4) + 2, random_state=0)[0]
BRIEF = {"max_iter": 2, "sample_size": 500, "max_reduced": 50, "n_threads": 2}


def run_script(script, *arguments):
    """What a script prints as JSON. It can import the helpers beside this file."""
    imports = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    line = [sys.executable, "-W", "ignore", "-c", imports + textwrap.dedent(script)]
    return json.loads(subprocess.check_output([*line, *map(str, arguments)], timeout=300))


@pytest.fixture(scope="module")
def many_rows():
    return np.random.default_rng(0).random((100_000, 64), np.float32)


@pytest.fixture
def ctrl_c_in_native_code():
    """Sends Ctrl-C without pause, and lets it through only from within a native call.

    Python runs a handler once when a call returns, however many signals came meanwhile. It runs
    twice at one instruction only if the call itself asks for signals.
    """
    places, is_over = [None], threading.Event()

    def handler(_, frame):
        places.append((frame, frame.f_lasti))
        if places[-1] == places[-2] and not is_over.is_set():
            is_over.set()
            raise KeyboardInterrupt

    def send():
        while not is_over.wait(0.02):
            signal.raise_signal(signal.SIGINT)

    usual, sender = signal.signal(signal.SIGINT, handler), threading.Thread(target=send)
    yield sender.start
    is_over.set()
    sender.join()
    signal.signal(signal.SIGINT, usual)


@each()
def test_ctrl_c_reaches_a_fit_and_leaves_the_process_usable(name, many_rows, ctrl_c_in_native_code):
    rows, k = (many_rows[:3000], 200) if can(name, "pairwise") else (many_rows, 1000)
    slow = estimator(name, 10_000 if name in ("kcenter", "minibatch") else k, n_threads=1)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_in_native_code()
        slow.fit(rows)
    assert sorted(np.bincount(estimator(name, **ANY_SIZES).fit_predict(X))) == [40, 50, 60]


@posix
def test_ctrl_c_ends_fits_that_would_outlast_the_time_limit():
    script = """
        import json, os, signal, threading, numpy as np, klump
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, forever, stopped = np.random.default_rng(0).random((200_000, 64)), 10**9, 0
        few, endless = X[:3000, :8], {"max_iter": forever}
        for model, rows in [
            (klump.KMeans(1000, n_init=forever), X[:40_000]),
            (klump.KMeans(3, n_init=forever), few[:50]),
            (klump.AffinityPropagation(convergence_iter=forever, **endless), few[:20]),
            (klump.MEAP(convergence_iter=forever, **endless), few[:500]),
            (klump.KMedoids(n_init=forever), few[:500]),
            (klump.KCenter(len(X)), X),
            (klump.FRSDE(2000, sample_size=len(X)), X[:, :16].copy()),
            (klump.FuzzyCMeans(900, m=1.1, tol=0, **endless), few),
            (klump.GaussianMixture(9, tol=0, **endless), few),
            (klump.LSSMTC(3, **endless), few),
            (klump.DRCC(3, **endless), few),
        ]:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                model.fit(rows)
            except KeyboardInterrupt:
                stopped += 1
        print(json.dumps([stopped, klump.KMeans(2).fit([[0], [1], [10], [11]]).inertia_]))
    """
    assert run_script(script) == [11, 1]


@posix
def test_a_forked_child_fits_as_its_parent_did():
    script = f"""
        import os, signal, numpy as np
        from catalogue import METHODS, can, estimator
        X = np.random.default_rng(0).random((10_000, 8))
        def models():
            rows = {{name: X[:300] if can(name, "pairwise") else X for name in METHODS}}
            fits = [estimator(name, 8, **{BRIEF}).fit(rows[name]) for name in METHODS]
            return [fit._current_model().to_bytes() for fit in fits]
        before = models()
        if os.fork() == 0:
            signal.alarm(200)
            os._exit(int(models() != before))
        print(os.wait()[1])
    """
    assert run_script(script) == 0


@posix
def test_a_child_goes_on_with_a_model_that_another_thread_was_feeding():
    script = """
        import json, os, signal, threading, numpy as np
        from catalogue import estimator
        X, endings = np.random.default_rng(0).random((5000, 8)), []
        for name in "minibatch", "streaming", "clustream", "birch":
            model, is_over = estimator(name, n_threads=1).partial_fit(X), threading.Event()
            def feed():
                while not is_over.is_set():
                    model.partial_fit(X).predict(X)
            feeders = [threading.Thread(target=feed) for _ in range(2)]
            for feeder in feeders:
                feeder.start()
            for _ in range(3):
                if os.fork() == 0:
                    signal.alarm(20)
                    model.partial_fit(X).predict(X)
                    seen = model.counts_.sum() if name == "minibatch" else model.n_samples_seen_
                    os._exit(int(seen % len(X) != 0))
                endings.append(os.wait()[1])
            is_over.set()
            for feeder in feeders:
                feeder.join()
        print(json.dumps(endings))
    """
    assert run_script(script) == [0] * 12


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_a_memory_map_is_neither_copied_nor_widened(dtype, many_rows, tmp_path):
    rows = (many_rows * 255).astype(dtype)
    np.save(tmp_path / "rows.npy", rows)
    # Each fit has a process of its own, so that none reuses what another has freed.
    script = f"""
        import json, os, re, sys, numpy as np
        from pathlib import Path
        from catalogue import estimator
        def peak():
            status = Path("/proc/self/status").read_text()
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
        X, (reader, writer), peaks = np.load(sys.argv[1], mmap_mode="r"), os.pipe(), {{}}
        for name in sys.argv[2:]:
            k = 1 if name == "birch" else 3
            model = estimator(name, k, threshold=1000, covariance_type="diag", **{BRIEF})
            if os.fork() == 0:
                model.fit(X[:10_000])
                X.max()
                before = peak()
                model.fit(X)
                os.write(writer, b"%d" % (peak() - before))
                os._exit(0)
            assert os.wait()[1] == 0
            peaks[name] = int(os.read(reader, 99))
        print(json.dumps(peaks))
    """
    # Beside the input's size: a few numbers per row, and the rounding up to huge pages.
    usual = 1.3 * rows.nbytes + 24 * len(rows) + (4 << 20)
    allowed = dict.fromkeys(METHODS, usual)
    # They are k-means on a scaled float64 copy, as their pages say.
    allowed["combkm"] += 8 * rows.size
    allowed["subspace"] += 8 * rows.size
    # Global k-means scores its candidates on a copy of two bytes a cell.
    allowed["global"] += 2 * rows.size
    # A stream keeps a sample of up to 32,768 rows, however many there are, and solves on a copy.
    allowed["streaming"] += 2 * 32_768 * 8 * rows.shape[1]
    # The default method copies a sample of up to 20,000 rows, and keeps their neighbours.
    allowed["auto"] += 20_000 * (8 * rows.shape[1] + 2000)
    # All pairs, and the factors of the whole matrix, take more by their nature.
    # So do an index of neighbours, which mean shift builds too, and a model that holds the rows.
    measured = names("centers", but=[*names("pairwise"), "lssmtc", "meanshift"])
    peaks = run_script(script, tmp_path / "rows.npy", *measured)
    assert {name: peaks[name] for name in measured if peaks[name] > allowed[name]} == {}


def test_saved_models_open_in_a_fresh_process(tmp_path):
    models = {name: estimator(name) for name in names("predict")}
    models["started-by-code"] = klump.KMeans(3, init=lambda X, k, random_state: X[:k])
    for name, model in models.items():
        model.fit(X).save(tmp_path / f"{name}.klump")
    np.save(tmp_path / "X.npy", X)
    script = """
        import json, sys, numpy as np, klump
        from pathlib import Path
        X, paths = np.load(Path(sys.argv[1], "X.npy")), Path(sys.argv[1]).glob("*.klump")
        print(json.dumps({path.stem: klump.load(path).predict(X).tolist() for path in paths}))
    """
    expected = {name: model.labels_.tolist() for name, model in models.items()}
    assert run_script(script, tmp_path) == expected
