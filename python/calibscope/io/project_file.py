"""Adds to a project that calibscope-cli wrote what only Python knows: the model and its inputs."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from calibscope.images import Images
from calibscope.io.file_kinds import Kind
from calibscope.io.files import write_json


def _preparation(images: Images) -> dict[str, list[float]]:
    parts = {
        "size": None if images.size is None else np.broadcast_to(images.size, 2),
        "mean": images.mean,
        "std": images.std,
    }
    return {key: np.reshape(value, -1).tolist() for key, value in parts.items() if value is not None}


def name_model_in(
    project: Path, model: Path, inputs: Sequence[Any], held_out: Sequence[Any], batch_size: int | None
) -> None:
    """Only if all inputs are files, and all folders of images are prepared alike."""
    items = [*inputs, *held_out]
    preparations = [_preparation(item) for item in items if isinstance(item, Images)] or [{}]
    if not all(isinstance(item, str | os.PathLike | Images) for item in items):
        return
    if preparations.count(preparations[0]) < len(preparations):
        return

    def relative(item: Any) -> str:
        path = Path(item.folder if isinstance(item, Images) else item).absolute()
        return Path(
            os.path.relpath(path.parent.resolve(), project.absolute().parent.resolve()), path.name
        ).as_posix()

    document = json.loads(project.read_bytes())
    document["version"] = max(document["version"], 2)
    document["model"] = {
        "file": relative(model),
        "inputs": list(map(relative, inputs)),
        "held_out": list(map(relative, held_out)),
        "batch_size": batch_size,
        **preparations[0],
    }
    write_json(project, document, Kind.PROJECT)
