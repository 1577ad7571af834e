"""Where a mention must not reach: over a cue before it, or over a second name beside it."""

import re

#: Words that say whether the patient has what follows.
_CUE = re.compile(
    r"(?i)(?:(?:no|not|nil|without|denies|denied|negative(?: for)?|positive for|possible|probable|suspected"
    r"|likely|r/o|rule out|s/p|status post|h/o|hx of|(?:family |past |prior )?history of|evidence of|signs of"
    r"|risk of|any|known)\s+|[?+-]\s*)+"
)
_JOINER = re.compile(r"(?i)\s*(?:,|/|&|\b(?:and|or|nor)\b)[\s,/]*(?:(?:and|or|nor)\b\s*)?")
_REMARK = re.compile(
    r"(?i)(?:is|are|was|were|has|have|had|remains?|[-+]\s?ve|negative|positive|absent|denied|resolved)\b"
)
#: Where a mention has surely ended: at the end of a sentence, or at a dash between two remarks.
_BREAK = re.compile(r"(?<=[A-Za-z]{3})[.;:]\s+|\s+-\s*")
#: Where a phrase goes on to say where or how: "pain over the back of her hand".
_PREPOSITION = re.compile(r"(?i)\s(in|of|to|over|with|at|from|on|across|along|during)\s")
#: "loss of balance" is one name; "swelling of her left hand" is a name and its site.
_DETERMINER = re.compile(r"(?i)(?:the|his|her|their|both|left|right|bilateral)\b")
#: A name is seldom more than this many words longer than its first preposition.
MAX_WORDS_AFTER = 2


def first_phrase_length(mention: str) -> int:
    """How many of the mention's characters come before a break, or before a long phrase that qualifies it."""
    head = _BREAK.split(mention)[0]
    for preposition in _PREPOSITION.finditer(head):
        rest = head[preposition.end() :]
        is_of_the_name = preposition[1].lower() == "of" and not _DETERMINER.match(rest)
        if not is_of_the_name and len(rest.split()) > MAX_WORDS_AFTER:
            return preposition.start()
    return len(head)


def cue_length(mention: str) -> int:
    """How many of the mention's first characters are cues, and not part of a name."""
    cue = _CUE.match(mention)
    return cue.end() if cue and cue.end() < len(mention) else 0


def is_remark(text: str) -> bool:
    """Whether the text after a finding's name only says how it is: "was absent", "is worse", "-ve"."""
    return _REMARK.match(text) is not None


def is_joiner(text: str) -> bool:
    """Whether the text between two names only lists them, as "or" does."""
    return _JOINER.fullmatch(text) is not None
