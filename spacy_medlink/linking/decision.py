"""From evidence to probabilities: one softmax over a mention's candidates and NIL."""

from dataclasses import dataclass, field

import numpy

from .evidence import COLUMNS

#: Used until `medlink train` fits a corpus, and what the fit is drawn towards.
DEFAULT_WEIGHTS = {
    "bias": -8.0,
    "dense": 6.0,
    "dense_close": 1.0,
    "bm25": 1.0,
    "same_terms": 1.0,
    "trained": 1.0,
    "unknown_short_form": -2,
}
#: These rank as retrieval alone does.
RETRIEVAL_WEIGHTS = {"bias": -14.0, "similarity": 20.0}
DEFAULT_THRESHOLD = 0.1


def probabilities(logits: numpy.ndarray) -> numpy.ndarray:
    """Each candidate's probability. NIL, whose logit is 0, has the rest."""
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0))


def ranked(scores: numpy.ndarray) -> numpy.ndarray:
    """Positions from best to worst. Scores equal to four decimals tie, and keep their order."""
    return numpy.argsort(-scores.round(4), kind="stable")


def fusion_inputs(logits: numpy.ndarray, reranker: numpy.ndarray) -> numpy.ndarray:
    """A candidate that the cross-encoder did not see (NaN) counts as the worst that it saw."""
    filled = numpy.where(numpy.isnan(reranker), numpy.nanmin(reranker), reranker)
    return numpy.stack([logits, filled, numpy.ones(len(logits))], axis=1)


@dataclass
class Decision:
    weights: dict[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)
    #: For a mention in doubt: the weights of the evidence's logit and the cross-encoder's, and a bias.
    fusion: tuple[float, ...] = (1.0, 0.0, 0.0)
    threshold: float = DEFAULT_THRESHOLD

    def vector(self, without: tuple[str, ...]) -> numpy.ndarray:
        return numpy.array([0 if g in without else self.weights.get(name, 0) for name, g in COLUMNS.items()])
