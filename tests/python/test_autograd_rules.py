"""Each operator's rule gives the values that ONNX Runtime gives."""

from dataclasses import dataclass

import networks
import numpy as np
import pytest
from networks import normal
from onnx import TensorProto, helper

from calibscope.errors import NoGradients
from calibscope.onnx.autograd.replay import RULES, Replay
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.float_paths import FloatPaths
from calibscope.onnx.layout import Layout
from calibscope.torch.importance import Probes

X, OTHER, ROWS = normal(2, 4, 6, 7), normal(4, 1, 7, seed=1), normal(5, 6)
POSITIVE, WITHIN_ONE, LINE, VOLUME = np.abs(X) + 0.5, 0.8 * np.tanh(X), X[:, :, 0], normal(1, 4, 3, 4, 5)
BY_CHANNEL, BY_COLUMN = normal(4, seed=2), normal(7, seed=3)
END = np.iinfo(np.int64).max


@dataclass
class Case:
    operator: str
    inputs: tuple
    opset: int
    outputs: int
    attributes: dict


def case(operator, *inputs, opset=18, outputs=1, **attributes):
    """The first float input is fed, and the others are constants. Lists hold int64."""
    return Case(operator, inputs, opset, outputs, attributes)


def floats(*values):
    return np.float32(values)


def scalar(value):
    return np.array(value, np.float32)


def arithmetic():
    for name in ("Abs", "Atan", "Cos", "Cosh", "Elu", "Erf", "Exp", "HardSigmoid", "HardSwish", "Identity"):
        yield case(name, X)
    for name in ("LeakyRelu", "Mish", "Neg", "Relu", "Selu", "Sigmoid", "Sin", "Sinh", "Softplus", "Softsign"):
        yield case(name, X)
    yield from (case(name, X) for name in ("Dropout", "LogSoftmax", "Softmax", "Tanh"))
    yield from (case(name, WITHIN_ONE) for name in ("Acos", "Asin", "Tan"))
    yield from (case(name, POSITIVE) for name in ("Log", "Reciprocal", "Sqrt"))
    yield from (case(name, X, OTHER) for name in ("Add", "Mul", "PRelu", "Sub"))
    yield from (case(name, X, OTHER, BY_COLUMN) for name in ("Max", "Mean", "Min", "Sum"))
    yield from (case(name, X, alpha=0.3) for name in ("Elu", "LeakyRelu"))
    yield from (case(name, X, axis=1) for name in ("LogSoftmax", "Softmax"))
    yield from (case("Gelu", X, opset=20, approximate=kind) for kind in ("none", "tanh"))
    yield from (case(f"com.microsoft.{name}", X) for name in ("FastGelu", "Gelu", "QuickGelu"))
    yield from (case(f"com.microsoft.{name}", X, BY_COLUMN) for name in ("BiasGelu", "FastGelu"))
    yield case("Selu", X, alpha=1.2, gamma=2.0)
    yield case("HardSigmoid", X, alpha=1 / 6, beta=0.4)
    yield case("Div", X, POSITIVE)
    yield case("Pow", POSITIVE, OTHER)
    yield case("Pow", X, np.array(3))
    yield case("Where", OTHER > 0, X, scalar(-3))
    yield case("Clip", X, scalar(-0.5), scalar(1))
    yield case("Clip", X, None, scalar(1))
    yield case("Cast", X, to=TensorProto.FLOAT)
    yield case("CastLike", X, BY_COLUMN)
    yield case("CumSum", X, np.array(-1))
    yield case("CumSum", X, np.array(1), exclusive=1, reverse=1)
    yield case("MatMul", X, normal(4, 7, 3))
    yield case("MatMul", X, BY_COLUMN)
    yield case("Gemm", ROWS, normal(6, 3))
    yield case("Gemm", ROWS, normal(7, 5), BY_COLUMN, transA=1, transB=1, alpha=0.5, beta=2.0)
    yield case("Einsum", X, normal(4, 7, 3), equation="bhqd,hdk->bqhk")
    for name in ("L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Sum", "SumSquare"):
        yield case(f"Reduce{name}", X, [1, -1], keepdims=0)
        yield case(f"Reduce{name}", X)
    yield case("ReduceMean", X, opset=13, axes=[-1])
    yield case("ReduceSum", X, noop_with_empty_axes=1)


