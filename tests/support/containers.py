"""Writes arrays as .npy trees, .npz archives and safetensors files."""

import io
import json

import numpy as np

SAFETENSORS_KINDS = {"f": "F", "i": "I", "u": "U"}
ONES = np.ones((2, 3), "f4")


def whole_numbers(shape, seed=0):
    """Their sums are exact in any order. A few stand out, so that a value in the wrong place shows."""
    random = np.random.default_rng(seed)
    values = random.integers(-8, 9, shape).astype("f4")
    values.flat[random.integers(values.size, size=5)] = [50, -60, 70, -80, 90]
    return values


def npy_bytes(values, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(values), version)
    return stream.getvalue()


def npy_with_header(header, values=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + values


def safetensors_bytes(header, values):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return len(text).to_bytes(8, "little") + text + values


def write_tree(folder, layers):
    for name, values in layers.items():
        path = folder / f"{name}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, values)
    return folder


def write_npz(stem, layers, save=np.savez):
    path = stem.with_name(f"{stem.name}.npz")
    save(path, **layers)
    return path


def write_deflated_npz(stem, layers):
    return write_npz(stem, layers, np.savez_compressed)


def write_safetensors(stem, layers, dtype=None):
    """`dtype` is the format's name for what the bits of the arrays stand for."""
    header, parts, end = {"__metadata__": {"format": "pt"}}, [], 0
    for name, given in layers.items():
        values = np.asarray(given)
        kind = values.dtype.kind
        own = "BOOL" if kind == "b" else f"{SAFETENSORS_KINDS[kind]}{8 * values.itemsize}"
        header[name] = {"dtype": dtype or own, "shape": values.shape, "data_offsets": [end, end + values.nbytes]}
        parts.append(values.astype(values.dtype.newbyteorder("<")).tobytes())
        end += values.nbytes
    path = stem.with_name(f"{stem.name}.safetensors")
    path.write_bytes(safetensors_bytes(header, b"".join(parts)))
    return path


NUMPY_WRITERS = [write_tree, write_npz, write_deflated_npz]
WRITERS = [*NUMPY_WRITERS, write_safetensors]
