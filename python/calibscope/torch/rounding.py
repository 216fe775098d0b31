"""Rounds a PyTorch tensor to a grid, with the arithmetic of ONNX's QuantizeLinear."""

import math

import torch

from calibscope.errors import Error
from calibscope.grid import BLOCK_LENGTHS, E2M1, E4M3, SMALL_FLOATS, Grid, SmallFloat

_FLOAT32 = torch.finfo(torch.float32)


def _shapes(shape: list[int], grid: Grid) -> tuple[list[int], list[int]]:
    """A shape for the values and one for the scales, such that the two broadcast."""
    if grid.axis is not None:
        if not -len(shape) <= grid.axis < len(shape):
            raise Error(f"it has the shape {tuple(shape)}, which has no axis {grid.axis}")
        return shape, [extent if axis == grid.axis % len(shape) else 1 for axis, extent in enumerate(shape)]
    if grid.block is None:
        return shape, []
    block = [1] * (len(shape) - len(grid.block)) + list(grid.block)
    if len(block) > len(shape) or any(extent % size for extent, size in zip(shape, block, strict=True)):
        raise Error(f"it has the shape {tuple(shape)}, which blocks of {grid.block} do not divide")
    pairs = [(extent // size, size) for extent, size in zip(shape, block, strict=True)]
    return [extent for pair in pairs for extent in pair], [extent for count, _ in pairs for extent in (count, 1)]


def _power_of_two(exponent: torch.Tensor) -> torch.Tensor:
    """From its bits, since exp2 is not exact on every device. `exponent` is from -127 to 127."""
    power: torch.Tensor = exponent.add(127).mul(1 << 23).clamp(min=1 << 22).view(torch.float32)
    return power


def _nearest(values: torch.Tensor, kind: SmallFloat) -> torch.Tensor:
    spacing = _power_of_two((torch.frexp(values)[1] - 1).clamp(kind.least_exponent, 127) - kind.fraction_bits)
    nearest: torch.Tensor = torch.round(values / spacing) * spacing
    return nearest


def _on_steps(steps: torch.Tensor, grid: Grid) -> torch.Tensor:
    fixed = steps.detach()
    rounded = _nearest(fixed, SMALL_FLOATS[grid.type]) if grid.type in SMALL_FLOATS else fixed.round()
    return rounded + (steps - fixed) if steps.requires_grad else rounded


def _divided(values: torch.Tensor, number: float) -> torch.Tensor:
    """Given a plain number, PyTorch may multiply by its reciprocal, which rounds twice."""
    return torch.div(values, values.new_tensor([number]))


def _block_scales(peak: torch.Tensor, grid: Grid) -> tuple[torch.Tensor, torch.Tensor]:
    """Each block's scale, and what its values are multiplied by, as in core/quant/dynamic_quantizer.cpp."""
    if grid.type == "nvfp4":
        common = peak.new_tensor([grid.scale.item()])
        own = _nearest((_divided(peak, E2M1.largest) / common).clamp(2.0**E4M3.least_exponent, E4M3.largest), E4M3)
        return common * own, common.reciprocal() / own
    exponent = ((peak.view(torch.int32) >> 23) - 127 - math.floor(math.log2(grid.qmax))).clamp(min=-127)
    if grid.mx_ceil:
        exponent += _divided(peak, grid.qmax) > _power_of_two(exponent)
    return _power_of_two(exponent), _power_of_two(-exponent)


def _token_scales(low: torch.Tensor, high: torch.Tensor, grid: Grid) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's scale and zero point."""
    steps = grid.qmax - grid.qmin
    if not grid.symmetric:
        scale = _divided((high - low).clamp(max=_FLOAT32.max), steps).clamp(min=_FLOAT32.tiny)
        return scale, (grid.qmin - low / scale).round().clamp(grid.qmin, grid.qmax)
    scale = _divided(high, steps) if grid.qmin == 0 else _divided(torch.maximum(-low, high), steps / 2)
    return scale.clamp(min=_FLOAT32.tiny), torch.zeros_like(scale)


def _dynamic(tensor: torch.Tensor, grid: Grid) -> torch.Tensor:
    """NaN and infinity set no scale, and pass as they are."""
    length = tensor.shape[-1]
    block = BLOCK_LENGTHS.get(grid.type, length)
    finite = tensor.float().nan_to_num(0, 0, 0)
    values = torch.nn.functional.pad(finite, (0, -length % block)).reshape(*tensor.shape[:-1], -1, block)
    low, high = values.detach().amin(-1, True).clamp(max=0), values.detach().amax(-1, True).clamp(min=0)
    if grid.type in BLOCK_LENGTHS:
        scale, inverse = _block_scales(torch.maximum(-low, high).abs(), grid)
        steps = (values * inverse).clamp(grid.qmin, grid.qmax)
    else:
        scale, zero_point = _token_scales(low, high, grid)
        steps = (values / scale).clamp(grid.qmin - zero_point, grid.qmax - zero_point)
    largest = min(torch.finfo(tensor.dtype).max, _FLOAT32.max)
    rounded = (_on_steps(steps, grid) * scale).clamp(-largest, largest).flatten(-2)[..., :length]
    return torch.where(tensor.isfinite(), rounded.to(tensor.dtype), tensor)


def fake_quantize(tensor: torch.Tensor, grid: Grid) -> torch.Tensor:
    """The gradient passes straight through where the value is not clipped."""
    if grid.dynamic:
        return (
            _dynamic(tensor.reshape(tensor.shape or 1), grid).reshape(tensor.shape) if tensor.numel() else tensor
        )
    value_shape, scale_shape = _shapes(list(tensor.shape), grid)
    if math.prod(scale_shape) != grid.scale.size:
        raise Error(
            f"its shape {tuple(tensor.shape)} needs {math.prod(scale_shape)} scales, not {grid.scale.size}"
        )
    scale, low, high = (
        torch.tensor(array.tolist(), dtype=torch.float32, device=tensor.device).reshape(scale_shape)
        for array in (grid.scale, *grid.step_limits)
    )
    # In float32 whatever the model's type: bfloat16 cannot even count to 257.
    steps = (tensor.float().reshape(value_shape) / scale).clamp(low, high)
    result: torch.Tensor = (_on_steps(steps, grid) * scale).reshape(tensor.shape).to(tensor.dtype)
    return result
