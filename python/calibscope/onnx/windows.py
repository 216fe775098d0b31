"""How a convolution or a pool slides over its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Window:
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: tuple[int, ...]
    auto_pad: str

    @classmethod
    def of(cls, attributes: Mapping[str, Any], kernel: Sequence[int]) -> "Window":
        strides, dilations = (tuple(attributes.get(name, [1] * len(kernel))) for name in ("strides", "dilations"))
        pads = tuple(attributes.get("pads", [0, 0] * len(kernel)))
        return cls(tuple(kernel), strides, dilations, pads, attributes.get("auto_pad", "NOTSET"))

    @property
    def spans(self) -> list[int]:
        return [(taps - 1) * dilation + 1 for taps, dilation in zip(self.kernel, self.dilations, strict=True)]

    def padding(self, extents: Sequence[int]) -> list[tuple[int, int]]:
        """Before and after each axis of an input with these extents."""
        if not self.auto_pad.startswith("SAME"):
            return list(zip(self.pads[: len(self.kernel)], self.pads[len(self.kernel) :], strict=True))
        totals = (
            max(0, (extent - 1) // stride * stride + span - extent)
            for extent, stride, span in zip(extents, self.strides, self.spans, strict=True)
        )
        halves = [(total // 2, total - total // 2) for total in totals]
        return halves if self.auto_pad == "SAME_UPPER" else [(after, before) for before, after in halves]
