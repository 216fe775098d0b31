"""Names the tensors that pass through a PyTorch model. Capturing and quantizing share it, so their names agree."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial
from typing import Any, Protocol

import torch
from torch import nn

from calibscope.errors import Error
from calibscope.torch.calls import INPUT_SUFFIX, Call, Point, Site
from calibscope.torch.containers import tensors_in, with_tensors
from calibscope.torch.eager import running_eagerly
from calibscope.torch.kv_cache import CacheTap, cache_layers, returned_pair
from calibscope.torch.modules import is_attention, named_modules, opaque_model, why_opaque

# Before version 2, a hook cannot see keyword arguments.
HOOKS_SEE_KEYWORDS = int(torch.__version__.partition(".")[0]) >= 2


class WholePasses(Protocol):
    """Is told when the model itself is called."""

    def begin(self) -> None: ...

    def end(self, result: Any) -> Any:
        """Returns what the caller gets."""


def check_dense(site: Site, tensor: torch.Tensor) -> None:
    if tensor.is_nested or tensor.layout != torch.strided:
        kind = "nested" if tensor.is_nested else "sparse"
        raise Error(f"layer '{site.name}' is a {kind} tensor; give the model dense ones, or leave the layer out")


def _floats_in(value: object) -> list[tuple[str, torch.Tensor]]:
    return [(suffix, item) for suffix, item in tensors_in(value) if item.is_floating_point() and item.ndim > 0]


class Tap:
    """Calls `visit` on each floating-point tensor that enters the model or leaves a module.

    So it does on the first that enters a module named in `inputs_of`, and with `kv_cache` on new keys and values.
    If it returns a tensor, the model goes on with that one.
    """

    def __init__(
        self,
        model: nn.Module,
        visit: Callable[[Site, torch.Tensor], torch.Tensor | None],
        after_pass: Callable[[bool], None] = lambda _whole_model: None,
        whole_passes: WholePasses | None = None,
        *,
        on_call: Callable[[Call], None] = lambda _call: None,
        inputs_of: Collection[str] = (),
        kv_cache: bool = False,
    ) -> None:
        self._visit, self._after_pass, self._whole_passes = visit, after_pass, whole_passes
        self._on_call, self._inputs_of = on_call, inputs_of
        self._cache = CacheTap(self._offer_cached) if kv_cache else None
        self._call: Call | None = None
        self._counts: Counter[tuple[Point, str]] = Counter()
        self._returned_pairs: list[int] = []
        modules = named_modules(model)
        self._root = next(iter(modules.values()))
        if why_opaque(self._root) == "scripted":
            raise opaque_model(self._root)
        options: dict[str, Any] = {"with_kwargs": True} if HOOKS_SEE_KEYWORDS else {}
        with ExitStack() as hooks:
            hooks.enter_context(running_eagerly(model))
            for name, module in modules.items():
                if why_opaque(module) != "scripted":
                    hooks.callback(module.register_forward_pre_hook(partial(self._enter, name), **options).remove)
                    hooks.callback(module.register_forward_hook(partial(self._leave, name)).remove)
            self._hooks = hooks.pop_all()

    def close(self) -> None:
        self._forget_pass()
        self._hooks.close()

    def _forget_pass(self) -> None:
        self._call = None
        self._counts.clear()
        self._returned_pairs.clear()
        if self._cache:
            self._cache.release()

    def _enter(
        self, name: str, module: nn.Module, positional: tuple[Any, ...], named: dict[str, Any] | None = None
    ) -> Any:
        # The model itself always starts a pass, even if an exception cut the last one short.
        if module is self._root:
            self._forget_pass()
        call = self._call = Call(name, module, dict([*enumerate(positional), *(named or {}).items()]), self._call)
        self._on_call(call)
        if self._cache:
            self._cache.attach(call)
        if module is self._root:
            if self._whole_passes:
                self._whole_passes.begin()
            call.arguments = self._offer_all("input", Point.MODEL_INPUT, call, call.arguments)
        elif name not in self._inputs_of:
            return None
        arguments = self._offer_input(call) if name in self._inputs_of else call.arguments
        positional = tuple(arguments[index] for index in range(len(positional)))
        return positional if named is None else (positional, {key: arguments[key] for key in named})

    def _leave(self, name: str, module: nn.Module, _inputs: object, output: object) -> Any:
        # The model may have caught an exception from a call within this one.
        open_calls = self._call.chain() if self._call else ()
        call = next((item for item in open_calls if item.name == name), None) or Call(name, module, {}, None)
        if self._cache and not self._cache.has_cache and is_attention(module):
            self._offer_returned(call, output)
        output = self._offer_all(name, Point.OUTPUT, call, output)
        if module is self._root and self._whole_passes:
            output = self._whole_passes.end(output)
        self._call = call.parent
        if call.parent is None:
            self._forget_pass()
            self._after_pass(module is self._root)
        return output

    def _numbered(self, name: str, point: Point) -> str:
        # A submodule that is called "input" must not get the name of the model's.
        key = (Point.OUTPUT if point is Point.MODEL_INPUT else point, name)
        self._counts[key] += 1
        return name if self._counts[key] == 1 else f"{name}#{self._counts[key]}"

    def _offer(self, site: Site, tensor: torch.Tensor) -> torch.Tensor:
        replacement = self._visit(site, tensor) if tensor.numel() > 0 else None
        return tensor if replacement is None else replacement

    def _offer_all(self, name: str, point: Point, call: Call, value: Any) -> Any:
        name, floats, new = self._numbered(name, point), _floats_in(value), {}
        parameters = {f"[{key}]": call.parameter(key) for key in value} if point is Point.MODEL_INPUT else {}
        for suffix, tensor in floats:
            site = Site(
                name + suffix if len(floats) > 1 else name, point, call, suffix, parameters.get(suffix, "")
            )
            if (replacement := self._offer(site, tensor)) is not tensor:
                new[suffix] = replacement
        return with_tensors(value, new)

    def _offer_input(self, call: Call) -> Any:
        name = self._numbered(call.name, Point.INPUT) + INPUT_SUFFIX
        if not call.arguments:
            raise Error(f"layer '{name}' is passed by keyword, which a hook cannot see before PyTorch 2")
        new = {
            suffix: self._offer(Site(name, Point.INPUT, call, suffix), tensor)
            for suffix, tensor in _floats_in(call.arguments)[:1]
        }
        return with_tensors(call.arguments, new)

    def _offer_cached(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        if self._call is None or not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
            return tensor
        return self._offer(Site(self._numbered(name, Point.CACHE), Point.CACHE, self._call), tensor)

    def _offer_returned(self, call: Call, output: object) -> None:
        pair = returned_pair(call, output)
        # A wrapper of the attention module hands the same pair on.
        if pair and pair[0].data_ptr() not in self._returned_pairs:
            for name, tensor in zip(cache_layers(len(self._returned_pairs)), pair, strict=True):
                self._offer(Site(name, Point.RETURNED_CACHE, call), tensor)
            self._returned_pairs.append(pair[0].data_ptr())
