"""Follows the calls of a forward pass, to learn its number of samples, its lengths and its padding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import nn

from calibscope.torch.calls import Call
from calibscope.torch.hooks import HOOKS_SEE_KEYWORDS
from calibscope.torch.kv_cache import cached_length
from calibscope.torch.masks import padding_masks, real_tokens, unmasked_lengths
from calibscope.torch.modules import CHANNELS_FIRST, is_attention, is_linear, takes_batch_first

_SEQUENCE_PARAMETERS = ("input", "query", "key", "src", "tgt", "memory")


@dataclass
class Batch:
    """What is known so far of the batch that passes through the model."""

    start: Call | None = None
    samples: int | None = None
    samples_are_confirmed: bool = False
    """A module's output had as many."""
    lengths: set[int] = field(default_factory=set)
    """Of its sequences of tokens."""
    real: dict[int, torch.Tensor] = field(default_factory=dict)
    """The masks, by their length."""
    batch_first: bool = True
    """Outside the modules that state their own order."""
    is_turned: bool = False
    """The model has transposed its tokens before embedding them."""
    order_is_guessed: bool = False
    has_time_first: bool = False
    waits: bool = False
    """A later module will tell more about the tensors so far."""
    continues: bool = False
    """It goes on from cached tokens, so that its first is not position 0."""


