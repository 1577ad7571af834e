"""A mention's candidates, and the columns of evidence that the decision weighs."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy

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
    "related_name": "relation",  # the mention is a broader or related name of it
    "same_odds": "relation",  # the judge's log-odds that it is what the mention means
    "broader_share": "relation",  # the judge's probability that, if it is not, it is broader
    "unsupported": "relation",  # it has a site, direction, course or cause that the mention lacks
    "type_differs": "relation",  # its type does not fit the span's label
    "hinted": "relation",  # the ruler found it by a paraphrase
    "exam_line": "relation",  # the mention is on a line such as "EARS: cupped"
}
COLUMN = {name: n for n, name in enumerate(COLUMNS)}


@dataclass(eq=False)
class Candidates:
    """The candidates of a mention, in order of concept id. Equal mentions share them."""

    concepts: list[int]
    #: The number of each one's best entry.
    entries: list[int]
    evidence: numpy.ndarray
    #: Retrieval's own score: the cosine and the share of common terms, mixed.
    similarity: numpy.ndarray
    #: Whether the mention is one of its names or training mentions, or a ruler says so.
    exact: numpy.ndarray
    #: Whether a ruler gives it to the mention.
    suggested: numpy.ndarray
    #: The other concepts of some, where this very mention is known as a composite.
    partners: dict[int, tuple[int, ...]] = field(default_factory=dict)
    #: Whether the mention names one concept exactly and no other.
    is_plain: bool = False
    #: What `Linker.explain` has looked up, by row.
    descriptions: dict[int, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def none(cls) -> "Candidates":
        no = numpy.zeros(0, dtype=bool)
        return cls([], [], numpy.zeros((0, len(COLUMNS))), numpy.zeros(0), no, no)

    def copy(self) -> "Candidates":
        return replace(self, evidence=self.evidence.copy())

    def without(self, dropped: numpy.ndarray) -> "Candidates":
        rows = numpy.flatnonzero(~dropped)
        concepts, entries = [self.concepts[row] for row in rows], [self.entries[row] for row in rows]
        partners = {c: tuple(p for p in others if p in concepts) for c, others in self.partners.items()}
        evidence, similarity, exact = self.evidence[rows], self.similarity[rows], self.exact[rows]
        return Candidates(concepts, entries, evidence, similarity, exact, self.suggested[rows], partners)

    def column(self, name: str) -> numpy.ndarray:
        return self.evidence[:, COLUMN[name]]
