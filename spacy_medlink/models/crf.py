"""A linear-chain conditional random field over BIO tags.

Column 0 is O; label `n` has B in column `2n + 1` and I in column `2n + 2`. `transitions[i, j]` is the
score of tag `j` after tag `i`.
"""

from typing import NamedTuple

import numpy
from scipy.special import softmax

#: A word whose tag the annotation leaves open.
UNKNOWN = -1
_IMPOSSIBLE = -50.0


class TaggedSpan(NamedTuple):
    start: int
    end: int
    label: int
    #: The probability that a span with this label begins, goes on and ends just there.
    probability: float


def constrained(transitions: numpy.ndarray) -> numpy.ndarray:
    """The transitions, with I allowed only after the B or I of its own label."""
    tags = numpy.arange(len(transitions))
    before, after = tags[:, None], tags[None, :]
    allowed = (after == 0) | (after % 2 == 1) | (before == after) | (before == after - 1)
    return numpy.where(allowed, transitions, _IMPOSSIBLE)


def _posterior(
    scores: numpy.ndarray, transitions: numpy.ndarray
) -> tuple[float, numpy.ndarray, numpy.ndarray]:
    """Forward-backward: the log partition, and the probabilities of each tag and each pair of neighbours."""
    peaks = scores.max(axis=1, keepdims=True)
    emit, move = numpy.exp((scores - peaks).astype(float).clip(-100)), numpy.exp(transitions.astype(float))
    forward, backward, norms = emit.copy(), numpy.ones_like(emit), numpy.zeros(len(emit))
    for t in range(len(emit)):
        if t:
            forward[t] *= forward[t - 1] @ move
        norms[t] = forward[t].sum()
        forward[t] /= norms[t]
    emit /= norms[:, None]
    for t in range(len(emit) - 1, 0, -1):
        backward[t - 1] = move @ (emit[t] * backward[t])
    pairs = forward[:-1, :, None] * move * (emit * backward)[1:, None, :]
    return float(numpy.log(norms).sum() + peaks.sum()), forward * backward, pairs


def crf_loss(
    scores: numpy.ndarray, transitions: numpy.ndarray, gold: numpy.ndarray
) -> tuple[float, numpy.ndarray, numpy.ndarray]:
    """The negative log-likelihood of the gold tags, and its gradients for the scores and the transitions."""
    fits = (gold[:, None] == numpy.arange(scores.shape[1])) | (gold == UNKNOWN)[:, None]
    transitions = constrained(transitions)
    total, tags, pairs = _posterior(scores, transitions)
    wanted, gold_tags, gold_pairs = _posterior(numpy.where(fits, scores, -numpy.inf), transitions)
    return total - wanted, tags - gold_tags, (pairs - gold_pairs).sum(axis=0)


def softmax_loss(scores: numpy.ndarray, gold: numpy.ndarray) -> tuple[float, numpy.ndarray]:
    """The same when each word is tagged on its own."""
    gradient, known = softmax(scores, axis=1), numpy.flatnonzero(gold != UNKNOWN)
    loss = -numpy.log(gradient[known, gold[known]] + 1e-9).sum()
    gradient[known, gold[known]] -= 1
    gradient[gold == UNKNOWN] = 0
    return float(loss), gradient


def _viterbi(scores: numpy.ndarray, transitions: numpy.ndarray) -> list[int]:
    best, previous = scores[0], numpy.zeros(scores.shape, dtype=int)
    for position in range(1, len(scores)):
        paths = best[:, None] + transitions
        previous[position] = paths.argmax(axis=0)
        best = paths.max(axis=0) + scores[position]
    path = [int(best.argmax())]
    for row in previous[:0:-1].tolist():
        path.append(row[path[-1]])
    return path[::-1]


def _between_outsides(scores: numpy.ndarray) -> numpy.ndarray:
    """With an O on each side, so that the document's ends need no rules of their own."""
    edge = numpy.where(numpy.arange(scores.shape[1]) == 0, 0, -numpy.inf)
    return numpy.vstack([edge, scores, edge])


def label_probabilities(scores: numpy.ndarray, transitions: numpy.ndarray) -> numpy.ndarray:
    """Words by labels: the probability that the word is part of a mention with the label."""
    _, tags, _ = _posterior(_between_outsides(scores), constrained(transitions))
    return tags[1:-1, 1::2] + tags[1:-1, 2::2]


def decode(scores: numpy.ndarray, transitions: numpy.ndarray) -> list[TaggedSpan]:
    """The spans of a whole document's best valid tag sequence."""
    scores, transitions = _between_outsides(scores), constrained(transitions)
    path = _viterbi(scores, transitions)
    _, tags, pairs = _posterior(scores, transitions)
    spans = []
    for start in (position for position, tag in enumerate(path) if tag % 2):
        inside, end, probability = path[start] + 1, start, tags[start, path[start]]
        while True:
            goes_on = pairs[end, path[end], inside] / tags[end, path[end]]
            end += 1
            if path[end] != inside:
                break
            probability *= goes_on
        spans.append(TaggedSpan(start - 1, end - 1, path[start] // 2, float(probability * (1 - goes_on))))
    return spans
