"""The dictionary that annotated documents teach."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..text.dictionary import Dictionary, Term, term_key
from .document import Document

MIN_PRECISION = 0.5


def learn_terms(documents: Sequence[Document], more: Iterable[Term] = ()) -> list[Term]:
    """The mentions' texts under their usual label, and `more`, less those that are mostly not mentions.

    A term's precision is measured where it would be tagged: where no longer term covers it.
    """
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for document in documents:
        for mention in document.mentions:
            labels[" ".join(document.text_of(mention).split())][mention.label] += 1
    usual = sorted(labels, key=lambda text: -labels[text].total())
    dictionary = Dictionary([*(Term(text, labels[text].most_common(1)[0][0]) for text in usual), *more])
    outcomes = defaultdict(list)
    for document in documents:
        gold = {(mention.start, mention.end) for mention in document.mentions}
        reach = 0
        for start, end, term in sorted(dictionary.find(document.text), key=lambda m: (m.start, -m.end)):
            if end > reach:
                outcomes[term_key(term.text)].append((start, end) in gold)
                reach = end
    wrong = {key for key, found in outcomes.items() if sum(found) < MIN_PRECISION * len(found)}
    return [term for term in dictionary if term_key(term.text) not in wrong]
