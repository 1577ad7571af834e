"""From a processed `Doc` to plain data: the links, and what other components say of each mention."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..corpus.links import MODIFIERS, Code, Entity
from ..pipelines import pipes_of
from ..pipes.extensions import get_value, key
from ..pipes.linker import ConceptLinker
from ..pipes.negation import NEGEX, Negation
from ..pipes.sections import sections_of
from ..text.sections import FAMILY, UNKNOWN, Section, section_at

_CONTEXT = "medspacy_context"


@cache
def _default_negation() -> Negation:
    return Negation(spacy.blank("en"))


def _judged(nlp: Language) -> Iterator[tuple[str | None, str]]:
    """The span groups (None for `doc.ents`) that a component looks for negation in, and its attribute."""
    names = nlp.pipe_names
    last_finder = max(
        (n for n, name in enumerate(names) if "doc.ents" in nlp.get_pipe_meta(name).assigns), default=-1
    )
    for name in names[last_finder + 1 :]:
        pipe: Any = nlp.get_pipe(name)
        factory = nlp.get_pipe_meta(name).factory
        if isinstance(pipe, Negation):
            yield pipe.spans_key, NEGEX
        elif factory == "negex":
            yield from ((group, pipe.extension_name) for group in getattr(pipe, "span_keys", None) or [None])
        elif factory == _CONTEXT:
            yield None if pipe.input_span_type == "ents" else pipe.span_group_name, "is_negated"


class EntityReader:
    def __init__(self, nlp: Language) -> None:
        self._linkers, self._judged = pipes_of(nlp, ConceptLinker), set(_judged(nlp))
        self._negation_names = {NEGEX, "is_negated", *(name for _, name in self._judged)}

    def __call__(self, doc: Doc, text: str) -> list[Entity]:
        """A span comes once for each linker that took it, and once if none did."""
        sections, entities = sections_of(doc, text), []
        for group in dict.fromkeys(pipe.spans_key for pipe in self._linkers.values()):
            linkers = {name: pipe for name, pipe in self._linkers.items() if pipe.spans_key == group}
            spans = next(iter(linkers.values())).spans(doc)
            for span, negated in zip(spans, self._negated(doc, spans, group), strict=True):
                # Of linkers that write to the same attributes, the last one's answer is there.
                takers = {pipe.prefix: name for name, pipe in linkers.items() if pipe.is_wanted(span)}
                entities += [
                    self._entity(span, name, negated, group, sections) for name in takers.values() or [""]
                ]
        return entities

    def _negated(self, doc: Doc, spans: Sequence[Span], group: str | None) -> list[bool]:
        """If no component has looked, ours does: "no seizures" must never pass as a finding."""
        said = [[doc.user_data.get(key(name, span)) for name in self._negation_names] for span in spans]
        if any(judged == group for judged, _ in self._judged):
            return list(map(any, said))
        own = _default_negation().predict(doc, spans)
        return [
            found if set(values) == {None} else any(values) for values, found in zip(said, own, strict=True)
        ]

    def _entity(
        self, span: Span, name: str, negated: bool, group: str | None, sections: Sequence[Section]
    ) -> Entity:
        data, pipe = span.doc.user_data, self._linkers.get(name)
        category = section.category if (section := section_at(sections, span.start_char)) else UNKNOWN
        family = category == FAMILY or data.get(key("is_family", span))
        candidates = get_value(pipe.prefix, "candidates", span) if pipe else []
        return {
            "start": span.start_char,
            "end": span.end_char,
            "label": span.label_,
            "linker": name or None,
            "concepts": [_code(pipe, i) for i in get_value(pipe.prefix, "ids", span)] if pipe else [],
            "score": get_value(pipe.prefix, "score", span) if pipe else None,
            "candidates": candidates,
            "negated": negated,
            "family": bool(family) if family is not None or (group, "is_negated") in self._judged else None,
            "modifiers": [modifier for modifier in MODIFIERS if data.get(key(f"is_{modifier}", span))],
            "section": None if category == UNKNOWN else category,
        }


def _code(pipe: ConceptLinker, concept_id: str) -> Code:
    concept = pipe.terminology[pipe.terminology.holders(concept_id)[0]]
    return {"id": concept.id, "name": concept.name, "system": concept.system, "xrefs": list(concept.xrefs)}
