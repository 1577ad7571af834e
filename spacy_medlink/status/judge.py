"""From a note and its mentions to their statuses: the layout's answers first, then rules and model."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..text.layout import Layout, Place
from ..text.sections import Section
from .context import Context, Note, kind_of
from .cues import CueFinder, Unit
from .features import features_of
from .fields import answered
from .forms import Answer, answer_to, worded_answer
from .model import Model
from .rules import DENIALS, Ruling, is_firm, possible_cues, rulings
from .scope import reaching_cues
from .verdict import ABSENT, HYPOTHETICAL, OTHER, PAST, PRESENT, Verdict
from .wording import core_of, states_absence

#: The model must give `present` and `past` this much probability together, or it gives another status.
MIN_AFFIRMED = 0.5
#: The odds of a status that no cue could give are multiplied by this: the model trusts other words too much.
#: Twice if the label does not say what the mention is, since it then mistakes findings for planned tests.
UNCUED_FACTOR = 0.25
#: The rules are seldom wrong about absent and other, so their word moves those odds by this factor.
RULES_LEAD = 2.0


class Claim(NamedTuple):
    """A mention to judge, by its offsets in the text as given."""

    start: int
    end: int
    label: str = ""
    #: The name of the concept that it is linked to, if any.
    concept: str = ""
    #: The name of that concept which it matched.
    matched: str = ""

    @property
    def is_body(self) -> bool:
        """Whether it is a body structure, which is always present."""
        return kind_of(self.label) == "body"


class Evidence(NamedTuple):
    """All that is known of a mention before the model is asked."""

    context: Context
    answer: Answer | None
    reaching: dict[str, Unit]
    rulings: list[Ruling]
    #: For each status, the nearest cue that could give it.
    possible: dict[str, Unit]

    def features(self) -> set[str]:
        """What the model is told."""
        return features_of(self.context, self.reaching, self.rulings)


class Judge:
    """Gives statuses. `cues` are a user's own, by category."""

    def __init__(self, model: Model, cues: Mapping[str, Iterable[str]] | None = None) -> None:
        self.model = model
        self._finder = CueFinder(cues)

    def __call__(self, layout: Layout, sections: Sequence[Section], claims: Sequence[Claim]) -> list[Verdict]:
        """The verdict on each of a note's mentions."""
        verdicts = []
        for claim, evidence in zip(claims, self.evidence(layout, sections, claims), strict=True):
            verdict = self._verdict(evidence, layout.text) if evidence else Verdict(PRESENT)
            if verdict.cue:
                verdict = verdict._replace(cue=layout.to_source(*verdict.cue))
            verdicts.append(_struck_out(layout, claim) or verdict)
        return verdicts

    def evidence(
        self, layout: Layout, sections: Sequence[Section], claims: Sequence[Claim]
    ) -> list[Evidence | None]:
        """The evidence on each mention, or None for a body structure, which is always present."""
        if not claims:
            return []
        text = layout.text
        places = [layout.from_source(claim.start, claim.end) for claim in claims]
        cores = [
            core_of(text, place, f"{claim.concept} {claim.matched}".strip(), self._finder)
            for place, claim in zip(places, claims, strict=True)
        ]
        note = Note(layout, sections, self._finder, cores)
        return [_evidence(note, core, claim) for core, claim in zip(cores, claims, strict=True)]

    def status(self, evidence: Evidence) -> str:
        """The status of a mention that the layout does not answer for."""
        first = evidence.rulings[0]
        if is_firm(first, evidence.context):
            return first.status
        odds = self.model.probabilities(evidence.features())
        cued = {*evidence.possible, *(ruling.status for ruling in evidence.rulings)}
        for status in odds:
            if status not in cued:
                odds[status] *= UNCUED_FACTOR if evidence.context.kind else UNCUED_FACTOR**2
            if status in (ABSENT, OTHER):
                odds[status] *= RULES_LEAD if status == first.status else 1 / RULES_LEAD
        return likeliest(odds)

    def _verdict(self, evidence: Evidence, text: str) -> Verdict:
        """The verdict, with its cue's place in the layout's text."""
        if evidence.answer:
            return answered(evidence.answer, evidence.rulings, text, evidence.context)
        status = self.status(evidence)
        families = {ruling.family for ruling in evidence.rulings}
        return Verdict.of(
            status,
            _deciding_cue(status, evidence),
            denied=not families.isdisjoint(DENIALS),
            allergy="allergy" in families and status == HYPOTHETICAL,
        )


def likeliest(probabilities: Mapping[str, float]) -> str:
    """The status to give. Whether the patient has it is settled first, since the doubts share their votes."""
    is_affirmed = probabilities[PRESENT] + probabilities[PAST] >= MIN_AFFIRMED * sum(probabilities.values())
    choices = [status for status in probabilities if (status in (PRESENT, PAST)) == is_affirmed]
    return max(choices, key=probabilities.__getitem__)


def _evidence(note: Note, place: Place, claim: Claim) -> Evidence | None:
    if claim.is_body:
        return None
    kind = kind_of(claim.label)
    context = note.context(place, kind)
    if states_absence(note.text, place, kind, claim.concept):
        answer: Answer | None = worded_answer(note.text, place)
    else:
        answer = answer_to(note.text, context)
    reaching = reaching_cues(context)
    return Evidence(context, answer, reaching, rulings(context, reaching), possible_cues(context))


def _struck_out(layout: Layout, claim: Claim) -> Verdict | None:
    """The verdict on a mention in struck-out text, whose opening tag is the cue."""
    number = bisect_right(layout.struck, claim.start, key=lambda place: place[0])
    if not number or claim.is_body:
        return None
    start, end = layout.struck[number - 1]
    return Verdict.of(ABSENT, (start, layout.source.index(">", start) + 1)) if claim.end <= end else None


def _deciding_cue(status: str, evidence: Evidence) -> Place | None:
    """The cue by which the rules give this status, or else the nearest that could give it."""
    cues = [ruling.cue for ruling in evidence.rulings if ruling.status == status]
    cue = cues[0] if cues else evidence.possible.get(status)
    return (cue.start, cue.end) if cue else None
