"""Shows progress as a bar on standard error, if that is a terminal."""

import sys
import threading

from tqdm import tqdm

from calibscope.progress import Progress

# Left to measure it, tqdm hides the bar on a terminal that reports no size, as a container's may.
_ROWS = 24


class _Bar(tqdm):  # type: ignore[type-arg]
    # The monitor's thread would outlive the step.
    monitor_interval = 0


# tqdm's default lock comes from multiprocessing, and makes the user's later set_start_method() fail.
_Bar.set_lock(threading.RLock())


class ProgressBar:
    """A ProgressCallback. Each step's bar is erased at its end."""

    def __init__(self) -> None:
        self._bar: _Bar | None = None

    def __call__(self, progress: Progress) -> None:
        if self._bar is None:
            on_terminal = sys.stderr is not None and sys.stderr.isatty()
            self._bar = _Bar(
                desc=progress.step,
                total=progress.total,
                leave=False,
                miniters=1,
                nrows=_ROWS,
                disable=not on_terminal,
            )
        self._bar.update(progress.done - self._bar.n)
        if progress.ended:
            self._bar.close()
            self._bar = None
