"""AIMET and Paddle load what we write for them. A toolkit that does not import is skipped."""

import numpy as np
import pytest
from harness import cli, parse, report, scales, write_dump

VERSIONS = ["0.6.1", "1.0.0", "2.0.0"]


@pytest.fixture
def simulation(tmp_path):
    aimet = pytest.importorskip("aimet_onnx")
    import onnx
    import small_model

    model, dump, x = small_model.build(tmp_path)
    return aimet.QuantizationSimModel(onnx.load(model)), dump, x


def levels(entry):
    """The step and the value of the lowest code, which are the same for a signed grid and its unsigned twin."""
    lowest = -(entry["qmax"] + 1) if entry["qmin"] < 0 else 0
    return pytest.approx((entry["scale"], entry["scale"] * (lowest - entry["zero_point"])), rel=1e-6)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "scheme", ["uint8", "int8", "int8 --asymmetric", "uint8 --override conv=uint16 --override y=float"]
)
def test_aimet_loads_our_encodings(simulation, tmp_path, version, scheme):
    from aimet_onnx.quantsim import load_encodings_to_sim

    sim, dump, _ = simulation
    flags = ["--type", *scheme.split()]
    cli("calibrate", dump, *flags, "--format", f"aimet-{version}", "-o", tmp_path / "a.encodings")
    load_encodings_to_sim(sim, str(tmp_path / "a.encodings"), strict=False)
    for name, entry in scales(dump, *flags).items():
        quantizer = sim.qc_quantize_op_dict[name]
        if entry["type"] == "float":
            assert not quantizer.enabled or (quantizer.data_type.name, quantizer.bitwidth) == ("float", 16)
            continue
        (encoding,) = quantizer.get_encodings()
        assert quantizer.enabled
        assert (encoding.delta, encoding.delta * encoding.offset) == levels(entry)


@pytest.mark.parametrize("version", VERSIONS)
def test_we_load_aimets_encodings(simulation, tmp_path, version):
    sim, dump, x = simulation
    sim.compute_encodings([{"x": x}])
    sim.export(str(tmp_path), "theirs", encoding_version=version)
    for name, layer in report("compare", dump, "--import", tmp_path / "theirs.encodings")["layers"].items():
        (encoding,) = sim.qc_quantize_op_dict[name].get_encodings()
        assert (encoding.delta, encoding.delta * encoding.offset) == levels(layer["candidates"][-1])


def test_paddle_deploys_our_thresholds(tmp_path):
    paddle = pytest.importorskip("paddle")
    from paddle.static.quantization import PostTrainingQuantizationProgram

    x = np.random.default_rng(0).laplace(size=(4, 3, 8, 8)).astype("f4")
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            source = paddle.static.data("x", x.shape)
            hidden = paddle.static.nn.conv2d(source, 4, 1, bias_attr=False)
            output = paddle.static.nn.conv2d(hidden, 4, 1, bias_attr=False)
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        names = ["x", hidden.name, output.name]
        values = executor.run(program, feed={"x": x}, fetch_list=names[1:])
        dump = write_dump(tmp_path / "a.h5", dict(zip(names, [x, *values], strict=True)))

        thresholds = parse(cli("calibrate", dump, "--format", "paddle").stdout)
        scope = paddle.static.global_scope()
        weights = {
            item.name: float(np.abs(np.array(scope.find_var(item.name).get_tensor())).max())
            for item in program.all_parameters()
        }
        samples = [(0.1 * sample,) for sample in x]
        loader = paddle.io.DataLoader(samples, [source], paddle.CPUPlace(), return_list=False, batch_size=len(x))
        quantized = PostTrainingQuantizationProgram(
            executor,
            program,
            ["x"],
            [output],
            scope=scope,
            data_loader=loader,
            algo="abs_max",
            weight_quantize_type="abs_max",
            quantizable_op_type=["conv2d"],
            onnx_format=True,
            return_graph=False,
            scale_dict={**weights, **thresholds},
        ).quantize()
        deployed = {
            op.input("X")[0]: np.array(scope.find_var(op.input("Scale")[0]).get_tensor()).item() / 127
            for op in quantized.global_block().ops
            if op.type == "quantize_linear" and op.input("X")[0] in names
        }
    paddle.disable_static()
    assert {"x", hidden.name} <= set(deployed)
    assert deployed == {name: pytest.approx(scales(dump)[name]["scale"], rel=1e-6) for name in deployed}
