"""The knowledge base: every text known to name a concept, and the indexes over them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy

from ..corpus import Document
from ..index.bm25 import Bm25Index, Terms
from ..index.hnsw import HnswIndex, Segment
from ..models.encoder import Encoder, Phrase
from ..store import cached
from ..terminology import Terminology
from ..terminology.sentences import pseudo_contexts
from ..text.normal import Normaliser
from .rewriting import Rewriter
from .settings import LinkerSettings

NAME, SENTENCE, SYNONYM, TRAINING = "name", "sentence", "synonym", "training"
MAX_SEGMENTS = 4


class Entry(NamedTuple):
    text: str
    #: One concept as a rule. A training mention has none if it is NIL, and several if it is composite.
    concepts: tuple[int, ...]
    source: str
    left: str = ""
    right: str = ""
    #: The number of the training document; each gives one entry for a text and its concepts.
    document: int = -1
    #: Whether this is a training mention after rewriting, not as it was written.
    rewritten: bool = False


@dataclass(frozen=True)
class Hidden:
    """What a training example must not find, since a new mention would not: itself."""

    documents: frozenset[int] = frozenset()
    bag: Terms | None = None


def terminology_entries(terminology: Terminology, sentences: bool) -> Iterator[Entry]:
    for position, concept in enumerate(terminology):
        yield from (Entry(name, (position,), NAME) for name in concept.names)
        if sentences:
            for context in pseudo_contexts(terminology, position):
                yield Entry(concept.name, (position,), SENTENCE, right=context)


def training_entries(documents: Sequence[Document], rewriter: Rewriter) -> Iterator[Entry]:
    """Mentions both as rewritten and as written. One whose concept the terminology lacks is NIL."""
    for number, document in enumerate(documents):
        seen = set()
        mentions = zip(document.mentions, rewriter(document), strict=True)
        for rewritten, (mention, read) in product((False, True), mentions):
            found = map(rewriter.terminology.find, mention.concept_ids)
            concepts = tuple(dict.fromkeys(position for position in found if position is not None))
            text = read.text if rewritten else read.surface
            if (text.lower(), concepts) not in seen:
                seen.add((text.lower(), concepts))
                yield Entry(text, concepts, TRAINING, read.left, read.right, number, rewritten)


class DenseIndex(NamedTuple):
    encoder: Encoder
    hnsw: HnswIndex
    #: Each entry's row in the index, or -1.
    rows: numpy.ndarray

    @classmethod
    def build(cls, entries: Sequence[Entry], encoder: Encoder, model: str, cache: Path) -> "DenseIndex":
        """The terminology's own segment is cached. Users' text, which may be about patients, is not."""
        rows: dict[Phrase, int] = {}
        numbers, n_public = [], 0
        for entry in entries:
            phrase = _phrase(entry, encoder)
            numbers.append(rows.setdefault(phrase, len(rows)) if len(entry.concepts) == 1 else -1)
            if entry.source in (NAME, SENTENCE):
                n_public = len(rows)
        public, private = list(rows)[:n_public], list(rows)[n_public:]

        def segment(phrases: list[Phrase]) -> Segment:
            return Segment.build(encoder.encode(phrases, indexing=True))

        key = [encoder.fingerprint(), public]
        folder = cached(cache, "index", key, lambda path: segment(public).to_disk(path), model=model)
        segments = [Segment.from_disk(folder), *([segment(private)] if private else [])]
        return cls(encoder, HnswIndex(segments), numpy.array(numbers))

    def updated(self, old: Sequence[Entry], new: Sequence[Entry]) -> tuple["DenseIndex", int]:
        """The index of the `new` entries, and how many phrases had to be encoded for it."""
        rows = {
            _phrase(e, self.encoder): row for e, row in zip(old, self.rows.tolist(), strict=True) if row >= 0
        }
        phrases = [_phrase(entry, self.encoder) if len(entry.concepts) == 1 else None for entry in new]
        added = [phrase for phrase in dict.fromkeys(phrases) if phrase and phrase not in rows]
        rows |= {phrase: len(self.hnsw) + n for n, phrase in enumerate(added)}
        numbers = numpy.array([rows[phrase] if phrase else -1 for phrase in phrases])
        segments = [
            *self.hnsw.segments,
            *([Segment.build(self.encoder.encode(added, indexing=True))] if added else []),
        ]
        used = numpy.unique(numbers[numbers >= 0])
        # Each segment is one more search, and rows that no entry has take the places of others in it.
        if len(segments) > MAX_SEGMENTS or len(used) < 0.95 * (len(self.hnsw) + len(added)):
            segments = [Segment.build(numpy.concatenate([s.vectors for s in segments])[used].astype("f"))]
            numbers = numpy.where(numbers >= 0, used.searchsorted(numbers), -1)
        return DenseIndex(self.encoder, HnswIndex(segments), numbers), len(added)


def _phrase(entry: Entry, encoder: Encoder) -> Phrase:
    return encoder.visible(Phrase(entry.text, entry.left, entry.right))


def _group(keys: Iterable[int], size: int) -> list[list[int]]:
    groups: list[list[int]] = [[] for _ in range(size)]
    for position, key in enumerate(keys):
        if key >= 0:
            groups[key].append(position)
    return groups


class KnowledgeBase:
    """Entries (the terminology's first), findable by concept, by their words and by their vectors."""

    def __init__(
        self,
        terminology: Terminology,
        entries: list[Entry],
        dense: DenseIndex | None,
        settings: LinkerSettings,
    ) -> None:
        self.terminology, self.entries, self.dense = terminology, entries, dense
        self.normaliser = Normaliser(settings.rewriting.numbers, settings.rewriting.stemming)
        self._rows: dict[Terms, int] = {}
        #: Each entry's row in the BM25 index, which has a row for each bag of terms.
        self.word_rows = numpy.array(
            [self._rows.setdefault(self.bag(e.text), len(self._rows)) for e in entries]
        )
        self.bags = list(self._rows)
        self.bm25 = Bm25Index(self.bags)
        #: Each entry's concept, or -1: NIL and composite mentions count only where they match exactly.
        self.concepts = numpy.array([e.concepts[0] if len(e.concepts) == 1 else -1 for e in entries])
        self.by_concept = _group(self.concepts.tolist(), len(terminology))
        self.by_word_row = _group(self.word_rows.tolist(), len(self.bags))
        self.by_dense_row = _group(dense.rows.tolist(), len(dense.hnsw)) if dense else []
        #: Filled as `context.add_sentence_evidence` needs them.
        self.description_vectors: dict[str, numpy.ndarray] = {}

    def bag(self, text: str) -> Terms:
        return tuple(sorted(self.normaliser.terms(text)))

    def visible(self, entries: Iterable[int], hidden: Hidden) -> list[int]:
        if not hidden.documents and hidden.bag is None:
            return list(entries)
        return [
            n
            for n in entries
            if self.entries[n].document not in hidden.documents and self.bags[self.word_rows[n]] != hidden.bag
        ]

    def matching(self, text: str, hidden: Hidden) -> dict[int | None, list[Entry]]:
        """The entries with the same terms as `text`, by concept; NIL mentions are under None."""
        found = defaultdict(list)
        row = self._rows.get(self.bag(text))
        for n in self.visible([] if row is None else self.by_word_row[row], hidden):
            for concept in self.entries[n].concepts or (None,):
                found[concept].append(self.entries[n])
        return dict(found)
