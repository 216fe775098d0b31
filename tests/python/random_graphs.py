"""Small valid ONNX models drawn from a seed, in the many ways in which exporters write the same things."""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SAMPLES = 16
OPSETS = (9, 10, 11, 12, 13, 14, 17, 18, 20, 21)


class Draft:
    """A chain of blocks. `last` is the tensor that the next block reads, and `shape` is that of one sample."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick(*OPSETS)
        self.nodes, self.weights, self.functions, self.domains = [], [], [], {}
        self.names, self.squares, self.allows_float16 = 0, {}, True
        self.shape = self.pick([12], [5, 12], [2, 3, 7], [4, 8, 8], [3, 8, 8], [4, 9])
        self.is_image = self.shape[-1] in (8, 9)
        self.input_shape, self.last = list(self.shape), "x"
        self.outputs = []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, share=0.5):
        return self.random.random() < share

    def name(self):
        self.names += 1
        return self.pick("t{}", "/block.{}/out:0", "{}", "x_scale_{}").format(self.names)

    def normal(self, *shape, fan_in=1):
        return np.asarray(self.random.standard_normal(shape) / math.sqrt(fan_in), np.float32)

    def add(self, op_type, *inputs, outputs=1, domain="", **attributes):
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, domain=domain, **attributes))
        if domain:
            self.domains[domain] = 1
        return names if outputs > 1 else names[0]

    def step(self, op_type, *inputs, **attributes):
        self.last = self.add(op_type, self.last, *inputs, **attributes)

    def stored(self, values):
        self.weights.append(numpy_helper.from_array(np.asarray(values, order="C"), self.name()))
        return self.weights[-1].name

    def integers(self, *values):
        return self.stored(np.array(values, np.int64))

    def constant(self, values):
        values = np.asarray(values, np.float32)
        form = self.pick("stored", "stored", "node", "identity", "transposed", "attribute")
        if form == "attribute" and values.ndim < 2 and self.opset >= 12:
            self.allows_float16 = False
            return self.add("Constant", **{"value_floats" if values.ndim else "value_float": values.tolist()})
        if form == "node":
            return self.add("Constant", value=numpy_helper.from_array(values))
        if form == "transposed" and values.ndim > 1:
            return self.add("Transpose", self.stored(values.T))
        return self.add("Identity", self.stored(values)) if form == "identity" else self.stored(values)

    def with_axes(self, op_type, since, source, axes, **attributes):
        if self.opset >= since:
            return self.add(op_type, source, self.integers(*axes), **attributes)
        return self.add(op_type, source, axes=axes, **attributes)

    def reshape(self, *shape):
        self.step("Reshape", self.integers(-1, *shape))


def matmul(draft):
    *leading, width = draft.shape
    columns = draft.pick(8, 11, 16)
    batch = leading[-2:-1] if draft.chance(0.3) else [1] if draft.chance(0.15) and leading else []
    weight = draft.normal(*batch, width, columns, fan_in=width)
    weight[..., 0] *= draft.chance(0.8)
    draft.step("MatMul", draft.constant(weight))
    draft.shape = [*leading, columns]
    if draft.chance(0.7):
        bias = draft.constant(draft.normal(*draft.pick([columns], [1, columns], [], draft.shape)) / 2)
        draft.last = draft.add("Add", *draft.random.permutation([draft.last, bias]).tolist())


def shared_matmul(draft):
    width = draft.shape[-1]
    if width not in draft.squares:
        draft.squares[width] = draft.constant(np.linalg.qr(draft.normal(width, width))[0])
    draft.step("MatMul", draft.squares[width])
    draft.step("Tanh")
    draft.step("MatMul", draft.add("Transpose", draft.squares[width]) if draft.chance() else draft.squares[width])


def left_matmul(draft):
    if len(draft.shape) > 1:
        rows = draft.shape[-2]
        draft.last = draft.add("MatMul", draft.constant(draft.normal(4, rows, fan_in=rows)), draft.last)
        draft.shape[-2] = 4


def gemm(draft):
    *leading, width = draft.shape
    columns, turns_input, turns_weight = draft.pick(8, 9), draft.chance(0.2), draft.chance()
    draft.reshape(width)
    own = (
        draft.add("MatMul", draft.last, draft.constant(draft.normal(width, columns, fan_in=width)))
        if draft.chance(0.15)
        else None
    )
    shapes = [[columns], [1, columns], [1], [], [1, 1], *[None] * (draft.opset >= 11)]
    shape = draft.pick(*shapes)
    bias = [own] if own else [] if shape is None else [draft.constant(draft.normal(*shape) / 2)]
    if turns_input:
        draft.step("Transpose")
    weight = draft.normal(width, columns, fan_in=width)
    factors = {"alpha": draft.pick(1.0, 1.0, 0.5, -2.0), "beta": draft.pick(1.0, 1.0, 2.0, 0.0)}
    weight = draft.constant(weight.T if turns_weight else weight)
    draft.step("Gemm", weight, *bias, transA=int(turns_input), transB=int(turns_weight), **factors)
    draft.shape = [*leading, columns]
    draft.reshape(*draft.shape)


def activation(draft):
    kind = draft.pick("Relu", "Relu", "Clip", "LeakyRelu", "Tanh", "Gelu", "Swish")
    low, high = draft.pick((0.0, 6.0), (-1.0, 1.5), (0.1, 2.0))
    if kind == "Clip" and draft.opset >= 11:
        draft.step("Clip", draft.constant(low), draft.constant(high))
    elif kind == "Clip":
        draft.step("Clip", min=low, max=high)
    elif kind == "Swish":
        draft.step("Mul", draft.add("Sigmoid", draft.last))
    else:
        draft.step(kind, domain="com.microsoft" if kind == "Gelu" else "")


def norm(draft):
    width = draft.shape[-1]
    gain, shift = draft.constant(1 + draft.normal(width) / 4), draft.constant(draft.normal(width) / 4)
    if draft.opset >= 17 and draft.chance():
        draft.step("LayerNormalization", gain, *[shift] * draft.chance(), epsilon=0.1)
        return
    power = draft.with_axes("ReduceMean", 18, draft.add("Mul", draft.last, draft.last), [len(draft.shape)])
    draft.step("Div", draft.add("Sqrt", draft.add("Add", power, draft.constant(0.1))))
    draft.step("Mul", gain)
    draft.step("Add", shift)


def masked_softmax(draft):
    width = draft.shape[-1]
    hidden = np.arange(width) % 3 == 1
    huge, form = draft.pick(-1e4, -6e4), draft.pick("where", "add", "log", "none")
    if form == "where":
        draft.last = draft.add("Where", draft.stored(hidden), draft.constant(huge), draft.last)
    elif form == "add":
        draft.step("Add", draft.add("Mul", draft.constant(hidden), draft.constant(huge)))
    elif form == "log":
        draft.step("Add", draft.add("Log", draft.constant(~hidden)))
    draft.step("Softmax", axis=len(draft.shape))
    draft.step("Mul", draft.constant(width / 3))


def residual(draft):
    before, width = draft.last, draft.shape[-1]
    gate, up = (draft.add("MatMul", before, draft.constant(draft.normal(width, 10, fan_in=width))) for _ in "12")
    inner = draft.add("Mul", draft.add("Sigmoid", gate), up)
    draft.step("Add", draft.add("MatMul", inner, draft.constant(draft.normal(10, width, fan_in=10))))


def branch(draft):
    """Its bodies read a tensor and a weight from outside, and have one of their own."""
    width = draft.shape[-1]
    outer = draft.stored(draft.normal(width, width, fan_in=width))

    def body(inner):
        own = [numpy_helper.from_array(draft.normal(width, width, fan_in=width), draft.name())] * inner
        node = helper.make_node("MatMul", [draft.last, own[0].name if inner else outer], [draft.name()])
        return helper.make_graph(
            [node],
            node.output[0],
            [],
            [helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None)],
            own,
        )

    total = draft.add("ReduceSum", draft.add("Abs", draft.last), keepdims=0)
    condition = draft.add(draft.pick("Less", "Greater"), total, draft.stored(np.float32(-1)))
    draft.last = draft.add("If", condition, then_branch=body(True), else_branch=body(False))
    draft.allows_float16 = False


def function(draft):
    width, name = draft.shape[-1], f"Project{draft.names}"
    axes = {} if draft.opset >= 18 else {"axes": [len(draft.shape)]}
    nodes = [
        helper.make_node("Constant", [], ["axes"], value=numpy_helper.from_array(np.array([-1]))),
        helper.make_node("ReduceMean", ["p"] if axes else ["p", "axes"], ["mean"], **axes),
        helper.make_node("Sub", ["p", "mean"], ["centred"]),
        helper.make_node("MatMul", ["centred", "w"], ["q"]),
    ]
    draft.functions.append(
        helper.make_function("local", name, ["p", "w"], ["q"], nodes, [helper.make_opsetid("", draft.opset)])
    )
    draft.step(name, draft.constant(draft.normal(width, width, fan_in=width)), domain="local")


def convolution(draft, channels=None):
    inputs, *space = draft.shape
    groups = draft.pick(*(count for count in (1, 1, 2, inputs) if inputs % count == 0))
    channels, kernel = channels or groups * draft.pick(1, 2, 4) * (4 if groups == 1 else 1), draft.pick(1, 3)
    weight = draft.normal(
        channels, inputs // groups, *[kernel] * len(space), fan_in=inputs // groups * kernel ** len(space)
    )
    padding = draft.pick({"pads": [kernel // 2] * 2 * len(space)}, {"auto_pad": "SAME_UPPER"})
    bias = [draft.constant(draft.normal(channels) / 2)] * draft.chance(0.7)
    draft.step("Conv", draft.constant(weight), *bias, group=groups, **padding)
    draft.shape = [channels, *space]


def transposed_convolution(draft):
    inputs, *space = draft.shape
    groups = 2 if inputs % 2 == 0 and draft.chance() else 1
    weight = draft.constant(draft.normal(inputs, 2, *[2] * len(space), fan_in=inputs // groups))
    bias = [draft.constant(draft.normal(2 * groups) / 2)] * draft.chance()
    draft.step("ConvTranspose", weight, *bias, group=groups, strides=[2] * len(space))
    draft.shape = [2 * groups, *(2 * extent for extent in space)]


def joined_convolutions(draft):
    before, channels = draft.last, draft.shape[0]
    convolution(draft, channels)
    if draft.chance():
        draft.step("Add", before)
    else:
        draft.step("Concat", before, axis=1)
        draft.shape[0] *= 2


def pooling(draft):
    axes = len(draft.shape) - 1
    pads = [0, 0, *[1] * axes] * 2
    if draft.chance(0.3) and draft.opset >= 11:
        draft.step("Pad", draft.integers(*pads), draft.constant(-6e4))
        draft.step("MaxPool", kernel_shape=[3] * axes)
    elif draft.chance(0.3):
        draft.step(
            "Pad", *[draft.integers(*pads)] * (draft.opset >= 11), **{} if draft.opset >= 11 else {"pads": pads}
        )
        draft.step("AveragePool", kernel_shape=[3] * axes)
    else:
        draft.step(draft.pick("MaxPool", "AveragePool"), kernel_shape=[3] * axes, pads=[1] * 2 * axes)


def resize(draft):
    if len(draft.shape) != 3:
        return
    factor = draft.pick(2, 1.5) if draft.opset < 10 or draft.shape[1] < 8 else draft.pick(2, 1.5, 0.75)
    scales = draft.stored(np.float32([1, 1, factor, factor]))
    unused = [draft.stored(np.float32([])) if draft.opset < 13 else ""] * (draft.opset >= 11)
    draft.step("Upsample" if draft.opset < 10 else "Resize", *unused, scales, mode=draft.pick("nearest", "linear"))
    draft.shape[1:] = [int(extent * factor) for extent in draft.shape[1:]]
    draft.allows_float16 = False


def batch_norm(draft):
    channels = draft.shape[0]
    gain, shift, mean = (draft.constant(base + draft.normal(channels) / 4) for base in (1, 0, 0))
    draft.step("BatchNormalization", gain, shift, mean, draft.constant(np.full(channels, 1.5)))


PRODUCTS = (matmul, gemm, shared_matmul, residual, function)
AROUND_PRODUCTS = (*PRODUCTS, left_matmul, activation, activation, norm, masked_softmax, branch)
CONVOLUTIONS = (convolution, joined_convolutions)
AROUND_CONVOLUTIONS = (*CONVOLUTIONS, transposed_convolution, activation, activation, pooling, resize, batch_norm)


def _as_float16(graph):
    for tensor in [
        *graph.initializer,
        *(item.t for node in graph.node for item in node.attribute if item.HasField("t")),
    ]:
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for item in (*graph.input, *graph.output):
        if item.type.tensor_type.elem_type == TensorProto.FLOAT:
            item.type.tensor_type.elem_type = TensorProto.FLOAT16


def draw(seed, path):
    """Writes a model, and returns inputs for it."""
    draft = Draft(seed)
    main, others = (CONVOLUTIONS, AROUND_CONVOLUTIONS) if draft.is_image else (PRODUCTS, AROUND_PRODUCTS)
    outputs = {}
    for blocks in (others, main, others, others, main)[draft.pick(0, 1) : draft.pick(3, 4, 5, 5)]:
        draft.pick(*blocks)(draft)
        if draft.chance(0.1) and draft.last != "x":
            outputs[draft.last] = list(draft.shape)
    outputs[draft.last] = draft.shape

    batch = draft.pick("batch", "batch", None, SAMPLES)
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, *draft.input_shape])]
    if draft.chance(0.15):
        inputs += [helper.make_tensor_value_info(item.name, item.data_type, item.dims) for item in draft.weights]
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, *shape]) for name, shape in outputs.items()
    ]
    graph = helper.make_graph(draft.nodes, "drawn", inputs, ends, draft.weights)
    is_half = draft.allows_float16 and draft.opset >= 13 and draft.chance(0.3)
    if is_half:
        _as_float16(graph)
    opsets = [helper.make_opsetid(*item) for item in {"": draft.opset, **draft.domains}.items()]
    model = helper.make_model(
        graph, opset_imports=opsets, functions=draft.functions, ir_version=10 if draft.opset > 20 else 9
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path, save_as_external_data=draft.chance(0.25), location="weights.bin", size_threshold=200)

    # Channels of unlike widths and means give smoothing and bias correction something to do.
    channels = (
        [draft.input_shape[0], *[1] * (len(draft.input_shape) - 1)] if draft.is_image else draft.input_shape[-1:]
    )
    values = (draft.normal(SAMPLES, *draft.input_shape) + draft.normal(*channels) / 2) * np.exp(
        draft.normal(*channels) / 3
    )
    return {"x": values.astype(np.float16 if is_half else np.float32)}
