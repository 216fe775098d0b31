"""Names the tensors that pass through a PyTorch model. Capturing and quantizing share it, so their names agree."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import torch
from torch import nn

from calibscope.errors import Error, listed
from calibscope.name_filter import Patterns, matches

# Before version 2, a hook cannot see keyword arguments.
_HOOKS_SEE_KEYWORDS = int(torch.__version__.partition(".")[0]) >= 2


@dataclass(frozen=True)
class Site:
    name: str
    """Of the layer: the module's name, then "#2" for its second call, then "[key]" for one of several tensors."""
    module_name: str
    module: nn.Module | None
    """None for the model's inputs."""
    batch_size: int | None


def tensors_in(value: object, suffix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield suffix, value
    elif isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors_in(item, f"{suffix}[{key}]")


def with_tensors(value: Any, new: Mapping[str, torch.Tensor], suffix: str = "") -> Any:
    """The value with the tensors at these suffixes exchanged. Its containers keep their types."""
    if isinstance(value, torch.Tensor):
        return new.get(suffix, value)
    if not any(key.startswith(f"{suffix}[") for key in new):
        return value
    if isinstance(value, Mapping):
        result = copy.copy(value) if isinstance(value, MutableMapping) else dict(value)
        for key, item in value.items():
            result[key] = with_tensors(item, new, f"{suffix}[{key}]")
        return result
    items = [with_tensors(item, new, f"{suffix}[{index}]") for index, item in enumerate(value)]
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def float_outputs(result: object, patterns: Patterns | None) -> dict[str, torch.Tensor]:
    outputs = {f"output{suffix}": item for suffix, item in tensors_in(result) if item.is_floating_point()}
    chosen = {name: item for name, item in outputs.items() if patterns is None or matches(name, patterns)}
    if not chosen:
        wanted = "to compare" if patterns is None else f"matches {patterns!r}"
        raise Error(f"no floating-point output {wanted}; the model gives {listed(outputs) or 'none'}")
    return chosen


def named_modules(model: nn.Module) -> dict[str, nn.Module]:
    """The model itself is "output". A parallel wrapper is left out, so names are the same with and without it."""
    inner = model.module if isinstance(model, nn.parallel.DistributedDataParallel) else model
    modules = dict(inner.named_modules())
    root = modules.pop("")
    # A submodule of that name keeps it.
    return {"<output>" if "output" in modules else "output": root, **modules}


class WholePasses(Protocol):
    """Is told when the model itself is called."""

    def begin(self) -> None: ...

    def end(self, result: Any) -> Any:
        """Returns what the caller gets."""


class Tap:
    """Calls `visit` on each floating-point tensor that enters the model or leaves a module.

    If it returns a tensor, the model goes on with that one.
    """

    def __init__(
        self,
        model: nn.Module,
        visit: Callable[[Site, torch.Tensor], torch.Tensor | None],
        after_pass: Callable[[bool], None] = lambda _whole_model: None,
        whole_passes: WholePasses | None = None,
    ) -> None:
        self._visit = visit
        self._after_pass = after_pass
        self._whole_passes = whole_passes
        self._depth = 0
        self._calls: Counter[str] = Counter()
        self._batch_size: int | None = None
        self._hooks = ExitStack()
        modules = named_modules(model)
        self._root = next(iter(modules.values()))
        options: dict[str, Any] = {"with_kwargs": True} if _HOOKS_SEE_KEYWORDS else {}
        for name, module in modules.items():
            self._hooks.callback(module.register_forward_pre_hook(self._enter, **options).remove)
            self._hooks.callback(module.register_forward_hook(partial(self._leave, name)).remove)

    def close(self) -> None:
        self._hooks.close()

    def _enter(self, module: nn.Module, positional: tuple[Any, ...], named: dict[str, Any] | None = None) -> Any:
        arguments = dict(enumerate(positional)) | (named or {})
        # The model itself always starts a pass, even if an exception cut the last one short.
        if module is self._root or self._depth == 0:
            self._depth = 0
            self._calls.clear()
            self._batch_size = None
        if self._batch_size is None:
            self._batch_size = next((len(item) for _, item in tensors_in(arguments) if item.ndim > 1), None)
        self._depth += 1
        if module is not self._root:
            return None
        if self._whole_passes:
            self._whole_passes.begin()
        arguments = self._offer("input", None, arguments)
        positional = tuple(arguments[index] for index in range(len(positional)))
        return positional if named is None else (positional, {key: arguments[key] for key in named})

    def _leave(self, name: str, module: nn.Module, _inputs: object, output: object) -> Any:
        output = self._offer(name, module, output)
        if module is self._root and self._whole_passes:
            output = self._whole_passes.end(output)
        self._depth -= 1
        if self._depth == 0 or module is self._root:
            self._depth = 0
            self._after_pass(module is self._root)
        return output

    def _offer(self, module_name: str, module: nn.Module | None, value: Any) -> Any:
        self._calls[module_name] += 1
        name = module_name if self._calls[module_name] == 1 else f"{module_name}#{self._calls[module_name]}"
        floats = [
            (suffix, item) for suffix, item in tensors_in(value) if item.is_floating_point() and item.ndim > 0
        ]
        new = {}
        for suffix, tensor in floats:
            site = Site(name + suffix if len(floats) > 1 else name, module_name, module, self._batch_size)
            if tensor.numel() > 0 and (replacement := self._visit(site, tensor)) is not None:
                new[suffix] = replacement
        return with_tensors(value, new)
