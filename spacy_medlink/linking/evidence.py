"""What speaks for each candidate: the columns that the decision weighs."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from math import log, log1p

import numpy
from rapidfuzz import fuzz

from ..terminology import Terminology
from ..text.normal import is_short_form, numbers_in, words
from .knowledge import NAME, TRAINING, Entry, KnowledgeBase
from .retrieval import Found, Lookup

#: Each column, and the group under which `decision.without` switches it off.
COLUMNS = {
    "bias": "retrieval",
    "similarity": "retrieval",
    "dense": "retrieval",  # cosine of the concept's nearest entry
    "dense_close": "retrieval",  # the same, stretched near 1
    "dense_support": "retrieval",  # how many of its entries are about as near as the nearest
    "dense_mean": "retrieval",  # mean cosine of all its entries
    "dense_preferred": "retrieval",  # cosine of its preferred name
    "bm25": "retrieval",
    "characters": "words",  # edit similarity of an entry's sorted terms
    "mention_covered": "words",  # share of the mention's term weight that the best entry has
    "mention_known": "words",  # ... that any of the concept's entries has
    "name_covered": "words",  # share of the best entry's term weight that the mention has
    "name_inside": "words",  # a whole entry is part of the mention: a more general concept
    "same_terms": "words",  # a name has the mention's terms, in any order
    "same_words": "words",  # a name has its very words
    "preferred": "words",  # the preferred name has its terms
    "short_form": "words",  # the mention was rewritten, and as written is an entry
    "unknown_short_form": "words",  # an abbreviation that only resembles an entry
    "names": "words",  # how many names the concept has
    "trained": "training",  # documents in which the mention meant this concept
    "trained_otherwise": "training",  # ... in which it meant another
    "trained_nil": "training",  # ... in which it meant none
    "frequency": "training",  # documents in which the concept occurs
    "seen": "training",
    "number_missing": "numbers",  # the mention has a number that the best entry lacks
    "number_extra": "numbers",  # the best entry has a number that the mention lacks
    "children": "hierarchy",
    "parent_of_rival": "hierarchy",  # a near candidate is its child
    "child_of_rival": "hierarchy",
    "document": "document",  # another mention in the document names it
    "document_in_full": "document",  # ... and that mention contains this one, or this one is a short form
    "name_in_document": "document",  # share of its preferred name's term weight that the document has
    "best_in_document": "document",  # ... of its best entry's
    "context": "context",  # among concepts that share the name, how well the sentence fits
}
COLUMN = {name: n for n, name in enumerate(COLUMNS)}
#: Candidates this near to the most similar one are its rivals.
RIVAL_MARGIN = 0.1


@dataclass
class Candidates:
    """The candidates of a mention, in order of concept id."""

    concepts: list[int]
    #: The best entry of each.
    entries: list[Entry]
    evidence: numpy.ndarray
    #: Retrieval's own score: the cosine and the share of common terms, mixed.
    similarity: numpy.ndarray
    #: Whether the mention is one of its names or training mentions, or a ruler says so.
    exact: numpy.ndarray
    #: The other concepts of each, where training has this very mention as a composite.
    partners: list[tuple[int, ...]]
    #: Whether a ruler gives it to the mention.
    suggested: numpy.ndarray

    @classmethod
    def none(cls) -> "Candidates":
        no = numpy.zeros(0, dtype=bool)
        return cls([], [], numpy.zeros((0, len(COLUMNS))), numpy.zeros(0), no, [], no)

    def copy(self) -> "Candidates":
        return replace(self, evidence=self.evidence.copy())

    def without(self, dropped: numpy.ndarray) -> "Candidates":
        rows = numpy.flatnonzero(~dropped)
        concepts = [self.concepts[row] for row in rows]
        entries = [self.entries[row] for row in rows]
        partners = [tuple(other for other in self.partners[row] if other in concepts) for row in rows]
        evidence, similarity, exact = self.evidence[rows], self.similarity[rows], self.exact[rows]
        return Candidates(concepts, entries, evidence, similarity, exact, partners, self.suggested[rows])

    def column(self, name: str) -> numpy.ndarray:
        return self.evidence[:, COLUMN[name]]


def gather(kb: KnowledgeBase, lookup: Lookup, found: Found) -> Candidates:
    """The evidence that does not depend on the rest of the document."""
    groups = {c: visible for c in found.concepts if (visible := kb.visible(kb.by_concept[c], lookup.hidden))}
    concepts = list(groups)
    evidence = numpy.zeros((len(concepts), len(COLUMNS)))
    if not concepts:
        return Candidates.none()
    text = lookup.phrase.text
    best, similarity, columns = _similarities(kb, text, found.vector, list(groups.values()))
    entries = [kb.entries[n] for n in best]
    for name, column in columns.items():
        evidence[:, COLUMN[name]] = column

    matches = kb.matching(text, lookup.hidden)
    as_written = kb.matching(lookup.surface, lookup.hidden) if lookup.surface != text else {}
    votes = {c: len({e.document for e in same if e.source == TRAINING}) for c, same in matches.items()}
    own_words, own_numbers = words(text), numbers_in(kb.bag(text))
    for row, concept in enumerate(concepts):
        bag = kb.bags[kb.word_rows[best[row]]]
        names = [entry for entry in matches.get(concept, ()) if entry.source != TRAINING]
        documents = {kb.entries[n].document for n in groups[concept]} - {-1}
        values = {
            "bias": 1,
            "same_terms": bool(names),
            "same_words": any(words(entry.text) == own_words for entry in names),
            "preferred": any(e.source == NAME and e.text == kb.terminology[concept].name for e in names),
            "short_form": concept in as_written,
            "unknown_short_form": concept not in matches and is_short_form(text),
            "names": log(len(kb.terminology[concept].names)),
            "trained": log1p(votes.get(concept, 0)),
            "trained_otherwise": log1p(sum(votes.values()) - votes.get(concept, 0) - votes.get(None, 0)),
            "trained_nil": log1p(votes.get(None, 0)),
            "frequency": log1p(len(documents)),
            "seen": bool(documents),
            "number_missing": bool(own_numbers - numbers_in(bag)),
            "number_extra": bool(numbers_in(bag) - own_numbers),
            "children": log1p(len(kb.terminology.children[concept])),
        }
        evidence[row, [COLUMN[name] for name in values]] = list(values.values())
        if concept in matches and bag != kb.bag(text):
            entries[row] = matches[concept][0]
    suggested = numpy.isin(concepts, lookup.suggested)
    exact = suggested | [concept in matches for concept in concepts]
    partners = [_partners(concept, matches.get(concept, []), concepts) for concept in concepts]
    for row in numpy.flatnonzero(suggested):
        partners[row] = tuple(other for other in compress(concepts, suggested) if other != concepts[row])
    candidates = Candidates(concepts, entries, evidence, similarity, exact, partners, suggested)
    relate_rivals(kb.terminology, candidates)
    return candidates


def relate_rivals(terminology: Terminology, candidates: Candidates) -> None:
    """Fill the columns that depend on which other candidates there are."""
    near = candidates.similarity > candidates.similarity.max(initial=0) - RIVAL_MARGIN
    rivals = set(compress(candidates.concepts, near))
    above = {parent for rival in rivals for parent in terminology.parents(rival)}
    candidates.column("parent_of_rival")[:] = [concept in above for concept in candidates.concepts]
    below = [not rivals.isdisjoint(terminology.parents(concept)) for concept in candidates.concepts]
    candidates.column("child_of_rival")[:] = below


def _partners(concept: int, matches: list[Entry], allowed: list[int]) -> tuple[int, ...]:
    answers = Counter(tuple(sorted(entry.concepts)) for entry in matches if entry.source == TRAINING)
    usual = max(answers, key=lambda answer: (answers[answer], -len(answer)), default=())
    return tuple(other for other in usual if other != concept and other in allowed)


def _similarities(
    kb: KnowledgeBase, text: str, vector: numpy.ndarray | None, groups: list[list[int]]
) -> tuple[list[int], numpy.ndarray, dict[str, numpy.ndarray]]:
    """Score all entries of all candidates at once: each one's best entry, its similarity and columns."""
    entries = numpy.concatenate(groups)
    sizes = numpy.array([len(group) for group in groups])
    starts = numpy.cumsum(sizes) - sizes
    rows, bag = kb.word_rows[entries], kb.bag(text)
    terms = tuple(dict.fromkeys(bag))
    contains, idf = kb.bm25.contains(terms, rows), kb.bm25.idf(terms)
    shared, mass = (contains * idf).sum(axis=1), numpy.maximum(kb.bm25.mass[rows], 1e-9)
    bm25 = kb.bm25.score(bag, rows)
    if kb.dense and vector is not None:
        dense_rows, places = numpy.unique(kb.dense.rows[entries], return_inverse=True)
        dense = kb.dense.hnsw.score(vector, dense_rows)[places].clip(0, 1)
        similarity = 0.7 * dense + 0.3 * 2 * shared / (idf.sum() + mass)
    else:
        dense, similarity = numpy.zeros(len(entries)), bm25
    # Rounded, so that of entries with the same text the first is taken: a name before a training mention.
    rounded = similarity.round(3)
    best = numpy.array(
        [start + rounded[start : start + n].argmax() for start, n in zip(starts, sizes, strict=True)]
    )
    nearest = numpy.maximum.reduceat(dense, starts)
    edits = [fuzz.ratio(" ".join(bag), " ".join(kb.bags[row])) for row in rows]
    columns = {
        "similarity": similarity[best],
        "dense": nearest,
        "dense_close": -numpy.log(1.03 - nearest),
        "dense_support": numpy.log(
            numpy.add.reduceat(numpy.exp(20 * (dense - nearest.repeat(sizes))), starts)
        ),
        "characters": numpy.maximum.reduceat(edits, starts) / 100,
        "dense_mean": numpy.add.reduceat(dense, starts) / sizes,
        "dense_preferred": dense[starts],
        "bm25": numpy.maximum.reduceat(bm25, starts),
        "mention_covered": shared[best] / idf.sum(),
        "mention_known": (numpy.logical_or.reduceat(contains, starts) * idf).sum(axis=1) / idf.sum(),
        "name_covered": shared[best] / mass[best],
        "name_inside": numpy.maximum.reduceat(
            numpy.where(shared > mass - 1e-6, shared / idf.sum(), 0), starts
        ),
    }
    return entries[best].tolist(), similarity[best], columns
