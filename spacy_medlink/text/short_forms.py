"""The full stops of short forms, which end no sentence: "abd. pain", "poss. UTI"."""

import re

_DOUBTS = "poss|prob|susp"
_SHORT_FORMS = (
    f"{_DOUBTS}|abd|abdo|hx|fhx|pmhx|fam|dx|sx|tx|fx|[hcrw]/o|s/p|prev|sig|signif|evid|assoc|bilat|bil|lt|rt"
    "|ant|lat|sup|inf|prox|dist|ext|resp|pulm|cerv|vag|musc|neuro|periph|epig|gen|chr|occ|sev|mod|incl|esp"
    "|incr|decr|wt|diff|mat|pat"
)
#: After one of these the stop did end a sentence, in whatever case it is written.
_OPENERS = "no|nil|not|denies|has|had|is|was|s?he|they|we|it|there|the|pt|patient|reports|will|plan|now|on"
_STOP = re.compile(
    rf"(?<![\w/])(?i:{_SHORT_FORMS})\.(?= (?!(?i:{_OPENERS})\b)(?:[a-z]|[A-Z][A-Z\d](?![A-Z/]*:)))"
    rf"|(?:^|(?<=[.,:;-] )|(?<=[\n\t(]))(?i:{_DOUBTS}|[hcr]/o|s/p)\.(?= (?!(?i:{_OPENERS})\b)[A-Z])"
)


def inner_stops(text: str) -> set[int]:
    """The offsets after the full stops that only close a short form, and after which the sentence goes on."""
    return {stop.end() for stop in _STOP.finditer(text)} if ". " in text else set()
