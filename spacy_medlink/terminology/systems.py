"""One name for each terminology, which UMLS, OMOP and OBO all spell differently."""

from functools import cache

SNOMED, MEDDRA, UMLS, OMOP = "SNOMED", "MEDDRA", "UMLS", "OMOP"
#: The prefix of a cross-reference to the standard OMOP concept that a concept "Maps to".
OMOP_STANDARD = "OMOP_STANDARD"
_ALIASES = {
    **dict.fromkeys(["SNOMEDCT_US", "SNOMEDCT", "SCTID", "SNOMED_CT", "SCT"], SNOMED),
    **{"MDR": MEDDRA, "MSH": "MESH", "HP": "HPO", "LNC": "LOINC", "UMLS_CUI": UMLS},
}


@cache
def system_name(spelling: str) -> str:
    return _ALIASES.get(spelling.upper(), spelling.upper())


def code(system: str, value: str) -> str:
    """A cross-reference. An id that names its system already, as "HP:0001250" does, has it once."""
    prefix, colon, rest = value.partition(":")
    system = system_name(system)
    return f"{system}:{rest if colon and system_name(prefix) == system else value}"
