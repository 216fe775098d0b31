"""Records the activations of an ONNX model that a placement quantizes."""

from collections.abc import Set
from pathlib import Path
from typing import Literal, get_args

from calibscope.errors import Error, listed
from calibscope.io.files import PathLike
from calibscope.io.recording import Recording
from calibscope.name_filter import Patterns, matches, warn_of_unmatched
from calibscope.onnx.annotations import Annotations
from calibscope.onnx.builder import Builder
from calibscope.onnx.facts import Facts
from calibscope.onnx.float_model import load_float
from calibscope.onnx.importance import Importance
from calibscope.onnx.input_files import Inputs, files_among
from calibscope.onnx.inputs import Batch, Batches
from calibscope.onnx.layout import Layout
from calibscope.onnx.model import name_of, operator_of
from calibscope.onnx.placement_all import PlacementAll
from calibscope.onnx.placement_compute import PlacementCompute
from calibscope.onnx.session import Session
from calibscope.output_error import Arrays
from calibscope.progress import ProgressCallback, counting, ignore_progress

Placement = Literal["all", "compute"]


def _layout(
    facts: Facts, compute: PlacementCompute | None, include: Patterns | None, exclude: Patterns, also: Set[str]
) -> Layout:
    placement, path = compute or PlacementAll(facts), facts.model.path
    everything = list(placement.roles) if isinstance(placement, PlacementCompute) else placement.tensors
    if compute and not facts.products:
        raise Error(f"{path} has no convolution or matrix product with a constant float weight to quantize")
    if not everything:
        raise Error(f"{path} has no tensor that ONNX Runtime quantizes")
    layout = placement.layout(
        {name for name in everything if matches(name, include or "*") and not matches(name, exclude)} | also
    )
    if not layout.tensors:
        raise Error(f"no tensor of {path} passes the filters; it has {listed(everything)}")
    warn_of_unmatched(everything, include, exclude, f"tensor of {path} that can be recorded")
    return layout


def _shapes_before_merging(facts: Facts, layout: Layout) -> dict[str, str]:
    """A Gemm's input often has its samples and tokens merged. The shape from before tells the samples apart."""
    build, shapes = Builder(facts.model), {}
    for name in layout.tensors:
        node, products = facts.tensors[name].producer(), facts.products_reading.get(name, ())
        if node and operator_of(node) == "Reshape" and {product.input_axis for product in products} == {-1}:
            shapes[name] = name_of(build.node("Shape", node.inputs[:1], f"{name}_former_shape"))
    return shapes


class _BatchWriter:
    def __init__(self, recording: Recording, annotations: Annotations, former_shapes: dict[str, str]) -> None:
        self._recording, self._annotations, self._former_shapes = recording, annotations, former_shapes
        self._described: set[str] = set()

    def write(self, names: list[str], batch: Batch, tensors: Arrays, importance: Arrays) -> None:
        samples = next((len(values) for values in batch.feed.values() if values.ndim > 1), None)
        for name in (name for name in names if tensors[name].size):
            values = tensors[name]
            former = tuple(tensors[self._former_shapes[name]]) if name in self._former_shapes else ()
            if values.ndim == 2 < len(former) and former[-1] == values.shape[-1]:
                values = values.reshape(former)
            attributes = self._annotations.of(name, values.shape, samples)
            is_new = name not in self._described
            if is_new and "kernel_axis" in attributes and (weights := self._annotations.weights(name)):
                self._recording.write_weights(name, *weights)
            self._described.add(name)
            self._recording.write(name, values, attributes)
            if name in importance:
                self._recording.write_importance(name, importance[name].reshape(values.shape))
        self._recording.end_pass()


def capture(
    model: PathLike,
    path: PathLike,
    inputs: Inputs,
    *,
    include: Patterns | None = None,
    exclude: Patterns = (),
    compress: bool = False,
    batch_size: int | None = None,
    placement: Placement = "all",
    importance: bool = False,
    outputs: Patterns | None = None,
    typical_inputs: Inputs | None = None,
    also: Set[str] = frozenset(),
    is_temporary: bool = False,
    on_progress: ProgressCallback = ignore_progress,
) -> Path:
    """Importance is relative to the outputs on `typical_inputs`, or by default on all.

    `also` names tensors to record besides those of the placement `compute`.
    """
    if outputs is not None and not importance:
        raise Error("choosing outputs only affects importance, which is turned off")
    if placement not in get_args(Placement):
        raise Error(f"placement is {placement!r}, but must be one of {listed(get_args(Placement))}")
    recording = Recording(path, compress, [Path(model), *files_among(inputs)], is_temporary=is_temporary)
    source = load_float(model)
    batches, facts = Batches(inputs, source, batch_size), Facts(source)
    compute = PlacementCompute(facts)
    layout = _layout(facts, compute if placement == "compute" else None, include, exclude, also)
    annotations = Annotations(facts, layout, compute)
    graph = annotations.graph()

    gauge = Importance(facts, layout, outputs) if importance else None
    former_shapes = _shapes_before_merging(facts, layout) if placement == "compute" else {}
    wanted = [*layout.tensors, *former_shapes.values(), *(gauge.needs if gauge else ())]
    fetched = [name for name in dict.fromkeys(wanted) if name not in map(name_of, source.inputs)]
    session = Session(source, fetched)
    if gauge and batches.can_repeat:
        gauge.look_ahead(
            session, batches if typical_inputs is None else Batches(typical_inputs, source, batch_size)
        )

    with recording:
        recording.describe({"graph": graph})
        writer = _BatchWriter(recording, annotations, former_shapes)
        with counting("capture", batches.count(), on_progress) as advance:
            for batch in batches:
                tensors = batch.feed | session.run(fetched, batch.feed, batch.label)
                writer.write(layout.tensors, batch, tensors, gauge.add(batch, tensors, recording) if gauge else {})
                del tensors
                advance()
        if gauge:
            gauge.finish(session, recording, on_progress)
    return recording.file
