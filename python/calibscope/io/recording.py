"""Puts a capture on the disk so that neither an earlier dump nor an interrupted new one is lost."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from calibscope.errors import Error, explained, listed
from calibscope.io.dump_writer import DumpWriter
from calibscope.io.file_kinds import Kind
from calibscope.io.files import PathLike, check_output, put_in_place
from calibscope.io.ranks import Rank


def _create_draft(target: Path) -> Path:
    """The first name that is free: acts.h5 itself, acts.h5.unfinished, acts.h5.2.unfinished..."""
    draft = target
    for number in itertools.count(1):
        with suppress(FileExistsError):
            draft.touch(exist_ok=False)
            break
        draft = target.with_name(f"{target.name}{'' if number == 1 else f'.{number}'}.unfinished")
    return draft


def _is_being_written(path: Path) -> bool:
    """HDF5 locks a file for as long as it is open for writing."""
    try:
        h5py.File(path, "r").close()
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _stamp_of(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None


class Recording:
    """Checks the path when it is made, and writes within its `with` block."""

    def __init__(
        self, path: PathLike, compress: bool, inputs: Iterable[Path] = (), *, is_temporary: bool = False
    ) -> None:
        """A temporary dump need not outlast a crash, so nothing waits for the disk."""
        self._requested = Path(path)
        self._compress, self._is_temporary = compress, is_temporary
        self._rank = Rank.of_this_process()
        self.file = self._rank.file_for(self._requested)
        self._failure = f"cannot write {self.file}"
        self._write_error: Error | None = None
        self._a_pass_ended = False
        # The user's loop may change the working directory.
        self._target = self.file.resolve()
        check_output(self.file, Kind.DUMP, inputs)
        if _is_being_written(self._target):
            raise Error(f"{self._failure}: another process is writing it")

    def __enter__(self) -> "Recording":
        rank = self._rank
        if rank.index == 0 and (stale := rank.stale_files(self._requested)):
            warnings.warn(
                f"an earlier run left {listed(stale)}, which this one does not replace; do not open them together",
                stacklevel=4,
            )
        marks: dict[str, int | str] = {
            "capture_run": rank.run,
            "capture_rank": rank.index,
            "capture_world_size": rank.world_size,
        }
        with explained(self._failure):
            self._draft = _create_draft(self._target)
            self._earlier = _stamp_of(self._target)
            try:
                self._writer = DumpWriter(self._draft, marks, self._compress)
            except BaseException:
                self._draft.unlink()
                raise
        return self

    def write(
        self, name: str, values: NDArray[Any], attributes: dict[str, int | str], sample: int | None = None
    ) -> None:
        with self._writing():
            self._writer.write(name, values, attributes, sample)

    def add_macs(self, name: str, macs: int, sample: int | None = None) -> None:
        with self._writing():
            self._writer.add_macs(name, macs, sample)

    def amend(self, name: str, attributes: Mapping[str, int | str | None]) -> None:
        with self._writing():
            self._writer.amend(name, attributes)

    def describe(self, texts: Mapping[str, str]) -> None:
        """Attributes of the root."""
        with self._writing():
            self._writer.describe(texts)

    def write_weights(self, name: str, values: NDArray[Any], attributes: dict[str, int | str]) -> None:
        """What is known of the weights that read a layer."""
        with self._writing():
            self._writer.write_weights(name, values, attributes)

    def write_importance(self, name: str, bits: NDArray[Any], sample: int | None = None) -> None:
        with self._writing():
            self._writer.write_importance(name, bits, sample)

    def drop_importance(self) -> None:
        with self._writing():
            self._writer.drop_importance()

    def write_mean_importance(self, means: Mapping[str, float]) -> None:
        with self._writing():
            self._writer.write_mean_importance(means)

    def end_pass(self, *, ends_batch: bool = True) -> None:
        with self._writing():
            if ends_batch:
                self._writer.end_batch()
            else:
                self._writer.end_pass()
        self._a_pass_ended = True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with explained(self._failure):
                yield
        except Error as error:
            self._write_error = error
            raise

    def __exit__(self, _kind: object, failure: BaseException | None, _traceback: object) -> None:
        # A loop that skips bad batches also swallows our errors, and the dump would pass for complete.
        failure = failure or self._write_error
        if failure is None:
            self._finish()
            return
        with suppress(OSError, RuntimeError):
            self._writer.close()
        if not self._writer.has_whole_pass:
            self._draft.unlink(missing_ok=True)
            if self._write_error and failure is self._write_error:
                raise self._write_error
        elif isinstance(failure, Error):
            raise Error(f"{str(failure).rstrip('. ')}. {self._whereabouts()}") from failure
        else:
            warnings.warn(f"the capture was interrupted. {self._whereabouts()}", stacklevel=4)

    def _finish(self) -> None:
        replaces = self._draft != self._target
        # A loop may have swallowed a fault in every batch, or may stop each pass early on purpose.
        is_doubtful = not self._a_pass_ended and not self._writer.is_empty
        with explained(self._failure):
            if replaces and is_doubtful:
                self._writer.close()
            else:
                self._writer.finish(sync=not self._is_temporary)
        if is_doubtful:
            outcome = self._whereabouts() if replaces else f"{self.file} lacks the later layers"
            warnings.warn(f"no forward pass reached its end. {outcome}", stacklevel=5)
        elif self._writer.is_empty:
            if replaces:
                self._draft.unlink()
            outcome = "is unchanged" if replaces else "has no layers"
            warnings.warn(f"no tensor was recorded, so {self.file} {outcome}", stacklevel=5)
        elif replaces:
            self._replace_earlier()

    def _replace_earlier(self) -> None:
        try:
            with explained(self._failure):
                if _stamp_of(self._target) not in (self._earlier, None):
                    raise Error(f"will not write {self.file}: it changed during the capture")
                put_in_place(self._draft, self._target)
        except Error as error:
            raise Error(f"{error}. The new dump is complete, and is in {self._draft}") from error

    def _whereabouts(self) -> str:
        count = self._writer.batches
        held = f"The dump holds {count} whole batch{'' if count == 1 else 'es'} and is marked unfinished"
        if self._draft == self._target:
            return f"{held}. It is in {self.file}"
        return f"{held}. It is in {self._draft}, and {self.file} is unchanged"
