"""How far a cue reaches that stands before its mention."""

import re
from collections.abc import Sequence
from itertools import pairwise

from .context import ITEM, Context
from .cues import Unit
from .sides import INFORMANT, MARKS

#: A short phrase has at most this many units.
MAX_PHRASE = 4

_NEW_CLAUSE = frozenset(["clause", "subject", "verb", "present_before"])
_NO_CONTENT = frozenset(["filler", "subject", "verb", "link", "clause", "present_before", "history_before"])
_LIST_OPENERS = frozenset(["the following", "as follows", "including", "include", "includes", "such as"])
_POSSESSIVES = frozenset(["his", "her", "their", "your", "my"])
_DEFINITE = _POSSESSIVES | {"the"}
_HAPPENED = frozenset(["underwent", "performed", "received", "showed", "revealed", "developed", "presented"])
_GROUNDS = frozenset(["for", "because of", "due to", "given", "continue", "continued", "maintain"])
_WOMAN = re.compile("mother|mom|mum|sister|daughter|aunt|niece|wife|girl|gran(?:dma|ny)|nan|gm")
_MAN = re.compile(r"father|dad|brother|\b(?:grand)?son|uncle|nephew|husband|boy|grandpa\b|gf")
_LONG_REACH = frozenset(["hypothetical", "planned", "considered"])


def _is_separator(unit: Unit) -> bool:
    return unit.text == "," or "or" in unit.categories


def _after_first_content(between: Sequence[Unit]) -> Sequence[Unit]:
    """The small words right after a cue end nothing: "denies that she has had"."""
    for position, unit in enumerate(between):
        if not unit.categories & _NO_CONTENT and unit.text not in (":", "-"):
            return between[position:]
    return []


def _last_item(units: Sequence[Unit]) -> Sequence[Unit]:
    separators = [position for position, unit in enumerate(units) if _is_separator(unit)]
    return units[separators[-1] + 1 :] if separators else units


def list_goes_on(after: Sequence[Unit]) -> bool:
    """Whether an "or" follows the mention in the same list."""
    for unit in after:
        if unit.text in ("or", "nor", "and / or"):
            return True
        if unit.categories & {"stop", "absent_before", "subject", "verb"} or unit.text in (";", ":"):
            break
    return False


def _leaves_list(family: str, between: Sequence[Unit], context: Context) -> bool:
    """Whether the mention is in an item after a comma that no longer belongs to the cue's list."""
    commas = [position for position, unit in enumerate(between) if unit.text in (",", "and")]
    if not commas:
        return False
    item = [*between[commas[-1] + 1 :], *context.inside]
    if not item or any(unit.text in ("or", "nor") for unit in item) or list_goes_on(context.after):
        return False
    is_guess = any("possible_before" in unit.categories for unit in item)
    if family == "absent" and (is_guess or context.kind == "test"):
        return True
    openers = [between[position + 1] for position in commas if position + 1 < len(between)]
    if any(unit.categories & {"normal", "link"} for unit in openers):
        return True
    if "degree" in item[0].categories and item[0].start < context.place[0]:
        return True
    following = context.after[0] if context.after else ITEM
    is_seen = any(unit.categories & {"telling", "present_after"} for unit in context.after[1:2])
    has_own_verb = following.text in ("is", "was", "has") and not is_seen
    is_measured = [unit.text for unit in context.after[:2]] in (["for", "0"], ["to", "0"], ["x", "0"])
    opens_clause = len(commas) == 2 and between[commas[0] + 1].text == "and"
    is_affirmed = "present_after" in following.categories or following.text == "since"
    return is_affirmed or has_own_verb or is_measured or opens_clause


def _is_cut(between: Sequence[Unit]) -> bool:
    """Whether a colon, dash or semicolon parts the two, and does not open or part the cue's own list."""
    is_list = any(unit.text in _LIST_OPENERS for unit in between) or between[0].text == ":"
    return not is_list and any(unit.text in (";", ":", "-") for unit in _after_first_content(between))


def _word_before(cue: Unit, context: Context) -> str:
    return next((unit.text for unit, following in pairwise(context.before) if following is cue), "")


def _is_next_field(cue: Unit, context: Context) -> bool:
    """Whether the cue answers one field and the mention names the next: "Fever: no Cough: 3 days"."""
    is_name = bool(context.after) and context.after[0].text == ":"
    return is_name and _word_before(cue, context) == ":"


