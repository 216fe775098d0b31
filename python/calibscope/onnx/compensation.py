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


def _damped(moments: Moments) -> NDArray[np.float64]:
    """Few rows leave directions unseen, and quiet terms may be loud on new data. No error must be moved there."""
    covariance = moments.covariance.astype(np.float64)
    variances = np.einsum("gkk->gk", covariance)
    floor = np.maximum(np.median(variances, 1), 1e-6 * variances.max(1))[:, None]
    damping = _LEAST_DAMPING + _DAMPING_OF_FEW_ROWS * variances.shape[1] / moments.rows
    variances += damping * np.maximum(variances, np.where(floor > 0, floor, 1))
    return covariance


def compensated(weight: Floats, scales: Floats, moments: Moments, *, in_pairs: bool) -> Rounded:
    """`in_pairs` keeps the codes of neighbouring terms from overflowing together."""
    groups, outputs = scales.shape
    covariance = _damped(moments)
    # The loudest terms are rounded first, while most others can still make up for them.
    order = np.einsum("gkk->k", covariance).argsort()
    lower = np.linalg.cholesky(covariance[:, order[:, None], order])
    gains = (lower / np.einsum("gkk->gk", lower)[:, None]).swapaxes(1, 2).astype(np.float32, order="C")
    lost = np.ascontiguousarray(
        (weight / scales[..., None, None]).reshape(groups, outputs, -1).swapaxes(1, 2)[:, order]
    )
    codes = np.zeros_like(lost)
    for end in range(len(order), 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        wanted = lost[:, start:end] + gains[:, start:end, end:] @ lost[:, end:]
        for place in reversed(range(start, end)):
            term, later = order[place], slice(place + 1, end)
            code = np.rint(wanted[:, place - start] + (gains[:, place, None, later] @ lost[:, later])[:, 0])
            if in_pairs and term ^ 1 < len(order):
                taken = codes[:, term ^ 1]
                code = code.clip(-GREATEST_PAIR - taken, GREATEST_PAIR - taken)
            codes[:, term] = code.clip(-GREATEST_CODE, GREATEST_CODE)
            lost[:, place] -= codes[:, term]
    return Rounded(codes.swapaxes(1, 2).reshape(weight.shape).astype(np.int8), scales)
