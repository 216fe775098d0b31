"""Which tensors of a PyTorch model a capture records."""

import warnings
from collections.abc import Mapping
from typing import Literal, get_args

from torch import nn

from calibscope.errors import Error, listed
from calibscope.name_filter import Patterns, matches, warn_of_unmatched
from calibscope.torch.calls import INPUT_SUFFIX, Point, Site
from calibscope.torch.kv_cache import cache_layers
from calibscope.torch.modules import activation_children, is_linear, named_modules, opaque_model, why_opaque
from calibscope.torch.routing import holds_experts

Record = Literal["outputs", "linear-inputs"]

_PASS_THROUGH = (nn.Identity, nn.Dropout, nn.Dropout2d, nn.Dropout3d)


def _is_leaf(module: nn.Module) -> bool:
    # Attention has a submodule, but never calls it.
    return isinstance(module, nn.MultiheadAttention) or not activation_children(module)


def _multiplies_by_itself(name: str, module: nn.Module) -> bool:
    """With weights for which it calls no Linear."""
    if isinstance(module, nn.MultiheadAttention):
        return type(module).forward is nn.MultiheadAttention.forward
    return holds_experts(name) and any(item.ndim == 3 for item in module.parameters(recurse=False))


class Selection:
    def __init__(
        self, model: nn.Module, record: Record, include: Patterns | None, exclude: Patterns, *, kv_cache: bool
    ) -> None:
        if record not in get_args(Record):
            raise Error(f"record is {record!r}, but must be one of {listed(get_args(Record))}")
        self._include, self._exclude = include, exclude
        modules = named_modules(model)
        root = next(iter(modules.values()))
        self._model_input = record == "outputs" and self._is_wanted("input")
        self._outputs: set[str] = set()
        self.inputs: set[str] = set()
        """The modules whose inputs are recorded."""
        names = self._choose_outputs(modules) if record == "outputs" else self._choose_inputs(modules)
        # How many layers a cache has shows only when the model runs.
        indices = range(len(modules) if kv_cache else 0)
        cached = [name for index in indices for kind in ("kv", "kv.cross") for name in cache_layers(index, kind)]

        is_empty = not (self._model_input or self._outputs or self.inputs or any(map(self._is_wanted, cached)))
        if why_opaque(root) and (include is None or is_empty):
            raise opaque_model(root)
        if is_empty:
            kind = "module" if record == "outputs" else "Linear module"
            raise Error(
                f"no {kind} matches include={include!r} and exclude={exclude!r}; see model.named_modules()"
            )
        warn_of_unmatched(
            [*names, *cached], include, exclude, "module" if record == "outputs" else "Linear module"
        )
        for name, module in modules.items():
            if module is not root and (reason := why_opaque(module)) and not matches(name, exclude):
                warnings.warn(f"'{name}' is {reason}, so hooks cannot see its layers", stacklevel=4)

    def has(self, site: Site) -> bool:
        if site.is_cache:
            return not matches(site.name, self._exclude)
        if site.point is Point.MODEL_INPUT:
            return self._model_input
        return site.point is Point.INPUT or site.call.name in self._outputs

    def _is_wanted(self, *spellings: str) -> bool:
        if any(matches(name, self._exclude) for name in spellings):
            return False
        return self._include is None or any(matches(name, self._include) for name in spellings)

    def _choose_outputs(self, modules: Mapping[str, nn.Module]) -> list[str]:
        """Returns the names that a pattern can match."""
        for name, module in modules.items():
            by_default = not isinstance(module, _PASS_THROUGH) and (_is_leaf(module) or why_opaque(module))
            if self._is_wanted(name) and (by_default or self._include is not None):
                self._outputs.add(name)
        return ["input", *modules]

    def _choose_inputs(self, modules: Mapping[str, nn.Module]) -> list[str]:
        closed = [name for name, module in modules.items() if _multiplies_by_itself(name, module)]
        uncalled = {child for name in closed for child in modules[name].children()}
        linears = [name for name, module in modules.items() if is_linear(module) and module not in uncalled]
        self.inputs = {name for name in linears if self._is_wanted(name, name + INPUT_SUFFIX)}
        if missed := [name for name in closed if self._is_wanted(name)]:
            warnings.warn(
                f"the inputs of the projections within {listed(missed)} are not recorded: no Linear module is "
                "called for them",
                stacklevel=5,
            )
        return [*closed, *linears, *(name + INPUT_SUFFIX for name in linears)]
