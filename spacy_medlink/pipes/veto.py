"""The tagger's say on the dictionary's matches."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy
from spacy.tokens import Doc, Span

from ..text.layout import Place
from .spans import REQUESTED, SPANS_KEY, add_entities, marked, own_entities, remove_entities


class WordLabels(NamedTuple):
    """What the tagger makes of each word of a document."""

    places: Sequence[Place]
    labels: Sequence[str]
    #: Words by labels: the probability that the word is part of a mention with the label.
    probabilities: numpy.ndarray

    def of(self, span: Span) -> numpy.ndarray:
        """The mean probabilities of the span's words."""
        first = bisect_left(self.places, span.start_char, key=lambda place: place[0])
        end = bisect_left(self.places, span.end_char, key=lambda place: place[0])
        return self.probabilities[first:end].sum(axis=0) / max(end - first, 1)


def veto_matches(doc: Doc, words: WordLabels, least: float, spans_key: str | None) -> None:
    """Drop the matches whose words are less likely than `least` to be in a mention. Relabel the others.

    What a user's pattern asks for stays as it is.
    """
    key = spans_key or SPANS_KEY
    requested = marked(doc, REQUESTED)
    kept = []
    for span in doc.spans.get(key, ()):
        probabilities = words.of(span)
        if (span.start_char, span.end_char) in requested:
            kept.append(span)
        elif probabilities.sum() >= least:
            label = words.labels[int(probabilities.argmax())]
            kept.append(Span(doc, span.start, span.end, label, span_id=span.id))
    doc.spans[key] = kept
    if spans_key is None:
        remove_entities(doc, own_entities(doc))
        add_entities(doc, kept)
