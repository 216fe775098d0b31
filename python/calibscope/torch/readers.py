"""Finds the Linear modules that read one tensor, and describes their weights."""

import weakref
from dataclasses import dataclass

import torch
from torch import nn

from calibscope.errors import listed
from calibscope.io.recording import Recording
from calibscope.torch.calls import Site
from calibscope.weight_summary import weight_summary


def output_width(linear: nn.Module) -> int:
    return int(linear.out_features if isinstance(linear, nn.Linear) else vars(linear)["nf"])


def _weight_of(linear: nn.Module) -> torch.Tensor:
    """By output and input channel."""
    modes = {module: module.training for module in linear.modules()}
    try:
        # In training, reading a weight under spectral_norm would change its buffers.
        for module in modes:
            module.training = False
        with torch.no_grad():
            weight = linear.weight
    finally:
        for module, training in modes.items():
            module.training = training
    assert isinstance(weight, torch.Tensor)
    return weight.detach() if isinstance(linear, nn.Linear) else weight.detach().T


@dataclass
class Reading:
    """A tensor, as its first reader found it."""

    owner: str
    tensor: "weakref.ref[torch.Tensor]"
    state: int | torch.Tensor
    """Its version, or a copy where inference mode counts none."""
    replacement: torch.Tensor | None = None
    """What all its readers get."""

    def is_of(self, tensor: torch.Tensor) -> bool:
        if self.tensor() is not tensor:
            return False
        if isinstance(self.state, int):
            return bool(self.state == tensor._version)
        return self.state.shape == tensor.shape and torch.allclose(self.state, tensor, 0, 0, equal_nan=True)


class Readers:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._readings: list[Reading] = []
        self._owners: dict[str, str] = {}
        self._modules: dict[str, tuple[nn.Module, int]] = {}
        """With the number of channels."""
        self._undescribed: set[str] = set()
        self._untied: dict[str, None] = {}
        self._unreadable: dict[str, None] = {}

    def begin_pass(self) -> None:
        self._readings.clear()

    def reading_of(self, site: Site, tensor: torch.Tensor) -> Reading:
        self._readings = [item for item in self._readings if item.tensor() is not None]
        name, reading = site.name, next((item for item in self._readings if item.is_of(tensor)), None)
        owner = reading.owner if reading else name
        if name not in self._owners:
            self._owners[name], self._modules[name] = owner, (site.call.module, tensor.shape[-1])
            self._undescribed.add(owner)
        elif self._owners[name] not in (owner, name):
            # The owner's range would lack this batch.
            self._recording.amend(name, {"scale_from": None, "same_tensor": None})
            self._undescribed |= {self._owners[name], name}
            self._owners[name], self._untied[name] = name, None
        if reading is None or self._owners[name] == name:
            state = tensor.clone() if tensor.is_inference() else tensor._version
            reading = Reading(name, weakref.ref(tensor), state)
            self._readings.append(reading)
        return reading

    def end_pass(self) -> None:
        self._readings.clear()
        for owner in sorted(self._undescribed):
            modules = dict.fromkeys(self._modules[name][0] for name, item in self._owners.items() if item == owner)
            self._describe(owner, [_weight_of(module) for module in modules], self._modules[owner][1])
        self._undescribed.clear()

    def _describe(self, owner: str, weights: list[torch.Tensor], channels: int) -> None:
        if not all(
            item.is_floating_point() and not item.is_meta and item.shape[1:] == (channels,) for item in weights
        ):
            self._unreadable.setdefault(owner)
            return
        arrays = (item.to("cpu", torch.float32).numpy()[None, :, None] for item in weights)
        rows, count = weight_summary(arrays, channels, sum(item.numel() for item in weights))
        self._recording.write_weights(owner, rows, {"weights_of": owner, "weight_count": count})

    def doubts(self) -> list[str]:
        faults = {
            "shared a tensor with another module in some batches only, and so got their own scale": self._untied,
            "cannot be smoothed: the weights are packed or offloaded": self._unreadable,
        }
        return [f"{listed(layers)} {fault}" for fault, layers in faults.items() if layers]
