"""Writes dumps with importance, and works out the predicted error by its definition."""

import h5py
import numpy as np


def values(seed, shape=(8, 24, 250)):
    return np.random.default_rng(seed).laplace(0.3, size=shape).astype(np.float32)


def importance_for(x, seed=0):
    """Heavy-tailed, as squared gradients are, and greater in some channels and for positive values."""
    random = np.random.default_rng(100 + seed)
    channels = random.lognormal(0, 1, (x.shape[1], *[1] * (x.ndim - 2)))
    return (random.normal(size=x.shape) ** 2 * channels * np.where(x > 0, 1, 0.1) / 100).astype(np.float32)


def write_layers(path, layers, batches=1, attributes=None, **storage):
    """Each layer is its values and their importance, which may be None."""
    with h5py.File(path, "w", track_order=True) as file:
        for name, (x, importance) in layers.items():
            for index, batch in enumerate(np.array_split(x, batches)):
                dataset = file.create_dataset(f"{name}/batch_{index}", data=batch, **storage)
                dataset.attrs.update((attributes or {}).get(name, {}))
            for index, batch in enumerate([] if importance is None else np.array_split(importance, batches)):
                dataset = file.create_dataset(f"%importance/{name}/batch_{index}", data=batch)
                dataset.attrs["importance_of"] = name
    return path


def defined_error(x, importance, entry):
    """Of an entry of the scale JSON. One with a scale for each channel has those on axis 1."""
    scale, zero = (np.reshape(entry[key], (-1, *[1] * (x.ndim - 2))) for key in ("scale", "zero_point"))
    scale = scale.astype(np.float32)
    codes = np.clip(np.rint(x / scale) + zero, entry["qmin"], entry["qmax"])
    return np.sqrt(np.nanmean(importance * ((codes - zero) * scale.astype(np.float64) - x) ** 2))
