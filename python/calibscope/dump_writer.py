"""Streams tensors to an HDF5 dump. This module is internal."""

import os
import shutil
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from calibscope.errors import Error, explained
from calibscope.files import check_output

# For the metadata that closing the file still has to write.
_SPARE_BYTES = 16 << 20


def path_for_this_rank(path: Path) -> Path:
    """Under torchrun each process gets a file of its own: acts.h5 becomes acts.rank0.h5, acts.rank1.h5..."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        return path.with_name(f"{path.stem}.rank{os.environ['RANK']}{path.suffix}")
    return path


class DumpWriter:
    """Each batch of a layer is a dataset of its own, so shapes may vary and nothing is ever rewritten."""

    def __init__(self, path: Path, compress: bool) -> None:
        self._failure = f"cannot write {path}"
        self._folder = path.resolve().parent
        check_output(path, [])
        if path.exists() and path.stat().st_size > 0 and not h5py.is_hdf5(path):
            raise Error(f"will not write {path}: it exists, and is not a dump")
        with explained(self._failure):
            # HDF5's oldest format stays readable if the process is killed after a flush.
            self._file = h5py.File(path, "w", libver="earliest")
        self._filters = {"compression": "gzip", "shuffle": True} if compress else {}
        self._order: dict[str, int] = {}
        # One count for all layers, so that a layer that some batches skip still lines up with the others.
        self._batch = 0
        self._in_batch: set[str] = set()

    def write(self, name: str, values: NDArray[Any], attributes: dict[str, int | str]) -> None:
        if name in self._in_batch:
            self.end_batch()
        self._in_batch.add(name)
        order = self._order.setdefault(name, len(self._order))
        # The `name` attribute is what counts. The path is for people, and must not nest by accident.
        group = "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")
        with explained(self._failure):
            # After a failed write HDF5 cannot close the file, and may crash.
            if shutil.disk_usage(self._folder).free < values.nbytes + _SPARE_BYTES:
                raise Error(f"{self._failure}: the disk is full. The dump holds {self._batch} whole batches")
            filters = self._filters if values.ndim else {}
            dataset = self._file.create_dataset(f"{group}/batch_{self._batch}", data=values, **filters)
            dataset.attrs.update({"name": name, "order": order, **attributes})

    def end_batch(self) -> None:
        self._batch += bool(self._in_batch)
        self._in_batch.clear()
        self.flush()

    def flush(self) -> None:
        with explained(self._failure):
            self._file.flush()

    def close(self) -> None:
        with explained(self._failure):
            self._file.close()
