"""Follows the calls of a forward pass, to tell which axes of a tensor hold samples and tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import nn

from calibscope.errors import listed
from calibscope.torch.calls import Call, Point, Site
from calibscope.torch.hooks import HOOKS_SEE_KEYWORDS
from calibscope.torch.kv_cache import cached_length
from calibscope.torch.layout import NO_SAMPLES, Layout
from calibscope.torch.masks import padding_masks, real_tokens, unmasked_lengths
from calibscope.torch.modules import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    is_attention,
    is_linear,
    named_modules,
    takes_batch_first,
)
from calibscope.torch.routing import Routing

_SEQUENCE_PARAMETERS = ("input", "query", "key", "src", "tgt", "memory")


@dataclass
class _Pass:
    start: Call | None = None
    samples: int | None = None
    lengths: set[int] = field(default_factory=set)
    real: dict[int, torch.Tensor] = field(default_factory=dict)
    """The masks, by their length."""
    batch_first: bool = True
    """Outside the modules that state their own order."""
    is_turned: bool = False
    """The model has transposed its tokens before embedding them."""
    order_is_guessed: bool = False
    has_time_first: bool = False
    samples_are_confirmed: bool = False
    """A module's output had as many."""
    waits: bool = False
    continues: bool = False


class Geometry:
    def __init__(self, model: nn.Module, *, skip_padding: bool = False, batch_first: bool | None = None) -> None:
        modules = named_modules(model)
        self._skip_padding, self._stated_order = skip_padding, batch_first
        self._routing = Routing(modules)
        self._orders = {
            module: order for module in modules.values() if (order := takes_batch_first(module)) is not None
        }
        self._has_channels_first = any(isinstance(module, CHANNELS_FIRST) for module in modules.values())
        self._widths = {module.in_features for module in modules.values() if isinstance(module, nn.Linear)}
        self._pass = _Pass()
        self._settled: dict[str, Layout] = {}
        """Of the layers whose shape has left no doubt."""
        self._guessed: dict[str, None] = {}
        self._still_padded: dict[str, None] = {}
        self._saw_mask = self._masks_clashed = False

    @property
    def waits(self) -> bool:
        """Whether a later module of this pass will tell more about the tensors so far."""
        return self._pass.waits

    @property
    def continues(self) -> bool:
        """Whether this pass goes on from cached tokens, so that its first is not position 0."""
        return self._pass.continues

    def doubts(self) -> list[str]:
        found = []
        if self._guessed:
            found.append(
                f"a batch has as many samples as tokens, so the sample axis of {listed(self._guessed)} is a "
                "guess; use another batch size, or give capture batch_first"
            )
        if self._skip_padding and not self._saw_mask:
            hint = (
                "" if HOOKS_SEE_KEYWORDS else "; before PyTorch 2, a hook cannot see one that is passed by keyword"
            )
            found.append(f"skip_padding has no effect: no call had an attention_mask or a key padding mask{hint}")
        if self._still_padded:
            found.append(f"the padding stays in {listed(self._still_padded)}, whose tokens cannot be told apart")
        if self._masks_clashed:
            found.append(
                "two sequences of a batch have one length and different padding, so only the padding that they "
                "share was left out; pad them to different lengths"
            )
        return found

    def enter(self, call: Call) -> None:
        if call.parent is None:
            self._begin(call)
        state, module = self._pass, call.module
        if state.samples is None and (entry := call.entry) is not None:
            state.samples = entry.shape[0 if state.batch_first else 1]
        if module in self._orders:
            self._enter_sequence_module(call)
        elif (entry := call.entry) is not None and not state.waits:
            within_attention = any(is_attention(item.module) for item in call.chain())
            embeds = isinstance(module, nn.Embedding) and entry.ndim == 2 and not within_attention
            projects = is_linear(module) and entry.ndim == 3 and (within_attention or not state.lengths)
            if embeds and self._is_turned(entry):
                state.lengths.add(len(entry))
                state.is_turned = state.has_time_first = True
                state.order_is_guessed = len(entry) == state.samples
            elif embeds or projects:
                self._note_length(entry.shape)

    def _begin(self, call: Call) -> None:
        state = self._pass = _Pass(call, batch_first=self._stated_order is not False)
        state.continues, state.has_time_first = cached_length(call) > 0, not state.batch_first
        entry, masks = call.entry, list(padding_masks(call.named).values())
        state.samples = len(masks[0]) if masks else None
        if entry is None:
            return
        if masks and self._stated_order is None and entry.shape[:2] == masks[0].shape[::-1] != masks[0].shape:
            state.batch_first, state.has_time_first = False, True
        state.samples = state.samples or entry.shape[0 if state.batch_first else 1]
        # Images come batch first, and holding a convolutional network's tensors back would cost much memory.
        state.waits = entry.ndim != 4 and any(module in self._orders for module in call.module.modules())
        self._read_masks(call, batch_first=self._orders.get(call.module, state.batch_first))
        is_embedded = entry.ndim == 3 and entry.shape[2] in self._widths and not self._has_channels_first
        if not state.waits and (is_embedded or call.named.get("inputs_embeds") is entry):
            self._note_length(entry.shape)

    def _is_turned(self, tokens: torch.Tensor) -> bool:
        given = self._pass.start.entry if self._pass.start and self._pass.batch_first else None
        if given is None or (given.ndim, given.dtype, given.device) != (2, tokens.dtype, tokens.device):
            return False
        return bool(torch.equal(tokens, given.T) and not torch.equal(tokens, given))

    def _note_length(self, shape: Sequence[int]) -> None:
        sample_axis = 0 if self._pass.batch_first else 1
        if shape[sample_axis] == self._pass.samples:
            self._pass.lengths.add(shape[1 - sample_axis])

    def _read_masks(self, call: Call, *, batch_first: bool) -> None:
        if not self._skip_padding:
            return
        state, named = self._pass, call.named
        masks = [real for real in real_tokens(named, continues=state.continues) if len(real) == state.samples]
        self._saw_mask = self._saw_mask or bool(masks)
        has_decoder = getattr(getattr(call.module, "config", None), "is_encoder_decoder", False)
        unmasked = unmasked_lengths(named, batch_first=batch_first, has_decoder=has_decoder)
        for real in masks + [torch.ones_like(real) for real in masks if real.shape[1] in unmasked]:
            known = state.real.setdefault(real.shape[1], real)
            # Tensors are matched to masks by length, and a real token must never be lost.
            if not torch.equal(known, real):
                state.real[real.shape[1]], self._masks_clashed = known | real, True

    def _enter_sequence_module(self, call: Call) -> None:
        state, batch_first = self._pass, self._orders[call.module]
        sequences = [
            item
            for key, item in call.arguments.items()
            if (key == 0 or call.parameter(key) in _SEQUENCE_PARAMETERS)
            and isinstance(item, torch.Tensor)
            and item.ndim == 3
            and not item.is_nested
        ]
        was_waiting, state.waits = state.waits, False
        state.has_time_first = state.has_time_first or not batch_first
        if was_waiting and sequences:
            self._settle_order(sequences[0], batch_first)
        sample_axis = 0 if batch_first else 1
        state.lengths |= {
            item.shape[1 - sample_axis] for item in sequences if item.shape[sample_axis] == state.samples
        }
        if self._sequence_call(call.parent) is None:
            self._read_masks(call, batch_first=batch_first)

    def _settle_order(self, sequence: torch.Tensor, batch_first: bool) -> None:
        """Of the model's input, from the first module that states its own."""
        state = self._pass
        assert state.start is not None
        entry, samples = state.start.entry, sequence.shape[0 if batch_first else 1]
        assert entry is not None
        if self._stated_order is None and entry.shape[1] == samples:
            if entry.shape[0] != samples:
                # An input with few channels may have as many as there are samples.
                if entry.shape[0] == sequence.shape[1 if batch_first else 0] or not self._has_channels_first:
                    state.samples, state.batch_first, state.has_time_first = samples, False, True
            elif not batch_first:
                state.batch_first = sequence.stride(0) < sequence.stride(1)
                state.order_is_guessed = samples > 1
        if entry.ndim == 2 and not entry.is_floating_point():
            self._note_length(entry.shape)
        if state.start.module not in self._orders:
            self._read_masks(state.start, batch_first=state.batch_first)

    def _sequence_call(self, call: Call | None) -> Call | None:
        return next((item for item in call.chain() if item.module in self._orders), None) if call else None

    def layout_of(self, site: Site, shape: Sequence[int]) -> Layout:
        layout, state = self._axes_of(site, tuple(shape)), self._pass
        if layout.sample_axis is not None and site.point is not Point.MODEL_INPUT:
            state.samples_are_confirmed = True
        if not state.real or self._is_within_image_model(site.call):
            return layout
        if layout.token_axis is not None:
            return replace(layout, real=state.real.get((layout.leading or shape)[layout.token_axis]))
        padded = {length for length, real in state.real.items() if not real.all()}
        by_position = isinstance(site.call.module, nn.Embedding) or (
            len(shape) > 2 and shape[0] == 1 != state.samples
        )
        if (
            padded
            and not by_position
            and (layout.has_no_samples or (len(shape) > 2 and padded & set(shape[1:-1])))
        ):
            self._still_padded.setdefault(site.name)
        return layout

    def without_padding(self, outputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """Those of the pass that ended last."""
        found, start = dict(outputs), self._pass.start
        for name, item in outputs.items():
            if start and self._pass.real and item.ndim > 1:
                site = Site(name, Point.OUTPUT, start, name.removeprefix("output"))
                found[name] = self.layout_of(site, item.shape).without_padding(item)
        return found

    @staticmethod
    def _is_within_image_model(call: Call) -> bool:
        """Its patches may be as many as the text's tokens."""
        entries = (item.entry for item in call.chain() if item is not call and item.parent is not None)
        return any(entry is not None and entry.ndim > 3 and entry.shape[1] == 3 for entry in entries)

    def _axes_of(self, site: Site, shape: tuple[int, ...]) -> Layout:
        state, call = self._pass, site.call
        if site.is_cache:
            return Layout(0, len(shape) - 2) if len(shape) > 2 and shape[0] == state.samples else NO_SAMPLES
        if self._routing.is_routed(call) or self._embeds_positions(site):
            return NO_SAMPLES
        if (scope := self._sequence_call(call)) is not None:
            return self._within_sequence_module(site, shape, scope)
        layout = None
        if len(shape) == 2:
            layout = self._rows(site, shape)
        elif len(shape) > 2 and not (site.point is Point.OUTPUT and isinstance(call.module, CHANNELS_FIRST)):
            layout = self._sequences(site, shape)
        if layout is not None:
            return layout
        if shape[0] == state.samples:
            return Layout(0)
        return NO_SAMPLES if state.lengths or state.samples_are_confirmed else Layout()

    def _embeds_positions(self, site: Site) -> bool:
        """By position alone, or by pair of positions, which may be as many as the samples."""
        if not isinstance(site.call.module, nn.Embedding) or self._pass.samples not in self._pass.lengths:
            return False
        if site.call.entry is None or "relative" in site.call.name:
            return True
        return any(is_attention(item.module) for item in site.call.chain())

    def _within_sequence_module(self, site: Site, shape: tuple[int, ...], scope: Call) -> Layout:
        module, is_own = scope.module, scope is site.call
        sample_axis, token_axis = (0, 1) if self._orders[module] else (1, 0)
        if is_own and isinstance(module, nn.RNNBase) and site.suffix not in ("[0]", "[input]"):
            layout = Layout(1)
        elif (
            is_own
            and isinstance(module, nn.MultiheadAttention)
            and (site.point, site.suffix) == (Point.OUTPUT, "[1]")
        ):
            layout = Layout(0, len(shape) - 2)
        else:
            layout = Layout(sample_axis, token_axis)
        assert layout.sample_axis is not None
        return layout if len(shape) > 2 and shape[layout.sample_axis] == self._pass.samples else NO_SAMPLES

    def _rows(self, site: Site, shape: tuple[int, ...]) -> Layout | None:
        state = self._pass
        if not state.samples:
            return None
        if site.suffix.endswith("_logits]") and shape[0] == state.samples and shape[1] in state.lengths:
            return Layout(0, 1)
        if not state.batch_first and shape[0] != state.samples == shape[1] and shape[0] in state.lengths:
            return Layout(1, 0)
        length, rest = divmod(shape[0], state.samples)
        if rest or length not in state.lengths or (length == 1 and site.name not in self._settled):
            return None
        if state.has_time_first or self._routing.may_be_routed(site.call):
            return NO_SAMPLES
        return self._settle(site, Layout(0, 1, leading=(state.samples, length)))

    def _sequences(self, site: Site, shape: tuple[int, ...]) -> Layout | None:
        state, module = self._pass, site.call.module
        has_channels_last = is_linear(module) or isinstance(module, CHANNELS_LAST)
        if len(shape) == 3:
            # Between one-dimensional convolutions, the channels may be as many as the tokens.
            is_doubtful = self._has_channels_first and not has_channels_last and shape[2] in state.lengths
            places = [] if is_doubtful else [(0, 1), (1, 0)]
        elif len(shape) == 4 and any(is_attention(item.module) for item in site.call.chain()):
            places = [(0, 1), (0, 2), (1, 0)]
        else:
            places = [(0, 2)] if "attentions]" in site.suffix else []
        fits = [place for place in places if shape[place[0]] == state.samples and shape[place[1]] in state.lengths]
        if len(fits) == 1:
            state.has_time_first = state.has_time_first or fits[0] == (1, 0)
            return self._settle(site, Layout(*fits[0]))
        if (earlier := self._settled.get(site.name)) and (earlier.sample_axis, earlier.token_axis) in fits:
            return earlier
        if fits and state.order_is_guessed:
            self._guessed.setdefault(site.name)
        if state.is_turned and (1, 0) in fits and site.call.parent is not None:
            return Layout(1, 0)
        if state.batch_first:
            return Layout(0, 1) if fits == [(0, 1), (1, 0)] else None
        if (1, 0) in fits:
            return Layout(1, 0)
        return (
            Layout(1)
            if shape[1] == state.samples and (shape[0] != shape[1] or site.point is Point.MODEL_INPUT)
            else None
        )

    def _settle(self, site: Site, layout: Layout) -> Layout:
        self._settled[site.name] = layout
        return layout
