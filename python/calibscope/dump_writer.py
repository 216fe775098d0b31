"""Streams tensors to an HDF5 dump. This module is internal."""

import os
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray


def path_for_this_rank(path: Path) -> Path:
    """Under torchrun each process gets a file of its own: acts.h5 becomes acts.rank0.h5, acts.rank1.h5..."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        return path.with_name(f"{path.stem}.rank{os.environ['RANK']}{path.suffix}")
    return path


class DumpWriter:
    """Each batch of a layer is a dataset of its own, so shapes may vary and nothing is ever rewritten."""

    def __init__(self, path: Path, compress: bool) -> None:
        # HDF5's oldest format stays readable if the process is killed after a flush.
        self._file = h5py.File(path, "w", libver="earliest")
        self._filters = {"compression": "gzip", "shuffle": True} if compress else {}
        self._order: dict[str, int] = {}
        self._batches: dict[str, int] = {}

    def write(self, name: str, values: NDArray[Any], attributes: dict[str, int | str]) -> None:
        order = self._order.setdefault(name, len(self._order))
        batch = self._batches.get(name, 0)
        self._batches[name] = batch + 1
        # The `name` attribute is what counts. The path is for people, and must not nest by accident.
        group = name.replace("%", "%25").replace("/", "%2F")
        dataset = self._file.create_dataset(f"{group}/batch_{batch}", data=values, **self._filters)
        dataset.attrs.update({"name": name, "order": order, **attributes})

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()
