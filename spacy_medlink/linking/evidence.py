"""What speaks for each candidate, as far as that does not depend on the rest of the document."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from math import log1p

import numpy
from rapidfuzz import fuzz, process

from ..terminology import Terminology
from ..text.normal import is_short_form, numbers_in, words
from .candidates import COLUMN, COLUMNS, Candidates
from .entries import NAME, SOURCES
from .knowledge import KnowledgeBase
from .retrieval import Found, Lookup

#: Candidates this near to the most similar one are its rivals.
RIVAL_MARGIN = 0.1


def gather(kb: KnowledgeBase, lookups: Sequence[Lookup], found: Sequence[Found]) -> list[Candidates]:
    """The candidates of each lookup. All their entries are scored at once."""
    groups = [
        kb.exact(
            kb.visible(kb.by_concept.expand(numpy.array(sorted(hits.concepts), dtype=int))[0], lookup.hidden)
        )
        for lookup, hits in zip(lookups, found, strict=True)
    ]
    entries = numpy.concatenate(groups)
    if not len(entries):
        return [Candidates.none() for _ in lookups]
    owners = numpy.arange(len(groups)).repeat([len(group) for group in groups])
    starts = numpy.flatnonzero(numpy.diff(owners * len(kb.terminology) + kb.concepts[entries], prepend=-1))
    dense = numpy.zeros(len(entries))
    if kb.dense:
        rows, owned, places = _distinct(owners, kb.dense.rows[entries])
        parts = numpy.split(rows, owned.searchsorted(range(1, len(groups))))
        cosines = [
            kb.dense.vectors.score(f.vector, p)
            for f, p in zip(found, parts, strict=True)
            if f.vector is not None
        ]
        dense = numpy.concatenate(cosines)[places].clip(0, 1).astype(float)
    best, columns = _columns(kb, [lookup.phrase.text for lookup in lookups], entries, owners, starts, dense)
    evidence = numpy.zeros((len(starts), len(COLUMNS)))
    for name, column in columns.items():
        evidence[:, COLUMN[name]] = column
    results = []
    for lookup, hits, (a, b) in zip(
        lookups, found, pairwise(owners[starts].searchsorted(range(len(groups) + 1))), strict=True
    ):
        concepts, own = kb.concepts[best[a:b]].tolist(), evidence[a:b].copy()
        suggested = numpy.array([concept in lookup.suggested for concept in concepts], dtype=bool)
        similarity = own[:, COLUMN["similarity"]]
        results.append(
            Candidates(
                concepts,
                best[a:b].tolist(),
                own,
                similarity,
                suggested.copy(),
                suggested,
                is_plain=hits.is_plain,
            )
        )
        _add_exact_matches(kb, lookup, hits, results[-1])
        _add_hints(kb, lookup, hits, results[-1])
        if "hierarchy" not in kb.settings.decision.without:
            relate_rivals(kb.terminology, results[-1])
    return results


def _distinct(
    owners: numpy.ndarray, values: numpy.ndarray
) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray]:
    """The distinct pairs, as their values and their owners, and where each given pair is among them."""
    pairs, places = numpy.unique(owners << 32 | values, return_inverse=True)
    return pairs & (2**32 - 1), pairs >> 32, places


def _columns(
    kb: KnowledgeBase,
    texts: list[str],
    entries: numpy.ndarray,
    owners: numpy.ndarray,
    starts: numpy.ndarray,
    dense: numpy.ndarray,
) -> tuple[numpy.ndarray, dict[str, numpy.ndarray]]:
    """Each candidate's best entry and columns. Its entries begin at `starts`; `owners` are their texts."""
    bags, sizes = [kb.bag(text) for text in texts], numpy.diff(starts, append=len(entries))
    rows, owned, places = _distinct(owners, kb.word_rows[entries])
    bits, shared, bm25, numbers_shared, numbers_in_row = (
        c[places] for c in kb.bm25.overlap(bags, owned, rows)
    )
    joined = [" ".join(bag) for bag in bags]
    edits = process.cpdist(
        [joined[n] for n in owned.tolist()], [kb.bags[row] for row in rows.tolist()], scorer=fuzz.ratio
    )
    weights, total = kb.bm25.weights(bags), kb.bm25.totals(bags)[owners]
    mass = numpy.maximum(kb.bm25.mass[rows][places], 1e-9)
    similarity = 0.7 * dense + 0.3 * 2 * shared / (total + mass) if kb.dense else bm25

    def highest(values: numpy.ndarray) -> numpy.ndarray:
        return numpy.maximum.reduceat(values, starts)

    # Rounded, so that of entries with the same text the first is taken: a name before a training mention.
    rounded = similarity.round(3)
    tops = numpy.flatnonzero(rounded == highest(rounded).repeat(sizes))
    best, nearest, whose = tops[tops.searchsorted(starts)], highest(dense), owners[starts]
    known = numpy.bitwise_or.reduceat(bits, starts)[:, None] >> numpy.arange(weights.shape[1]) & 1
    documents, trained, _ = _distinct(numpy.arange(len(starts)).repeat(sizes), kb.documents[entries] + 1)
    frequency, concepts = numpy.bincount(trained, documents > 0), kb.concepts[entries[starts]]
    return entries[best], {
        "bias": numpy.ones(len(starts)),
        "similarity": similarity[best],
        "dense": nearest,
        "dense_close": -numpy.log(1.03 - nearest),
        "dense_support": numpy.log(
            numpy.add.reduceat(numpy.exp(20 * (dense - nearest.repeat(sizes))), starts)
        ),
        "dense_mean": numpy.add.reduceat(dense, starts) / sizes,
        "dense_preferred": dense[starts],
        "bm25": highest(bm25),
        "characters": highest(edits[places]) / 100,
        "mention_covered": (shared / total)[best],
        "mention_known": (known * weights[whose]).cumsum(axis=1)[:, -1] / total[starts],
        "name_covered": (shared / mass)[best],
        "name_inside": highest(numpy.where(shared > mass - 1e-6, shared / total, 0)),
        "unknown_short_form": numpy.array([is_short_form(text) for text in texts])[whose],
        "names": numpy.log(kb.n_names[concepts]),
        "frequency": numpy.log1p(frequency),
        "seen": frequency > 0,
        "number_missing": numbers_shared[best] < numpy.array([len(numbers_in(bag)) for bag in bags])[whose],
        "number_extra": numbers_shared[best] < numbers_in_row[best],
        "children": numpy.log1p(kb.terminology.children.sizes(concepts)),
    }


