"""The part of the Human Phenotype Ontology that a patient can have."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..concept import Concept, Terminology
from ..reading import Reading

PHENOTYPIC_ABNORMALITY = "HP:0000118"


def phenotypes(concepts: Iterable[Concept], type_name: str, reading: Reading) -> Iterator[Concept]:
    """Of all HPO's terms the phenotypes, under this type."""
    whole = Terminology("HPO", concepts)
    below = whole.branch(whole.holders(PHENOTYPIC_ABNORMALITY))
    reading.skipped["terms that are not phenotypes"] += len(whole) - len(below)
    return (replace(whole[position], type=type_name) for position in sorted(below))
