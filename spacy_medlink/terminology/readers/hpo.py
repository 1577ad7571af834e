"""The part of the Human Phenotype Ontology that a patient can have."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...text.normal import name_key
from ..concept import Concept, Terminology
from ..reading import Reading

PHENOTYPIC_ABNORMALITY = "HP:0000118"
_COURSES = ("recurrent", "congenital", "chronic", "acute", "episodic", "progressive", "neonatal", "bilateral")
_RECURRENCE = re.compile(r"(?i)recurr|frequent|repeat|multiple|suscept|predispos|increased|prone|chronic|eas")


def phenotypes(concepts: Iterable[Concept], type_name: str, reading: Reading) -> Iterator[Concept]:
    """Of all HPO's terms the phenotypes, under this type."""
    whole = Terminology("HPO", concepts)
    below = whole.branch(whole.holders(PHENOTYPIC_ABNORMALITY))
    reading.skipped["terms that are not phenotypes"] += len(whole) - len(below)
    return (replace(_with_honest_scopes(whole[position]), type=type_name) for position in sorted(below))


def _with_honest_scopes(concept: Concept) -> Concept:
    """HPO lists plain "Urinary tract infections" as an exact name of the recurrent ones. It is broader."""
    course, _, rest = concept.name.lower().partition(" ")
    if course not in _COURSES:
        return concept
    broader = [
        name
        for name in concept.names
        if name_key(name) == name_key(rest) or (course == "recurrent" and not _RECURRENCE.search(name))
    ]
    return replace(concept, related_names=tuple(dict.fromkeys([*concept.related_names, *broader])))
