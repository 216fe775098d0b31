"""Writes results without harm to what is already on the disk."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from calibscope.errors import Error, explained
from calibscope.io.file_kinds import Kind, kind_of

PathLike = str | os.PathLike[str]


def check_output(output: Path, kind: Kind, inputs: Iterable[Path] = ()) -> None:
    """An output replaces only its own kind, or text such as an export. A dump does not replace text either.

    Called before the work, so that a slip of the hand costs neither time nor a file.
    """
    with explained(f"cannot write {output}"):
        folder = output.resolve().parent
        if not folder.is_dir():
            raise Error(f"cannot write {output}: its folder does not exist")
        if not os.access(folder, os.W_OK):
            raise Error(f"cannot write {output}: its folder is read-only")
        if not output.exists():
            return
        if not output.is_file():
            raise Error(f"cannot write {output}: it is not a regular file")
        if any(item.exists() and output.samefile(item) for item in inputs):
            raise Error(f"will not write {output}: it is one of the inputs")
        if not os.access(output, os.W_OK):
            raise Error(f"cannot write {output}: it is read-only")
        found = kind_of(output) if output.stat().st_size > 0 else kind
    if found not in (kind, Kind.TEXT):
        raise Error(f"will not write {output}: it is {found.value}, and is not {kind.value}")
    if found == Kind.TEXT and kind == Kind.DUMP:
        raise Error(f"will not write {output}: it exists, and is not a dump")


def put_in_place(draft: Path, target: Path) -> None:
    """In one step, once the draft is on the disk. The target keeps its permissions."""
    with draft.open("r+b") as stream:
        os.fsync(stream.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


@contextmanager
def staged(output: Path, kind: Kind, within: Path | None = None) -> Iterator[Path]:
    """Yields a draft's path. On success it replaces `output`, after any files that were written beside it.

    The draft lies beside the output, or `within` another folder of that file system.
    """
    target = output.resolve()
    with (
        explained(f"cannot write {output}"),
        tempfile.TemporaryDirectory(dir=within or target.parent, prefix=".calibscope-") as folder,
    ):
        draft = Path(folder, target.name)
        yield draft
        # Another file may have taken the name during the work.
        check_output(output, kind)
        for file in sorted(Path(folder).iterdir(), key=lambda file: file == draft):
            put_in_place(file, target.with_name(file.name))


def write_json(path: Path, document: object, kind: Kind = Kind.TEXT) -> None:
    with staged(path, kind) as draft:
        draft.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
