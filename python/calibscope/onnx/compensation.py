"""Rounds a weight term by term, so that later terms make up for the error of earlier ones, as in GPTQ."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from calibscope.io.scale_file import ScaleTable
from calibscope.onnx.facts import Facts
from calibscope.onnx.moments import Moments
from calibscope.onnx.products import Product
from calibscope.onnx.rounding import GREATEST_CODE, GREATEST_PAIR, Floats, Rounded

# The work grows with the cube of this, and the memory with its square.
_MOST_TERMS = 16384
_BLOCK = 128
_LEAST_DAMPING, _DAMPING_OF_FEW_ROWS = 0.01, 0.1


def compensable(facts: Facts, table: ScaleTable) -> list[Product]:
    """Those under bias correction. Products that share a weight must round it alike to go on sharing it."""
    origins = {node: facts.constants.origin(node.inputs[1]) for node in facts.products if node.inputs[1]}
    uses, found = Counter(origins.values()), []
    for name, products in facts.products_reading.items():
        recipe = table.recipe_of(name)
        if name in table.grids and recipe.channel_means is not None and recipe.weights != "float":
            found += [item for item in products if uses[origins[item.node]] == 1 or recipe.smoothing is not None]
    chosen = {item for item in found if not item.is_batched and item.weight[0, 0].size <= _MOST_TERMS}
    return [product for product in facts.products.values() if product in chosen]


def _damped_variances(moments: Moments) -> NDArray[np.float64]:
    """Few rows leave directions unseen, and quiet terms may be loud on new data. No error must be moved there."""
    variances = np.einsum("gkk->gk", moments.covariance).astype(np.float64)
    floor = np.maximum(np.median(variances, 1), 1e-6 * variances.max(1))[:, None]
    damping = _LEAST_DAMPING + _DAMPING_OF_FEW_ROWS * variances.shape[1] / moments.rows
    return np.asarray(variances + damping * np.maximum(variances, np.where(floor > 0, floor, 1)))


def _factored(moments: Moments) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The terms from the quietest to the loudest, and the Cholesky factor of their covariance in that order."""
    variances = _damped_variances(moments)
    order = variances.sum(0).argsort()
    covariance = np.empty(moments.covariance.shape)
    for place, term in enumerate(order):
        covariance[:, place] = moments.covariance[:, term].take(order, 1)
    np.einsum("gkk->gk", covariance)[:] = variances[:, order]
    return order, np.linalg.cholesky(covariance)


def compensated(weight: Floats, scales: Floats, moments: Moments, *, in_pairs: bool) -> Rounded:
    """`in_pairs` keeps the codes of neighbouring terms from overflowing together."""
    groups, outputs = scales.shape
    order, lower = _factored(moments)
    lost = np.ascontiguousarray(
        (weight / scales[..., None, None]).reshape(groups, outputs, -1).swapaxes(1, 2)[:, order]
    )
    codes = np.zeros_like(lost)
    # The loudest terms are rounded first, while most others can still make up for them.
    for end in range(len(order), 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        size, block = end - start, lost[:, start:end]
        columns = lower[:, start:, start:end]
        gains = (
            (columns / np.einsum("gkk->gk", columns[:, :size])[:, None]).astype(np.float32).swapaxes(1, 2).copy()
        )
        wanted = block + gains[..., size:] @ lost[:, end:]
        for place, term in reversed(list(enumerate(order[start:end].tolist()))):
            later = slice(place + 1, size)
            code = np.rint(wanted[:, place] + (gains[:, place, None, later] @ block[:, later])[:, 0])
            if in_pairs and term ^ 1 < len(order):
                taken = codes[:, term ^ 1]
                code = np.minimum(np.maximum(code, -GREATEST_PAIR - taken), GREATEST_PAIR - taken)
            block[:, place] -= np.minimum(np.maximum(code, -GREATEST_CODE), GREATEST_CODE, out=codes[:, term])
    return Rounded(codes.swapaxes(1, 2).reshape(weight.shape).astype(np.int8), scales)
