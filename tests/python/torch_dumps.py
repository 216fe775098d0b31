"""Reads back what a PyTorch capture wrote, without calibscope-cli."""

from collections import defaultdict
from dataclasses import dataclass

import h5py
import numpy as np


@dataclass
class Dataset:
    values: np.ndarray
    attributes: dict


def datasets(dump, key="name"):
    """For each layer, in the order of its batches and samples. Other keys are importance_of and weights_of."""
    found = []

    def visit(path, item):
        if isinstance(item, h5py.Dataset) and key in item.attrs:
            values = item[()]
            if item.attrs.get("dtype") == "bfloat16":
                values = (values.astype(np.int32) << 16).view(np.float32)
            parts = [int(part.split("_")[1]) for part in path.split("/") if part.startswith(("batch_", "sample_"))]
            found.append(((item.attrs.get("order", 0), parts), Dataset(values, dict(item.attrs))))

    with h5py.File(dump) as file:
        file.visititems(visit)
    layers = defaultdict(list)
    for _, dataset in sorted(found, key=lambda pair: pair[0]):
        layers[dataset.attributes[key]].append(dataset)
    return dict(layers)


def axes(dump):
    """The sample axis and token axis of each layer, on which all its datasets must agree."""
    found = {}
    for name, parts in datasets(dump).items():
        (found[name],) = {
            (part.attributes.get("sample_axis"), part.attributes.get("token_axis")) for part in parts
        }
    return found


def min_max(dump, codes=127):
    """Symmetric int8 entries, with the dump's ties."""
    return {
        name: {
            "type": "int8",
            "scale": max(float(np.abs(part.values).max()) for part in parts) / codes,
            "zero_point": 0,
            **{key: value for key, value in parts[0].attributes.items() if key == "scale_from"},
        }
        for name, parts in datasets(dump).items()
    }


def predicted_errors(dump, entries):
    """As docs/importance.md defines them."""
    layers, found = datasets(dump), {}
    for name, parts in datasets(dump, "importance_of").items():
        assert [part.values.shape for part in parts] == [part.values.shape for part in layers[name]]
        weights, values = (
            np.concatenate([part.values.ravel() for part in item]) for item in (parts, layers[name])
        )
        step = entries[name]["scale"]
        found[name] = float(np.sqrt(np.mean(weights * (np.rint(values / step) * step - values) ** 2)))
    return found
