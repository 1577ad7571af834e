"""Finding the abbreviations that a document defines, and writing them out in its mentions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

from .normal import fold

#: A detector reads the words before a bracket and the words in it, and yields (short, long) forms.
Detector = Callable[[str, str], Iterator[tuple[str, str]]]

_BRACKET = re.compile(r"[(\[]((?:[^()\[\]]|\([^()]{1,20}\)){1,120})[)\]]")
_CLAUSE_END = re.compile(r"[.!?;:]\s|\n\s*\n")
_LIST_NUMBER = re.compile(r"[ivx]+|[a-z]")
_TOKEN = re.compile(r"[^\W_]+")
_LOOK_BACK = 200


def _is_short_form(text: str) -> bool:
    plausible = len(text) <= 12 and text.count(" ") <= 1 and text[:1].isalnum()
    return plausible and any(map(str.isalpha, text)) and not _LIST_NUMBER.fullmatch(text)


@cache
def _ab3p_model() -> Any:
    import pyab3p

    return pyab3p.Ab3p()


def ab3p(before: str, inside: str) -> Iterator[tuple[str, str]]:
    """Sohn et al. 2008.

    Its C++ prints its input whenever its sentence splitter rewrites it (runs of white space, "_",
    quotes), and crashes on very long words. It is therefore given one short clause with single
    spaces, in which any character that is not known to be safe is replaced.
    """
    clause = f"{before} ({inside})".strip()
    safe = re.sub(
        r"[^A-Za-z0-9 ()+,/'-]", lambda letter: re.sub(r"[^a-z]", "", fold(letter[0]))[:1] or "~", clause
    )
    for pair in _ab3p_model().get_abbrs(safe):
        # One character replaced one, so offsets lead back to the original spelling.
        short, long = safe.rfind(pair.short_form), safe.rfind(pair.long_form)
        if min(short, long) >= 0:
            yield clause[short : short + len(pair.short_form)], clause[long : long + len(pair.long_form)]


def schwartz_hearst(before: str, inside: str) -> Iterator[tuple[str, str]]:
    """Schwartz and Hearst 2003, by scispacy's matching of letters."""
    from scispacy.abbreviation import find_abbreviation

    if _is_short_form(inside):
        short, long = inside, before.split()[-min(len(inside) + 5, 2 * len(inside)) :]
    else:
        short, long = before.rpartition(" ")[2], inside.split()
    if long and len(short) > 1 and _is_short_form(short) and not short.islower():
        doc = Doc(Vocab(), [*long, short])
        found = find_abbreviation(doc[:-1], doc[-1:])[1]
        if found is not None and len(found.text) > len(short) + 2 and short not in found.text.split():
            yield short, found.text


def initials(before: str, inside: str) -> Iterator[tuple[str, str]]:
    """Capitals that are the initials of the last words in another order: "myotonic dystrophy (DM)"."""
    if inside.isalpha() and inside.isupper() and 2 <= len(inside) <= 5:
        last = list(_TOKEN.finditer(before))[-len(inside) :]
        if sorted(word[0][0].upper() for word in last) == sorted(inside):
            yield inside, before[last[0].start() :]


DETECTORS: dict[str, Detector] = {"ab3p": ab3p, "initials": initials, "schwartz_hearst": schwartz_hearst}


def _detected(before: str, inside: str, detectors: Sequence[str]) -> tuple[str, str] | None:
    pairs = (pair for name in detectors for pair in DETECTORS[name](before, inside))
    return next(
        ((s, long) for s, long in pairs if _is_short_form(s) and (inside.startswith(s) or long in inside)),
        None,
    )


def find_definitions(text: str, detectors: Sequence[str], used_in: str | None = None) -> dict[str, str]:
    """Each short form's long form. The first definition counts, and the first detector to find it.

    With `used_in`, brackets are passed over that can define no word of that text or of its long forms.
    """
    found: dict[str, str] = {}
    brackets = []
    for bracket in _BRACKET.finditer(text):
        clause = _CLAUSE_END.split(text[max(0, bracket.start() - _LOOK_BACK) : bracket.start()])[-1]
        before, inside = " ".join(clause.split()), " ".join(re.split(r"[;,]\s", bracket[1])[0].split())
        if before and inside:
            brackets.append((before, inside))
    for _ in range(1 if used_in is None else 2):
        wanted = {
            word.removesuffix("s") for word in _TOKEN.findall(" ".join([used_in or "", *found.values()]))
        }
        for n, (before, inside) in enumerate(brackets):
            # The short form opens the bracket, or stands before one that has several words.
            edges = _TOKEN.findall(inside)[:1] + (_TOKEN.findall(before[-13:])[-1:] if " " in inside else [])
            if (
                inside
                and inside not in found
                and (used_in is None or {e.removesuffix("s") for e in edges} & wanted)
            ):
                brackets[n] = ("", "")
                if pair := _detected(before, inside, detectors):
                    found.setdefault(*pair)
    return found


def expand(mention: str, long_forms: Mapping[str, str]) -> str:
    """The mention with its short forms written out, also inside each other's long forms."""
    mention = " ".join(mention.split())
    once = _expand_once(mention, long_forms) if long_forms else mention
    return once if once == mention else _expand_once(once, long_forms)


def _expand_once(mention: str, long_forms: Mapping[str, str]) -> str:
    if mention in long_forms:
        return long_forms[mention]
    tokens = list(_TOKEN.finditer(mention))
    pieces, done = [], 0
    for i, first in enumerate(tokens):
        if first.start() < done:
            continue
        # A short form may have parts, as "A-T" has, and may gain or lose a plural "s".
        for last in reversed(tokens[i : i + 3]):
            short = mention[first.start() : last.end()]
            forms = (short, short.removesuffix("s"), short + "s") if len(short) > 2 else (short,)
            if long := next((long_forms[form] for form in forms if form in long_forms), None):
                start, end = first.start(), last.end()
                if long.lower() not in mention.lower():
                    pieces += [mention[done:start], long]
                    done = end
                elif mention[start - 1 : start] == "(" and mention[end : end + 1] in (")", ""):
                    # "long form (LF) deficiency" would say it twice.
                    pieces.append(mention[done : start - 1])
                    done = end + 1
                break
    return " ".join("".join([*pieces, mention[done:]]).split())
