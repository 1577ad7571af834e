"""Writing a detector's spans to a Doc, and scoring them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans

#: The group in which the detectors leave all their spans for `medlink_merge`.
SPANS_KEY = "medlink"
#: The group in which a linker leaves the concepts that lie inside a longer mention.
NESTED_KEY = "medlink_nested"
#: In `doc.user_data`: the offsets of the entities that this package's components have set.
_OWN = "medlink_entities"
#: In `doc.user_data`: the offsets of the ruler's matches that a pattern asks for, and no mere name.
REQUESTED = "medlink_requested"
#: In `doc.user_data`: the offsets of those that it found only by a paraphrase.
PARAPHRASES = "medlink_paraphrases"
#: Splitting a token takes time in proportion to the document's length.
MAX_SPLITS = 500


def distinct(spans: Iterable[Span]) -> list[Span]:
    """In order, one span for each place: the first, unless only a later one has a concept's id."""
    chosen: dict[tuple[int, int], Span] = {}
    for span in spans:
        if span.id and not chosen.get((span.start, span.end), span).id:
            chosen[span.start, span.end] = span
        chosen.setdefault((span.start, span.end), span)
    return [chosen[place] for place in sorted(chosen)]


def mark(doc: Doc, key: Any, spans: Sequence[Span]) -> None:
    """Add the spans' offsets to those that `doc.user_data` has under the key."""
    if spans:
        doc.user_data[key] = [*marked(doc, key), *((span.start_char, span.end_char) for span in spans)]


def marked(doc: Doc, key: Any) -> set[tuple[int, int]]:
    """The offsets that `doc.user_data` has under the key."""
    return {(start, end) for start, end in doc.user_data.get(key, ())}


def add_spans(doc: Doc, spans: list[Span], spans_key: str | None) -> None:
    """Add all spans to a group. Without `spans_key`, the longest go to `doc.ents` too."""
    key = spans_key or SPANS_KEY
    doc.spans[key] = distinct([*doc.spans.get(key, ()), *spans])
    if spans_key is None:
        add_entities(doc, spans)


def add_entities(doc: Doc, spans: Iterable[Span]) -> None:
    """Longest first, where there is no entity yet."""
    new = filter_spans([span for span in spans if not any(token.ent_type for token in span)])
    doc.user_data[_OWN] = [(span.start_char, span.end_char) for span in (*own_entities(doc), *new)]
    doc.set_ents([*doc.ents, *new], default="outside")


def own_entities(doc: Doc) -> list[Span]:
    """The entities that `add_entities` set, and no other component."""
    own = marked(doc, _OWN)
    return [span for span in doc.ents if (span.start_char, span.end_char) in own]


def remove_entities(doc: Doc, spans: Iterable[Span]) -> None:
    for span in (spans := list(spans)):
        for token in span:
            token.ent_id = token.ent_kb_id = 0
    doc.set_ents([], outside=spans, default="unmodified")


def split_tokens(doc: Doc, offsets: Iterable[int]) -> None:
    """Let tokens break at these offsets, as "Hgb-8.9*anemia" should, unless a component relies on them."""
    groups = {key: doc.spans[key] for key in doc.spans if key.startswith(SPANS_KEY)}
    tagged = any(doc.has_annotation(name) for name in ("TAG", "POS", "LEMMA", "DEP"))
    if tagged or len(groups) < len(doc.spans) or doc.user_data.keys() - {_OWN, REQUESTED, PARAPHRASES}:
        return
    starts, cuts = [token.idx for token in doc], defaultdict(set)
    for offset in offsets:
        token = doc[bisect_right(starts, offset) - 1]
        if 0 < offset - token.idx < len(token) and not token.ent_type:
            cuts[token.i].add(offset - token.idx)
    if not cuts:
        return
    places = {
        key: [(s.start_char, s.end_char, s.label, s.id) for s in group] for key, group in groups.items()
    }
    sentence_starts = dict(zip(starts, doc.to_array("SENT_START").tolist(), strict=True))
    with doc.retokenize() as retokenizer:
        for i in sorted(cuts)[:MAX_SPLITS]:
            parts = [doc[i].text[a:b] for a, b in pairwise([0, *sorted(cuts[i]), len(doc[i])])]
            retokenizer.split(doc[i], parts, heads=[(doc[i], n) for n in range(len(parts))])
    # The retokenizer declares the whole text one sentence.
    flags: Any = numpy.array([sentence_starts.get(token.idx, 0) for token in doc], dtype="uint64")
    doc.from_array(["SENT_START"], flags[:, None])
    for key, group in places.items():
        doc.spans[key] = list(
            filter(None, (doc.char_span(a, b, label, span_id=i) for a, b, label, i in group))
        )


def score_spans(examples: Iterable[Example], *, spans_key: str | None, **kwargs: Any) -> dict[str, Any]:
    """Against the reference's entities, under the names of spaCy's own entity scores."""
    if spans_key is None:
        return get_ner_prf(examples)
    examples = list(examples)
    gold = {id(example.reference) for example in examples}
    return Scorer.score_spans(
        examples, "ents", getter=lambda doc, _: doc.ents if id(doc) in gold else doc.spans.get(spans_key, ())
    )
