"""Where the samples and tokens of one tensor lie."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True, eq=False)
class Layout:
    sample_axis: int | None = None
    token_axis: int | None = None
    has_no_samples: bool = False
    """For certain. Without this and a sample axis, the reader may infer one."""
    leading: tuple[int, ...] | None = None
    """The axes that the model has flattened into rows. The other fields count them."""
    real: torch.Tensor | None = None
    """What is no padding, by sample and position."""

    def restored(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor if self.leading is None else tensor.reshape(*self.leading, tensor.shape[-1])

    def samples(self, tensor: torch.Tensor) -> list[torch.Tensor]:
        """Each keeps its sample axis, and loses its padding."""
        assert self.sample_axis is not None
        samples = self.restored(tensor).split(1, self.sample_axis)  # type: ignore[no-untyped-call]
        if self.real is None or self.token_axis is None:
            return list(samples)
        places = (row.nonzero()[:, 0] for row in self.real)
        return [item.index_select(self.token_axis, kept) for item, kept in zip(samples, places, strict=True)]

    def without_padding(self, tensor: torch.Tensor) -> torch.Tensor:
        """The real tokens of all samples along one axis."""
        if self.real is None or self.sample_axis is None or self.token_axis is None:
            return tensor
        by_token = self.restored(tensor).movedim((self.sample_axis, self.token_axis), (0, 1))
        # A copy, since autograd cannot keep a mask that was made in inference mode.
        kept: torch.Tensor = by_token[self.real.to(tensor.device, copy=True)]
        return kept

    def real_count(self, values: int) -> int:
        return values if self.real is None else values // self.real.numel() * int(self.real.sum())


NO_SAMPLES = Layout(has_no_samples=True)
