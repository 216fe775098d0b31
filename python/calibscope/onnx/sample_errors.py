"""The output error of each input on its own."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibscope.onnx.inputs import Batch
from calibscope.output_error import Arrays, ErrorSums

_UNBOUNDED = float(np.finfo(np.float32).max)


class SampleErrors:
    """An error is relative to the outputs of all samples that are not excluded, whose RMS is then the model's."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._powers: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._agreements: dict[str, list[float]] = defaultdict(list)

    def add(self, batch: Batch, expected: Arrays, found: Arrays) -> None:
        self._names += batch.samples
        for name, values in expected.items():
            # The output of a single sample need not have an axis for it.
            rows = (
                [slice(None)]
                if len(batch.samples) == 1
                else [slice(row, row + 1) for row in range(len(batch.samples))]
            )
            if values.ndim and values.size and len(batch.samples) in (1, len(values)):
                for row in rows:
                    self._add_sample(name, values[row], found[name][row])

    def _add_sample(self, name: str, expected: NDArray[Any], found: NDArray[Any]) -> None:
        sums = ErrorSums()
        sums.add(expected, found)
        self._powers[name].append((sums.signal, sums.noise))
        if sums.rows:
            self._agreements[name].append(sums.agreeing_rows / sums.rows)

    def result(self, excluded: Collection[int] = ()) -> list[dict[str, Any]]:
        """In the order of the inputs. Empty unless some output has a part for each sample."""
        count = len(self._names)
        powers = [np.array(pairs).T for pairs in self._powers.values() if len(pairs) == count]
        kept = ~np.isin(range(count), list(excluded))
        sound = [(signal[kept & np.isfinite(signal)], noise) for signal, noise in powers]
        squares = [noise / signal.mean() for signal, noise in sound if signal.any()]
        if not squares:
            return []
        errors = np.fmin(np.sqrt(np.mean(squares, 0)), _UNBOUNDED).tolist()
        shares = [values for values in self._agreements.values() if len(values) == count]
        agreements = np.min(shares, 0).tolist() if shares else [None] * count
        return [
            {"name": name, "error": error, "agreement": agreement}
            for name, error, agreement in zip(self._names, errors, agreements, strict=True)
        ]
