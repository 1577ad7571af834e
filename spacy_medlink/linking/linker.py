"""The linker: rewrite, retrieve, weigh, rerank, decide."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from scipy.special import expit

from ..corpus import Document
from ..corpus.document import Detected
from ..models.cross_encoder import CrossEncoder
from ..models.encoder import Encoder, Phrase
from ..terminology import Terminology
from ..text.coordination import readings
from .context import add_document_evidence, add_sentence_evidence
from .decision import Decision, fusion_inputs, probabilities, ranked, with_suggestions
from .evidence import Candidates, gather
from .knowledge import DenseIndex, Entry, Hidden, KnowledgeBase, terminology_entries
from .retrieval import Lookup, Restriction, Retriever
from .rewriting import Rewriter, Rewritten
from .settings import LinkerSettings

#: Mentions retrieved at once; bounds the memory that a batch of long documents takes.
CHUNK = 2048


@dataclass(frozen=True)
class Options:
    """What may change from one call to the next."""

    rerank: bool = True
    restriction: Restriction = field(default_factory=Restriction)
    by_label: Mapping[str, Restriction] = field(default_factory=dict)

    def restrictions(self, label: str) -> tuple[Restriction, ...]:
        return tuple(r for r in (self.restriction, self.by_label.get(label)) if r and (r.types or r.roots))


class Case(NamedTuple):
    """A mention with its candidates. A coordination that reads better in parts has those too."""

    mention: Rewritten
    lookup: Lookup
    candidates: Candidates
    parts: tuple["Case", ...] = ()

    @property
    def units(self) -> tuple["Case", ...]:
        """What is ranked: the parts, or else the whole."""
        return self.parts or (self,)


class Ranking(NamedTuple):
    candidates: Candidates
    order: numpy.ndarray
    scores: numpy.ndarray
    #: The cross-encoder's logits; NaN where it was not asked.
    reranker: numpy.ndarray


class Link(NamedTuple):
    """The best answer, whatever the threshold."""

    concepts: tuple[int, ...]
    score: float
    rankings: list[Ranking]


def load_encoder(source: str | Path, settings: LinkerSettings) -> Encoder:
    return Encoder(source, **settings.encoder.model_dump(exclude={"model"}))


def load_reranker(source: str | Path, settings: LinkerSettings) -> CrossEncoder:
    return CrossEncoder(source, **settings.reranker.model_dump(include={"max_length", "similarity"}))


class Linker:
    def __init__(
        self,
        settings: LinkerSettings,
        knowledge: KnowledgeBase,
        rewriter: Rewriter,
        decision: Decision | None = None,
        reranker: CrossEncoder | None = None,
    ) -> None:
        self.settings, self.knowledge, self.rewriter = settings, knowledge, rewriter
        self.decision = decision or Decision()
        self.reranker = reranker
        self.retriever = Retriever(knowledge, settings.retrieval)

    @classmethod
    def build(
        cls,
        settings: LinkerSettings,
        rewriter: Rewriter,
        cache: Path,
        more: Sequence[Entry] = (),
        encoder: Encoder | None = None,
    ) -> "Linker":
        """Index the rewriter's terminology and `more` entries. The encoder defaults to the settings'."""
        entries = [*terminology_entries(rewriter.terminology, settings.retrieval.pseudo_sentences), *more]
        dense = None
        if settings.retrieval.dense:
            encoder = encoder or load_encoder(settings.encoder.model, settings)
            dense = DenseIndex.build(entries, encoder, settings.encoder.model, cache)
        return cls(settings, KnowledgeBase(rewriter.terminology, entries, dense, settings), rewriter)

    @property
    def terminology(self) -> Terminology:
        return self.knowledge.terminology

    def check(self, options: Options) -> None:
        """Refuse types and roots that the terminology does not have."""
        for label in ("", *options.by_label):
            self.retriever.masks(options.restrictions(label))

    def link(self, documents: Sequence[Document], options: Options) -> list[Link]:
        """A link for each mention of each document, in order. Mentions' own ids are never read."""
        cases = self.examine(documents, options)
        return self.decide(cases, self.reranker_scores(cases) if options.rerank else None)

    def examine(
        self, documents: Sequence[Document], options: Options, hidden: Sequence[Hidden] | None = None
    ) -> list[Case]:
        """The mentions of all documents, with their candidates and evidence."""
        mentions, lookups, ends = [], [], [0]
        sites: dict[int, tuple[str, ...]] = {}
        for n, document in enumerate(documents):
            for mention, rewritten in zip(document.mentions, self.rewriter(document), strict=True):
                restrictions = options.restrictions(mention.label)
                lookup = self.lookup(rewritten, restrictions, hidden[n] if hidden else Hidden())
                if isinstance(mention, Detected):
                    suggested = [self.terminology.find(concept_id) for concept_id in mention.suggested]
                    lookup = lookup._replace(suggested=tuple(c for c in suggested if c is not None))
                    sites[len(mentions)] = mention.sites
                mentions.append(rewritten)
                lookups.append(lookup)
            ends.append(len(mentions))
        candidates = self.candidates(lookups)
        for n, mention, lookup, found in self._with_sites(
            sites, list(map(Case, mentions, lookups, candidates))
        ):
            if found.similarity.max(initial=0) > candidates[n].similarity.max(initial=0):
                mentions[n], lookups[n], candidates[n] = mention, lookup, found
        for document, (start, end) in zip(documents, pairwise(ends), strict=True):
            add_document_evidence(self.knowledge, document.text, mentions[start:end], candidates[start:end])
        if "context" not in self.settings.decision.without:
            places = [(mention, lookup.hidden) for mention, lookup in zip(mentions, lookups, strict=True)]
            add_sentence_evidence(self.knowledge, places, candidates)
        cases = list(map(Case, mentions, lookups, candidates))
        return [self._split(case) for case in cases] if self.settings.rewriting.composites else cases

    def lookup(self, mention: Rewritten, restrictions: tuple[Restriction, ...], hidden: Hidden) -> Lookup:
        context = (mention.left, mention.right) if self.settings.encoder.context else ()
        return Lookup(Phrase(mention.text, *context), mention.surface, restrictions, hidden)

    def candidates(self, lookups: Sequence[Lookup]) -> list[Candidates]:
        kb = self.knowledge
        distinct = [lookup for lookup in dict.fromkeys(lookups) if kb.bag(lookup.phrase.text)]
        found: dict[Lookup, Candidates] = {}
        for start in range(0, len(distinct), CHUNK):
            chunk = distinct[start : start + CHUNK]
            found |= {q: gather(kb, q, hits) for q, hits in zip(chunk, self.retriever(chunk), strict=True)}
        return [found[lookup].copy() if lookup in found else Candidates.none() for lookup in lookups]

    def _with_sites(
        self, sites: Mapping[int, Sequence[str]], cases: Sequence[Case]
    ) -> Iterable[tuple[int, Rewritten, Lookup, Candidates]]:
        """The numbered mentions once more, with each word that their exam line's header may supply."""
        numbers, mentions, lookups = [], [], []
        for n, words in sites.items():
            mention, lookup, found, _ = cases[n]
            for site in () if found.exact.any() else words:
                numbers.append(n)
                mentions.append(mention._replace(text=f"{mention.text} {site}"))
                lookups.append(self.lookup(mentions[-1], lookup.restrictions, lookup.hidden))
        return zip(numbers, mentions, lookups, self.candidates(lookups), strict=True)

    def _split(self, case: Case) -> Case:
        """Read a coordination in parts if they match the terminology better than the whole does."""
        whole = case.candidates
        options = [] if whole.exact.any() else readings(case.mention.text)
        if not options:
            return case
        texts = dict.fromkeys(text for reading in options for text in reading)
        mentions = [case.mention._replace(text=text, surface=text) for text in texts]
        lookups = [self.lookup(m, case.lookup.restrictions, case.lookup.hidden) for m in mentions]
        parts = dict(zip(texts, map(Case, mentions, lookups, self.candidates(lookups)), strict=True))
        fit = {text: float(part.candidates.similarity.max(initial=0)) for text, part in parts.items()}
        # Of readings that fit about equally, the one that shares more words is the more specific.
        best = max(options, key=lambda r: numpy.mean([fit[text] + 0.01 * len(text.split()) for text in r]))
        if numpy.mean([fit[text] for text in best]) <= whole.similarity.max(initial=0):
            return case
        return case._replace(parts=tuple(parts[text] for text in best))

    def logits(self, candidates: Candidates) -> numpy.ndarray:
        if self.settings.decision.score != "calibrated":
            return candidates.similarity
        logits = (candidates.evidence * self.decision.vector(self.settings.decision.without)).sum(axis=1)
        return with_suggestions(logits, candidates.suggested)

    def shortlist(self, logits: numpy.ndarray) -> numpy.ndarray:
        """The candidates that the cross-encoder should see: none, unless the mention is in doubt."""
        settled = probabilities(logits).max(initial=0) > self.settings.reranker.doubt
        if settled and self.settings.decision.score == "calibrated":
            return numpy.zeros(0, dtype=int)
        return ranked(logits)[: self.settings.reranker.candidates]

    def pair(self, case: Case, row: int) -> tuple[str, str]:
        """The cross-encoder's input: the mention, and the candidate's best entry and preferred name."""
        names = (case.candidates.entries[row].text, self.terminology[case.candidates.concepts[row]].name)
        return case.mention.text, "; ".join(dict.fromkeys(name.lower() for name in names))

    def reranker_scores(self, cases: Sequence[Case]) -> list[numpy.ndarray]:
        """The cross-encoder's logits for each case, or for each of its parts; NaN where it was not asked."""
        cases = _units(cases)
        scores = [numpy.full(len(case.candidates.concepts), numpy.nan) for case in cases]
        if self.reranker is not None:
            asked = [
                (n, row)
                for n, c in enumerate(cases)
                if self.decision.rerank_exact or not c.candidates.exact.any()
                for row in self.shortlist(self.logits(c.candidates))
            ]
            values = self.reranker.score([self.pair(cases[n], row) for n, row in asked])
            for (n, row), value in zip(asked, values, strict=True):
                scores[n][row] = value
        return scores

    def rank(self, candidates: Candidates, reranker: numpy.ndarray | None = None) -> Ranking:
        logits = self.logits(candidates)
        reranker = numpy.full(len(logits), numpy.nan) if reranker is None else reranker
        reranked = not numpy.isnan(reranker).all()
        if self.settings.decision.score == "calibrated":
            if reranked:
                fused = (fusion_inputs(logits, reranker) * self.decision.fusion).sum(axis=1)
                logits = with_suggestions(fused, candidates.suggested)
            return Ranking(candidates, ranked(logits), probabilities(logits), reranker)
        if reranked:
            logits = numpy.nan_to_num(reranker, nan=-1e6)
        return Ranking(candidates, ranked(logits), expit(logits) if reranked else logits.clip(0, 1), reranker)

    def decide(self, cases: Sequence[Case], reranker: Sequence[numpy.ndarray] | None = None) -> list[Link]:
        units = _units(cases)
        scores = [None] * len(units) if reranker is None else reranker
        rankings = (self.rank(unit.candidates, s) for unit, s in zip(units, scores, strict=True))
        return [_link([next(rankings) for _ in case.units]) for case in cases]

    def explain(self, link: Link, limit: int) -> list[dict[str, Any]]:
        """The ranked candidates as plain data. Those of a composite mention's parts take turns."""
        places = [(rank, n, row) for n, r in enumerate(link.rankings) for rank, row in enumerate(r.order)]
        described: dict[int, dict[str, Any]] = {}
        for _, n, row in sorted(places):
            candidates, _, scores, reranker = link.rankings[n]
            concept, entry = candidates.concepts[row], candidates.entries[row]
            if len(described) < limit and concept not in described:
                described[concept] = {
                    "concept_id": self.terminology[concept].id,
                    "concept_name": self.terminology[concept].name,
                    "score": _rounded(scores[row]),
                    "matched": entry.text,
                    "source": entry.source,
                    "dense": _rounded(candidates.column("dense")[row]),
                    "bm25": _rounded(candidates.column("bm25")[row]),
                    "reranker": None if numpy.isnan(reranker[row]) else _rounded(expit(reranker[row])),
                }
        return list(described.values())


def _units(cases: Sequence[Case]) -> list[Case]:
    return [unit for case in cases for unit in case.units]


def _rounded(score: float) -> float:
    return round(float(score), 4)


def _link(rankings: list[Ranking]) -> Link:
    concepts: list[int] = []
    scores = []
    for candidates, order, probability, _ in (ranking for ranking in rankings if len(ranking.order)):
        answer = [candidates.concepts[order[0]], *candidates.partners[order[0]]]
        concepts += answer
        scores.append(sum(probability[candidates.concepts.index(concept)] for concept in answer))
    return Link(tuple(dict.fromkeys(concepts)), _rounded(min(sum(scores) / max(len(scores), 1), 1)), rankings)
