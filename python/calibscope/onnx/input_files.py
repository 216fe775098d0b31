"""Finds and reads the files that hold a model's inputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibscope.errors import Error, explained
from calibscope.images import Images
from calibscope.onnx.image_files import SUFFIXES

Item = str | PathLike[str] | Images | NDArray[Any] | Mapping[str, Any]
Inputs = Item | Iterable[Item]
"""One or more of: an array, a mapping from input names to arrays, a .npy or .npz file, a folder of such files or
of images."""


@dataclass(frozen=True)
class ImageFiles:
    images: Images
    files: list[Path]


def each_item(inputs: Inputs) -> Iterable[Any]:
    is_single = isinstance(inputs, str | PathLike | Images | Mapping) or hasattr(inputs, "__array__")
    return [inputs] if is_single else inputs  # type: ignore[return-value]


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def _with_suffix(files: Iterable[Path], suffixes: Sequence[str]) -> list[Path]:
    chosen = (file for file in files if file.suffix.lower() in suffixes and file.name[0] != ".")
    return sorted(chosen, key=_natural_order)


def _images_in(folder: Path) -> list[Path]:
    """At any depth, since data sets have a folder for each class. Hidden folders hold copies and thumbnails."""
    files = _with_suffix(folder.rglob("*"), SUFFIXES)
    return [file for file in files if all(part[0] != "." for part in file.relative_to(folder).parts)]


def expand(item: Item) -> Sequence[Path | ImageFiles | NDArray[Any] | Mapping[str, Any]]:
    if not isinstance(item, str | PathLike | Images):
        return [item]
    path = Path(item.folder if isinstance(item, Images) else item)
    if not path.exists():
        raise Error(f"cannot read {path}: there is no such file or folder")
    if not isinstance(item, Images):
        if not path.is_dir():
            return [path]
        if files := _with_suffix(path.iterdir(), (".npy", ".npz")):
            return files
    if files := _images_in(path):
        return [ImageFiles(item if isinstance(item, Images) else Images(path), files)]
    if isinstance(item, Images):
        raise Error(f"{path} is not a folder of images, so --size, --mean and --std do not apply to it")
    raise Error(f"the folder {path} has no .npy or .npz file, and no image")


def files_among(inputs: Inputs) -> list[Path]:
    """Without using up a generator."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    parts = [part for item in items if isinstance(item, str | PathLike | Images) for part in expand(item)]
    return [file for part in parts for file in (part.files if isinstance(part, ImageFiles) else [Path(str(part))])]


def read_arrays(path: Path) -> NDArray[Any] | dict[str, NDArray[Any]]:
    if path.suffix.lower() in SUFFIXES:
        raise Error(f"{path} is one image; give the folder of the images")
    with explained(f"cannot read {path}"):
        with path.open("rb") as file:
            if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
                raise Error(f"{path} is not a .npy or .npz file; save the prepared inputs with numpy.savez")
        content = np.load(path, mmap_mode="r")
        if isinstance(content, np.ndarray):
            return content
        with content:
            return {name: np.asarray(content[name]) for name in content.files}
