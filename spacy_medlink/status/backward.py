"""How far a cue reaches that stands after its mention."""

from collections.abc import Sequence

from .context import Context
from .cues import Unit
from .sides import MARKS

#: A cue reaches back over at most this many units of one list item.
MAX_BACK = 7

_PLURAL_VERBS = frozenset(["were", "are", "have", "all", "both"])
_ENDS = frozenset(["stop", "clause", "subject", "verb", "absent_before", "present_after", "absent_after"])
#: What may stand before the verb in "a rash, which resolved".
_RESUMING = frozenset(["which", ",", "but", "and", "it"])


def _is_reason(before: Sequence[Unit]) -> bool:
    """Whether the mention only says why a test was done: "a scan for headache was negative"."""
    words = [unit.text for unit in before[-3:] if "filler" not in unit.categories]
    return words[-1:] == ["for"] and not any(word.startswith(("test", "serolog", "pcr")) for word in words)


def _split(family: str, between: Sequence[Unit]) -> tuple[list[Unit], list[Unit]]:
    """The rest of the cue's subject, and the verbs and small words right before the cue."""
    subject = list(between)
    predicate = []
    while subject and ("filler" in subject[-1].categories or subject[-1].text in ("-", ":", "(")):
        predicate.append(subject.pop())
    while subject and subject[-1].text in _RESUMING and family in ("past", "stopped"):
        subject.pop()
    return subject, predicate


def reaches_back(family: str, between: Sequence[Unit], context: Context) -> bool:
    """Whether a cue of this family reaches back to the mention over the units between them."""
    subject, predicate = _split(family, between)
    if not subject:
        return family != "negative" or not _is_reason(context.before)
    if family in ("allergy", "hypothetical", "present") or subject[-1].text in (",", "and"):
        return False
    if any(unit.categories & _ENDS or unit.text in (";", ":", "-", *MARKS) for unit in subject):
        return False
    has_verb = any("verb" in unit.categories for unit in predicate)
    joints = [unit.text for unit in subject if unit.text in (",", "and", "or")]
    if not joints:
        return len(subject) <= MAX_BACK and (has_verb or family not in ("negative", "absent", "possible"))
    if family in ("history", "other"):
        return joints[-1] != "," and len(subject) <= MAX_BACK
    # In "she came with headache and stroke was excluded", the headache is another verb's object.
    if any(unit.categories & {"verb", "present_before"} for unit in context.before[-MAX_BACK:]):
        return False
    is_plural = any(unit.text in _PLURAL_VERBS for unit in predicate)
    return is_plural or joints[-1] == "or" or (joints[-1] == "and" and not has_verb)
