"""Turns off the shortcuts that would bypass hooks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from calibscope.errors import Error

# These fuse a whole layer into one call, or pass nested tensors between the layers.
_FAST_PATHS: dict[type[nn.Module], tuple[str, ...]] = {
    nn.TransformerEncoder: ("enable_nested_tensor", "use_nested_tensor"),
    nn.TransformerEncoderLayer: ("activation_relu_or_gelu",),
}

# Several taps may need one change, and need not end in the reverse order of their beginnings.
_changes: dict[object, tuple[int, ExitStack]] = {}


@contextmanager
def _shared(key: object) -> Iterator[ExitStack | None]:
    """Gives the first user a stack, which is closed after the last."""
    users, undoing = _changes.get(key, (0, ExitStack()))
    _changes[key] = users + 1, undoing
    try:
        yield None if users else undoing
    finally:
        users = _changes.pop(key)[0] - 1
        if users:
            _changes[key] = users, undoing
        else:
            undoing.close()


def _is_compiled(module: nn.Module) -> bool:
    return hasattr(module, "_orig_mod") or getattr(module, "_compiled_call_impl", None) is not None


@contextmanager
def running_eagerly(model: nn.Module) -> Iterator[None]:
    set_stance: Any = getattr(getattr(torch, "compiler", None), "set_stance", None)
    if set_stance is None and any(map(_is_compiled, model.modules())):
        raise Error(
            "the model is compiled, and before PyTorch 2.6 compiled code cannot be made to run hooks; give and "
            "call the model as it was before torch.compile"
        )
    if any(isinstance(module, nn.DataParallel) and len(module.device_ids) > 1 for module in model.modules()):
        raise Error("DataParallel runs copies of the model at once, which hooks would mix up; use its .module")
    with ExitStack() as stack:
        # Whatever the model looks like: a compiled wrapper or function may call it.
        if set_stance and (undoing := stack.enter_context(_shared("stance"))):
            undoing.enter_context(set_stance("force_eager"))
        for module in model.modules():
            switches = [name for kind, names in _FAST_PATHS.items() if isinstance(module, kind) for name in names]
            if switches and (undoing := stack.enter_context(_shared(module))):
                for name in vars(module).keys() & switches:
                    undoing.callback(setattr, module, name, getattr(module, name))
                    setattr(module, name, False)
        yield
