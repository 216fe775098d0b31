"""Finds the calibration inputs that would spoil a model's scales."""

import json
import statistics
import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibscope.errors import Error
from calibscope.io.program import run_program
from calibscope.onnx.inputs import Batches

# Pixels that were never normalised are a hundred times too large. Sound inputs stay within about three.
_LEAST_FAULTY_RATIO = 10


@dataclass(frozen=True)
class Samples:
    names: list[str]
    oversized: set[int]
    """Those in which some input peaks far higher than in the median sample."""


def checked_samples(batches: Batches) -> Samples:
    """Refuses NaN and infinity. Minus infinity is sound, as a mask."""
    names: list[str] = []
    peaks: dict[str, dict[int, float]] = defaultdict(dict)
    for batch in batches:
        for name, values in batch.feed.items():
            if values.dtype.kind != "f":
                continue
            has_rows = bool(batch.samples and values.ndim)
            if (faulty := np.isnan(values) | np.isposinf(values)).any():
                place = batch.samples[np.nonzero(faulty)[0][0]] if has_rows else batch.label
                raise Error(f"{place} has NaN or infinity in the input '{name}'; mend it, or take it out")
            if has_rows:
                peaks[name].update(
                    enumerate(np.abs(values).reshape(len(values), -1).max(1, initial=0), len(names))
                )
        names += batch.samples
    oversized = set()
    for by_sample in peaks.values():
        least = _LEAST_FAULTY_RATIO * statistics.median(map(float, by_sample.values()))
        oversized |= {sample for sample, peak in by_sample.items() if peak > least > 0}
    return Samples(names, oversized)


def exclusion_flags(samples: Collection[int]) -> list[str]:
    return [f"--exclude-sample={sample}" for sample in sorted(samples)]


def outliers_to_exclude(
    program: str, dump: Path, samples: Samples, known: Collection[int], *, keep: bool
) -> set[int]:
    """Warns of every outlier. A wrongly prepared one stands out among the inputs already. One that does so only
    inside the model may just be rare, and then the scales must cover it."""
    answer = run_program(program, "diagnose", dump, "--json", "--method=minmax", *exclusion_flags(known))
    faulty = set()
    for finding in json.loads(answer.output)["findings"]:
        if finding["code"] != "outlier_sample":
            continue
        (sample,), worst = finding["samples"], finding["details"][0]
        advice = f"If it is faulty, give --exclude-sample {sample}"
        if not keep and sample in samples.oversized:
            faulty.add(sample)
            advice = "It is left out as faulty; --keep-outliers keeps it"
        named = f" That is {samples.names[sample]}." if sample < len(samples.names) else ""
        warnings.warn(f"{worst['seen']} in {worst['layer']}.{named} {advice}", stacklevel=4)
    return faulty
