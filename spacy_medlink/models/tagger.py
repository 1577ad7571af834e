"""The span tagger's network, the windows that it reads, and BIO decoding."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, chain, reduce_mean, with_array
from thinc.types import Floats2d


@registry.architectures("spacy_medlink.Tagger.v1")
def build_tagger(name: str) -> Model[list[Doc], list[Floats2d]]:
    """Tag scores for each token of short documents, from the Hugging Face model `name`."""
    from spacy_transformers.layers import TransformerModel, split_trf_batch, trfs2arrays
    from spacy_transformers.span_getters import get_doc_spans

    # Drawing the attention's dropout masks would take a third of the training time on a CPU.
    settings = {"attention_probs_dropout_prob": 0.0, "attn_implementation": "eager"}
    transformer = TransformerModel(name, get_doc_spans, {"use_fast": True}, settings)
    output = Linear()
    layers: list[Any] = [transformer, split_trf_batch(), trfs2arrays(reduce_mean(), 1.0), with_array(output)]
    model: Model = chain(*layers)
    model.set_ref("transformer", transformer)
    model.set_ref("output", output)
    return model


class Window(NamedTuple):
    """The words that the network reads at once, and those of them whose tags are taken from it."""

    read: range
    keep: range


def windows(pieces: Sequence[int], size: int, overlap: int) -> Iterator[Window]:
    """Cover words of the given lengths with windows of `size` pieces that share about `overlap`.

    Every word is kept from exactly one window, which changes in the middle of the overlap.
    """
    start = kept = 0
    while kept < len(pieces):
        end, total = start, 0
        while end < len(pieces) and (end <= kept or total + pieces[end] <= size):
            total += pieces[end]
            end += 1
        following, shared = end, 0
        while end < len(pieces) and following - 1 > kept and shared + pieces[following - 1] <= overlap:
            following -= 1
            shared += pieces[following]
        middle = (following + end + 1) // 2
        yield Window(range(start, end), range(kept, middle))
        start, kept = following, middle


def confidence(probabilities: numpy.ndarray, start: int, end: int, label: int) -> float:
    """The probability that a span begins, goes on and ends just there."""
    begin, inside = 2 * label + 1, 2 * label + 2
    ends = 1 - probabilities[end, inside] if end < len(probabilities) else 1
    return float(probabilities[start, begin] * probabilities[start + 1 : end, inside].prod() * ends)


def decode(scores: numpy.ndarray) -> list[tuple[int, int, int]]:
    """The (start, end, label) spans of the best valid tag sequence, by Viterbi's algorithm.

    Column 0 is O; label `n` has B in column `2n + 1` and I in column `2n + 2`.
    """
    n_tags = scores.shape[1]
    transitions = numpy.zeros((n_tags, n_tags))
    for inside in range(2, n_tags, 2):
        transitions[:, inside] = -numpy.inf
        transitions[inside - 1 : inside + 1, inside] = 0
    best = numpy.where(numpy.arange(n_tags) == 0, 0, -numpy.inf)
    previous = numpy.zeros(scores.shape, dtype=int)
    for position, row in enumerate(scores):
        paths = best[:, None] + transitions
        previous[position] = paths.argmax(axis=0)
        best = paths.max(axis=0) + row
    spans, tag, end = [], int(best.argmax()), len(scores)
    for position in reversed(range(len(scores))):
        if tag % 2:
            spans.append((position, end, tag // 2))
        if tag % 2 or tag == 0:
            end = position
        tag = int(previous[position, tag])
    return spans[::-1]
