"""Rounds a PyTorch tensor to a grid, with the arithmetic of ONNX's QuantizeLinear."""

import math

import torch

from calibscope.errors import Error
from calibscope.grid import Grid

# The bits after the point, and the exponent of the least normal value.
_FLOAT8 = {"fp8-e4m3": (3, -6), "fp8-e5m2": (2, -14)}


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


def _nearest_float8(values: torch.Tensor, fraction_bits: int, least_exponent: int) -> torch.Tensor:
    exponent = (torch.frexp(values)[1] - 1).clamp(min=least_exponent)
    spacing = torch.exp2((exponent - fraction_bits).float())
    nearest: torch.Tensor = torch.round(values / spacing) * spacing
    return nearest


def fake_quantize(tensor: torch.Tensor, grid: Grid) -> torch.Tensor:
    """The gradient passes straight through where the value is not clipped."""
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
    fixed = steps.detach()
    rounded = _nearest_float8(fixed, *_FLOAT8[grid.type]) if grid.type in _FLOAT8 else fixed.round()
    if steps.requires_grad:
        rounded = rounded + (steps - fixed)
    result: torch.Tensor = (rounded * scale).reshape(tensor.shape).to(tensor.dtype)
    return result