def _add_exact_matches(kb: KnowledgeBase, lookup: Lookup, found: Found, candidates: Candidates) -> None:
    votes = {c: len(set(kb.documents[same].tolist()) - {-1}) for c, same in found.matches.items()}
    nil, own_words = votes.pop(None, 0), words(lookup.phrase.text)
    candidates.column("trained_nil")[:] = log1p(nil)
    candidates.column("trained_otherwise")[:] = log1p(total := sum(votes.values()))
    for row, concept in enumerate(candidates.concepts):
        if concept in found.as_written:
            candidates.column("short_form")[row] = 1
        if same := found.matches.get(concept):
            names = {n: kb.texts[n] for n in compress(same, kb.documents[same] < 0)}
            preferred = kb.terminology.names[concept]
            values = {
                "same_terms": bool(names),
                "same_words": any(words(name) == own_words for name in names.values()),
                "preferred": any(
                    SOURCES[kb.sources[n]] == NAME and name == preferred for n, name in names.items()
                ),
                "unknown_short_form": 0,
                "trained": log1p(votes[concept]),
                "trained_otherwise": log1p(total - votes[concept]),
            }
            candidates.evidence[row, [COLUMN[name] for name in values]] = list(values.values())
            candidates.exact[row] = True
            if candidates.entries[row] not in same:
                candidates.entries[row] = same[0]
            if kb.concepts[same].min() < 0:
                candidates.partners[concept] = _partners(kb, concept, same, candidates.concepts)
    suggested = list(compress(candidates.concepts, candidates.suggested))
    candidates.partners |= {concept: tuple(c for c in suggested if c != concept) for concept in suggested}


def _add_hints(kb: KnowledgeBase, lookup: Lookup, found: Found, candidates: Candidates) -> None:
    candidates.column("related_name")[:] = [concept in found.related for concept in candidates.concepts]
    candidates.column("hinted")[:] = [concept in lookup.hinted for concept in candidates.concepts]
    candidates.column("exam_line")[:] = lookup.is_on_exam_line
    if kb.lexicon and lookup.kind:
        candidates.column("type_differs")[:] = kb.lexicon.misfits(lookup.kind, candidates.concepts)


def _partners(kb: KnowledgeBase, concept: int, matches: list[int], allowed: list[int]) -> tuple[int, ...]:
    answers = Counter(tuple(sorted(kb.entries[n].concepts)) for n in matches if kb.documents[n] >= 0)
    usual = max(answers, key=lambda answer: (answers[answer], -len(answer)), default=())
    return tuple(other for other in usual if other != concept and other in allowed)


def relate_rivals(terminology: Terminology, candidates: Candidates) -> None:
    """Fill the columns that depend on which other candidates there are."""
    near = candidates.similarity > candidates.similarity.max(initial=0) - RIVAL_MARGIN
    rivals = set(compress(candidates.concepts, near))
    above = {parent for rival in rivals for parent in terminology.parents(rival)}
    candidates.column("parent_of_rival")[:] = [concept in above for concept in candidates.concepts]
    below = [not rivals.isdisjoint(terminology.parents(concept)) for concept in candidates.concepts]
    candidates.column("child_of_rival")[:] = below
