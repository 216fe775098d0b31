"""What `quantize` did, and how good its result is."""

from dataclasses import dataclass

from calibscope.apply_report import ApplyReport
from calibscope.output_error import Deployment


@dataclass(frozen=True)
class QuantizeReport(Deployment):
    held_out: bool
    """If not, the figures were measured on the calibration inputs, and flatter the model."""
    excluded_samples: list[int]
    """The faulty ones that calibration left out, and those that it was told to."""
    scales: ApplyReport
