"""Streams tensors to an open HDF5 file. This module is internal."""

import errno
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

# For the metadata that a flush still has to write, which grows with the file.
_LEAST_SPARE_BYTES, _MOST_SPARE_BYTES = 64 << 10, 16 << 20
_IMPORTANCE = "%importance"


def _reserve(descriptor: int, folder: Path, size: int, more: int) -> None:
    """Fails where the write would: after a failed write HDF5 cannot close the file, and crashes the process."""
    # Compression can also make data a little larger.
    more += more // 128 + _LEAST_SPARE_BYTES
    if shutil.disk_usage(folder).free < more + _MOST_SPARE_BYTES:
        raise OSError(errno.ENOSPC, "the disk is full")
    # Only the part that is new, since reserving a range again takes time in proportion to its length.
    start, end = os.fstat(descriptor).st_size, size + more + min(size // 4, _MOST_SPARE_BYTES)
    try:
        # This also meets a quota or a limit on file size, and other writers cannot take the space.
        if start < end and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(descriptor, start, end - start)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise


def _unlock(descriptor: int) -> None:
    """Closing is not enough: a DataLoader's workers inherit HDF5's lock, and may outlive the capture."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _escaped(name: str) -> str:
    """A dataset's attributes are what counts. Its path is for people, and must not nest by accident."""
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


class DumpWriter:
    """Each batch of a layer, or each sample of it, is a dataset, so shapes may vary and no value is rewritten.

    The file is marked unfinished until `finish`.
    """

    def __init__(self, path: Path, attributes: Mapping[str, int | str], compress: bool) -> None:
        self._folder = path.parent
        with path.open("r+b") as empty:
            _reserve(empty.fileno(), self._folder, 0, 0)
        # HDF5's oldest format stays readable if the process is killed after a flush.
        self._file = h5py.File(path, "w", driver="sec2", libver="earliest")
        self._file.attrs.update({**attributes, "capture_finished": 0})
        self._file.flush()
        self._filters = {"compression": "gzip", "shuffle": True} if compress else {}
        self._order: dict[str, int] = {}
        self._first_batch: dict[str, int] = {}
        self._in_batch: set[str] = set()
        self.batches = 0
        """One count for all layers, so that a layer that some batches skip still lines up with the others."""
        self.has_whole_pass = False

    def write(
        self, name: str, values: NDArray[Any], attributes: dict[str, int | str], sample: int | None = None
    ) -> None:
        """The samples of a batch come in order, from 0."""
        if name in self._in_batch and not sample:
            self.end_batch()
        self._reserve(values.nbytes)
        self._in_batch.add(name)
        self._first_batch.setdefault(name, self.batches)
        order = self._order.setdefault(name, len(self._order))
        self._create(self._path(name, sample), values, {"name": name, "order": order, **attributes})

    def add_macs(self, name: str, macs: int, sample: int | None = None) -> None:
        """To the layer's dataset in this batch."""
        attributes = self._file[self._path(name, sample)].attrs
        attributes.modify("macs", attributes["macs"] + macs)

    def amend(self, name: str, attributes: Mapping[str, int | str | None]) -> None:
        """Of all the layer's datasets so far. None removes one."""
        for batch in self._file.get(_escaped(name), {}).values():
            for dataset in batch.values() if isinstance(batch, h5py.Group) else [batch]:
                self._reserve(0)
                for key, value in attributes.items():
                    dataset.attrs.pop(key, None)
                    if value is not None:
                        dataset.attrs[key] = value

    def _path(self, name: str, sample: int | None) -> str:
        return f"{_escaped(name)}/batch_{self.batches}" + ("" if sample is None else f"/sample_{sample}")

    def describe(self, texts: Mapping[str, str]) -> None:
        self._reserve(sum(4 * len(text) for text in texts.values()))
        self._file.attrs.update(texts)

    def write_weights(self, name: str, values: NDArray[Any], attributes: dict[str, int | str]) -> None:
        self._reserve(values.nbytes)
        self._file.pop(f"%weights/{_escaped(name)}", None)
        self._create(f"%weights/{_escaped(name)}", values, attributes)

    def write_importance(self, name: str, bits: NDArray[Any], sample: int | None = None) -> None:
        """Of the layer's values in this batch, as bfloat16."""
        self._reserve(bits.nbytes)
        attributes: dict[str, int | str] = {"importance_of": name, "dtype": "bfloat16"}
        self._create(f"{_IMPORTANCE}/{self._path(name, sample)}", bits, attributes)

    def drop_importance(self) -> None:
        self._file.pop(_IMPORTANCE, None)

    def write_mean_importance(self, means: Mapping[str, float]) -> None:
        self._reserve(_LEAST_SPARE_BYTES * (1 + len(means) // 100))
        for name in means.keys() & self._first_batch.keys():
            self._file[f"{_escaped(name)}/batch_{self._first_batch[name]}"].attrs["mean_importance"] = means[name]

    def _reserve(self, size: int) -> None:
        _reserve(self._file.id.get_vfd_handle(), self._folder, self._file.id.get_filesize(), size)

    def _create(self, path: str, values: NDArray[Any], attributes: dict[str, int | str]) -> None:
        try:
            dataset = self._file.create_dataset(path, data=values, **(self._filters if values.ndim else {}))
            dataset.attrs.update(attributes)
        except (KeyboardInterrupt, SystemExit):
            # Without its attributes it would be read as another layer, or its bfloat16 as integers.
            self._file.pop(path, None)
            raise

    @property
    def is_empty(self) -> bool:
        return not self._order

    def end_batch(self) -> None:
        self.batches += bool(self._in_batch)
        self._in_batch.clear()
        self.end_pass()

    def end_pass(self) -> None:
        self._file.flush()
        self.has_whole_pass = not self.is_empty

    def finish(self, *, sync: bool) -> None:
        # The values must be on the disk before the mark says so.
        self._file.flush()
        if sync:
            os.fsync(self._file.id.get_vfd_handle())
        self._file.attrs.modify("capture_finished", 1)
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.flush()
            # Gives back what was reserved and not used.
            os.ftruncate(self._file.id.get_vfd_handle(), self._file.id.get_filesize())
            _unlock(self._file.id.get_vfd_handle())
            self._file.close()
