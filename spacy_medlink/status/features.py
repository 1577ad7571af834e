"""What the model is told of a mention."""

from collections.abc import Iterator, Mapping, Sequence

from .context import Context
from .cues import Unit
from .forward import list_goes_on
from .rules import Ruling
from .scope import nearest_cues

#: How many units beside a mention, and between it and a cue, count as single words.
WINDOW = 8

_CLASSES = ("stop", "clause", "patient", "subject", "verb", "link", "degree", "normal", "or", "and", "filler")
_TURNS = frozenset(["stop", "patient"])
_DISTANCES = (0, 1, 2, 3, 5, 8, 13, 21)


def _class_of(unit: Unit) -> str:
    """A cue's category, a small word's class, a mark itself, or "w" for any other word."""
    if not unit.categories:
        return "w" if unit.text[0].isalpha() else unit.text
    sided = [category for category in unit.categories if "_" in category]
    return min(sided) if sided else next((name for name in _CLASSES if name in unit.categories), "w")


def _shape(units: Sequence[Unit]) -> list[str]:
    """The units' classes, with repeats and fillers left out."""
    shape: list[str] = []
    for name in map(_class_of, units):
        if name != "filler" and shape[-1:] != [name]:
            shape.append(name)
    return shape


def _of_cues(context: Context, reaching: Mapping[str, Unit] | None, kind: str) -> Iterator[str]:
    following = " ".join(_shape(context.after[:WINDOW])[:2])
    for category, cue, between in nearest_cues(context):
        if not (reaching and category in reaching) and any(unit.categories & _TURNS for unit in between):
            continue
        name = category if reaching is None else f"{category} {category in reaching}"
        is_before = category.endswith("_before")
        distance = sum(len(between) > limit for limit in _DISTANCES)
        shape = _shape(between)
        near = shape[-3:] if is_before else shape[:3]
        yield name
        yield f"{name} kind {kind}"
        yield f"{name} cue {cue.text}"
        yield f"{name} cue {cue.text} {kind}"
        yield f"{name} distance {distance}"
        yield f"{name} near {near}"
        yield from (f"{name} over {part}" for part in set(shape))
        if is_before:
            yield f"{name} opens {shape[:2]}"
            yield f"{name} then {following} {',' in shape}"
            yield f"{name} list {list_goes_on(context.after)} {',' in shape} {'or' in shape}"
            yield from (f"{name} first {unit.text}" for unit in between[:1])
        yield from (f"{name} word {unit.text}" for unit in (between[-4:] if is_before else between[:4]))
        if category.startswith(("history", "stopped", "past")):
            yield from (f"dated {unit.text}" for unit in context.inside)
            yield from (f"dated class {name}" for unit in context.inside for name in unit.categories)


def _of_neighbours(context: Context, kind: str) -> Iterator[str]:
    before = ["^", "^", *(unit.text for unit in context.before[-WINDOW:])]
    after = [*(unit.text for unit in context.after[:WINDOW]), "$", "$"]
    yield f"-1 {before[-1]}"
    yield f"-1 {before[-1]} {kind}"
    yield f"-2 {before[-2]} {before[-1]}"
    yield f"+1 {after[0]}"
    yield f"+1 {after[0]} {kind}"
    yield f"+2 {after[0]} {after[1]}"
    yield from (f"left {word}" for word in before[2:])
    yield from (f"left {word} {kind}" for word in before[2:])
    yield from (f"right {word}" for word in after[:-2])
    yield from (f"right {word} {kind}" for word in after[:-2])
    yield from (f"opens {unit.text} {kind}" for unit in context.before[:2])
    yield f"left shape {_shape(context.before[-WINDOW:])[-2:]} {kind}"
    yield f"right shape {_shape(context.after[:WINDOW])[:2]} {kind}"


def _of_place(context: Context, kind: str) -> Iterator[str]:
    yield f"kind {kind}"
    yield f"section {context.section} {kind}"
    yield from (f"header {unit.text} {kind}" for unit in context.header)
    if context.section == "past_medical_history":
        yield from (f"dated {unit.text}" for unit in context.inside)
        yield from (f"dated class {name}" for unit in context.inside for name in unit.categories)
    opening = context.before[0].text if context.before else ""
    earlier = {name for unit in context.previous for name in unit.categories if "_" in name}
    yield from (f"previous {name} {kind}" for name in earlier)
    if "other_before" in earlier:
        yield f"after a relative {opening}"
    for unit in context.inside:
        yield f"is {unit.text}"
        yield from (f"is of {name} {context.section}" for name in unit.categories)
        yield f"ends {unit.text[-4:]} {context.section}"


def features_of(
    context: Context, reaching: Mapping[str, Unit] | None, rulings: Sequence[Ruling] | None
) -> set[str]:
    """The mention's features. Without `reaching` and `rulings`, none of them comes from the rules."""
    kind = context.kind
    features = {"bias", *_of_cues(context, reaching, kind), *_of_neighbours(context, kind)}
    features.update(_of_place(context, kind))
    if rulings:
        first = rulings[0]
        features.add(f"ruled {first.status}")
        features.add(f"ruled {first.family} {kind}")
        features.add(f"ruled {first.family} in {context.section}")
        features.add(f"ruled {[ruling.family for ruling in rulings[:2]]}")
    return features
