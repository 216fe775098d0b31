"""Records a PyTorch model's activations through forward hooks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import torch
from torch import nn

from calibscope.errors import Error
from calibscope.io.files import PathLike
from calibscope.io.recording import Recording
from calibscope.name_filter import Patterns, matches, warn_of_unmatched
from calibscope.torch.backward import BackwardPasses
from calibscope.torch.hooks import Site, Tap, named_modules

_PASS_THROUGH = (nn.Identity, nn.Dropout, nn.Dropout2d, nn.Dropout3d)
_CHANNELS_FIRST = (nn.Conv1d, nn.ConvTranspose1d, nn.BatchNorm1d, nn.GroupNorm)
_CHANNELS_LAST = (nn.Linear, nn.LayerNorm, nn.Embedding)


def _write(recording: Recording, site: Site, tensor: torch.Tensor, dtype: torch.dtype | None) -> None:
    module = site.module
    attributes: dict[str, int | str] = {"op_type": "Input" if module is None else type(module).__name__}
    if tensor.shape[0] == site.batch_size:
        attributes["sample_axis"] = 0
    if tensor.ndim > 1 and isinstance(module, _CHANNELS_FIRST + _CHANNELS_LAST):
        attributes["channel_axis"] = 1 if isinstance(module, _CHANNELS_FIRST) else tensor.ndim - 1
    # Written now: an in-place ReLU may overwrite this tensor as soon as the hook returns.
    values = tensor.detach().to("cpu", dtype or tensor.dtype).contiguous()
    if values.dtype == torch.bfloat16:
        # NumPy has no bfloat16.
        attributes["dtype"] = "bfloat16"
        values = values.view(torch.int16)
    elif values.element_size() == 1:
        values = values.to(torch.float16)
    recording.write(site.name, values.numpy(), attributes)


@contextmanager
def capture(
    model: nn.Module,
    path: PathLike,
    *,
    include: Patterns | None = None,
    exclude: Patterns = (),
    dtype: torch.dtype | None = None,
    compress: bool = False,
    importance: bool = False,
    outputs: Patterns | None = None,
) -> Iterator[Path]:
    def wanted(name: str, module: nn.Module | None) -> bool:
        if matches(name, exclude):
            return False
        if include is not None:
            return matches(name, include)
        if module is None or isinstance(module, nn.MultiheadAttention):
            # Attention has a submodule, but never calls it.
            return True
        return not isinstance(module, _PASS_THROUGH) and next(module.children(), None) is None

    if dtype is not None and not dtype.is_floating_point:
        raise Error(f"dtype is {dtype}, but must be a floating-point type")
    if outputs is not None and not importance:
        raise Error("outputs are chosen for importance alone, which is not asked for")
    sources = [("input", None), *named_modules(model).items()]
    recorded = {(name, module is None) for name, module in sources if wanted(name, module)}
    if not recorded:
        raise Error(f"no module matches include={include!r} and exclude={exclude!r}; see model.named_modules()")
    warn_of_unmatched([name for name, _ in sources], include, exclude, "module")

    recording = Recording(path, compress)
    passes = BackwardPasses(model, recording, outputs) if importance else None

    def record(site: Site, tensor: torch.Tensor) -> torch.Tensor | None:
        if (site.module_name, site.module is None) not in recorded:
            return None
        _write(recording, site, tensor, dtype)
        return passes.watch(site.name, tensor) if passes else None

    def after_pass(whole_model: bool) -> None:
        # Submodules that the user's loop calls in turn belong to one batch.
        recording.end_pass(ends_batch=whole_model)

    with recording, passes or nullcontext(), closing(Tap(model, record, after_pass, passes)):
        yield recording.file
