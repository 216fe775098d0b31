"""Names a model's modules, and tells their kinds apart."""

from collections.abc import Iterator

import torch
from torch import nn

from calibscope.errors import Error

# The children of torch.compile's, FSDP's and activation checkpointing's wrappers.
_WRAPPED = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)
# Children that compute their parent's weight.
_WEIGHT_MAKERS = ("parametrizations", "weight_fake_quant", "weight_quantizer", "_weight_quantizer")
_SEQUENCE_MODULES = (
    nn.MultiheadAttention, nn.RNNBase, nn.Transformer, nn.TransformerDecoder, nn.TransformerDecoderLayer,
    nn.TransformerEncoder, nn.TransformerEncoderLayer,
)  # fmt: skip

CHANNELS_FIRST = (nn.Conv1d, nn.ConvTranspose1d, nn.BatchNorm1d, nn.GroupNorm)
CHANNELS_LAST = (nn.Linear, nn.LayerNorm, nn.Embedding)


def why_opaque(module: nn.Module) -> str | None:
    """What was done to a module whose submodules are no longer called."""
    if isinstance(module, torch.jit._script.ScriptModule):
        return "traced" if isinstance(module, torch.jit._trace.TracedModule) else "scripted"
    nodes = getattr(vars(module).get("_graph"), "nodes", ())
    return "exported" if any(str(node.target).startswith("aten.") for node in nodes) else None


def opaque_model(model: nn.Module) -> Error:
    return Error(
        f"the model is {why_opaque(model)}, so hooks cannot see its layers; give the torch.nn.Module that it was "
        "made from, or export it to ONNX"
    )


def activation_children(module: nn.Module) -> dict[str, nn.Module]:
    return {name: child for name, child in module.named_children() if name not in _WEIGHT_MAKERS}


def _walk(module: nn.Module, name: str, path: str, seen: set[nn.Module]) -> Iterator[tuple[str, str, nn.Module]]:
    """Gives our name, and PyTorch's, which has the wrappers in it."""
    if module in seen:
        return
    seen.add(module)
    children = activation_children(module)
    for key in ("module",) if isinstance(module, _PARALLEL) else _WRAPPED:
        if key in children:
            yield from _walk(children[key], name, f"{path}{key}.", seen)
            return
    yield name[:-1], path[:-1], module
    if not why_opaque(module):
        for key, child in children.items():
            yield from _walk(child, f"{name}{key}.", f"{path}{key}.", seen)


def named_modules(model: nn.Module) -> dict[str, nn.Module]:
    """The model itself is "output". Wrappers are left out, so names are the same with and without them."""
    modules = {name: module for name, _, module in _walk(model, "", "", set())}
    root = modules.pop("")
    # A submodule of that name keeps it.
    return {"<output>" if "output" in modules else "output": root, **modules}


class ModuleNames:
    """Also knows the names of release 0.1, which had the wrappers in them."""

    def __init__(self, model: nn.Module) -> None:
        self._known = {"input", *(modules := named_modules(model))}
        self._by_path = {path: name or next(iter(modules)) for name, path, _ in _walk(model, "", "", set())}

    def find(self, name: str) -> str | None:
        bare = ".".join(part for part in name.split(".") if part not in _WRAPPED)
        spellings = (name, self._by_path.get(name), bare, bare.removeprefix("module."))
        return next((item for item in spellings if item in self._known), None)


def type_name(module: nn.Module) -> str:
    kind = type(module)
    return (kind.__bases__[0] if "parametrizations" in module._modules else kind).__name__


def is_linear(module: nn.Module) -> bool:
    """transformers' Conv1D is a Linear with a transposed weight."""
    return isinstance(module, nn.Linear) or (type_name(module) == "Conv1D" and hasattr(module, "nf"))


def is_attention(module: nn.Module) -> bool:
    return "attention" in type(module).__name__.lower()


def takes_batch_first(module: nn.Module) -> bool | None:
    """None unless it is one of PyTorch's modules for sequences."""
    if not isinstance(module, _SEQUENCE_MODULES):
        return None
    return next((bool(item.batch_first) for item in module.modules() if hasattr(item, "batch_first")), None)
