"""What the lexicon's words mean in one terminology."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

from ..text.lexicon import NO_CONCEPT, PLUS, WORD, Sense, shipped_lexicon
from ..text.normal import is_short_form, name_key
from .concept import Terminology

#: A type is one for a kind of mention if this share of the kind's names have it.
MIN_TYPE_SHARE = 0.04
#: A terminology covers a kind of mention if it has this share of its best kind's share of the names.
MIN_COVERAGE = 0.15
#: A label is a type's own name if this share of the kind's concepts have that type.
DOMINANT_SHARE = 0.6


class Glossary:
    """Looks the lexicon's meanings up among a terminology's exact names."""

    def __init__(self, terminology: Terminology) -> None:
        self._types = [concept.type for concept in terminology]
        self._named: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, concept in enumerate(terminology):
            preferred = name_key(concept.name)
            for key in {name_key(name) for name in concept.exact_names if not is_short_form(name)}:
                holders = self._named[key]
                holders.insert(0 if key == preferred else len(holders), position)
        self.named = lru_cache(maxsize=2**15)(self._first_named)

    def _first_named(self, name: str) -> int | None:
        """The concept with this name; of several, one whose preferred name it is."""
        return next(iter(self._named.get(name_key(name), ())), None)

    def concepts_of(self, sense: Sense) -> tuple[int, ...]:
        """The concept that a sense means, the ingredients of a combination, or nothing."""
        for meaning in sense.meanings if sense.kind not in (NO_CONCEPT, WORD) else ():
            found = [self.named(part) for part in meaning.split(PLUS)]
            if None not in found:
                return tuple(position for position in found if position is not None)
        return ()

    def known_senses(self) -> Iterator[tuple[Sense, tuple[int, ...]]]:
        """The senses that the terminology has a concept for, each with its concepts."""
        for sense in shipped_lexicon().senses:
            concepts = self.concepts_of(sense)
            if concepts:
                yield sense, concepts

    @cached_property
    def types_by_kind(self) -> dict[str, dict[str, float]]:
        """For each kind of mention that the terminology covers, its types and the share of each."""
        found: dict[str, set[int]] = defaultdict(set)
        for sense, concepts in self.known_senses():
            found[sense.kind].update(concepts)
        listed = Counter(kind for kind, _ in {(s.kind, s.meanings) for s in shipped_lexicon().senses})
        coverage = {kind: len(concepts) / listed[kind] for kind, concepts in found.items()}
        shares = {}
        for kind in sorted(found):
            if coverage[kind] >= MIN_COVERAGE * max(coverage.values()):
                counts = Counter(self._types[position] for position in sorted(found[kind]))
                own = {name: round(count / counts.total(), 3) for name, count in counts.most_common()}
                shares[kind] = {name: share for name, share in own.items() if share >= MIN_TYPE_SHARE}
        return shares


def label_of(kind: str, type_shares: Mapping[str, float]) -> str:
    """The span label for a kind of mention: the terminology's own name for it, if there is one."""
    dominant = [name for name, share in type_shares.items() if share >= DOMINANT_SHARE]
    return dominant[0] if dominant and kind not in type_shares else kind


_GLOSSARIES: WeakKeyDictionary[Terminology, Glossary] = WeakKeyDictionary()


def glossary_of(terminology: Terminology) -> Glossary:
    """The terminology's glossary, made once: the ruler, the linker and the tagger's notes all need it."""
    if terminology not in _GLOSSARIES:
        _GLOSSARIES[terminology] = Glossary(terminology)
    return _GLOSSARIES[terminology]
