"""A rule takes a node's attributes and inputs, and computes its outputs. An input that is left out is None."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor

from calibscope.errors import NoGradients

Attributes = Mapping[str, Any]
Rule = Callable[..., Tensor | Sequence[Tensor]]


def require(holds: object, what: str) -> None:
    if not holds:
        raise NoGradients(f"there is no rule for {what}")


def integers(given: Tensor | None, attributes: Attributes, name: str) -> list[int]:
    """Newer opsets take as an input what older ones have as an attribute."""
    return list(attributes.get(name, ()) if given is None else given.reshape(-1).tolist())
