"""Fitting the decision's weights to examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from scipy.optimize import minimize
from scipy.special import logsumexp


class Choice(NamedTuple):
    """Candidates' columns, and which candidates are right. If none is, NIL is."""

    columns: numpy.ndarray
    right: numpy.ndarray
    weight: float


def fit_softmax(
    choices: Sequence[Choice], prior: numpy.ndarray, pull: float, bounds: Sequence[tuple] | None = None
) -> numpy.ndarray:
    """The most likely weights, drawn towards `prior`, so that a few examples change little."""
    if not choices:
        return prior
    # Row 0 is NIL, whose columns are all zero.
    shape = (len(choices), 1 + max(len(choice.right) for choice in choices))
    columns = numpy.zeros((*shape, len(prior)))
    present, right = numpy.full(shape, -numpy.inf), numpy.full(shape, -numpy.inf)
    for n, choice in enumerate(choices):
        columns[n, 1 : 1 + len(choice.right)] = choice.columns
        present[n, : 1 + len(choice.right)] = 0
        right[n, 1 + numpy.flatnonzero(choice.right) if choice.right.any() else 0] = 0
    importance = numpy.array([choice.weight for choice in choices])

    def objective(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        logits = columns @ weights
        total, wanted = (logsumexp(logits + mask, axis=1, keepdims=True) for mask in (present, right))
        excess = (numpy.exp(logits + present - total) - numpy.exp(logits + right - wanted)) * importance[
            :, None
        ]
        drift = weights - prior
        loss = importance @ (total - wanted)[:, 0] + pull * drift @ drift / 2
        return loss, numpy.tensordot(excess, columns, 2) + pull * drift

    return minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
