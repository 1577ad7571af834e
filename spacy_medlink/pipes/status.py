"""`medlink_status`: says whether the patient has what each span mentions."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..status import Said, Verdict, combine
from ..text.sections import FAMILY, section_at
from .extensions import PREFIX, key
from .negation import NEGEX, Negation
from .sections import sections_of

STATUS = f"{PREFIX}_status"
CUE = f"{PREFIX}_cue"
MODIFIERS = f"{PREFIX}_modifiers"


@Language.factory(
    "medlink_status",
    assigns=[f"span._.{name}" for name in (STATUS, CUE, MODIFIERS, NEGEX)],
    requires=["doc.ents"],
    default_config={"spans_key": None, "cues": {}},
)
def make_status(
    nlp: Language, name: str, spans_key: str | None, cues: dict[str, list[str]]
) -> "StatusClassifier":
    """The factory of `medlink_status`."""
    return StatusClassifier(nlp, name, spans_key=spans_key, cues=cues)


class StatusClassifier:
    """Gives each span one of the six statuses."""

    def __init__(
        self,
        nlp: Language,
        name: str = "medlink_status",
        *,
        spans_key: str | None = None,
        cues: dict[str, list[str]] | None = None,
    ) -> None:
        self.name = name
        self.spans_key = spans_key
        self._negation = Negation(nlp)
        _register()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _register()

    def __call__(self, doc: Doc) -> Doc:
        """Set the attributes of the Doc's entities, or of the spans under `spans_key`."""
        spans = list(doc.ents if self.spans_key is None else doc.spans.get(self.spans_key, ()))
        for span, verdict in zip(spans, self.judge(doc, spans), strict=True):
            doc.user_data[key(STATUS, span)] = verdict.status
            doc.user_data[key(CUE, span)] = None
            doc.user_data[key(MODIFIERS, span)] = list(verdict.modifiers)
            doc.user_data[key(NEGEX, span)] = verdict.negated
        return doc

    def judge(self, doc: Doc, spans: Sequence[Span]) -> list[Verdict]:
        """The verdict on each span, with earlier components' answers counted in. Nothing is changed."""
        sections = sections_of(doc, doc.text)
        verdicts = []
        for span, negated in zip(spans, self._negation.predict(doc, spans), strict=True):
            section = section_at(sections, span.start_char)
            status = "other" if section and section.category == FAMILY else "absent" if negated else "present"
            verdict = combine(Verdict.of(status, denied=negated), _said_of(span))
            verdicts.append(Verdict.of("present") if span.label_ == "body" else verdict)
        return verdicts


def _said_of(span: Span) -> Said:
    data = span.doc.user_data
    said = Said(*(bool(data.get(key(f"is_{field}", span))) for field in Said._fields))
    return said._replace(negated=said.negated or bool(data.get(key(NEGEX, span))))


def _register() -> None:
    for name in (STATUS, CUE, MODIFIERS):
        if not Span.has_extension(name):
            Span.set_extension(name, default=None)
