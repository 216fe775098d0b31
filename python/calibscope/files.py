"""Writes results without harm to what is already on the disk."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from calibscope.errors import Error, explained

PathLike = str | os.PathLike[str]


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Called before the work, so that a slip of the hand costs neither time nor a file."""
    if not output.resolve().parent.is_dir():
        raise Error(f"cannot write {output}: its folder does not exist")
    if not output.exists():
        return
    if not output.is_file():
        raise Error(f"cannot write {output}: it is not a regular file")
    if any(item.exists() and output.samefile(item) for item in inputs):
        raise Error(f"will not write {output}: it is one of the inputs")


@contextmanager
def staged(output: Path) -> Iterator[Path]:
    """Yields a draft's path. On success it replaces `output`, after any files that were written beside it."""
    target = output.resolve()
    with (
        explained(f"cannot write {output}"),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".calibscope-") as folder,
    ):
        draft = Path(folder, target.name)
        yield draft
        files = sorted(Path(folder).iterdir(), key=lambda file: file == draft)
        for file in files:
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        for file in files:
            file.replace(target.with_name(file.name))
