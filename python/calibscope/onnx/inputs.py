"""Turns the user's arrays and files into batches for an ONNX model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from calibscope.errors import Error, explained, listed
from calibscope.onnx.model import Model

Item = str | PathLike[str] | NDArray[Any] | Mapping[str, Any]
Inputs = Item | Iterable[Item]
"""One or more of: an array, a mapping from input names to arrays, a .npy or .npz file, a folder of such files."""


@dataclass(frozen=True)
class Batch:
    label: str
    """Names the batch in messages."""
    feed: dict[str, NDArray[Any]]


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]


def _expand(item: Item) -> Sequence[Item]:
    if not isinstance(item, str | PathLike):
        return [item]
    path = Path(item)
    if not path.exists():
        raise Error(f"cannot read {path}: there is no such file or folder")
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.suffix.lower() in (".npy", ".npz") and file.name[0] != "."]
    if not files:
        raise Error(f"the folder {path} has no .npy or .npz file")
    return sorted(files, key=_natural_order)


def _read(path: Path) -> NDArray[Any] | dict[str, NDArray[Any]]:
    with explained(f"cannot read {path}"):
        with path.open("rb") as file:
            if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
                raise Error(f"{path} is not a .npy or .npz file; save the prepared inputs with numpy.savez")
        content = np.load(path, mmap_mode="r")
        if isinstance(content, np.ndarray):
            return content
        with content:
            return {name: np.asarray(content[name]) for name in content.files}


def some_samples(paths: Sequence[str], excluded: Sequence[int], most: int | None) -> Iterator[Item]:
    """The files' arrays without the excluded samples, which are counted through all files, as in a dump."""
    seen = kept = 0
    for file in files_among(paths):
        content = _read(file)
        arrays = content if isinstance(content, dict) else {"": content}
        lengths = {len(values) for values in arrays.values() if values.ndim}
        if len(lengths) != 1:
            raise Error(f"samples cannot be told apart in {file}: its arrays differ in length")
        length = lengths.pop()
        rows = [row for row in range(length) if seen + row not in excluded][
            : None if most is None else most - kept
        ]
        seen, kept = seen + length, kept + len(rows)
        chosen = {name: values[rows] if values.ndim else values for name, values in arrays.items()}
        if rows:
            yield chosen if isinstance(content, dict) else chosen[""]
    if absent := [str(sample) for sample in excluded if not 0 <= sample < seen]:
        raise Error(f"there is no sample {', '.join(absent)}: the inputs have {seen}, counted from 0")


