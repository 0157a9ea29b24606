"""Shows how far a download or an embedding has come."""

import sys


class Line:
    """One line of standard error that is written over, in a terminal or a notebook."""

    def __init__(self) -> None:
        self._width = 0

    def show(self, stage: str, done: int, limit: int) -> None:
        if limit and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            text = f"klump: {stage}, {done / limit:.0%}"
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = max(self._width, len(text))

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
