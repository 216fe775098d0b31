"""Reaches the keys and values in transformers' caches, which are known by their methods and need no import."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from calibscope.torch.calls import Call

CACHE_LAYER = re.compile(r"kv\.(cross\.)?\d+\.(key|value)")
NO_CACHE = "the model filled no key-value cache; call it with use_cache=True, which only a decoder has"

_PAST_PARAMETERS = ("past_key_values", "past_key_value", "layer_past")


def cache_layers(index: int, prefix: str = "kv") -> tuple[str, str]:
    return f"{prefix}.{index}.key", f"{prefix}.{index}.value"


def is_cache(value: object) -> bool:
    return hasattr(type(value), "get_seq_length") and hasattr(type(value), "update")


def _caches_among(values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """With the prefixes of their layers' names."""
    for cache in filter(is_cache, values):
        if hasattr(cache, "cross_attention_cache"):
            yield "kv", cache.self_attention_cache
            yield "kv.cross", cache.cross_attention_cache
        else:
            yield "kv", cache


def _pair_in(value: object) -> tuple[torch.Tensor, torch.Tensor] | None:
    """The first keys and values in tuples, as models gave them before there were cache objects."""
    if not isinstance(value, tuple | list):
        return None
    if len(value) in (2, 4) and all(isinstance(item, torch.Tensor) and item.ndim == 4 for item in value):
        return value[0], value[1]
    return next(filter(None, map(_pair_in, value)), None)


def cached_length(call: Call) -> int:
    """How many tokens came before those of this call."""
    for prefix, cache in _caches_among(call.arguments.values()):
        if prefix == "kv":
            return int(cache.get_seq_length())
    pair = _pair_in([value for name, value in call.named.items() if name in _PAST_PARAMETERS])
    return pair[0].shape[2] if pair else 0


def returned_pair(call: Call, result: object) -> list[torch.Tensor]:
    """The new keys and values in what an attention module returns, if it returns any."""
    pair = next(filter(None, map(_pair_in, result)), None) if isinstance(result, tuple) else None
    return [item[:, :, cached_length(call) :] for item in pair or ()]


def detach_caches(result: object) -> None:
    values = result.values() if isinstance(result, Mapping) else result if isinstance(result, tuple) else ()
    for _, cache in _caches_among(values):
        for holder in (cache, *getattr(cache, "layers", ())):
            for name, value in vars(holder).items():
                if isinstance(value, torch.Tensor) and value.requires_grad:
                    vars(holder)[name] = value.detach()
                elif isinstance(value, list):
                    value[:] = [item.detach() if isinstance(item, torch.Tensor) else item for item in value]


class CacheTap:
    """Shows `exchange` what enters a cache. Attention reads the cache, so it uses what `exchange` returns."""

    def __init__(self, exchange: Callable[[str, torch.Tensor], torch.Tensor]) -> None:
        self._exchange = exchange
        self._caches: dict[int, Any] = {}

    @property
    def has_cache(self) -> bool:
        return bool(self._caches)

    def attach(self, call: Call) -> None:
        """For each call, since a model may make its cache itself."""
        for prefix, cache in _caches_among(call.arguments.values()):
            if id(cache) not in self._caches:
                self._caches[id(cache)] = cache
                if not isinstance(cache.update, _TappedUpdate):
                    cache.update = _TappedUpdate(cache, prefix)
                cache.update.exchanges.append(self._exchange)

    def release(self) -> None:
        for cache in self._caches.values():
            cache.update.exchanges.remove(self._exchange)
            if not cache.update.exchanges:
                cache.update.restore(cache)
        self._caches.clear()


class _TappedUpdate:
    """Stands in for a cache's `update`. A capture within `apply` shares it, and sees what that has rounded."""

    def __init__(self, cache: Any, prefix: str) -> None:
        self._update, self._is_own, self._prefix = cache.update, "update" in vars(cache), prefix
        self.exchanges: list[Callable[[str, torch.Tensor], torch.Tensor]] = []

    def __call__(self, key_states: Any, value_states: Any, layer_idx: int, *more: Any, **named: Any) -> Any:
        key_name, value_name = cache_layers(layer_idx, self._prefix)
        for exchange in self.exchanges:
            key_states, value_states = exchange(key_name, key_states), exchange(value_name, value_states)
        return self._update(key_states, value_states, layer_idx, *more, **named)

    def restore(self, cache: Any) -> None:
        del cache.update
        if self._is_own:
            cache.update = self._update
