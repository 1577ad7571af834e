"""From evidence to probabilities: one softmax over a mention's candidates and NIL."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy

from .candidates import COLUMNS

#: Used until `medlink train` fits a corpus, and what the fit is drawn towards.
#: From benchmarks/default_weights.py.
DEFAULT_WEIGHTS = {
    "bias": -10.45,
    "similarity": 3.14,
    "dense": 5.15,
    "dense_close": 0.63,
    "dense_support": 0.39,
    "dense_mean": 0.06,
    "dense_preferred": 0.81,
    "bm25": -0.6,
    "characters": 0.75,
    "mention_covered": -1.09,
    "mention_known": 0.49,
    "name_covered": 1.11,
    "name_inside": 0.2,
    "same_terms": 0.23,
    "same_words": 0.3,
    "preferred": 0.59,
    "short_form": 0.36,
    "unknown_short_form": 0.23,
    "names": 0.01,
    "trained": 0.83,
    "trained_otherwise": -0.47,
    "trained_nil": -2.9,
    "frequency": -0.1,
    "seen": 0.51,
    "number_missing": -0.87,
    "number_extra": -1.28,
    "children": 0.15,
    "parent_of_rival": 0.39,
    "child_of_rival": 0.15,
    "document": 0.85,
    "document_in_full": 0.29,
    "name_in_document": 0.8,
    "best_in_document": 1.02,
    "context": 9.78,
}
#: These rank as retrieval alone does.
RETRIEVAL_WEIGHTS = {"bias": -14.0, "similarity": 20.0}
DEFAULT_THRESHOLD = 0.1
#: The least logit of a concept that a ruler suggests: about that of an exact name.
SUGGESTED_LOGIT = 4.5


def probabilities(logits: numpy.ndarray) -> numpy.ndarray:
    """Each candidate's probability. NIL, whose logit is 0, has the rest."""
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0))


def ranked(scores: numpy.ndarray) -> numpy.ndarray:
    """Positions from best to worst. Scores equal to four decimals tie, and keep their order."""
    return numpy.argsort(-scores.round(4), kind="stable")


def with_suggestions(logits: numpy.ndarray, suggested: numpy.ndarray) -> numpy.ndarray:
    return numpy.where(suggested, numpy.maximum(logits, SUGGESTED_LOGIT), logits)


def fusion_inputs(logits: numpy.ndarray, reranker: numpy.ndarray) -> numpy.ndarray:
    """A candidate that the cross-encoder did not see (NaN) counts as the worst that it saw."""
    filled = numpy.where(numpy.isnan(reranker), numpy.nanmin(reranker), reranker)
    return numpy.stack([logits, filled, numpy.ones(len(logits))], axis=1)


@dataclass
class Decision:
    weights: dict[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)
    #: For a mention in doubt: the weights of the evidence's logit and the cross-encoder's, and a bias.
    fusion: tuple[float, ...] = (1.0, 0.0, 0.0)
    #: Whether the cross-encoder is also asked about a mention that is a known name.
    rerank_exact: bool = True
    threshold: float = DEFAULT_THRESHOLD

    def vector(self, without: tuple[str, ...]) -> numpy.ndarray:
        return _vector(tuple(self.weights.items()), without)


@lru_cache(maxsize=8)
def _vector(weights: tuple[tuple[str, float], ...], without: tuple[str, ...]) -> numpy.ndarray:
    return numpy.array(
        [0 if group in without else dict(weights).get(name, 0) for name, group in COLUMNS.items()]
    )
