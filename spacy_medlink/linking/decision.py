"""From evidence to probabilities: one softmax over a mention's candidates and NIL."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy
from scipy.special import expit

from .candidates import COLUMNS, Candidates
from .settings import LinkerSettings

#: Used until `medlink train` fits a corpus, and what the fit is drawn towards.
#: These are for a linker that does not judge relations.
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
#: With the judge. It has read the mention and the names, so the rest is what the corpus and the document add.
JUDGED_WEIGHTS = {
    # The judge has learned from mentions that were kept from the lexicon, and so is too doubtful.
    "bias": 1.0,
    "same_odds": 1.0,
    "unsupported": -3.0,
    "type_differs": -3.5,
    "hinted": 1.5,
    "exam_line": 3.0,
    "preferred": 0.5,
    "short_form": DEFAULT_WEIGHTS["short_form"],
    **{name: DEFAULT_WEIGHTS[name] for name in ("trained", "trained_otherwise", "trained_nil", "seen")},
    **{name: DEFAULT_WEIGHTS[name] for name in ("document", "document_in_full", "context")},
}
#: These rank as retrieval alone does.
RETRIEVAL_WEIGHTS = {"bias": -14.0, "similarity": 20.0}
#: What a learned threshold stays near. A corpus shows what should be linked, and most have few NIL mentions.
DEFAULT_THRESHOLD = 0.1
#: With the judge and no corpus: the threshold, and what a true broader concept is worth beside the exact one.
JUDGED_THRESHOLD, BROADER_WORTH = 0.7, 0.4
#: The least logit of a concept that a ruler suggests.
#: It is about that of an exact name, without the judge and with it.
SUGGESTED_LOGIT, JUDGED_SUGGESTED_LOGIT = 4.5, 8.5


def probabilities(logits: numpy.ndarray) -> numpy.ndarray:
    """Each candidate's probability. NIL, whose logit is 0, has the rest."""
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0))


def true_otherwise(candidates: Candidates, exact: numpy.ndarray) -> numpy.ndarray:
    """Each candidate's probability of being true of the mention, though not its very concept.

    `exact` has each one's probability of being that. One that loses to a rival is true if it is broader,
    and in half of the cases in which it too looks the same: terminologies have duplicates, and homonyms.
    """
    missing = max(1 - exact.sum(), 0)
    fits = (1 - candidates.column("type_differs")) * (1 - candidates.column("unsupported"))
    same = expit(candidates.column("same_odds")) * fits
    broader = candidates.column("broader_share") * fits
    return missing * broader + (exact.sum() - exact) * (same / 2 + (1 - same) * broader)


def ranked(scores: numpy.ndarray) -> numpy.ndarray:
    """Positions from best to worst. Scores equal to four decimals tie, and keep their order."""
    return numpy.argsort(-scores.round(4), kind="stable")


def with_suggestions(logits: numpy.ndarray, suggested: numpy.ndarray, judged: bool) -> numpy.ndarray:
    """The logits, with those of a ruler's concepts raised to that of an exact name."""
    least = JUDGED_SUGGESTED_LOGIT if judged else SUGGESTED_LOGIT
    return numpy.where(suggested, numpy.maximum(logits, least), logits)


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
    #: What a true broader concept is worth as an answer, where the exact one is worth 1.
    broader_worth: float = 0.0

    @classmethod
    def untrained(cls, settings: LinkerSettings) -> "Decision":
        """The decision of a linker that has seen no corpus."""
        if not settings.judges_relations:
            return cls()
        return cls(JUDGED_WEIGHTS.copy(), threshold=JUDGED_THRESHOLD, broader_worth=BROADER_WORTH)

    def vector(self, without: tuple[str, ...]) -> numpy.ndarray:
        return _vector(tuple(self.weights.items()), without)


@lru_cache(maxsize=8)
def _vector(weights: tuple[tuple[str, float], ...], without: tuple[str, ...]) -> numpy.ndarray:
    return numpy.array(
        [0 if group in without else dict(weights).get(name, 0) for name, group in COLUMNS.items()]
    )
