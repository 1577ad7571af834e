"""Whether a candidate is what a mention means, something broader that is true of it, or neither."""

from functools import lru_cache
from math import log1p

import numpy

from .alignment import MAX_NAMES, Aligner
from .candidates import COLUMN, Candidates
from .knowledge import KnowledgeBase
from .relation_network import BROADER, NEITHER, SAME, log_probabilities

#: The candidates that are judged: this many of the most similar, and those whose name the mention holds.
MOST_JUDGED = 8
#: A concept with so many below it is too vague to be given as a broader one.
MOST_BELOW = 1000
#: In a small terminology, so is one with a quarter of it below, if that is at least this many.
FEWEST_VAGUE = 8
#: The least log-odds of a name that has all of a mention's several words, in any form and order.
EXACT_ODDS = 3.5
#: The log-odds of a candidate that is not judged.
UNJUDGED = -12.0
#: The columns of evidence that the network reads.
_READ = [
    COLUMN[name]
    for name in [
        "similarity",
        "dense",
        "dense_close",
        "dense_support",
        "dense_mean",
        "dense_preferred",
        "characters",
        "mention_covered",
        "mention_known",
        "name_covered",
        "name_inside",
        "unknown_short_form",
        "number_missing",
        "number_extra",
        "related_name",
    ]
]


class RelationJudge:
    """Fills the columns `same_odds` and `broader_share`."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._aligner = Aligner(kb)
        self._ancestors = lru_cache(maxsize=2**13)(kb.terminology.ancestors)
        self.size_of_branch = lru_cache(maxsize=2**14)(self._size_of_branch)

    def _size_of_branch(self, concept: int) -> int:
        """How many concepts are below it, counted up to `MOST_BELOW`."""
        found = {concept}
        queue = [concept]
        while queue and len(found) <= MOST_BELOW:
            new = set(self.kb.terminology.children[queue.pop()].tolist()) - found
            found |= new
            queue += new
        return min(len(found) - 1, MOST_BELOW)

    def rows_to_judge(self, found: Candidates) -> list[int]:
        """A mention that names one concept and no other needs no verdict on the rest."""
        rows = set(numpy.flatnonzero(found.exact).tolist())
        if not found.is_plain:
            by_similarity = numpy.argsort(-found.similarity, kind="stable").tolist()
            parents = self.kb.terminology.parents
            above = {parent for row in by_similarity[:2] for parent in parents(found.concepts[row])}
            is_named = found.column("name_inside") + found.column("related_name")
            rows.update(by_similarity[:MOST_JUDGED])
            rows.update(numpy.flatnonzero(is_named).tolist())
            rows.update(row for row, concept in enumerate(found.concepts) if concept in above)
        return sorted(rows)

    def _names(self, concept: int, hidden_bag: tuple | None) -> list[str]:
        """The concept's first exact names, without training mentions."""
        kb = self.kb
        entries = kb.exact(kb.by_concept[concept])
        names = (kb.texts[n] for n in entries[kb.documents[entries] < 0][: MAX_NAMES + 1].tolist())
        return [name for name in names if kb.bag(name) != hidden_bag]

    def inputs(
        self, text: str, found: Candidates, rows: list[int], hidden_bag: tuple | None
    ) -> numpy.ndarray:
        """The judged rows by the network's inputs. The column `unsupported` is filled on the way."""
        # Each candidate's say in what the mention is about.
        votes = numpy.exp(20 * (found.similarity[rows] - found.similarity.max()))
        votes /= votes.sum()
        concepts = [found.concepts[row] for row in rows]
        # Judged by judged: whether the second is an ancestor of the first.
        is_above = numpy.array(
            [[other in self._ancestors(concept) for other in concepts] for concept in concepts]
        )
        inside = found.column("name_inside")[rows]
        table = []
        for n, (row, concept) in enumerate(zip(rows, concepts, strict=True)):
            nearest = self.kb.texts[found.entries[row]]
            comparison = self._aligner.compare(text, nearest, self._names(concept, hidden_bag) or [nearest])
            if not found.exact[row]:
                found.column("unsupported")[row] = comparison.adds_to_it or comparison.is_normal
            table.append(
                [
                    *found.evidence[row, _READ],
                    *comparison.features,
                    found.exact[row],
                    found.exact[row] and found.column("same_words")[row],
                    found.exact.any(),
                    found.similarity.max() - found.similarity[row],
                    votes[n],
                    votes[is_above[:, n]].sum(),  # the votes of its descendants
                    votes[is_above[n]].sum(),  # the votes of its ancestors
                    inside[is_above[n]].max(initial=0),  # how much of the mention an ancestor's name is
                    min(found.column("children")[row], 3) / 3,
                    log1p(self.size_of_branch(concept)) / log1p(MOST_BELOW),
                ]
            )
        return numpy.array(table, dtype="float32")

    def __call__(self, text: str, found: Candidates, hidden_bag: tuple | None) -> None:
        """Judge the candidates of a mention with this text."""
        found.column("same_odds")[:] = UNJUDGED
        rows = self.rows_to_judge(found)
        if rows:
            classes = log_probabilities(self.kb.arrays, self.inputs(text, found, rows, hidden_bag))
            most_below = min(MOST_BELOW, max(len(self.kb.terminology) // 4, FEWEST_VAGUE))
            is_telling = [self.size_of_branch(found.concepts[row]) < most_below for row in rows]
            not_same = numpy.logaddexp(classes[:, BROADER], classes[:, NEITHER])
            found.column("same_odds")[rows] = (classes[:, SAME] - not_same).clip(UNJUDGED, -UNJUDGED / 2)
            found.column("broader_share")[rows] = numpy.exp(classes[:, BROADER] - not_same) * is_telling
            if len(self.kb.bag(text)) > 1:
                odds = found.column("same_odds")
                odds[found.exact] = odds[found.exact].clip(EXACT_ODDS)
