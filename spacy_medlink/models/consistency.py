"""One verdict for one wording within a document."""

from collections import defaultdict
from collections.abc import Sequence

from .crf import TaggedSpan


def pooled(spans: Sequence[TaggedSpan], words: Sequence[str], weight: float) -> list[TaggedSpan]:
    """Mix each span's probability with the mean of all places that have its words.

    Places that were not tagged count as 0, and become spans too. Those inside other spans do not count.
    """
    found = defaultdict(list)
    for span in spans:
        found[tuple(words[span.start : span.end])].append(span)
    covered = {position for span in spans for position in range(span.start, span.end)}
    lengths = defaultdict(set)
    for wording in found:
        lengths[wording[0]].add(len(wording))
    for start, word in enumerate(words):
        for end in (start + length for length in lengths.get(word, ()) if start + length <= len(words)):
            if (same := found.get(tuple(words[start:end]))) and covered.isdisjoint(range(start, end)):
                same.append(TaggedSpan(start, end, same[0].label, 0))
    means = [(sum(span.probability for span in same) / len(same), same) for same in found.values()]
    return [
        s._replace(probability=(1 - weight) * s.probability + weight * m) for m, same in means for s in same
    ]
