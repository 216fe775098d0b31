"""The rules of convolutions, pools and norms."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from calibscope.onnx.autograd.rules import Attributes, Rule, require
from calibscope.onnx.windows import Window


def _padded(x: Tensor, padding: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
    widths = [width for pair in reversed(padding) for width in pair]
    return functional.pad(x, widths, value=value) if any(widths) else x


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return torch.reshape(values, [-1] + [1] * (x.ndim - 2))


def _convolution(attributes: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    window, convolve = Window.of(attributes, weight.shape[2:]), getattr(functional, f"conv{x.ndim - 2}d")
    padded = _padded(x, window.padding(x.shape[2:]))
    result: Tensor = convolve(
        padded, weight, bias, window.strides, 0, window.dilations, attributes.get("group", 1)
    )
    return result


def _transposed(attributes: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    window, convolve = Window.of(attributes, weight.shape[2:]), getattr(functional, f"conv_transpose{x.ndim - 2}d")
    require("output_shape" not in attributes and "SAME" not in window.auto_pad, "automatic padding")
    whole = convolve(x, weight, None, window.strides, 0, 0, attributes.get("group", 1), window.dilations)
    extras = attributes.get("output_padding", [0] * len(window.kernel))
    cuts = zip(window.padding(x.shape[2:]), extras, strict=True)
    result = _padded(whole, [(-before, extra - after) for (before, after), extra in cuts])
    return result if bias is None else result + _by_channel(bias, x)


def _overhang(attributes: Attributes, window: Window, x: Tensor) -> list[tuple[int, int]]:
    """What ceil_mode adds beyond the padding. No window starts after the input has ended."""
    overhang = []
    for extent, (before, after), span, stride in zip(
        x.shape[2:], window.padding(x.shape[2:]), window.spans, window.strides, strict=True
    ):
        last = -(-(before + extent + after - span) // stride) * stride
        is_kept = attributes.get("ceil_mode") and last < before + extent
        overhang.append((0, last + span - (before + extent + after) if is_kept else 0))
    return overhang


def _max_pool(attributes: Attributes, x: Tensor) -> Tensor:
    window, pool = Window.of(attributes, attributes["kernel_shape"]), getattr(functional, f"max_pool{x.ndim - 2}d")
    padded = _padded(
        _padded(x, window.padding(x.shape[2:]), -torch.inf), _overhang(attributes, window, x), -torch.inf
    )
    result: Tensor = pool(padded, window.kernel, window.strides, 0, window.dilations)
    return result


def _average_pool(attributes: Attributes, x: Tensor) -> Tensor:
    """As a convolution with ones, since PyTorch's average has no dilations."""
    window, convolve = Window.of(attributes, attributes["kernel_shape"]), getattr(functional, f"conv{x.ndim - 2}d")
    padding, overhang = window.padding(x.shape[2:]), _overhang(attributes, window, x)
    counted = _padded(torch.ones(1, 1, *x.shape[2:]), padding, attributes.get("count_include_pad", 0))

    def sums(values: Tensor) -> Any:
        ones = values.new_ones(values.shape[1], 1, *window.kernel)
        return convolve(_padded(values, overhang), ones, None, window.strides, 0, window.dilations, len(ones))

    return torch.div(sums(_padded(x, padding)), sums(counted))


def _root_mean_square(attributes: Attributes, x: Tensor, axes: Iterable[int]) -> Tensor:
    return torch.sqrt(torch.mean(x * x, list(axes), keepdim=True) + attributes.get("epsilon", 1e-5))


def _standardized(attributes: Attributes, x: Tensor, first_axis: int) -> Tensor:
    return functional.layer_norm(x, x.shape[first_axis:], eps=attributes.get("epsilon", 1e-5))


def _layer_norm(attributes: Attributes, x: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.add(_standardized(attributes, x, attributes.get("axis", -1)) * scale, 0 if bias is None else bias)


def _rms_norm(attributes: Attributes, x: Tensor, scale: Tensor) -> Tensor:
    return torch.mul(
        x / _root_mean_square(attributes, x, range(attributes.get("axis", -1) % x.ndim, x.ndim)), scale
    )


def _group_norm(attributes: Attributes, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    """Before opset 21, its scale and bias are for each group. An instance norm has a group for each channel."""
    groups = x.reshape(len(x), attributes.get("num_groups", x.shape[1]), -1)
    scale, bias = (_by_channel(item.repeat_interleave(x.shape[1] // len(item)), x) for item in (scale, bias))
    return torch.add(_standardized(attributes, groups, 2).reshape(x.shape) * scale, bias)


def _batch_norm(
    attributes: Attributes, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, bias, eps=attributes.get("epsilon", 1e-5))


RULES: dict[str, Rule] = {
    "AveragePool": _average_pool,
    "BatchNormalization": _batch_norm,
    "Conv": _convolution,
    "ConvTranspose": _transposed,
    "GlobalAveragePool": lambda _, x: x.mean(list(range(2, x.ndim)), keepdim=True),
    "GlobalMaxPool": lambda _, x: x.amax(list(range(2, x.ndim)), keepdim=True),
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _group_norm,
    "LayerNormalization": _layer_norm,
    "LpNormalization": lambda attributes, x: functional.normalize(
        x, attributes.get("p", 2), attributes.get("axis", -1)
    ),
    "MaxPool": _max_pool,
    "RMSNormalization": _rms_norm,
    "SimplifiedLayerNormalization": _rms_norm,
}
