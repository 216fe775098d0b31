"""The rules of elementwise operators, reductions and matrix products."""

from collections.abc import Callable
from functools import partial, reduce

import onnx_ir as ir
import torch
from torch import Tensor
from torch.nn import functional

from calibscope.onnx.autograd.rules import Attributes, Rule, integers


def _plain(function: Callable[..., Tensor]) -> Rule:
    return lambda _, *inputs: function(*inputs)


def _variadic(function: Callable[[Tensor, Tensor], Tensor]) -> Rule:
    return lambda _, *inputs: reduce(function, inputs)


def _reduced(
    function: Callable[..., Tensor], attributes: Attributes, x: Tensor, given: Tensor | None = None
) -> Tensor:
    axes = integers(given, attributes, "axes")
    if not axes and attributes.get("noop_with_empty_axes"):
        return x
    return function(x, dim=axes or list(range(x.ndim)), keepdim=bool(attributes.get("keepdims", 1)))


def _clip(attributes: Attributes, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    x = torch.clamp(x, min=attributes.get("min", -torch.inf) if low is None else low)
    return torch.clamp(x, max=attributes.get("max", torch.inf) if high is None else high)


def _hard_sigmoid(attributes: Attributes, x: Tensor) -> Tensor:
    return torch.clamp(attributes.get("alpha", 0.2) * x + attributes.get("beta", 0.5), 0, 1)


def _selu(attributes: Attributes, x: Tensor) -> Tensor:
    return torch.mul(functional.elu(x, attributes.get("alpha", 1.6732632)), attributes.get("gamma", 1.050701))


def _gemm(attributes: Attributes, left: Tensor, right: Tensor, addend: Tensor | None = None) -> Tensor:
    product = (left.T if attributes.get("transA") else left) @ (right.T if attributes.get("transB") else right)
    scaled: Tensor = product * attributes.get("alpha", 1.0)
    return scaled if addend is None else torch.add(scaled, addend * attributes.get("beta", 1.0))


def _cumulative_sum(attributes: Attributes, x: Tensor, given: Tensor) -> Tensor:
    axis = int(given)
    sums: Tensor = x.flip(axis).cumsum(axis).flip(axis) if attributes.get("reverse") else x.cumsum(axis)
    return torch.sub(sums, x) if attributes.get("exclusive") else sums


def _cast(attributes: Attributes, x: Tensor) -> Tensor:
    types = {ir.DataType.DOUBLE: torch.float64, ir.DataType.FLOAT16: torch.float16}
    cast: Tensor = x.to(types.get(attributes["to"], torch.float32))
    return cast


_SAME_IN_PYTORCH = (
    "Abs", "Acos", "Add", "Asin", "Atan", "Cos", "Cosh", "Div", "Erf", "Exp", "Log", "MatMul", "Mul", "Neg", "Pow",
    "Reciprocal", "Relu", "Sigmoid", "Sin", "Sinh", "Sqrt", "Sub", "Tan", "Tanh", "Where",
)  # fmt: skip
_REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "L1": partial(torch.linalg.vector_norm, ord=1),
    "L2": torch.linalg.vector_norm,
    "LogSumExp": torch.logsumexp,
    "Max": torch.amax,
    "Mean": torch.mean,
    "Min": torch.amin,
    "Sum": torch.sum,
    "SumSquare": lambda x, **options: torch.sum(x * x, **options),
}

RULES: dict[str, Rule] = {
    **{name: _plain(getattr(torch, name.lower())) for name in _SAME_IN_PYTORCH},
    **{f"Reduce{name}": partial(_reduced, function) for name, function in _REDUCTIONS.items()},
    "Cast": _cast,
    "CastLike": lambda _, x, other: x.to(other.dtype),
    "Clip": _clip,
    "CumSum": _cumulative_sum,
    "Einsum": lambda attributes, *inputs: torch.einsum(attributes["equation"], *inputs),
    "Elu": lambda attributes, x: functional.elu(x, attributes.get("alpha", 1.0)),
    "Gelu": lambda attributes, x: functional.gelu(x, approximate=attributes.get("approximate", "none")),
    "Gemm": _gemm,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _plain(functional.hardswish),
    "LeakyRelu": lambda attributes, x: functional.leaky_relu(x, attributes.get("alpha", 0.01)),
    "LogSoftmax": lambda attributes, x: x.log_softmax(attributes.get("axis", -1)),
    "Max": _variadic(torch.maximum),
    "Mean": lambda _, *inputs: reduce(torch.add, inputs) / len(inputs),
    "Min": _variadic(torch.minimum),
    "Mish": _plain(functional.mish),
    "PRelu": lambda _, x, slope: torch.where(x < 0, x * slope, x),
    "Selu": _selu,
    "Softmax": lambda attributes, x: x.softmax(attributes.get("axis", -1)),
    "Softplus": _plain(functional.softplus),
    "Softsign": _plain(functional.softsign),
    "Sum": _variadic(torch.add),
    "com.microsoft.BiasGelu": lambda _, x, bias: functional.gelu(x + bias),
    "com.microsoft.FastGelu": lambda _, x, bias=0: functional.gelu(x + bias, approximate="tanh"),
    "com.microsoft.Gelu": _plain(functional.gelu),
    "com.microsoft.QuickGelu": lambda attributes, x: x * torch.sigmoid(attributes.get("alpha", 1.702) * x),
}
