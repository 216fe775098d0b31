"""Attaches fake quantization to the tensors of a PyTorch model that a capture named."""

import re
import warnings
from collections.abc import Callable, Collection

import torch
from torch import nn

from calibscope.errors import Error, listed
from calibscope.grid import Grid
from calibscope.io.scale_file import ScaleTable
from calibscope.torch.calls import INPUT_SUFFIX, Call, Point, Site
from calibscope.torch.hooks import Tap, check_dense
from calibscope.torch.kv_cache import CACHE_LAYER, NO_CACHE
from calibscope.torch.masks import is_mask, keeping_hidden
from calibscope.torch.modules import ModuleNames, is_linear, named_modules, opaque_model, why_opaque
from calibscope.torch.rounding import fake_quantize

_AFTER_MODULE = re.compile(rf"#\d|\[|{INPUT_SUFFIX}$")


def _split(layer: str, names: ModuleNames) -> tuple[str, str] | None:
    """The module's present name and what follows it, if there is such a module."""
    for end in (len(layer), *(match.start() for match in _AFTER_MODULE.finditer(layer))):
        if module := names.find(layer[:end]):
            return module, layer[end:]
    return None


def _is_cached(layer: str) -> bool:
    return CACHE_LAYER.fullmatch(layer.partition("#")[0]) is not None


def _on_grid(tensor: torch.Tensor, grid: Grid, factors: torch.Tensor | None) -> torch.Tensor:
    # The dump has one more axis where the model has flattened samples and tokens into rows.
    is_flattened = tensor.ndim < 3 and grid.axis == tensor.ndim and grid.scale.size == tensor.shape[-1]
    values = tensor[None] if is_flattened else tensor
    if factors is None:
        values = fake_quantize(values, grid)
    elif len(factors) == tensor.shape[-1]:
        factors = factors.to(tensor.device)
        # Multiplying back is as if the weights had taken the factors.
        values = (fake_quantize(values.float() / factors, grid) * factors).to(tensor.dtype)
    else:
        raise Error(f'it has "smoothing" for {len(factors)} channels, but the module reads {tensor.shape[-1]}')
    return values.squeeze(0) if is_flattened else values


class FakeQuantization:
    """In force until `remove()`, or the end of its `with` block."""

    unmatched: list[str]
    """Layers of the table that name no module."""
    active: Collection[str]
    """The layers that are rounded: at first, all that have a scale."""

    def __init__(
        self, model: nn.Module, table: ScaleTable, on_call: Callable[[Call], None] = lambda _call: None
    ) -> None:
        modules, names = named_modules(model), ModuleNames(model)
        places = {name: place for name in table.layers if (place := _split(name, names))}
        self.unmatched = [name for name in table.layers if name not in places and not _is_cached(name)]
        self._origin = table.origin
        if self.unmatched and why_opaque(root := next(iter(modules.values()))):
            raise opaque_model(root)
        self._grids = {name: grid for name, grid in table.grids.items() if name not in self.unmatched}
        if not self._grids:
            raise Error(
                f"{table.origin} has no scale for any module of this model. It names {listed(table.layers, 3)}, "
                f"and the model has {listed(modules, 4)}"
            )
        inputs = {name: module for name, (module, rest) in places.items() if rest.endswith(INPUT_SUFFIX)}
        smoothed = [name for name in self._grids if name in table.smoothed]
        if misplaced := [name for name in smoothed if name not in inputs or not is_linear(modules[inputs[name]])]:
            raise Error(
                f"{table.origin}: {listed(misplaced)} are smoothed, which in PyTorch only the input of a Linear "
                "can be; calibrate with --smooth off"
            )
        self._factors = {name: torch.tensor(table.recipe_of(name).smoothing) for name in smoothed}
        # An old table may name both a wrapper and the module in it.
        self._layers_at: dict[str, list[str]] = {}
        for name in self._grids:
            self._layers_at.setdefault("".join(places.get(name, (name,))), []).append(name)
        if self.unmatched:
            warnings.warn(f"{table.origin}: the model has no module for {listed(self.unmatched)}", stacklevel=3)
        self.active = self._grids.keys()
        self._reached: set[str] = set()
        self._masks: set[str] = set()
        self._saw_cache = False
        kv_cache = any(map(_is_cached, self._grids))
        self._tap = Tap(model, self._visit, on_call=on_call, inputs_of=set(inputs.values()), kv_cache=kv_cache)

    @property
    def layers(self) -> list[str]:
        """Those that have a scale and name a module."""
        return list(self._grids)

    @property
    def unused(self) -> list[str]:
        """Of those, the ones that no forward pass has produced yet."""
        return [name for name in self._grids if name not in self._reached]

    @property
    def lacks_cache(self) -> bool:
        """Whether there are scales for a cache, and no forward pass has filled one."""
        return not self._saw_cache and any(map(_is_cached, self.unused))

    def remove(self) -> None:
        self._tap.close()

    def __enter__(self) -> "FakeQuantization":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.remove()
        if failure is None and self.unused:
            cause = f": {NO_CACHE}" if self.lacks_cache else ""
            warnings.warn(f"{self._origin}: no forward pass produced {listed(self.unused)}{cause}", stacklevel=2)

    def _visit(self, site: Site, tensor: torch.Tensor) -> torch.Tensor:
        self._saw_cache = self._saw_cache or site.is_cache
        for name in self._layers_at.get(site.name, ()):
            self._reached.add(name)
            if name in self.active:
                tensor = self._round(name, site, tensor)
        return tensor

    def _round(self, name: str, site: Site, tensor: torch.Tensor) -> torch.Tensor:
        check_dense(site, tensor)
        if is_mask(site, tensor):
            if name not in self._masks:
                self._masks.add(name)
                warnings.warn(f"{self._origin}: '{name}' is an attention mask, and is not rounded", stacklevel=1)
            return tensor
        try:
            if site.point is Point.RETURNED_CACHE:
                raise Error("attention returns it in a tuple, after using it; only a Cache object can be rounded")
            rounded = _on_grid(tensor, self._grids[name], self._factors.get(name))
        except Error as error:
            raise Error(f"{self._origin}: layer '{name}': {error}") from None
        return keeping_hidden(tensor, rounded) if site.point in (Point.MODEL_INPUT, Point.OUTPUT) else rounded
