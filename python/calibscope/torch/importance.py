"""How much the outputs' error grows with the squared error of each value, from backward passes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from calibscope.output_error import OutputPower


@contextmanager
def differentiating() -> Iterator[None]:
    """Whatever mode the caller is in."""
    with torch.inference_mode(False), torch.enable_grad():  # type: ignore[no-untyped-call]
        yield


def _signs(output: Tensor, random: np.random.Generator) -> list[Tensor]:
    """Two draws of ±1. The second flips every other sign, which makes the sum exact for two classes."""
    first = random.integers(0, 2, output.numel(), np.int8) * 2 - 1
    second = first.copy()
    second[::2] *= -1
    # Masked logits are no error as long as they stay.
    return [
        torch.from_numpy(draw).reshape(output.shape).to(output) * output.isfinite() for draw in (first, second)
    ]


class Probes:
    """For one forward pass. Neither the gradients of parameters nor PyTorch's random state are touched."""

    def __init__(self) -> None:
        self._zeros: dict[str, Tensor] = {}

    def attach(self, name: str, tensor: Tensor) -> Tensor:
        """The same values. The gradient is that of an added zero, which no later change in place can alter."""
        with differentiating():
            self._zeros[name] = tensor.new_zeros(()).clone().requires_grad_().expand(tensor.shape)
            return torch.add(tensor, self._zeros[name])

    def importance(
        self,
        outputs: Mapping[str, Tensor],
        power: OutputPower,
        *,
        keeps_graph: bool = False,
        counts: Mapping[str, int] | None = None,
    ) -> dict[str, NDArray[np.int16]]:
        """As the bits of bfloat16, for each tensor from which a gradient leads to an output.

        `counts` has the number of values that the dump keeps of a tensor, if that is not all.
        """
        weights = power.weights({name: item.detach().float().cpu().numpy() for name, item in outputs.items()})
        ends = {name: outputs[name] for name in weights if outputs[name].requires_grad}
        if not ends or not self._zeros:
            return {}
        # Gradients near 1 suit a float16 model, so the common factor comes last.
        common, random = max(weights.values()), np.random.default_rng(power.batches)
        sums: dict[str, Tensor] = {}
        with differentiating():
            draws = list(zip(*(_signs(item, random) for item in ends.values()), strict=True))
            for draw in draws:
                seeds = [signs * math.sqrt(weights[name] / common) for name, signs in zip(ends, draw, strict=True)]
                gradients = torch.autograd.grad(
                    list(ends.values()),
                    list(self._zeros.values()),
                    seeds,
                    retain_graph=keeps_graph or draw is not draws[-1],
                    allow_unused=True,
                )
                for name, gradient in zip(self._zeros, gradients, strict=True):
                    if gradient is not None:
                        count = counts[name] if counts else gradient.numel()
                        scaled = gradient.float() * math.sqrt(common * count / len(draws))
                        sums[name] = scaled.square_().add_(sums.get(name, 0))
        return {
            name: item.to("cpu", torch.bfloat16).contiguous().view(torch.int16).numpy()
            for name, item in sums.items()
        }
