"""Records the activations of an ONNX model that ONNX Runtime would quantize."""

from pathlib import Path

import onnx

from calibscope.errors import Error, listed
from calibscope.io.files import PathLike
from calibscope.io.recording import Recording
from calibscope.name_filter import Patterns, matches, warn_of_unmatched
from calibscope.onnx.float_model import load_float
from calibscope.onnx.inputs import Batches, Inputs, files_among
from calibscope.onnx.model import Model
from calibscope.onnx.quantizer import Layout, narrowed, survey
from calibscope.onnx.session import Session
from calibscope.progress import ProgressCallback, counting, ignore_progress

_CHANNELS_FIRST = {
    "AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "GlobalAveragePool", "InstanceNormalization",
    "MaxPool",
}  # fmt: skip
_CHANNELS_LAST = {"Gemm", "LayerNormalization", "MatMul"}
_KEEPS_AXES = {
    "Add",
    "Clip",
    "Concat",
    "Div",
    "Erf",
    "LeakyRelu",
    "Mul",
    "Pad",
    "Relu",
    "Resize",
    "Sigmoid",
    "Sub",
    "Tanh",
}


def _channel_axes(model: Model) -> dict[str, int]:
    axes: dict[str, int] = {}
    for node in model.graph.node:
        inherited = [axes[name] for name in node.input if name in axes]
        if node.op_type in _CHANNELS_FIRST | _CHANNELS_LAST:
            axis = axes[node.output[0]] = 1 if node.op_type in _CHANNELS_FIRST else -1
            axes.setdefault(node.input[0], axis)
        elif node.op_type in _KEEPS_AXES and inherited:
            axes[node.output[0]] = inherited[0]
    return axes


def _graph_facts(model: Model, layout: Layout) -> dict[str, dict[str, int | str]]:
    op_types = {name: node.op_type for node in model.graph.node for name in node.output}
    facts: dict[str, dict[str, int | str]] = {
        name: {"op_type": op_types.get(name, "Input"), "order": order} for order, name in enumerate(layout.tensors)
    }
    for attribute, owners in (("scale_from", layout.scale_from), ("fused_into", layout.fused_into)):
        for name, owner in owners.items():
            facts[name][attribute] = owner
    return facts


def capture(
    model: PathLike,
    path: PathLike,
    inputs: Inputs,
    *,
    include: Patterns | None = None,
    exclude: Patterns = (),
    compress: bool = False,
    batch_size: int | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> Path:
    recording = Recording(path, compress, [Path(model), *files_among(inputs)])
    source = load_float(model)
    batches = Batches(inputs, source, batch_size)

    layout = survey(source)
    if not layout.tensors:
        raise Error(f"{source.path} has no tensor that ONNX Runtime quantizes")
    kept = {name for name in layout.tensors if matches(name, include or "*") and not matches(name, exclude)}
    everything = layout
    if len(kept) < len(layout.tensors):
        layout = narrowed(source, everything, kept | everything.from_weights)
        if not layout.tensors:
            raise Error(f"no tensor of {source.path} passes the filters; it has {listed(everything.tensors)}")
    warn_of_unmatched(everything.tensors, include, exclude, f"tensor of {source.path} that can be recorded")

    facts, channel_axes = _graph_facts(source, layout), _channel_axes(source)
    computed = [name for name in layout.tensors if facts[name]["op_type"] != "Input"]
    outputs = {item.name for item in source.graph.output}
    source.graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed if name not in outputs)
    session = Session(source)

    with recording, counting("capture", batches.count(), on_progress) as advance:
        for batch in batches:
            tensors = batch.feed | session.run(computed, batch.feed, batch.label)
            samples = next((len(values) for values in batch.feed.values() if values.ndim > 1), None)
            for name in layout.tensors:
                values, attributes = tensors.pop(name), dict(facts[name])
                if values.shape[:1] == (samples,):
                    attributes["sample_axis"] = 0
                if values.ndim > 1 and name in channel_axes:
                    attributes["channel_axis"] = channel_axes[name] % values.ndim
                if values.size:
                    recording.write(name, values, attributes)
            recording.end_pass()
            advance()
    return recording.file