def layers():
    yield case("Conv", X, normal(6, 4, 3, 3), normal(6), pads=[1, 0, 2, 1], strides=[2, 1])
    yield case("Conv", X, normal(6, 2, 2, 3), group=2, dilations=[2, 1])
    yield case("Conv", LINE, normal(3, 4, 3), pads=[1, 1])
    yield case("Conv", VOLUME, normal(3, 4, 2, 2, 2))
    yield case("ConvTranspose", X, normal(4, 3, 3, 3), normal(3), strides=[2, 2], pads=[1, 0, 1, 2])
    yield case("ConvTranspose", X, normal(4, 3, 2, 3), group=2, strides=[2, 3], output_padding=[1, 2])
    for padding in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield case("Conv", X, normal(3, 4, 3, 2), strides=[2, 2], auto_pad=padding)
    for name in ("AveragePool", "MaxPool"):
        yield case(name, X, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
        yield case(name, X, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1)
        yield case(name, X, kernel_shape=[3, 2], strides=[2, 2], auto_pad="SAME_UPPER")
        yield case(name, X, opset=19, kernel_shape=[2, 2], dilations=[2, 2])
        yield case(name, LINE, kernel_shape=[2])
        yield case(f"Global{name}", X)
    yield case("AveragePool", X, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1)
    yield case("BatchNormalization", X, BY_CHANNEL, normal(4), normal(4, seed=5), floats(1, 2, 3, 4), epsilon=0.1)
    yield case("InstanceNormalization", X, BY_CHANNEL, normal(4), epsilon=0.1)
    yield case("GroupNormalization", X, BY_CHANNEL, normal(4), opset=21, num_groups=2)
    yield case("LayerNormalization", X, BY_COLUMN, normal(7), epsilon=0.1)
    yield case("LayerNormalization", X, normal(6, 7), axis=2)
    yield case("RMSNormalization", X, BY_COLUMN, opset=23, epsilon=0.1)
    yield case("SimplifiedLayerNormalization", X, BY_COLUMN, epsilon=0.1)
    yield case("LpNormalization", X)
    yield case("LpNormalization", X, p=1, axis=1)


def moves():
    yield case("Compress", X, np.array([True, False, True]), axis=1)
    yield case("Compress", X, BY_COLUMN > 0)
    yield case("Concat", X, POSITIVE, axis=-2)
    yield from (case("DepthToSpace", normal(1, 12, 2, 3), blocksize=2, mode=mode) for mode in ("DCR", "CRD"))
    yield case("SpaceToDepth", normal(1, 3, 4, 6), blocksize=2)
    yield case("Expand", OTHER, [2, 1, 3, 1])
    yield from (case("Flatten", X, axis=axis) for axis in (0, 1, -1))
    yield case("Gather", X, [[0, -1], [2, 2]], axis=-2)
    yield case("Gather", X, np.array(1))
    yield case("GatherElements", ROWS, [[0, -1], [2, 2]], axis=1)
    yield case("GatherND", X, [[0, -1], [1, 2]])
    yield case("GatherND", X, [[[1], [3]], [[0], [2]]], batch_dims=1)
    yield from (case("Pad", X, [0, 0, 1, 2, 0, 0, 2, 0], mode=mode) for mode in ("constant", "edge", "reflect"))
    yield case("Pad", X, [1, -2, -1, 3], scalar(5), [1, -1])
    yield case("Reshape", X, [0, -1, 7])
    for reduction in ("none", "add"):
        yield case("ScatterElements", ROWS, [[0, -1], [2, 3]], normal(2, 2), axis=1, reduction=reduction)
        yield case("ScatterND", ROWS, [[3], [0]], normal(2, 6), reduction=reduction)
    yield case("Slice", X, [1, -3], [END, -1])
    yield case("Slice", X, [-1, 1], [-END, 100], [2, -1], [-1, 2])
    yield case("Split", X, [1, 3], axis=1, outputs=2)
    yield case("Split", X, axis=-1, outputs=3, num_outputs=3)
    yield case("Split", X, opset=13, outputs=2)
    yield case("Squeeze", OTHER, [-2])
    yield case("Squeeze", OTHER)
    yield case("Unsqueeze", X, [0, -1])
    yield case("Tile", ROWS, [2, 3])
    yield case("TopK", X, [3], outputs=2)
    yield case("TopK", X, [2], outputs=2, axis=1, largest=0)
    yield case("Transpose", X)
    yield case("Transpose", X, perm=[0, 2, 3, 1])
    yield case("Trilu", X)
    yield case("Trilu", X, np.array(-1), upper=0)


def sampling():
    for places in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"):
        for mode in ("nearest", "linear", "cubic"):
            options = {"mode": mode, "coordinate_transformation_mode": places}
            yield case("Resize", X, None, floats(1, 1, 2, 1.5), **options)
            yield case("Resize", X, None, None, [2, 4, 5, 12], **options)
    for mode in ("floor", "ceil", "round_prefer_ceil"):
        yield case("Resize", X, None, floats(2, 2), axes=[2, 3], nearest_mode=mode)
    grid = normal(2, 3, 5, 2, seed=4)
    yield case("GridSample", X, grid)
    yield case("GridSample", X, grid, opset=20, mode="cubic", padding_mode="reflection", align_corners=1)
    yield case("GridSample", X, grid, mode="nearest", padding_mode="border")
    regions = floats([0.5, 1, 9, 7], [4, 4, 15, 13], [3, 3, 3.5, 3.2])
    for opset in (13, 16):
        for ratio in (0, 2):
            options = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "sampling_ratio": ratio}
            yield case("RoiAlign", X, regions, [0, 1, 1], opset=opset, **options)


