"""The rules of operators that interpolate, as detectors and segmenters have them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from calibscope.onnx.autograd.rules import Attributes, Rule, require

_NEAREST: dict[str, Callable[[Tensor], Tensor]] = {
    "round_prefer_floor": lambda places: torch.ceil(places.sub(0.5)),
    "round_prefer_ceil": lambda places: torch.floor(places.add(0.5)),
    "floor": torch.floor,
    "ceil": torch.ceil,
}


def _places(attributes: Attributes, extent: int, wanted: int, scale: float) -> Tensor:
    """Where each output lies in the input."""
    mode, outputs = attributes.get("coordinate_transformation_mode", "half_pixel"), torch.arange(wanted)
    require(mode in ("align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"), f"the mode {mode}")
    if mode == "align_corners":
        return torch.div(outputs * (extent - 1), max(wanted - 1, 1))
    if mode == "asymmetric" or (mode == "pytorch_half_pixel" and wanted == 1):
        return torch.div(outputs, scale)
    return torch.sub(outputs.add(0.5).div(scale), 0.5)


def _cubic(distances: Tensor, a: float) -> Tensor:
    """Keys' kernel."""
    near = ((a + 2) * distances - (a + 3)) * distances * distances + 1
    return torch.where(distances.le(1), near, ((distances - 5) * distances + 8) * distances * a - 4 * a)


def _weights(places: Tensor, extent: int, cubic: float | None = None) -> Tensor:
    """By place and input. Inputs beyond the ends repeat the last one."""
    taps = places.detach().floor()[:, None] + (torch.arange(2) if cubic is None else torch.arange(-1, 3))
    distances = (taps - places[:, None]).abs()
    shares = 1 - distances if cubic is None else _cubic(distances, cubic)
    weights: Tensor = torch.zeros(len(places), extent).scatter_add(1, taps.long().clamp(0, extent - 1), shares)
    return weights


def _resize(
    attributes: Attributes,
    x: Tensor,
    _region: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
) -> Tensor:
    require(not attributes.get("antialias") and not attributes.get("exclude_outside"), "antialiasing")
    mode = attributes.get("mode", "nearest")
    for index, axis in enumerate(attributes.get("axes", range(x.ndim))):
        extent = x.shape[axis]
        if sizes is not None and sizes.numel():
            wanted, scale = int(sizes[index]), int(sizes[index]) / extent
        else:
            assert scales is not None
            wanted, scale = int(scales[index] * extent), float(scales[index])
        if scale == 1:
            continue
        places = _places(attributes, extent, wanted, scale)
        if mode == "nearest":
            nearest = _NEAREST[attributes.get("nearest_mode", "round_prefer_floor")](places)
            x = x.index_select(axis, nearest.long().clamp(0, extent - 1))
        else:
            weights = _weights(places, extent, attributes.get("cubic_coeff_a", -0.75) if mode == "cubic" else None)
            x = (x.transpose(axis, -1) @ weights.T).transpose(axis, -1)
    return x


def _grid_sample(attributes: Attributes, x: Tensor, grid: Tensor) -> Tensor:
    mode: str = attributes.get("mode", "linear")
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    padding, aligned = attributes.get("padding_mode", "zeros"), bool(attributes.get("align_corners"))
    return functional.grid_sample(x, grid, mode, padding, aligned)


def _bin_weights(start: Tensor, length: Tensor, bins: int, samples: int, extent: int) -> Tensor:
    """By bin and input, along one axis of a region."""
    samples = samples or max(1, math.ceil(length.item() / bins))
    places = torch.add(start, (torch.arange(bins * samples) + 0.5) * length / (bins * samples))
    is_inside = places.ge(-1) & places.le(extent)
    return torch.mean((_weights(places, extent) * is_inside[:, None]).reshape(bins, samples, extent), 1)


def _roi_align(attributes: Attributes, x: Tensor, regions: Tensor, images: Tensor) -> Tensor:
    require(attributes.get("mode", "avg") == "avg", "the mode max")
    is_centred = attributes.get("coordinate_transformation_mode") == "half_pixel"
    bins = attributes.get("output_width", 1), attributes.get("output_height", 1)
    pooled = [x.new_zeros(0, x.shape[1], bins[1], bins[0])]
    for corners, image in zip(
        regions * attributes.get("spatial_scale", 1.0) - is_centred / 2, images, strict=True
    ):
        lengths = (corners[2:] - corners[:2]).clamp(min=-math.inf if is_centred else 1)
        across, down = (
            _bin_weights(corners[i], lengths[i], bins[i], attributes.get("sampling_ratio", 0), x.shape[3 - i])
            for i in (0, 1)
        )
        pooled.append((down @ x[int(image)] @ across.T)[None])
    return torch.cat(pooled)


RULES: dict[str, Rule] = {"GridSample": _grid_sample, "Resize": _resize, "RoiAlign": _roi_align}
