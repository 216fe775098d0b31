"""Writes dumps that have kernel roles and weights, as those of an ONNX model do."""

import h5py
import numpy as np

CPU = ("--target", "onnxruntime-cpu")


def activations(seed, shape=(8, 12, 24), outlier=40):
    random = np.random.default_rng(seed)
    x = (random.normal(size=shape) + random.normal(size=shape[-1])) * random.uniform(0.5, 2, shape[-1])
    x[..., 5] *= outlier
    return x.astype(np.float32)


def weights(seed, channels=24, outputs=16):
    random = np.random.default_rng(1000 + seed)
    return (random.normal(size=(channels, outputs)) * random.lognormal(0, 0.7, (channels, 1))).astype(np.float32)


def add_layer(file, name, values, role, w=None, batches=1, chunks=None, **attributes):
    if role == "input":
        attributes = {"kernel_axis": values.ndim - 1, "macs": 100, **attributes}
    for index, batch in enumerate(np.array_split(values, batches)):
        dataset = file.create_dataset(f"{name}/batch_{index}", data=batch, chunks=chunks)
        dataset.attrs.update(name=name, kernel_role=role, **attributes)
    if w is not None:
        rows = np.vstack([abs(w).max(1), (w**2).sum(1), abs(w).T])
        file.create_dataset(f"%weights/{name}", data=rows).attrs.update(
            weights_of=name, weight_count=np.count_nonzero(w)
        )


def one_layer(path, x, w, **options):
    with h5py.File(path, "w") as file:
        add_layer(file, "x", x, "input", w, **options)
    return path
