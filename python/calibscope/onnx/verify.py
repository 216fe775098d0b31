"""Compares a quantized ONNX model with the float one, each run as it would be deployed."""

import math
import statistics
import time
from pathlib import Path

from calibscope.errors import Error, listed
from calibscope.io.files import PathLike
from calibscope.name_filter import Patterns
from calibscope.onnx.input_files import Inputs
from calibscope.onnx.inputs import Batch, Batches
from calibscope.onnx.kernels import integer_share
from calibscope.onnx.model import Model, load
from calibscope.onnx.sample_errors import SampleErrors
from calibscope.onnx.session import Session
from calibscope.output_error import Deployment, ErrorMeter, check_reference
from calibscope.progress import ProgressCallback, counting, ignore_progress

_BATCHES_RUN_UNFUSED = 4
_TIMED_ROUNDS, _ROUND_SECONDS, _MOST_RUNS_IN_A_ROUND = 3, 0.2, 30
# Below this, the difference is a fixed cost that nobody waits for.
_LEAST_DELAY_MS = 0.5


def _times_ms(session: Session, names: list[str], batch: Batch) -> list[float]:
    times: list[float] = []
    while sum(times) < 1000 * _ROUND_SECONDS and len(times) < _MOST_RUNS_IN_A_ROUND:
        start = time.perf_counter()
        session.run(names, batch.feed, batch.label)
        times.append(1000 * (time.perf_counter() - start))
    return times


def _latency_ms(sessions: dict[str, Session], names: list[str], batch: Batch) -> dict[str, float]:
    """In turns, so that other work on the machine slows both alike."""
    times: dict[str, list[float]] = {key: [] for key in sessions}
    for _ in range(_TIMED_ROUNDS):
        for key, session in sessions.items():
            times[key] += _times_ms(session, names, batch)
    return {key: statistics.median(values) for key, values in times.items()}


def _speed_warning(model: Model, latency: dict[str, float], share: float | None) -> list[str]:
    if latency["quantized"] < max(1.05 * latency["float"], latency["float"] + _LEAST_DELAY_MS):
        return []
    before, after = latency.values()
    message = f"{model.path} is slower than the float model: {after:.3g} ms against {before:.3g} ms"
    if share is not None and share < 0.9:
        # The window has a button for that target, and cuts the advice off by its words.
        message += (
            f". Only {share:.0%} of its weights are in integer kernels, which on x86 need uint8 and do not "
            "support 16 bits; calibrate with --target onnxruntime-cpu"
        )
    return [message]


def _fusion_warning(model: Model, fused: float, unfused: float, values: int) -> list[str]:
    # Two sound runs round differently, and the fewer the values, the more their errors differ by chance.
    if fused <= unfused * (1.2 + 3 / math.sqrt(values)) + 1e-4:
        return []
    return [
        f"{model.path} differs from its unfused graph: its error is {fused:.3g} in a default session, and "
        f"{unfused:.3g} without graph optimizations. A fused kernel is at fault, such as one that overflows on "
        "x86 without VNNI"
    ]


def _check_pair(reference: Model, candidate: Model, names: list[str]) -> None:
    if reference.path.samefile(candidate.path):
        raise Error(f"{reference.path} is given as both the float and the quantized model")
    if missing := [name for name in names if name not in candidate.float_outputs(None)]:
        raise Error(f"{candidate.path} lacks the output {listed(missing)} of {reference.path}")


def output_error(
    reference: Model,
    quantized: Path,
    batches: Batches,
    by_sample: SampleErrors | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> float:
    """The error alone, as `verify` measures it."""
    sessions, names, meter = (
        (Session.as_saved(reference), Session(quantized)),
        reference.float_outputs(None),
        ErrorMeter(),
    )
    with counting("measure", batches.count(), on_progress) as advance:
        for batch in batches:
            expected, found = (session.run(names, batch.feed, batch.label) for session in sessions)
            meter.add(expected, found)
            if by_sample:
                by_sample.add(batch, expected, found)
            advance()
    return meter.result().error


def verify(
    model: PathLike,
    quantized: PathLike,
    inputs: Inputs,
    *,
    outputs: Patterns | None = None,
    batch_size: int | None = None,
    by_sample: SampleErrors | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> Deployment:
    reference, candidate = load(model), load(quantized)
    if reference.is_quantized:
        raise Error(f"{reference.path} is quantized; give the float model first")
    names, models = reference.float_outputs(outputs), {"float": reference, "quantized": candidate}
    _check_pair(reference, candidate, names)

    batches, meter, fused, unfused = (
        Batches(inputs, reference, batch_size),
        ErrorMeter(),
        ErrorMeter(),
        ErrorMeter(),
    )
    count, values = batches.count(), 0
    with counting("verify", count, on_progress) as advance:
        sessions = {key: Session.as_saved(item) for key, item in models.items()}
        plain = Session.as_saved(candidate, optimize=False)
        for index, batch in enumerate(batches):
            expected, found = (session.run(names, batch.feed, batch.label) for session in sessions.values())
            check_reference(expected, batch.label)
            meter.add(expected, found)
            if by_sample:
                by_sample.add(batch, expected, found)
            if index < _BATCHES_RUN_UNFUSED:
                fused.add(expected, found)
                unfused.add(expected, plain.run(names, batch.feed, batch.label))
                values += min(item.size for item in expected.values())
            if index == 0:
                latency = _latency_ms(sessions, names, batch)
            advance()
        result, share = meter.result(), integer_share(candidate.path)

    warnings = [
        *_speed_warning(candidate, latency, share),
        *_fusion_warning(candidate, fused.result().error, unfused.result().error, max(values, 1)),
    ]
    sizes = {key: sum(file.stat().st_size for file in item.files) for key, item in models.items()}
    return Deployment(result.error, result.outputs, latency, sizes, share, warnings)
