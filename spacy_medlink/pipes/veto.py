"""The tagger's say on the dictionary's matches."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy
from spacy.tokens import Doc, Span

from ..text.layout import Place
from .spans import REQUESTED, SPANS_KEY, add_entities, marked, own_entities, remove_entities

#: What it counts for a match that its words are in a mention of another type, as "knee" is in "knee pain".
OTHER_LABEL = 0.5


class WordLabels(NamedTuple):
    """What the tagger makes of each word of a document."""

    places: Sequence[Place]
    labels: Sequence[str]
    #: Words by labels: the probability that the word is part of a mention with the label.
    probabilities: numpy.ndarray

    def support(self, span: Span, label: str) -> float:
        """How likely the span's words are to be in a mention with this label. Other labels count for less."""
        first = bisect_left(self.places, span.start_char, key=lambda place: place[0])
        end = bisect_left(self.places, span.end_char, key=lambda place: place[0])
        means = self.probabilities[first:end].sum(axis=0) / max(end - first, 1)
        weights = [1 if label == own or label not in self.labels else OTHER_LABEL for own in self.labels]
        return float(means @ weights)


def veto_matches(
    doc: Doc, words: WordLabels, tagged: Mapping[Place, str], least: float, spans_key: str | None
) -> None:
    """Drop the matches whose words are less likely than `least` to be in a mention.

    `tagged` has the labels of the tagger's own spans, and a match at the same place takes that label.
    What a user's pattern asks for stays as it is.
    """
    key = spans_key or SPANS_KEY
    requested = marked(doc, REQUESTED)
    kept = []
    for span in doc.spans.get(key, ()):
        place = (span.start_char, span.end_char)
        if place in requested:
            kept.append(span)
        elif words.support(span, tagged.get(place, span.label_)) >= least:
            kept.append(Span(doc, span.start, span.end, tagged.get(place, span.label_), span_id=span.id))
    doc.spans[key] = kept
    if spans_key is None:
        remove_entities(doc, own_entities(doc))
        add_entities(doc, kept)
