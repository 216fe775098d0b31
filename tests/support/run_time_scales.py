"""Run-time scales by their definitions, with the element casts of ml_dtypes."""

import ml_dtypes
import numpy as np

E4M3, E5M2, E2M1 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn
ELEMENTS = {"fp8-e4m3": E4M3, "fp8-e5m2": E5M2, "mxfp8": E4M3, "mxfp4": E2M1, "nvfp4": E2M1}

SCHEMES = [
    "--dynamic",
    "--dynamic --type int4 --full-range",
    "--dynamic --type uint8",
    "--dynamic --type uint8 --symmetric",
    "--dynamic --asymmetric",
    "--dynamic --type fp8-e4m3",
    "--dynamic --type fp8-e5m2",
    "--type mxfp8",
    "--type mxfp8 --mx-scale ceil",
    "--type mxfp4",
    "--type mxfp4 --mx-scale ceil",
    "--type nvfp4",
    "--type nvfp4 --method percentile:99",
]


def activations(shape=(4, 12, 96), seed=0):
    """Tokens of very different sizes, one that is zero, and one full of ties."""
    random = np.random.default_rng(seed)
    x = random.standard_t(4, shape) * random.lognormal(0, 2, (*shape[:-1], 1))
    x[0, 1], x[0, 2] = 0, (np.arange(shape[-1]) % 57 - 28) / 4
    return x.astype(np.float32)


def cast(values, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    return values.clip(-largest, largest).astype(dtype).astype(np.float32)


def rounded_blocks(x, entry):
    f32, kind, qmin, qmax = np.float32, entry["type"], entry["qmin"], entry["qmax"]
    low, high = x.min(-1, keepdims=True, initial=0), x.max(-1, keepdims=True, initial=0)
    peak, tiny = np.maximum(-low, high), np.finfo(f32).tiny
    if kind == "nvfp4":
        common = f32(entry["global_scale"])
        own = cast(np.maximum(peak / f32(6) / common, f32(2**-6)), E4M3)
        return cast(x * (f32(1) / common / own), E2M1) * (common * own)
    if kind.startswith("mx"):
        with np.errstate(divide="ignore"):
            floor = np.floor(np.log2(peak.astype(float))) - np.floor(np.log2(qmax))
            ceil = np.ceil(np.log2((peak / f32(qmax)).astype(float)))
        scale = (2.0 ** (ceil if entry["mx_scale"] == "ceil" else floor).clip(-127, 127)).astype(f32)
        return cast(x / scale, ELEMENTS[kind]) * scale
    if entry["symmetric"]:
        scale, zero = np.maximum(high / f32(qmax) if qmin == 0 else peak / f32((qmax - qmin) / 2), tiny), f32(0)
    else:
        scale = np.maximum((high - low) / f32(qmax - qmin), tiny)
        zero = np.rint(f32(qmin) - low / scale)
    if kind in ELEMENTS:
        return cast(x / scale, ELEMENTS[kind]) * scale
    return ((np.rint(x / scale) + zero).clip(qmin, qmax) - zero) * scale


def rounded(x, entry):
    """For an entry of the scale JSON. A row's last block may be short."""
    length = {"mxfp8": 32, "mxfp4": 32, "nvfp4": 16}.get(entry["type"], x.shape[-1])
    return np.concatenate(
        [rounded_blocks(part, entry) for part in np.split(x, range(length, x.shape[-1], length), -1)], -1
    )


def mse(x, entry):
    return np.mean((rounded(x, entry).astype(float) - x) ** 2)
