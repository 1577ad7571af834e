"""Which of a dictionary's matches the lexicon lets stand where they are."""

import re
from collections.abc import Iterable, Iterator

from .layout import Layout
from .lexicon import NO_CONCEPT, WORD, Lexicon, Surroundings, settle
from .terms import Match

_WORD_BEFORE = re.compile(r"[\w']+ $")
_WORD_AFTER = re.compile(r" [\w']+")


def _is_everyday_phrase(lexicon: Lexicon, text: str, start: int, end: int) -> bool:
    """Whether the match and a neighbour make a phrase that is no concept: "came back", "fits well"."""
    before = _WORD_BEFORE.search(text[max(0, start - 20) : start])
    after = _WORD_AFTER.match(text, end)
    phrases = [before[0] + text[start:end]] if before else []
    phrases += [text[start : after.end()]] if after else []
    senses = (settle(lexicon.senses_of(phrase), Surroundings(text, start, end)) for phrase in phrases)
    return any(sense is not None and sense.kind == NO_CONCEPT for sense in senses)


def in_their_senses(matches: Iterable[Match], layout: Layout, lexicon: Lexicon) -> Iterator[Match]:
    """Without the names that mean something else here. An ambiguous one loses its concept, for the linker."""
    text = layout.text
    for match in matches:
        if not match.term.variants:
            yield match
            continue
        start, end = layout.from_source(match.start, match.end)
        written = text[start:end]
        senses = lexicon.senses_of(written)
        if _is_everyday_phrase(lexicon, text, start, end):
            continue
        if not any(sense.clues or sense.kind == NO_CONCEPT for sense in senses):
            yield match
            continue
        sense = settle(senses, Surroundings(text, start, end))
        if sense is None and match.term.concept_id:
            # It is one of the terminology's own names, and nothing speaks against that.
            yield match._replace(term=match.term._replace(concept_id=""))
        elif sense is not None and sense.kind not in (NO_CONCEPT, WORD):
            is_own_type = any(other.kind == match.term.label for other in senses)
            label = sense.kind if is_own_type else match.term.label
            yield match._replace(term=match.term._replace(concept_id="", label=label))