class BatchTracker:
    def __init__(self, modules: Mapping[str, nn.Module], *, skip_padding: bool, batch_first: bool | None) -> None:
        self._skip_padding, self._stated_order = skip_padding, batch_first
        self.orders = {
            module: order for module in modules.values() if (order := takes_batch_first(module)) is not None
        }
        """For the modules that state it, whether the batch comes first."""
        self.has_channels_first = any(isinstance(module, CHANNELS_FIRST) for module in modules.values())
        self._widths = {module.in_features for module in modules.values() if isinstance(module, nn.Linear)}
        self.batch = Batch()
        self._saw_mask = self._masks_clashed = False

    def doubts(self) -> list[str]:
        found = []
        if self._skip_padding and not self._saw_mask:
            hint = "" if HOOKS_SEE_KEYWORDS else "; before PyTorch 2, hooks cannot see one passed by keyword"
            found.append(f"skip_padding has no effect: no call had an attention_mask or a key padding mask{hint}")
        if self._masks_clashed:
            found.append(
                "two sequences of a batch have one length and different padding, so only the padding that they "
                "share was left out; pad them to different lengths"
            )
        return found

    def enter(self, call: Call) -> None:
        if call.parent is None:
            self._begin(call)
        batch, module = self.batch, call.module
        if batch.samples is None and (entry := call.entry) is not None:
            batch.samples = entry.shape[0 if batch.batch_first else 1]
        if module in self.orders:
            self._enter_sequence_module(call)
        elif (entry := call.entry) is not None and not batch.waits:
            within_attention = any(is_attention(item.module) for item in call.chain())
            embeds = isinstance(module, nn.Embedding) and entry.ndim == 2 and not within_attention
            projects = is_linear(module) and entry.ndim == 3 and (within_attention or not batch.lengths)
            if embeds and self._is_turned(entry):
                batch.lengths.add(len(entry))
                batch.is_turned = batch.has_time_first = True
                batch.order_is_guessed = len(entry) == batch.samples
            elif embeds or projects:
                self._note_length(entry.shape)

    def _begin(self, call: Call) -> None:
        batch = self.batch = Batch(call, batch_first=self._stated_order is not False)
        batch.continues, batch.has_time_first = cached_length(call) > 0, not batch.batch_first
        entry, masks = call.entry, list(padding_masks(call.named).values())
        batch.samples = len(masks[0]) if masks else None
        if entry is None:
            return
        if masks and self._stated_order is None and entry.shape[:2] == masks[0].shape[::-1] != masks[0].shape:
            batch.batch_first, batch.has_time_first = False, True
        batch.samples = batch.samples or entry.shape[0 if batch.batch_first else 1]
        # Images come batch first, and holding a convolutional network's tensors back would cost much memory.
        batch.waits = entry.ndim != 4 and any(module in self.orders for module in call.module.modules())
        self._read_masks(call, batch_first=self.orders.get(call.module, batch.batch_first))
        is_embedded = entry.ndim == 3 and entry.shape[2] in self._widths and not self.has_channels_first
        if not batch.waits and (is_embedded or call.named.get("inputs_embeds") is entry):
            self._note_length(entry.shape)

    def _is_turned(self, tokens: torch.Tensor) -> bool:
        given = self.batch.start.entry if self.batch.start and self.batch.batch_first else None
        if given is None or (given.ndim, given.dtype, given.device) != (2, tokens.dtype, tokens.device):
            return False
        return bool(torch.equal(tokens, given.T) and not torch.equal(tokens, given))

    def _note_length(self, shape: Sequence[int]) -> None:
        sample_axis = 0 if self.batch.batch_first else 1
        if shape[sample_axis] == self.batch.samples:
            self.batch.lengths.add(shape[1 - sample_axis])

    def _read_masks(self, call: Call, *, batch_first: bool) -> None:
        if not self._skip_padding:
            return
        batch, named = self.batch, call.named
        masks = [real for real in real_tokens(named, continues=batch.continues) if len(real) == batch.samples]
        self._saw_mask = self._saw_mask or bool(masks)
        has_decoder = getattr(getattr(call.module, "config", None), "is_encoder_decoder", False)
        unmasked = unmasked_lengths(named, batch_first=batch_first, has_decoder=has_decoder)
        for real in masks + [torch.ones_like(real) for real in masks if real.shape[1] in unmasked]:
            known = batch.real.setdefault(real.shape[1], real)
            # Tensors are matched to masks by length, and a real token must never be lost.
            if not torch.equal(known, real):
                batch.real[real.shape[1]], self._masks_clashed = known | real, True

    def _enter_sequence_module(self, call: Call) -> None:
        batch, batch_first = self.batch, self.orders[call.module]
        sequences = [
            item
            for key, item in call.arguments.items()
            if (key == 0 or call.parameter(key) in _SEQUENCE_PARAMETERS)
            and isinstance(item, torch.Tensor)
            and item.ndim == 3
            and not item.is_nested
        ]
        was_waiting, batch.waits = batch.waits, False
        batch.has_time_first = batch.has_time_first or not batch_first
        if was_waiting and sequences:
            self._settle_order(sequences[0], batch_first)
        sample_axis = 0 if batch_first else 1
        batch.lengths |= {
            item.shape[1 - sample_axis] for item in sequences if item.shape[sample_axis] == batch.samples
        }
        if self.sequence_call(call.parent) is None:
            self._read_masks(call, batch_first=batch_first)

    def _settle_order(self, sequence: torch.Tensor, batch_first: bool) -> None:
        """Of the model's input, from the first module that states its own."""
        batch = self.batch
        assert batch.start is not None
        entry, samples = batch.start.entry, sequence.shape[0 if batch_first else 1]
        assert entry is not None
        if self._stated_order is None and entry.shape[1] == samples:
            if entry.shape[0] != samples:
                # An input with few channels may have as many as there are samples.
                if entry.shape[0] == sequence.shape[1 if batch_first else 0] or not self.has_channels_first:
                    batch.samples, batch.batch_first, batch.has_time_first = samples, False, True
            elif not batch_first:
                batch.batch_first = sequence.stride(0) < sequence.stride(1)
                batch.order_is_guessed = samples > 1
        if entry.ndim == 2 and not entry.is_floating_point():
            self._note_length(entry.shape)
        if batch.start.module not in self.orders:
            self._read_masks(batch.start, batch_first=batch.batch_first)

    def sequence_call(self, call: Call | None) -> Call | None:
        """The innermost around it that states its order."""
        return next((item for item in call.chain() if item.module in self.orders), None) if call else None
