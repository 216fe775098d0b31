"""Prepares image files as a model's input asks."""

import importlib.util
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from calibscope.errors import Error, explained
from calibscope.images import Images
from calibscope.onnx.model import Model, fixed_extents

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def _by_channel(name: str, given: float | Sequence[float] | None, default: float, channels: int) -> NDArray[Any]:
    values = np.array(default if given is None else given, np.float32).reshape(-1)
    if len(values) not in (1, channels) or not np.isfinite(values).all() or (name == "std" and values.min() <= 0):
        wanted = "positive number" if name == "std" else "number"
        raise Error(f"--{name} is {given}, but must be one {wanted}, or one for each of {channels} channels")
    return values


class ImageReader:
    def __init__(self, images: Images, model: Model) -> None:
        if not importlib.util.find_spec("PIL"):
            raise Error("images need Pillow; install this package with its extra [onnx]")
        extents = fixed_extents(model.inputs[0]) if len(model.inputs) == 1 else []
        if len(extents) != 4 or {1, 3}.isdisjoint(extents[1::2]):
            raise Error(
                f"{images.folder} holds images, but {model.path} does not take one input of four axes with 1 or "
                "3 channels; save its prepared inputs with numpy.savez"
            )
        self._channels_first = extents[1] in (1, 3)
        self._channels = extents[1 if self._channels_first else 3]
        height, width = extents[2:] if self._channels_first else extents[1:3]
        size = (images.size, images.size) if isinstance(images.size, int) else images.size
        self._height, self._width = size or (height, width)
        if min(self._height, self._width) < 1:
            raise Error(f"{model.path} takes images of any size; give a positive one with --size")

        self._takes_bytes = model.inputs[0].dtype == ir.DataType.UINT8
        is_normalised = images.mean is not None or images.std is not None
        if self._takes_bytes and is_normalised:
            raise Error(f"{model.path} takes the pixels as bytes, so --mean and --std do not apply")
        if not self._takes_bytes and not is_normalised:
            advice = "most models need --mean and --std"
            warnings.warn(f"the pixels of {images.folder} are fed as 0 to 1; {advice}", stacklevel=1)
        self._mean = _by_channel("mean", images.mean, 0, self._channels)
        self._std = _by_channel("std", images.std, 1, self._channels)
        if self._mean.max() > 1:
            raise Error(f"--mean is {images.mean}, but pixels go from 0 to 1; divide it and --std by 255")

    def _pixels(self, file: Path) -> NDArray[np.uint8]:
        from PIL import Image, ImageOps

        with explained(f"cannot read the image {file}"), Image.open(file) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode == "F" or (image.mode == "I" and opened.format == "TIFF"):
                raise Error(
                    f"{file} has 32-bit pixels, whose range is unknown; save the prepared inputs with numpy.savez"
                )
            if image.mode.startswith("I"):
                # Converting 16 bits would clip them, not scale them.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = ImageOps.fit(image.convert("RGB" if self._channels == 3 else "L"), (self._width, self._height))
        return np.asarray(image).reshape(self._height, self._width, self._channels)

    def read(self, files: Sequence[Path]) -> NDArray[Any]:
        pixels: NDArray[Any] = np.stack([self._pixels(file) for file in files])
        if not self._takes_bytes:
            pixels = (pixels / np.float32(255) - self._mean) / self._std
        return pixels.transpose(0, 3, 1, 2) if self._channels_first else pixels
