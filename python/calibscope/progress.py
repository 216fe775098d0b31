"""A progress bar on standard error, shown only on a terminal."""

import shutil
import sys
import time
from types import TracebackType

_BAR_WIDTH = 24
_SECONDS_BETWEEN_DRAWS = 0.1


class Progress:
    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._start = self._drawn = time.monotonic()
        self._visible = sys.stderr is not None and sys.stderr.isatty()

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._show("")

    def advance(self) -> None:
        self._done += 1
        if self._done == self._total or time.monotonic() - self._drawn >= _SECONDS_BETWEEN_DRAWS:
            self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        if not self._total:
            self._show(f"{self._label} {self._done or '...'}")
            return
        bar = "#" * (_BAR_WIDTH * self._done // self._total)
        text = f"{self._label} [{bar:.<{_BAR_WIDTH}}] {self._done}/{self._total}"
        if self._done:
            left = round((self._drawn - self._start) * (self._total - self._done) / self._done)
            text += f", {left // 60}:{left % 60:02} left"
        self._show(text)

    def _show(self, text: str) -> None:
        if self._visible:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text:<{width}.{width}}", end="\r", file=sys.stderr, flush=True)