CASES = [*arithmetic(), *layers(), *moves(), *sampling()]


def saved(item, path):
    """Returns the fed input and the names of the float outputs."""
    arrays = {
        f"input{index}": np.asarray(values) for index, values in enumerate(item.inputs) if values is not None
    }
    fed = next(name for name, values in arrays.items() if values.dtype == np.float32)
    names = [
        "x" if name == fed else name * (name in arrays) for name in (f"input{i}" for i in range(len(item.inputs)))
    ]
    x, outputs = arrays.pop(fed), [f"y{index}" for index in range(item.outputs)]
    domain, _, op_type = item.operator.rpartition(".")
    only = helper.make_node(op_type, names, outputs, domain=domain, **item.attributes)
    outputs = outputs[: 1 if op_type == "TopK" else None]
    networks.save(path, [only], {"x": list(x.shape)}, dict.fromkeys(outputs), arrays, item.opset)
    return x, outputs


def replayed(path, x, outputs):
    facts = Facts(load_float(path))
    replay = Replay(facts, Layout([], {}), FloatPaths(facts.model, ["x"], outputs), outputs)
    return replay.forward({"x": x}, Probes())


def test_every_rule_has_a_case():
    assert {item.operator for item in CASES} == RULES.keys()


@pytest.mark.parametrize("item", CASES, ids=lambda item: item.operator)
def test_a_rule_agrees_with_onnx_runtime(tmp_path, item):
    path = tmp_path / "m.onnx"
    x, outputs = saved(item, path)
    for name, found in replayed(path, x, outputs).items():
        assert found.requires_grad
        np.testing.assert_allclose(found.detach(), networks.run(path, {"x": x}, name), rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (case("LRN", X, size=3), "no rule for LRN"),
        (case("Resize", X, None, floats(1, 1, 0.5, 0.5), mode="linear", antialias=1), "antialiasing in Resize"),
        (case("ScatterND", ROWS, [[3]], normal(1, 6), reduction="mul"), "the reduction mul in ScatterND"),
    ],
)
def test_what_has_no_rule_is_named(tmp_path, item, message):
    with pytest.raises(NoGradients, match=message):
        replayed(tmp_path / "m.onnx", *saved(item, tmp_path / "m.onnx"))