def _follows_inability(cue: Unit, context: Context) -> bool:
    """Whether two denials cancel out: "cannot walk without pain"."""
    phrase = _last_item([unit for unit in context.before if unit.start < cue.start])
    words = [unit.text for unit in phrase[-2 * MAX_PHRASE :]]
    return "unable" in words or ("can", "not") in pairwise(words)


def _after_evidence(between: Sequence[Unit]) -> Sequence[Unit]:
    """A denial starts anew at a "to suggest" in its own phrase: "nothing on exam to suggest"."""
    is_own_phrase = True
    for position, unit in enumerate(between):
        if "evidence" in unit.categories:
            return between[position + 1 :] if is_own_phrase else between
        if unit.text in (";", "(") or unit.categories & {"clause", "subject", "verb"}:
            break
        if unit.text in (",", "and", "with", "or"):
            is_own_phrase = unit.text == "or"
    return between


def _stays_with_relative(cue: Unit, between: Sequence[Unit], context: Context) -> bool:
    """Whether the sentence is still about the relative: no other person has become its subject."""
    others = {"i", "we", "you", "him", ";"}
    if _WOMAN.search(cue.text):
        others.add("he")
    elif _MAN.search(cue.text):
        others.add("she")
    else:
        others.update(("he", "she"))
    if cue.text.startswith(("fam", "fh")) and any(unit.text == ":" for unit in between):
        others.remove(";")
    is_aside = _word_before(cue, context) == "whose"
    for joint, unit in pairwise(between):
        is_about_patient = unit.text in ("he", "she", "they") or unit.text.startswith(("present", "complain"))
        if joint.text in (",", "and") and (is_about_patient or (is_aside and "verb" in unit.categories)):
            return False
    return not any(unit.categories & {"patient", INFORMANT} or unit.text in others for unit in between)


def _stays_in_future(cue: Unit, between: Sequence[Unit]) -> bool:
    """Whether a condition, risk or plan still holds: the text has not turned to what happened."""
    words = {unit.text for unit in between}
    if ";" in words and ":" not in words:
        return False
    if "condition" in cue.categories:
        return words.isdisjoint(_HAPPENED) or "," not in words
    is_denied = any("absent_before" in unit.categories for unit in _last_item(between))
    return words.isdisjoint(_HAPPENED) and not is_denied


def _is_ground(between: Sequence[Unit]) -> bool:
    """Whether the mention is not what is planned, but what the plan is for, or what merely goes on."""
    item = _last_item(_after_first_content(between))
    return any(unit.text in _GROUNDS for unit in item)


def reaches_forward(family: str, cue: Unit, between: Sequence[Unit], context: Context) -> bool:
    """Whether a cue of this family reaches the mention over the units between them."""
    if cue.text == "no" and _is_next_field(cue, context):
        return False
    if cue.text == "without" and _follows_inability(cue, context):
        return False
    if not between:
        return True
    if family == "allergy" and any("present_before" in unit.categories for unit in between):
        return False
    if cue.text == "non":
        return False
    if any("stop" in unit.categories or unit.text in MARKS for unit in _after_first_content(between)):
        return False
    if family in ("absent", "not"):
        between = _after_evidence(between)
        if not between:
            return True
    if family == "other":
        return _stays_with_relative(cue, between, context)
    if family in _LONG_REACH:
        return _stays_in_future(cue, between) and (family == "hypothetical" or not _is_ground(between))
    if _is_cut(between):
        return False
    rest = _after_first_content(between)
    if family in ("not", "negative"):
        is_joined = bool(rest) and "or" in rest[-1].categories and len(rest) <= MAX_PHRASE
        return is_joined or all("degree" in unit.categories for unit in rest)
    if any(unit.categories & _NEW_CLAUSE for unit in rest):
        return False
    if family == "possible":
        if between[-1].text in _POSSESSIVES:
            return False
        return not any("absent_before" in unit.categories for unit in rest) and not _is_given(rest)
    if any("link" in unit.categories for unit in _last_item(rest)):
        return False
    if family == "absent" and between[-1].text in _DEFINITE and len(_last_item(rest)) > 1:
        return False
    if family in ("past", "stopped") and any(unit.text == "," for unit in rest):
        return False
    return not _leaves_list(family, between, context)


def _is_given(between: Sequence[Unit]) -> bool:
    """Whether the mention is the known ground of a guess: "likely viral in the setting of her asthma"."""
    links = [unit.text for unit in _last_item(between) if "link" in unit.categories]
    return any(not link.endswith((" to", " by")) for link in links)
