"""Our reproductions against the installed toolkits, on tensors that no recorded case has seen.

A toolkit that does not import is skipped. CALIBSCOPE_SEED draws other tensors.
"""

import os
import types

import numpy as np
import pytest
from harness import candidates, write_dump

DRAWS = {
    "normal": lambda random, size: random.normal(0.3, 2, size),
    "student": lambda random, size: random.standard_t(3, size),
    "relu": lambda random, size: np.maximum(random.laplace(size=size), 0),
    "skewed": lambda random, size: 0.02 - random.gamma(2, 0.01, size),
}
SEED = int(os.environ.get("CALIBSCOPE_SEED", "0"))


@pytest.fixture(params=[(name, draw) for name in DRAWS for draw in range(2)], ids=str)
def values(request):
    name, draw = request.param
    random = np.random.default_rng([SEED, draw, len(name)])
    return DRAWS[name](random, random.integers(20_000, 60_000)).astype(np.float32)


@pytest.fixture
def check(values, tmp_path):
    dump = write_dump(tmp_path / "a.h5", {"x": values})

    def compare(method, scheme, scale, zero_point):
        ours = candidates(dump, "--method", method, *scheme.split())[method]
        assert (ours["scale"], ours["zero_point"]) == (pytest.approx(float(scale), rel=1e-6), int(zero_point))

    return compare


@pytest.mark.parametrize("method", ["minmax", "mse"])
@pytest.mark.parametrize(
    ("scheme", "dtype", "symmetric", "grid"),
    [
        ("--type uint8", "quint8", False, {}),
        ("--type uint8 --symmetric", "quint8", True, {}),
        ("--full-range", "qint8", True, {}),
        ("--type int4 --asymmetric", "qint8", False, {"quant_min": -8, "quant_max": 7}),
        ("--type uint4 --symmetric", "quint8", True, {"quant_min": 0, "quant_max": 15}),
    ],
)
def test_pytorch(values, check, method, scheme, dtype, symmetric, grid):
    torch = pytest.importorskip("torch")
    observers = pytest.importorskip("torch.ao.quantization.observer")
    kind = observers.MinMaxObserver if method == "minmax" else observers.HistogramObserver
    qscheme = torch.per_tensor_symmetric if symmetric else torch.per_tensor_affine
    observer = kind(dtype=getattr(torch, dtype), qscheme=qscheme, **grid)
    observer(torch.from_numpy(values))
    check(f"{method}-pytorch", scheme, *observer.calculate_qparams())


@pytest.mark.parametrize(
    ("method", "collector"),
    [
        ("minmax-onnxruntime", None),
        ("kl-onnxruntime", ("entropy", False, 128)),
        ("kl-onnxruntime:bins=2048", ("entropy", False, 2048)),
        ("percentile-onnxruntime:99.9", ("percentile", True, 2048)),
        ("percentile-onnxruntime:99.9,absolute=false", ("percentile", False, 2048)),
    ],
)
def test_onnxruntime(values, check, method, collector):
    calibrate = pytest.importorskip("onnxruntime.quantization.calibrate")
    from onnx import TensorProto
    from onnxruntime.quantization import quant_utils

    low, high = values.min(), values.max()
    if collector:
        histograms = calibrate.HistogramCollector(*collector, 128, 99.9, "same")
        histograms.collect({"x": [values]})
        low, high = histograms.compute_collection_result()["x"][:2]
    for name, symmetric in (("INT8", True), ("INT8", False), ("UINT8", False), ("INT4", True), ("INT16", True)):
        grid = quant_utils.get_qmin_qmax_for_qType(getattr(TensorProto, name), symmetric=symmetric)
        zero_point, scale = quant_utils.compute_scale_zp(np.asarray(low), np.asarray(high), *grid, symmetric)
        check(method, f"--type {name.lower()} --{'symmetric' if symmetric else 'asymmetric'}", scale, zero_point)


@pytest.mark.parametrize("bits", [4, 8])
def test_paddle(values, check, bits):
    threshold_of = pytest.importorskip("paddle.static.quantization.cal_kl_threshold").cal_kl_threshold
    magnitudes = np.abs(values)
    edges = np.histogram([], bins=2048, range=(float(magnitudes.min()), float(magnitudes.max())))[1]
    threshold = threshold_of(np.histogram(magnitudes, bins=edges)[0], edges[1] - edges[0], bits)
    check("kl-paddle", f"--type int{bits}", threshold / (2 ** (bits - 1) - 1), 0)


@pytest.fixture(scope="module")
def ppq():
    # PPQ's exporters were written for an older onnx. Its observers do not use it.
    onnx = pytest.importorskip("onnx")
    if not hasattr(onnx, "mapping"):
        onnx.mapping = types.ModuleType("mapping")
    return pytest.importorskip("ppq")


@pytest.mark.parametrize("method", ["minmax", "kl", "percentile", "mse"])
@pytest.mark.parametrize("scheme", ["--full-range", "--full-range --power-of-two", "--type uint8"])
def test_ppq(ppq, values, check, method, scheme):
    import torch
    from ppq.lib import LinearQuantizationConfig
    from ppq.quantization.observer import OBSERVER_TABLE

    symmetric = "uint8" not in scheme
    if method == "kl" and not symmetric:
        scheme, symmetric = "", True
    grid = (0, 255) if not symmetric else (-128, 127) if scheme else (-127, 127)
    config = LinearQuantizationConfig(
        symmetrical=symmetric, power_of_2="two" in scheme, quant_min=grid[0], quant_max=grid[1], calibration=method
    )
    observer = OBSERVER_TABLE[method](ppq.Variable("x"), config)
    for _ in range(2 if method in ("kl", "mse") else 1):
        observer.observe(torch.from_numpy(values))
        observer.render_quantization_config()
    check(f"{method}-ppq", scheme, config.scale, config.offset)
