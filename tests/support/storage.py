"""Writes arrays in the number types and filters that dumps come in, without HDF5 plugins."""

import ctypes
import ctypes.util
import itertools

import h5py
import numpy as np

TYPES = (
    "<f2",
    ">f2",
    "<f4",
    ">f4",
    "<f8",
    ">f8",
    "<i1",
    ">i2",
    "<i4",
    "bf16-bits",
    "bf16-opaque",
    "bf16",
    "e4m3",
    "e5m2",
)
CODECS = {"lz4": 32004, "zstd": 32015, "blosc": 32001, "lzf": 32000}
Size = ctypes.c_size_t


def _float_type(size, exponent_bits, mantissa_bits):
    number = h5py.h5t.IEEE_F32LE.copy()
    number.set_fields(8 * size - 1, mantissa_bits, exponent_bits, 0, mantissa_bits)
    number.set_precision(8 * size)
    number.set_size(size)
    number.set_ebias(2 ** (exponent_bits - 1) - 1)
    return number


def encode(values, name):
    """The stored array, its HDF5 type and its attributes. Whole numbers up to 8 survive in every type."""
    bfloat = (values.astype("<f4").view("<u4") >> 16).astype("<u2")
    half = values.astype("<f2").view("<u2")
    if name == "bf16":
        return bfloat, _float_type(2, 8, 7), {}
    if name == "e5m2":
        return (half >> 8).astype("u1"), _float_type(1, 5, 2), {}
    if name == "e4m3":
        magnitude = np.where(values == 0, 0, (half >> 7 & 0xFF) - (8 << 3))
        return (half >> 8 & 0x80 | magnitude).astype("u1"), _float_type(1, 4, 3), {}
    stored = (
        {"bf16-bits": bfloat, "bf16-opaque": bfloat.view("V2")}[name] if "bf16" in name else values.astype(name)
    )
    return stored, h5py.h5t.py_create(stored.dtype), {"dtype": "torch.bfloat16"} if "bf16" in name else {}


def compress(raw, codec):
    library = ctypes.CDLL(ctypes.util.find_library(codec))
    room = 2 * len(raw) + 1024
    output = ctypes.create_string_buffer(room)
    if codec == "zstd":
        size = library.ZSTD_compress(output, Size(room), raw, Size(len(raw)), 1)
    elif codec == "blosc":
        size = library.blosc_compress_ctx(
            5, 1, Size(2), Size(len(raw)), raw, output, Size(room), b"lz4", Size(0), 1
        )
    elif codec == "lzf":
        size = library.lzf_compress(raw, len(raw), output, room)
    else:
        size = library.LZ4_compress_default(raw, output, len(raw), room)
        block = output.raw[:size] if size < len(raw) else raw
        return len(raw).to_bytes(8, "big") + len(raw).to_bytes(4, "big") + len(block).to_bytes(4, "big") + block
    return output.raw[:size]


def create(file, path, shape, number, chunks=None, filters=(), layout=None):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if layout is not None:
        properties.set_layout(layout)
    if chunks:
        properties.set_chunk(chunks)
    for name in filters:
        if name in CODECS:
            properties.set_filter(CODECS[name], h5py.h5z.FLAG_OPTIONAL)
        else:
            {
                "shuffle": properties.set_shuffle,
                "gzip": properties.set_deflate,
                "fletcher32": properties.set_fletcher32,
            }[name]()
    links = h5py.h5p.create(h5py.h5p.LINK_CREATE)
    links.set_create_intermediate_group(True)
    return h5py.h5d.create(
        file.id, path.encode(), number, h5py.h5s.create_simple(shape), dcpl=properties, lcpl=links
    )


def write(file, path, values, type_name, chunks=None, filters=(), layout=None, spare_rows=0):
    """`spare_rows` are declared but never written. A codec of CODECS may follow only shuffle."""
    stored, number, attributes = encode(values, type_name)
    dataset = create(file, path, (len(stored) + spare_rows, *stored.shape[1:]), number, chunks, filters, layout)
    if filters and filters[-1] in CODECS:
        for corner in itertools.product(
            *(range(0, n, step) for n, step in zip(stored.shape, chunks, strict=True))
        ):
            part = stored[tuple(slice(start, start + step) for start, step in zip(corner, chunks, strict=True))]
            # What overhangs the dataset must never be counted, so it is not zero.
            chunk = np.full(np.prod(chunks) * stored.itemsize, 0x55, "u1").view(stored.dtype).reshape(chunks)
            chunk[tuple(map(slice, part.shape))] = part
            raw = chunk.view("u1").reshape(-1, stored.itemsize)
            dataset.write_direct_chunk(
                corner, compress((raw.T if "shuffle" in filters else raw).tobytes(), filters[-1])
            )
    else:
        region = dataset.get_space()
        region.select_hyperslab((0,) * stored.ndim, stored.shape)
        dataset.write(h5py.h5s.create_simple(stored.shape), region, np.ascontiguousarray(stored), mtype=number)
    h5py.Dataset(dataset).attrs.update(attributes)
