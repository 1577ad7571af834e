"""The status that the rules give, from the cues that reach a mention and from its section."""

from collections.abc import Mapping
from typing import NamedTuple

from ..text.sections import FAMILY
from .context import Context
from .cues import Unit
from .verdict import ABSENT, HYPOTHETICAL, OTHER, PAST, POSSIBLE, PRESENT

_FINDINGS = ("finding", "")
_ACTS = ("test", "procedure")
_ALL = (*_FINDINGS, *_ACTS, "drug")
#: For each family of cues, the status that it gives and the kinds that it gives it to. The first wins.
FAMILIES = {
    "other": (OTHER, _ALL),
    "hypothetical": (HYPOTHETICAL, _ALL),
    "absent": (ABSENT, _ALL),
    "not": (ABSENT, _ALL),
    "negative": (ABSENT, (*_FINDINGS, "drug")),
    "declined": (ABSENT, (*_ACTS, "drug")),
    "allergy": (HYPOTHETICAL, ("drug", "")),
    "possible": (POSSIBLE, _ALL),
    "considered": (HYPOTHETICAL, (*_ACTS, "drug")),
    "planned": (HYPOTHETICAL, _ACTS),
    "past": (PAST, _ALL),
    "stopped": (PAST, _ALL),
    "history": (PAST, _ALL),
}
DENIALS = ("absent", "not", "negative", "declined")

_HABITS = ("smok", "tobacco", "cigar", "alcohol", "drink")


class Ruling(NamedTuple):
    """A status by rule, the family of the cue that gave it, and that cue."""

    status: str
    family: str = ""
    cue: Unit | None = None


def header_cue(context: Context) -> Unit | None:
    """The whole header of the mention's section as a cue, unless the mention is in it."""
    if not context.header or context.place[0] < context.header[-1].end:
        return None
    words = [unit for unit in context.header if unit.text != ":"] or context.header
    return Unit(" ".join(unit.text for unit in words), frozenset(), words[0].start, words[-1].end)


def _section_family(context: Context) -> str:
    """The family of cues that the header amounts to for this mention."""
    if context.section == FAMILY:
        return "other"
    if context.section == "allergy" and context.kind == "drug":
        return "allergy"
    if context.section == "past_medical_history":
        return "history"
    if context.section == "observation_and_plan" and "planned_before" in context.header[0].categories:
        return "planned"
    return ""


def _holds(family: str, cue: Unit, context: Context) -> bool:
    """Whether a cue that reaches the mention applies to such a mention."""
    if context.kind not in FAMILIES[family][1]:
        return False
    if family == "history":
        is_event = any("event" in unit.categories for unit in context.inside)
        return context.kind in _ACTS or (is_event and context.kind != "drug")
    if family == "stopped" and context.kind in _FINDINGS:
        return any(unit.text.startswith(_HABITS) for unit in context.inside) or cue.start > context.place[0]
    if family == "stopped":
        return context.kind == "drug" or cue.text not in ("completed", "finished", "failed", "off")
    if family == "allergy" and not context.kind:
        return cue.text not in ("allergies", "allergy", "allergic") or cue.start > context.place[0]
    if family in ("hypothetical", "possible") and context.kind == "drug":
        return not any(word in cue.text for word in ("prn", "needed", "required", "prophylaxis", "ppx"))
    return True


def rulings(context: Context, reaching: Mapping[str, Unit]) -> list[Ruling]:
    """All that the rules have to say of a mention, the strongest first. The last is always `present`."""
    header = header_cue(context)
    section_family = _section_family(context) if header else ""
    found = []
    for family, (status, _) in FAMILIES.items():
        cues = [reaching.get(f"{family}_before"), reaching.get(f"{family}_after")]
        if family == section_family:
            cues.append(header)
        found += [Ruling(status, family, cue) for cue in cues if cue and _holds(family, cue, context)]
    return [*found, Ruling(PRESENT)]
