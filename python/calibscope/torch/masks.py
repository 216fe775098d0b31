"""Recognises attention masks, which are no activations, and reads from them where the padding is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from calibscope.errors import Error
from calibscope.torch.calls import Point, Site

# As in docs/dumps.md: -10000, after bfloat16 has rounded it.
_HIDDEN = -9800
_MASK_PARAMETER = re.compile(r"(attn|attention|causal|key_padding|src|tgt|memory)_mask$")
# transformers' masks, which are true for real tokens, and the sequences that they belong to.
_ATTENTION_MASKS = {
    "attention_mask": ("input_ids", "inputs_embeds"),
    "decoder_attention_mask": ("decoder_input_ids", "decoder_inputs_embeds"),
    "encoder_attention_mask": ("encoder_hidden_states",),
}


def is_mask(site: Site, tensor: torch.Tensor) -> bool:
    if _MASK_PARAMETER.search(site.parameter):
        return True
    if site.point not in (Point.MODEL_INPUT, Point.OUTPUT) or tensor.ndim < 2 or tensor.element_size() == 1:
        return False
    values = tensor.detach()
    return bool(values.min() <= _HIDDEN and values.max() == 0 and (values.eq(0) | values.le(_HIDDEN)).all())


def keeping_hidden(tensor: torch.Tensor, rounded: torch.Tensor) -> torch.Tensor:
    """Scores that a mask has hidden would come back into view if they were clipped."""
    if tensor.element_size() == 1:
        return rounded
    return torch.where(tensor.le(torch.finfo(tensor.dtype).min), tensor, rounded)


def padding_masks(arguments: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """Those that are by sample and position."""
    return {
        name: item
        for name, item in arguments.items()
        if (name in _ATTENTION_MASKS or name.endswith("key_padding_mask"))
        and isinstance(item, torch.Tensor)
        and item.ndim == 2
    }


def _real(name: str, mask: torch.Tensor) -> torch.Tensor:
    if mask.is_floating_point() and (name not in _ATTENTION_MASKS or mask.min() < 0):
        return torch.gt(mask, _HIDDEN)
    return torch.ne(mask, 0) if name in _ATTENTION_MASKS else torch.eq(mask, 0)


def real_tokens(arguments: Mapping[str, Any], *, continues: bool) -> Iterator[torch.Tensor]:
    """For each mask of a call, what is no padding, by sample and position."""
    masks = padding_masks(arguments)
    for name in _ATTENTION_MASKS.keys() - masks.keys():
        if arguments.get(name) is not None:
            raise Error(f"skip_padding needs '{name}' as a tensor by sample and position, as a tokenizer gives it")
    for name, mask in masks.items():
        real = _real(name, mask.detach().cpu())
        if not real.any(1).all():
            raise Error(f"'{name}' leaves sample {int(real.any(1).int().argmin())} of a batch without any token")
        tokens = [arguments[key] for key in _ATTENTION_MASKS.get(name, ()) if arguments.get(key) is not None]
        # The mask also covers what is in the cache.
        yield real[:, -tokens[0].shape[1] :] if continues and tokens else real


def unmasked_lengths(arguments: Mapping[str, Any], *, batch_first: bool, has_decoder: bool) -> set[int]:
    """Of the sequences of a call that have no mask of their own."""
    owners = {**_ATTENTION_MASKS, **{f"{name}_key_padding_mask": (name,) for name in ("src", "tgt", "memory")}}
    if has_decoder:
        owners["decoder_attention_mask"] += ("labels",)
    masks = padding_masks(arguments)
    sequences = [
        (mask, item)
        for mask, keys in owners.items()
        for item in map(arguments.get, keys)
        if isinstance(item, torch.Tensor) and item.ndim > 1
    ]
    # A model of the user's may pair `src` with `attention_mask`, so a single sequence is never unmasked.
    return {item.shape[int(batch_first)] for mask, item in sequences if mask not in masks and len(sequences) > 1}
