"""A folder of images as a model's inputs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Images:
    """Each image is scaled to cover `size`, cut about its centre, and becomes (pixels / 255 - mean) / std."""

    folder: str | os.PathLike[str]
    size: int | tuple[int, int] | None = None
    """Height and width. By default, those of the model's input."""
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    """One value for all channels, or those of red, green and blue."""
