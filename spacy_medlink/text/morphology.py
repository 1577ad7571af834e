"""English word forms. Names and text go through the same rules, so a result need not be a word."""

import re
from functools import lru_cache

_BRITISH = [
    (r"(?<!^c)[ao]e(?=[a-z]{2})", "e"),
    (r"(?<=[a-z]{3})our", "or"),
    (r"(?<=[a-z]{3})is(?=e[ds]?$|ation|ing)", "iz"),
    (r"(?<=[tb])re(?=s?$)", "er"),
    (r"^leuc", "leuk"),
    (r"sulph", "sulf"),
    (r"^grey", "gray"),
]
_PLURALS = [
    (r"teeth$", "tooth"),
    (r"feet$", "foot"),
    (r"nges$", "nx"),
    (r"(?<=[a-z]{2})ies$", "y"),
    (r"(?<=ache)s$", ""),
    (r"(ss|sh|ch|x|[a-z]{3}us)es$", r"\1"),
    (r"(?<=[a-z]{2}[oye])ses$", "sis"),
    (r"omata$", "oma"),
    (r"(?<=[a-z]{3})ae$", "a"),
    (r"(?<=[a-z]{3})i$", "us"),
    (r"(?<=[a-z]{2}[^sui])s$", ""),
]
# "-itis" and "-oma" stay: hepatitis is not all that is hepatic.
_SUFFIX = re.compile(
    r"(?<=[a-z]{3})(ation|ated|ement|ness|ening|ened|ing|ion|ed|ly|ity|ism|ous|ial|al|ic|ia|ar|um|us|y|e|(?<!om)a)$"
)
_STATE = re.compile(r"[a-z]{4,}(ic|ia|y|osis|ism)")


@lru_cache(maxsize=2**17)
def singular(word: str) -> str:
    """A lower-case word in the singular and in American spelling."""
    for pattern, replacement in _BRITISH:
        word = re.sub(pattern, replacement, word)
    for pattern, replacement in _PLURALS:
        word, changed = re.subn(pattern, replacement, word)
        if changed:
            break
    return word


@lru_cache(maxsize=2**17)
def root(word: str) -> str:
    """What "dislocated" shares with "dislocations", and "hypoplastic" with "hypoplasia"."""
    word = re.sub(r"(?<=pla)stic$|(?<=o)(tic|sis)$", "s", singular(word))
    return _SUFFIX.sub("", _SUFFIX.sub("", word))


def lone_root(word: str) -> str:
    """For a word with no others to confirm it: only "ataxic" joins "ataxia", not "fitting" "fits"."""
    return root(word) + "-" if _STATE.fullmatch(singular(word)) else singular(word)
