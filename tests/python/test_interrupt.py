"""Ctrl-C stops the reading of a file. The conformance suite covers the fits."""

import os
import signal
import threading

import pytest

import klump


@pytest.mark.parametrize("call", [klump.fit, klump.compare])
@pytest.mark.parametrize("line", [b"1.5,2.5\n", b'{"x": 1.5}\n'])
def test_ctrl_c_does_not_wait_for_the_end_of_the_file(call, line, tmp_path):
    os.mkfifo(path := tmp_path / "rows")
    was_cut_off = threading.Event()

    def feed():
        try:
            with open(path, "wb") as pipe:
                for piece in range(2000):
                    pipe.write(line * 10_000)
                    if piece == 10:
                        signal.raise_signal(signal.SIGINT)
        except BrokenPipeError:
            was_cut_off.set()

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    with pytest.raises(KeyboardInterrupt):
        call(path, 2)
    feeder.join()
    assert was_cut_off.is_set()
