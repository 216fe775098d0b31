"""Reports how far a step has come to a callback, which decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    step: str
    done: int
    total: int | None
    """None if it is not known in advance, as with a generator of inputs."""
    ended: bool = False
    """Set in the last report, whether the step succeeded or not."""


ProgressCallback = Callable[[Progress], None]


def ignore_progress(_progress: Progress) -> None:
    pass


@contextmanager
def counting(step: str, total: int | None, on_progress: ProgressCallback) -> Iterator[Callable[[], None]]:
    """Reports the start and the end of the block, and yields a function to call after each unit of work."""
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        on_progress(Progress(step, done, total))

    try:
        on_progress(Progress(step, done, total))
        yield advance
    finally:
        on_progress(Progress(step, done, total, ended=True))
