"""The benchmark's dumps. Each is written once."""

import sys
from pathlib import Path

import h5py
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "support"))
import containers


def as_bfloat16(values):
    return (values.view(np.uint32) >> 16).astype(np.uint16)


def activations(layers, shape, convert=np.asarray, *, importance=False, **storage):
    """Normal values; every other layer as after a ReLU."""

    def write(file):
        random = np.random.default_rng(0)
        for index in range(layers):
            dataset = None
            step = min(shape[0], 32)
            for start in range(0, shape[0], step):
                values = random.standard_normal((step, *shape[1:]), dtype=np.float32)
                values = convert(np.maximum(values, 0) if index % 2 else values)
                if dataset is None:
                    dataset = file.create_dataset(f"layer{index}", shape, values.dtype, **storage)
                dataset[start : start + step] = values
            if convert is as_bfloat16:
                dataset.attrs["dtype"] = "bfloat16"
            if importance:
                squares = as_bfloat16(random.standard_normal(shape, dtype=np.float32) ** 2 / 1000)
                attributes = {"importance_of": f"layer{index}", "dtype": "bfloat16"}
                file.create_dataset(f"%importance/layer{index}", data=squares).attrs.update(attributes)

    return write


IMAGES = (32, 64, 64, 64)
WRITERS = {
    "float32": activations(64, IMAGES),
    "importance": activations(64, IMAGES, importance=True),
    "small layers with importance": activations(2000, (16, 1024), importance=True),
    "float16": activations(64, IMAGES, lambda values: values.astype(np.float16)),
    "bfloat16": activations(64, IMAGES, as_bfloat16),
    "gzip": activations(32, (16, 64, 64, 64), chunks=(1, 64, 64, 64), shuffle=True, compression="gzip"),
    "small layers": activations(2000, (16, 1024)),
    "constant": activations(16, IMAGES, lambda values: np.full_like(values, 0.1)),
    "giant": activations(1, (2048, 64, 64, 64)),
    "few samples": activations(8, IMAGES),
    "ten times the samples": activations(8, (320, 64, 64, 64)),
    "20,000 layers": activations(20_000, (16, 1024)),
    "20,000 layers with importance": activations(20_000, (16, 1024), importance=True),
    "one layer": activations(1, IMAGES),
    "80 stacked layers": activations(1, (1024, 80, 1024), chunks=(4, 80, 1024), shuffle=True, compression="gzip"),
}


def dump(folder, name):
    path = folder / f"{name.replace(' ', '-').replace(',', '')}.h5"
    if not path.exists():
        draft = path.with_suffix(".tmp")
        with h5py.File(draft, "w") as file:
            WRITERS[name](file)
        draft.rename(path)
    return path


def write_fortran_tree(folder, layers):
    return containers.write_tree(folder, {name: np.asfortranarray(values) for name, values in layers.items()})


CONTAINERS = {
    ".npy": containers.write_tree,
    ".npy in Fortran order": write_fortran_tree,
    ".npz": containers.write_npz,
    "deflated .npz": containers.write_deflated_npz,
    ".safetensors": containers.write_safetensors,
}


def converted(folder, name, container):
    """A folder with the values of that dump."""
    path = folder / f"{name} as {container}".replace(" ", "-")
    if not path.exists():
        (draft := folder / f"{path.name}.tmp").mkdir(exist_ok=True)
        with h5py.File(dump(folder, name)) as file:
            CONTAINERS[container](draft / "acts", {layer: values[()] for layer, values in file.items()})
        draft.rename(path)
    return path
