"""Evidence from outside the mention: its sentence, and the document's other mentions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy

from ..index.bm25 import Terms
from ..models.encoder import Phrase
from ..terminology.sentences import pseudo_contexts
from ..text.normal import is_short_form
from .evidence import Candidates
from .knowledge import TRAINING, Hidden, KnowledgeBase
from .rewriting import Rewritten

#: How many of a concept's training sentences are compared with a mention's.
MAX_EXAMPLES = 8
#: How many vectors of concepts' descriptions are kept between batches.
MAX_REMEMBERED = 20_000


def add_document_evidence(
    kb: KnowledgeBase, text: str, mentions: Sequence[Rewritten], candidates: Sequence[Candidates]
) -> None:
    """Favour concepts that a document's other mentions name exactly, or whose words its text has."""
    present = set(kb.normaliser.terms(text))

    @cache
    def share_present(name: str) -> float:
        terms = kb.bag(name)
        weights = kb.bm25.idf(terms)
        return weights[[term in present for term in terms]].sum() / weights.sum() if terms else 0

    named: dict[int, dict[Terms, float]] = defaultdict(dict)
    bags = [kb.bag(mention.text) for mention in mentions]
    for bag, found in zip(bags, candidates, strict=True):
        for row in numpy.flatnonzero(found.exact):
            named[found.concepts[row]][bag] = 1 / found.exact.sum()
    for mention, bag, found in zip(mentions, bags, candidates, strict=True):
        for row, concept in enumerate(found.concepts):
            found.column("name_in_document")[row] = share_present(kb.terminology[concept].name)
            found.column("best_in_document")[row] = share_present(found.entries[row].text)
            if others := {other: share for other, share in named.get(concept, {}).items() if other != bag}:
                found.column("document")[row] = max(others.values())
                in_full = (
                    s for other, s in others.items() if is_short_form(mention.text) or {*bag} < {*other}
                )
                found.column("document_in_full")[row] = max(in_full, default=0)


def add_sentence_evidence(
    kb: KnowledgeBase, mentions: Sequence[tuple[Rewritten, Hidden]], candidates: Sequence[Candidates]
) -> None:
    """Of concepts that share the mention as a name, favour the one with sentences most like its own."""
    comparisons = []
    for (mention, hidden), found in zip(mentions, candidates, strict=True):
        rows = numpy.flatnonzero(found.exact)
        if len(rows) > 1 and any(map(str.isalpha, mention.left + mention.right)):
            senses = [_descriptions(kb, found.concepts[row], mention.text, hidden) for row in rows]
            comparisons.append((found, rows, _sentence(mention.left, mention.text, mention.right), senses))
    if not comparisons or kb.dense is None:
        return
    if len(kb.description_vectors) > MAX_REMEMBERED:
        kb.description_vectors = {}
    known, encoder = kb.description_vectors, kb.dense.encoder
    new = sorted(
        {text for *_, senses in comparisons for sense in senses for text in sense if text not in known}
    )
    known.update(zip(new, encoder.encode([Phrase(text) for text in new]), strict=True))
    owns = sorted({own for _, _, own, _ in comparisons})
    vectors = dict(zip(owns, encoder.encode([Phrase(text) for text in owns]), strict=True))
    for found, rows, own, senses in comparisons:
        fit = numpy.array([max(vectors[own] @ known[text] for text in sense) for sense in senses])
        found.column("context")[rows] = fit - fit.max()


def _sentence(left: str, text: str, right: str) -> str:
    return " ".join([*left.split()[-10:], text, *right.split()[:10]])


def _descriptions(kb: KnowledgeBase, concept: int, text: str, hidden: Hidden) -> list[str]:
    """The concept's names, its pseudo-sentences, and training sentences, those with this mention first."""
    names = kb.terminology[concept].names
    entries = [kb.entries[n] for n in kb.visible(kb.by_concept[concept], hidden)]
    examples = sorted(
        (e for e in entries if e.source == TRAINING), key=lambda e: e.text.lower() != text.lower()
    )
    return [
        ", ".join(names[:5]),
        *(names[0] + context for context in pseudo_contexts(kb.terminology, concept)[:3]),
        *(_sentence(entry.left, entry.text, entry.right) for entry in examples[:MAX_EXAMPLES]),
    ]