def files_among(inputs: Inputs) -> list[Path]:
    """Without using up a generator."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    paths = [item for item in items if isinstance(item, str | PathLike)]
    return [Path(str(part)) for path in paths for part in _expand(path)]


def _converted(values: NDArray[Any], target: onnx.ValueInfoProto, label: str) -> NDArray[Any]:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(target.type.tensor_type.elem_type)
    # Bytes where floats belong are usually pixels that were never normalised.
    if (values.dtype.kind == "f") != (dtype.kind == "f"):
        raise Error(f"{label}: the input '{target.name}' is {values.dtype}, but the model takes {dtype}")
    with explained(f"{label}: the input '{target.name}'"):
        result = values.astype(dtype, order="C")
    if dtype.kind in "iub" and not np.array_equal(result, values):
        raise Error(f"{label}: the input '{target.name}' has values that do not fit the model's {dtype}")
    return result


def _check_shape(values: NDArray[Any], target: onnx.ValueInfoProto, label: str) -> None:
    dims = target.type.tensor_type.shape.dim
    if target.type.tensor_type.HasField("shape") and (
        len(dims) != values.ndim
        or any(0 < dim.dim_value != extent for dim, extent in zip(dims, values.shape, strict=True))
    ):
        wanted = ", ".join(str(dim.dim_value) if dim.dim_value > 0 else dim.dim_param or "any" for dim in dims)
        raise Error(f"{label}: the input '{target.name}' has the shape {values.shape}; the model takes ({wanted})")
    if values.size == 0 and values.ndim > 0 and len(values) == 0:
        raise Error(f"{label}: the input '{target.name}' has no samples")


class Batches:
    """Reads one item at a time, and passes over them once, so a generator will do."""

    def __init__(self, inputs: Inputs, model: Model, batch_size: int | None) -> None:
        if batch_size is not None and batch_size < 1:
            raise Error(f"the batch size is {batch_size}, but must be at least 1")
        self._model = model
        self._targets = model.inputs
        if names := [item.name for item in self._targets if not item.type.HasField("tensor_type")]:
            raise Error(f"{model.path}: the inputs {listed(names)} are not tensors")
        first_axes = {dim.dim_value for item in self._targets for dim in item.type.tensor_type.shape.dim[:1]}
        fixed = first_axes.pop() if len(first_axes) == 1 else 0
        self._batch_size = batch_size or max(fixed, 0)

        self._items: Iterable[Item]
        if isinstance(inputs, str | PathLike | Mapping) or hasattr(inputs, "__array__"):
            inputs = [inputs]  # type: ignore[list-item]
        if isinstance(inputs, list | tuple):
            self._items = [part for item in inputs for part in _expand(item)]
        else:
            self._items = inputs

    def count(self) -> int | None:
        """For a progress bar; None where it cannot be known beforehand."""
        if not self._batch_size:
            return len(self._items) if isinstance(self._items, Sized) else None
        if not isinstance(self._items, list):
            return None
        return sum(len(self._starts(*self._arrays(item, index))) for index, item in enumerate(self._items))

    def __iter__(self) -> Iterator[Batch]:
        index = -1
        for index, item in enumerate(part for given in self._items for part in _expand(given)):
            arrays, label = self._arrays(item, index)
            starts = self._starts(arrays, label)
            if len(starts) == 1:
                yield self._batch(arrays, label)
                continue
            for start in starts:
                rows = slice(start, start + self._batch_size)
                part = {name: values[rows] if values.ndim else values for name, values in arrays.items()}
                yield self._batch(part, f"{label}, from sample {start}")
        if index < 0:
            raise Error("there are no inputs")

    def _arrays(self, item: Item, index: int) -> tuple[dict[str, NDArray[Any]], str]:
        label = str(item) if isinstance(item, str | PathLike) else f"batch {index}"
        content = _read(Path(item)) if isinstance(item, str | PathLike) else item
        names = [target.name for target in self._targets]
        if not isinstance(content, Mapping):
            if len(names) != 1 or not hasattr(content, "__array__"):
                raise Error(f"{label} must name the arrays for {listed(names)}, as a dict or a .npz file does")
            content = {names[0]: content}
        elif len(names) == 1 and list(content) == ["arr_0"]:
            # numpy.savez(file, array) gives that name.
            content = {names[0]: content["arr_0"]}
        if missing := [name for name in names if name not in content]:
            raise Error(
                f"{label} lacks {listed(missing)}, which {self._model.path} takes; it has {listed(content)}"
            )
        with explained(f"{label} does not hold arrays"):
            return {name: np.asarray(content[name]) for name in names}, label

    def _starts(self, arrays: dict[str, NDArray[Any]], label: str) -> range:
        lengths = {name: len(values) for name, values in arrays.items() if values.ndim}
        if not self._batch_size or not any(lengths.values()):
            return range(1)
        if len(set(lengths.values())) > 1:
            raise Error(f"{label} cannot be cut into batches: its arrays differ in length, {lengths}")
        return range(0, max(lengths.values()), self._batch_size)

    def _batch(self, arrays: dict[str, NDArray[Any]], label: str) -> Batch:
        for target in self._targets:
            _check_shape(arrays[target.name], target, label)
        return Batch(label, {item.name: _converted(arrays[item.name], item, label) for item in self._targets})
