"""The rules of operators that move, repeat or pick values."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from calibscope.onnx.autograd.rules import Attributes, Rule, integers, require


def _reshape(attributes: Attributes, x: Tensor, shape: Tensor) -> Tensor:
    keeps_zeros = attributes.get("allowzero")
    return torch.reshape(x, [n or (0 if keeps_zeros else x.shape[axis]) for axis, n in enumerate(shape.tolist())])


def _flatten(attributes: Attributes, x: Tensor) -> Tensor:
    axis = attributes.get("axis", 1)
    return torch.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


def _squeeze(attributes: Attributes, x: Tensor, given: Tensor | None = None) -> Tensor:
    return torch.reshape(
        x, np.empty(x.shape, bool).squeeze(tuple(integers(given, attributes, "axes")) or None).shape
    )


def _unsqueeze(attributes: Attributes, x: Tensor, given: Tensor | None = None) -> Tensor:
    return torch.reshape(x, np.expand_dims(np.empty(x.shape, bool), integers(given, attributes, "axes")).shape)


def _slice(
    _: Attributes, x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    for index, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis, step = index if axes is None else int(axes[index]), 1 if steps is None else int(steps[index])
        kept = range(x.shape[axis])[start:end:step]
        if step == 1:
            x = x.narrow(axis, kept.start, len(kept))
        else:
            x = x.index_select(axis, torch.tensor(kept, dtype=torch.int64))
    return x


def _split(attributes: Attributes, x: Tensor, given: Tensor | None = None) -> Sequence[Tensor]:
    axis = attributes.get("axis", 0)
    sizes = integers(given, attributes, "split") or -(-x.shape[axis] // attributes["num_outputs"])
    return torch.split(x, sizes, axis)


def _from_start(indices: Tensor, extent: int) -> Tensor:
    return torch.remainder(indices.long(), max(extent, 1))


def _gather(attributes: Attributes, x: Tensor, indices: Tensor) -> Tensor:
    axis = attributes.get("axis", 0) % x.ndim
    picked = x.index_select(axis, _from_start(indices, x.shape[axis]).reshape(-1))
    return torch.reshape(picked, [*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


def _gather_elements(attributes: Attributes, x: Tensor, indices: Tensor) -> Tensor:
    axis: int = attributes.get("axis", 0)
    return torch.gather(x, axis, _from_start(indices, x.shape[axis]))


def _gather_nd(attributes: Attributes, x: Tensor, indices: Tensor) -> Tensor:
    shared = [
        torch.arange(extent).reshape(-1, *[1] * (indices.ndim - 2 - axis))
        for axis, extent in enumerate(x.shape[: attributes.get("batch_dims", 0)])
    ]
    picked: Tensor = x[(*shared, *indices.unbind(-1))]
    return picked


def _adds(attributes: Attributes) -> bool:
    reduction = attributes.get("reduction", "none")
    require(reduction in ("none", "add"), f"the reduction {reduction}")
    return bool(reduction == "add")


def _scatter_elements(attributes: Attributes, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis = attributes.get("axis", 0)
    scatter = torch.scatter_add if _adds(attributes) else torch.scatter
    return scatter(x, axis, _from_start(indices, x.shape[axis]), updates)


def _pad(
    attributes: Attributes, x: Tensor, pads: Tensor, filling: Tensor | None = None, axes: Tensor | None = None
) -> Tensor:
    mode, (befores, afters) = attributes.get("mode", "constant"), pads.reshape(2, -1).tolist()
    for axis, before, after in zip(range(x.ndim) if axes is None else axes.tolist(), befores, afters, strict=True):
        x = x.narrow(axis, max(-before, 0), x.shape[axis] + min(before, 0) + min(after, 0))
        widths = max(before, 0), max(after, 0)
        if any(widths) and mode == "constant":
            value = 0 if filling is None or not filling.numel() else float(filling)
            x = torch.nn.functional.pad(x.transpose(axis, -1), widths, value=value).transpose(axis, -1)
        elif any(widths):
            x = x.index_select(axis, torch.from_numpy(np.pad(np.arange(x.shape[axis]), widths, mode)))
    return x


def _top_k(attributes: Attributes, x: Tensor, count: Tensor) -> Sequence[Tensor]:
    """Of equal values the first wins, which decides where the gradient goes."""
    axis = attributes.get("axis", -1)
    ranked = x.sort(dim=axis, descending=bool(attributes.get("largest", 1)), stable=True)
    return [item.narrow(axis, 0, int(count)) for item in ranked]


def _depth_to_space(attributes: Attributes, x: Tensor) -> Tensor:
    size = attributes["blocksize"]
    if attributes.get("mode", "DCR") == "DCR":
        x = x.reshape(len(x), size * size, -1, *x.shape[2:]).transpose(1, 2).flatten(1, 2)
    return torch.pixel_shuffle(x, size)


def _space_to_depth(attributes: Attributes, x: Tensor) -> Tensor:
    blocks = torch.pixel_unshuffle(x, attributes["blocksize"])
    return torch.flatten(blocks.reshape(*x.shape[:2], -1, *blocks.shape[2:]).transpose(1, 2), 1, 2)


RULES: dict[str, Rule] = {
    "Compress": lambda attributes, x, kept: (x if "axis" in attributes else x.flatten()).index_select(
        attributes.get("axis", 0), kept.nonzero()[:, 0]
    ),
    "Concat": lambda attributes, *inputs: torch.cat(inputs, attributes["axis"]),
    "DepthToSpace": _depth_to_space,
    "Dropout": lambda _, x, *_rest: x,
    "Expand": lambda _, x, shape: x.expand(np.broadcast_shapes(tuple(x.shape), shape.tolist())),
    "Flatten": _flatten,
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "Identity": lambda _, x: x,
    "Pad": _pad,
    "Reshape": _reshape,
    "ScatterElements": _scatter_elements,
    "ScatterND": lambda attributes, x, indices, new: x.index_put(indices.unbind(-1), new, _adds(attributes)),
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": lambda _, x, repeats: x.repeat(repeats.tolist()),
    "TopK": _top_k,
    "Transpose": lambda attributes, x: x.permute(*attributes.get("perm", reversed(range(x.ndim)))),
    "Trilu": lambda attributes, x, k=0: (torch.triu if attributes.get("upper", 1) else torch.tril)(x, int(k)),
    "Unsqueeze": _unsqueeze,
}
