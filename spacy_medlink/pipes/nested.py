"""The names that lie inside a longer mention."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from spacy.tokens import Doc, Span

from ..status.wording import states_absence
from .spans import PARAPHRASES, SPANS_KEY, marked

#: In "migraine without aura", what follows it is not there.
_DENIAL = re.compile(r"(?i)\b(?:without|no|non|not)\b")
#: These say nothing of what the patient has, and so count inside a mention of another type.
_HARMLESS = ("body", "body_structure", "anatomy")


def nested_spans(doc: Doc, mentions: Sequence[Span]) -> list[Span]:
    """The ruler's matches of a name that are a part of one of the mentions."""
    ordered = sorted(mentions, key=lambda mention: (mention.start, mention.end))
    starts = [mention.start for mention in ordered]
    taken = marked(doc, PARAPHRASES) | {(mention.start_char, mention.end_char) for mention in mentions}
    found = []
    for span in doc.spans.get(SPANS_KEY, ()):
        place = bisect_right(starts, span.start) - 1
        if place < 0 or not span.id or (span.start_char, span.end_char) in taken:
            continue
        outer = ordered[place]
        if span.end <= outer.end and _holds_too(span, outer):
            found.append(span)
    return found


def _holds_too(span: Span, outer: Span) -> bool:
    """Whether what is said of the mention is true of the name in it. "Pregnancy test" is no pregnancy."""
    if span.label_ != outer.label_ and span.label_.lower() not in _HARMLESS:
        return False
    is_denied = _DENIAL.search(outer.doc[outer.start : span.start].text)
    return not is_denied and not states_absence(span.text, (0, len(span.text)), "", "")
