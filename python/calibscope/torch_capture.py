"""Records a PyTorch model's activations through forward hooks."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import torch
from torch import nn

from calibscope.dump_writer import DumpWriter, path_for_this_rank

_PASS_THROUGH = (nn.Identity, nn.Dropout, nn.Dropout2d, nn.Dropout3d)
_CHANNELS_FIRST = (nn.Conv1d, nn.ConvTranspose1d, nn.BatchNorm1d, nn.GroupNorm)
_CHANNELS_LAST = (nn.Linear, nn.LayerNorm, nn.Embedding)


def _tensors(value: object, suffix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield suffix, value
    elif isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(item, f"{suffix}[{key}]")


def _matches(name: str, patterns: str | Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns))


class _Recorder:
    def __init__(
        self, writer: DumpWriter, wanted: Callable[[str, nn.Module | None], bool], dtype: torch.dtype | None
    ) -> None:
        self._writer = writer
        self._wanted = wanted
        self._dtype = dtype
        self._depth = 0
        self._calls: Counter[str] = Counter()
        self._batch_size: int | None = None

    def enter(self, name: str, _module: nn.Module, inputs: object) -> None:
        # The model itself always starts a pass, even if an exception cut the last one short.
        if not name or self._depth == 0:
            self._depth = 0
            self._calls.clear()
            self._batch_size = None
        if self._batch_size is None:
            self._batch_size = next((tensor.shape[0] for _, tensor in _tensors(inputs) if tensor.ndim > 1), None)
        self._depth += 1
        if not name and self._wanted("input", None):
            self._record("input", None, inputs)

    def leave(self, name: str, module: nn.Module, _inputs: object, output: object) -> None:
        name = name or "output"
        if self._wanted(name, module):
            self._record(name, module, output)
        self._depth -= 1
        if self._depth == 0:
            self._writer.flush()

    def _record(self, name: str, module: nn.Module | None, value: object) -> None:
        self._calls[name] += 1
        if self._calls[name] > 1:
            name = f"{name}#{self._calls[name]}"
        floats = [(suffix, item) for suffix, item in _tensors(value) if item.is_floating_point() and item.ndim > 0]
        for suffix, tensor in floats:
            if tensor.numel() > 0:
                self._write(name + suffix if len(floats) > 1 else name, module, tensor)

    def _write(self, name: str, module: nn.Module | None, tensor: torch.Tensor) -> None:
        attributes: dict[str, int | str] = {"op_type": "Input" if module is None else type(module).__name__}
        if tensor.shape[0] == self._batch_size:
            attributes["sample_axis"] = 0
        if tensor.ndim > 1 and isinstance(module, _CHANNELS_FIRST + _CHANNELS_LAST):
            attributes["channel_axis"] = 1 if isinstance(module, _CHANNELS_FIRST) else tensor.ndim - 1
        # Written now: an in-place ReLU may overwrite this tensor as soon as the hook returns.
        values = tensor.detach().to("cpu", self._dtype or tensor.dtype).contiguous()
        if values.dtype == torch.bfloat16:
            # NumPy has no bfloat16.
            attributes["dtype"] = "bfloat16"
            values = values.view(torch.int16)
        elif values.element_size() == 1:
            values = values.to(torch.float16)
        self._writer.write(name, values.numpy(), attributes)


@contextmanager
def capture(
    model: nn.Module,
    path: str | os.PathLike[str],
    *,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] = (),
    dtype: torch.dtype | None = None,
    compress: bool = False,
) -> Iterator[Path]:
    """Records the activations of every forward pass inside the `with` block. Yields the dump's path.

        with calibscope.capture(model, "acts.h5"), torch.no_grad():
            for batch in loader:
                model(batch)

    By default it records the model's float inputs, as "input", and the output of each module that has no
    submodules. `include` names what to record instead, containers and the model's "output" too, and `exclude`
    what to leave out; both take shell-style patterns. A module's second call in one pass is "name#2", and the
    tensors of a tuple or dict are "name[0]" or "name[key]". `dtype` stores another type than the model's own,
    and `compress` (shuffle and gzip) trades speed for size.
    """

    def wanted(name: str, module: nn.Module | None) -> bool:
        if _matches(name, exclude):
            return False
        if include is not None:
            return _matches(name, include)
        if module is None or isinstance(module, nn.MultiheadAttention):
            # Attention has a submodule, but never calls it.
            return True
        return not isinstance(module, _PASS_THROUGH) and next(module.children(), None) is None

    modules = dict(model.named_modules())
    if not wanted("input", None) and not any(wanted(name or "output", item) for name, item in modules.items()):
        raise ValueError(
            f"no module matches include={include!r} and exclude={exclude!r}; see model.named_modules()"
        )

    file = path_for_this_rank(Path(path))
    with ExitStack() as cleanup:
        recorder = _Recorder(cleanup.enter_context(closing(DumpWriter(file, compress))), wanted, dtype)
        for name, module in modules.items():
            cleanup.callback(module.register_forward_pre_hook(partial(recorder.enter, name)).remove)
            cleanup.callback(module.register_forward_hook(partial(recorder.leave, name)).remove)
        yield file
