"""Concepts, and the terminology that holds them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..errors import MedlinkError
from .selection import Selection

DEFAULT_TYPE = "Concept"


@dataclass(frozen=True, slots=True)
class Concept:
    id: str
    #: The preferred name first.
    names: tuple[str, ...]
    type: str = DEFAULT_TYPE
    alt_ids: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    definition: str = ""
    #: Relationships other than is-a, as (name of the relationship, id of its target).
    relations: tuple[tuple[str, str], ...] = ()
    #: Its codes in other terminologies, as in "ICD10CM:C61".
    xrefs: tuple[str, ...] = ()
    #: SNOMED's semantic tag, or UMLS's semantic types by name and by id.
    semantic_types: tuple[str, ...] = ()
    #: The terminology that its id is from, as in "SNOMED", if that is known.
    system: str = ""
    #: Those of its names that are only broader or related, and so may as well mean something else.
    related_names: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def exact_names(self) -> tuple[str, ...]:
        """The names that mean this very concept."""
        return tuple(name for name in self.names if name not in self.related_names)

    def merged(self, other: "Concept") -> "Concept":
        """This concept with what a second record of the same id adds."""
        lists = ("names", "alt_ids", "parents", "relations", "xrefs", "semantic_types")
        joined: dict[str, Any] = {
            k: tuple(dict.fromkeys(getattr(self, k) + getattr(other, k))) for k in lists
        }
        exact = {*self.exact_names, *other.exact_names}
        related = tuple(name for name in joined["names"] if name not in exact)
        return replace(self, definition=self.definition or other.definition, related_names=related, **joined)

    def as_record(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Concept":
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
        values["relations"] = tuple(map(tuple, record.get("relations", ())))
        return cls(**values)


class Retired(NamedTuple):
    """What became of an id that a release no longer uses."""

    successors: tuple[str, ...] = ()
    #: Whether the successors are its replacements, and not just possible ones.
    certain: bool = False


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(" ".join(name.split()) for name in names if name.strip()))


def bare_id(concept_id: str) -> str:
    """MEDIC and its corpora write the same id with and without its source."""
    return concept_id.strip().removeprefix("MESH:").removeprefix("OMIM:")


class Terminology:
    """Concepts in order of id. Elsewhere a concept is known by its position here."""

    def __init__(
        self,
        name: str,
        concepts: Iterable[Concept],
        retired: Mapping[str, Retired] | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.name = name
        #: How it was read, and so how its next release is to be read.
        self.selection = selection or Selection()
        self.concepts: Sequence[Concept] = sorted(concepts, key=lambda concept: concept.id)
        present = {concept.id for concept in self.concepts} if retired else set()
        self.retired: Mapping[str, Retired] = {
            key: fate for key, fate in (retired or {}).items() if key not in present
        }

    def __len__(self) -> int:
        return len(self.concepts)

    def __iter__(self) -> Iterator[Concept]:
        return iter(self.concepts)

    def __getitem__(self, position: int) -> Concept:
        return self.concepts[position]

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list, {bare_id(concept.id): [n] for n, concept in enumerate(self)})
        for n, concept in enumerate(self):
            for alt_id in concept.alt_ids:
                positions[bare_id(alt_id)].append(n)
        return dict(positions)

    def _holding(self, bare: str) -> list[int]:
        return self.positions.get(bare, [])

    def holders(self, concept_id: str) -> list[int]:
        """Every concept that has this id, one whose main id it is first; or else its one replacement."""
        if found := self._holding(bare_id(concept_id)):
            return found
        successors, certain = self.successors(concept_id)
        return self._holding(bare_id(successors[0])) if certain and len(successors) == 1 else []

    def successors(self, concept_id: str) -> Retired:
        """The present concepts that a retired id leads to, through any number of releases."""
        found, certain, queue, seen = [], True, [concept_id], {concept_id}
        while queue:
            step = self.retired.get(current := queue.pop(), Retired())
            if current != concept_id and self._holding(bare_id(current)):
                found.append(current)
            else:
                certain &= step.certain
                queue += [successor for successor in step.successors if successor not in seen]
                seen.update(step.successors)
        return Retired(tuple(sorted(found)), certain and bool(found))

    def find(self, concept_id: str) -> int | None:
        return next(iter(self.holders(concept_id)), None)

    def canonical(self, concept_id: str) -> str:
        """The main id of the concept with this id; an unknown id stands for itself."""
        position = self.find(concept_id)
        return bare_id(concept_id) if position is None else self[position].id

    def parents(self, position: int) -> list[int]:
        return [found for found in map(self.find, self[position].parents) if found is not None]

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.concepts]
        for position in range(len(self)):
            for parent in self.parents(position):
                children[parent].append(position)
        return children

    def branch(self, roots: Iterable[int]) -> set[int]:
        """The roots and all that is below them."""
        found = set(roots)
        queue = list(found)
        while queue:
            new = set(map(int, self.children[queue.pop()])) - found
            found |= new
            queue += new
        return found

    def ancestors(self, position: int) -> set[int]:
        """All that is above the concept."""
        found: set[int] = set()
        queue = [position]
        while queue:
            new = set(self.parents(queue.pop())) - found
            found |= new
            queue += new
        return found - {position}

    def branch_of_ids(self, roots: Sequence[str]) -> set[int]:
        """The same for the ids that a user gives, which must be known."""
        if unknown := {root for root in roots if not self.holders(root)}:
            raise MedlinkError(f"{self.name} has no concept {min(unknown)!r} to use as a root")
        return self.branch(self.holders(root)[0] for root in roots)
