"""Compares a quantized ONNX model with the float one, each run as it would be deployed."""

from calibscope.errors import Error, listed
from calibscope.io.files import PathLike
from calibscope.name_filter import Patterns
from calibscope.onnx.inputs import Batches, Inputs
from calibscope.onnx.model import load
from calibscope.onnx.session import Session
from calibscope.output_error import ErrorMeter, Verification, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress


def verify(
    model: PathLike,
    quantized: PathLike,
    inputs: Inputs,
    *,
    outputs: Patterns | None = None,
    batch_size: int | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> Verification:
    reference, candidate = load(model), load(quantized)
    if reference.is_quantized:
        raise Error(f"{reference.path} is quantized; give the float model first")
    if reference.path.samefile(candidate.path):
        raise Error(f"{reference.path} is given as both the float and the quantized model")
    names = reference.float_outputs(outputs)
    if missing := [name for name in names if name not in candidate.float_outputs(None)]:
        raise Error(f"{candidate.path} lacks the output {listed(missing)} of {reference.path}")

    batches, meter = Batches(inputs, reference, batch_size), ErrorMeter()
    with counting("verify", batches.count(), on_progress) as advance:
        float_session, quantized_session = Session(reference), Session(candidate)
        for batch in batches:
            expected = float_session.run(names, batch.feed, batch.label)
            check_reference(expected, batch.label)
            meter.add(expected, quantized_session.run(names, batch.feed, batch.label))
            advance()
    return meter.result()
