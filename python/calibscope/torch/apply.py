"""Attaches fake quantization to the outputs of a PyTorch model's modules."""

import re
import warnings
from collections.abc import Collection

import torch
from torch import nn

from calibscope.errors import Error, listed
from calibscope.io.scale_file import ScaleTable
from calibscope.torch.hooks import Site, Tap, named_modules
from calibscope.torch.rounding import fake_quantize


class FakeQuantization:
    """In force until `remove()`, or the end of its `with` block."""

    unmatched: list[str]
    """Layers of the table that name no module."""
    active: Collection[str]
    """The layers that are rounded: at first, all that have a scale."""

    def __init__(self, model: nn.Module, table: ScaleTable) -> None:
        modules = {"input", *named_modules(model)}
        self.unmatched = [
            name for name in table.layers if name not in modules and re.split(r"#\d|\[", name)[0] not in modules
        ]
        self._origin = table.origin
        if table.smoothed:
            raise Error(
                f"{table.origin}: {listed(sorted(table.smoothed))} are smoothed, which only an ONNX model can be; "
                "calibrate with --smooth off"
            )
        self._grids = {name: grid for name, grid in table.grids.items() if name not in self.unmatched}
        if not self._grids:
            raise Error(
                f"{table.origin} has no scale for any module of this model. It names {listed(table.layers, 3)}, "
                f"and the model has {listed(named_modules(model), 4)}"
            )
        if self.unmatched:
            warnings.warn(f"{table.origin}: the model has no module for {listed(self.unmatched)}", stacklevel=3)
        self.active = self._grids.keys()
        self._reached: set[str] = set()
        self._tap = Tap(model, self._round)

    @property
    def layers(self) -> list[str]:
        """Those that have a scale and name a module."""
        return list(self._grids)

    @property
    def unused(self) -> list[str]:
        """Of those, the ones that no forward pass has produced yet."""
        return [name for name in self._grids if name not in self._reached]

    def remove(self) -> None:
        self._tap.close()

    def __enter__(self) -> "FakeQuantization":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.remove()
        if failure is None and self.unused:
            warnings.warn(f"{self._origin}: no forward pass produced {listed(self.unused)}", stacklevel=2)

    def _round(self, site: Site, tensor: torch.Tensor) -> torch.Tensor | None:
        self._reached.add(site.name)
        if site.name not in self.active:
            return None
        try:
            return fake_quantize(tensor, self._grids[site.name])
        except Error as error:
            raise Error(f"{self._origin}: layer '{site.name}': {error}") from None
