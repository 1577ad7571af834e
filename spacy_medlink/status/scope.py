"""Which cues reach a mention, by rule."""

from collections.abc import Iterator, Sequence

from .backward import reaches_back
from .context import Context
from .cues import Unit
from .forward import reaches_forward


def nearest_cues(context: Context) -> Iterator[tuple[str, Unit, Sequence[Unit]]]:
    """For each category, its nearest cue that faces the mention, and the units between the two."""
    seen = set()
    for position in range(len(context.before) - 1, -1, -1):
        cue = context.before[position]
        for category in sorted(cue.categories):
            if category.endswith("_before") and category not in seen:
                seen.add(category)
                yield category, cue, context.before[position + 1 :]
    for position, cue in enumerate(context.after):
        for category in sorted(cue.categories):
            if category.endswith("_after") and category not in seen:
                seen.add(category)
                yield category, cue, context.after[:position]


def _doubt_after(after: Sequence[Unit]) -> Unit | None:
    """The "versus" right after a mention, or the mark of a question that has no answer."""
    first_cue = next((unit for unit in after[:3] if unit.categories), None)
    if first_cue and "either" in first_cue.categories:
        return first_cue
    return after[-1] if after and after[-1].text == "?" else None


def _relative_after(after: Sequence[Unit]) -> Unit | None:
    """The relative of "asthma (mother)" or "asthma - mother"."""
    if len(after) < 2 or after[0].text not in ("(", "-") or "other_before" not in after[1].categories:
        return None
    is_alone = len(after) == 2 or after[2].text in (")", ",", ".", "and")
    return after[1] if is_alone else None


def reaching_cues(context: Context) -> dict[str, Unit]:
    """The cues that reach the mention, by category."""
    further = {"possible_after": _doubt_after(context.after), "other_after": _relative_after(context.after)}
    reaching = {category: cue for category, cue in further.items() if cue}
    for category, cue, between in nearest_cues(context):
        family, _, side = category.partition("_")
        if side == "before":
            reaches = reaches_forward(family, cue, between, context)
        else:
            reaches = reaches_back(family, between, context)
        if reaches:
            reaching[category] = cue
    return reaching
