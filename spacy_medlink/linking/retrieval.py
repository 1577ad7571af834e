"""Finding the concepts that a mention might mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy

from ..errors import MedlinkError
from ..index import Index
from ..models.encoder import Phrase
from ..terminology import Terminology
from .knowledge import Hidden, KnowledgeBase
from .settings import RetrievalSettings

#: Rows fetched for each concept wanted: a concept's many names fill the first places.
ROWS_PER_CONCEPT = 8


@dataclass(frozen=True)
class Restriction:
    """Concepts of one of these types, at or below one of these roots. Empty means any."""

    types: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()

    def mask(self, terminology: Terminology) -> numpy.ndarray:
        allowed = numpy.ones(len(terminology), dtype=bool)
        if self.types:
            known = {concept.type for concept in terminology}
            if unknown := set(self.types) - known:
                raise MedlinkError(f"{terminology.name} has no type {min(unknown)!r}; it has {sorted(known)}")
            allowed &= [concept.type in self.types for concept in terminology]
        if self.roots:
            if unknown := {root for root in self.roots if not terminology.holders(root)}:
                raise MedlinkError(f"{terminology.name} has no concept {min(unknown)!r} to use as a root")
            branch = terminology.branch(terminology.holders(root)[0] for root in self.roots)
            allowed &= [position in branch for position in range(len(terminology))]
        return allowed


class Lookup(NamedTuple):
    """All that retrieval depends on, so that equal lookups are done once."""

    phrase: Phrase
    surface: str
    restrictions: tuple[Restriction, ...] = ()
    hidden: Hidden = Hidden()
    #: The concepts that a ruler gives the mention.
    suggested: tuple[int, ...] = ()


class Found(NamedTuple):
    concepts: list[int]
    vector: numpy.ndarray | None


class _Masks(NamedTuple):
    concepts: numpy.ndarray | None = None
    word_rows: numpy.ndarray | None = None
    dense_rows: numpy.ndarray | None = None


class Retriever:
    def __init__(self, knowledge: KnowledgeBase, settings: RetrievalSettings) -> None:
        self.knowledge, self.settings = knowledge, settings
        self.masks = lru_cache(maxsize=64)(self._masks)

    def _masks(self, restrictions: tuple[Restriction, ...]) -> _Masks:
        if not restrictions:
            return _Masks()
        kb = self.knowledge
        concepts = numpy.logical_and.reduce([r.mask(kb.terminology) for r in restrictions])
        entries = (kb.concepts >= 0) & concepts[kb.concepts]
        word_rows = numpy.bincount(kb.word_rows[entries], minlength=len(kb.bags)) > 0
        if kb.dense is None:
            return _Masks(concepts, word_rows)
        return _Masks(
            concepts, word_rows, numpy.bincount(kb.dense.rows[entries], minlength=len(kb.by_dense_row)) > 0
        )

    def __call__(self, lookups: Sequence[Lookup]) -> list[Found]:
        """The best concepts of each index, and all that have the mention as a name."""
        kb = self.knowledge
        vectors: dict[Phrase, numpy.ndarray] = {}
        if kb.dense:
            phrases = list(dict.fromkeys(lookup.phrase for lookup in lookups))
            vectors = dict(zip(phrases, kb.dense.encoder.encode(phrases), strict=True))
        groups = defaultdict(list)
        for lookup in lookups:
            groups[lookup.restrictions].append(lookup)
        concepts: dict[Lookup, set[int]] = {lookup: set() for lookup in lookups}
        for restrictions, group in groups.items():
            masks = self.masks(restrictions)

            def collect(
                index: Index, queries: list[Any], k: int, rows: Any, entries: list[list[int]]
            ) -> None:
                hits = index.search(queries, k * ROWS_PER_CONCEPT, rows)
                for lookup, found in zip(group, hits, strict=True):  # noqa: B023
                    ranked = (n for row in found for n in kb.visible(entries[row], lookup.hidden))
                    concepts[lookup].update(_first((int(kb.concepts[n]) for n in ranked), k, masks))  # noqa: B023

            if kb.dense:
                queries = [vectors[lookup.phrase] for lookup in group]
                collect(kb.dense.hnsw, queries, self.settings.dense, masks.dense_rows, kb.by_dense_row)
            if self.settings.bm25:
                bags = [kb.bag(lookup.phrase.text) for lookup in group]
                collect(kb.bm25, bags, self.settings.bm25, masks.word_rows, kb.by_word_row)
            for lookup in group:
                concepts[lookup].update(_first(lookup.suggested, len(lookup.suggested), masks))
                for text in {lookup.phrase.text, lookup.surface}:
                    named = [c for c in kb.matching(text, lookup.hidden) if c is not None]
                    concepts[lookup].update(_first(named, len(named), masks))
        return [Found(sorted(concepts[lookup]), vectors.get(lookup.phrase)) for lookup in lookups]


def _first(concepts: Iterable[int], k: int, masks: _Masks) -> set[int]:
    """The first `k` distinct concepts that are allowed."""
    found: set[int] = set()
    for concept in concepts:
        if len(found) == k:
            break
        if concept >= 0 and (masks.concepts is None or masks.concepts[concept]):
            found.add(concept)
    return found
