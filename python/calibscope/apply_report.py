"""What became of each entry of a scale table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ApplyReport:
    applied: dict[str, str]
    """The type of each layer whose scale and zero point were read back from the result, bit for bit."""
    kept_float: list[str]
    ignored: dict[str, str]
    """Why the entry of a tensor in the model did not take effect."""
    unmatched: list[str]
    """Names that the model does not have."""
    missing: list[str]
    """Tensors that could be quantized but have no entry. They stay in floating point."""

    @property
    def problems(self) -> list[str]:
        """A line for each entry that did not take effect."""
        return [
            *(f"'{name}' did not take effect: {reason}" for name, reason in self.ignored.items()),
            *(f"'{name}' is not a tensor of the model" for name in self.unmatched),
        ]
