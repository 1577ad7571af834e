"""The clinician's lexicon: abbreviations, brands and lay words, and the standard names that they mean.

It maps words to words, and so serves any terminology. A row of `data/lexicon/*.tsv` has the written forms,
the names, a type and, for one of several senses, the words that are clues to it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..data import DATA, table_rows
from .morphology import singular
from .normal import fold, words

#: The type of a sense that is no clinical concept, and that of a word which is only a part of names.
NO_CONCEPT, WORD = "none", "word"
#: Between the ingredients of a combination product.
PLUS = " + "
#: How many characters on each side of a word hold its clues. Those of the first reach count double.
_NEAR, _FAR = 50, 200
#: What it counts, in clues, that the document writes a sense out, that it is the usual one, and that it
#: has the type of the mention.
_WRITTEN_OUT, _USUAL_SENSE, _SAME_KIND = 4, 1.5, 2.5
#: These stand beside any word.
_NO_CLUES = frozenset({"the", "a", "an", "and", "of", "to", "was", "were", "is", "are", "in"})


class Sense(NamedTuple):
    """One thing that a written form can mean."""

    written: str
    #: Names that all mean it. The first that a terminology has is used.
    meanings: tuple[str, ...]
    kind: str
    #: With none, this is the sense unless another has a clue.
    clues: tuple[str, ...] = ()


class Surroundings(NamedTuple):
    """A place in a document, which settles an ambiguous word."""

    text: str
    start: int
    end: int

    def words_within(self, reach: int) -> set[str]:
        """The words on both sides, in the singular."""
        before = self.text[max(0, self.start - reach) : self.start]
        return set(map(singular, words(f"{before} {self.text[self.end : self.end + reach]}")))


def is_abbreviation(written: str) -> bool:
    """Whether this is one word in which case, and a final "s", can matter."""
    letters = [character for character in written if character.isalpha()]
    return " " not in written and (len(letters) <= 3 or sum(map(str.isupper, letters)) >= 2)


def _letters(written: str) -> str:
    return re.sub(r"[^\w+]", "", written)


def _phrase_key(written: str) -> str:
    return " ".join(map(singular, words(written)))


class Lexicon:
    """Senses by their written form."""

    def __init__(self, senses: Iterable[Sense]) -> None:
        self.senses = list(senses)
        self._abbreviations: dict[str, list[Sense]] = defaultdict(list)
        self._phrases: dict[str, list[Sense]] = defaultdict(list)
        for sense in self.senses:
            if is_abbreviation(sense.written):
                self._abbreviations[fold(_letters(sense.written))].append(sense)
            else:
                self._phrases[_phrase_key(sense.written)].append(sense)

    def senses_of(self, written: str, any_case: bool = False) -> list[Sense]:
        """An abbreviation counts in the case that it is listed in, or in capitals, unless `any_case`."""
        letters = _letters(written)
        phrases = self._phrases.get(_phrase_key(written), [])
        if not is_abbreviation(written) and any(
            sense.written.lower() == written.lower() for sense in phrases
        ):
            # "sats" is no plural of "sat".
            return phrases
        for form in dict.fromkeys([letters, letters.removesuffix("s")]) if " " not in written else ():
            listed = self._abbreviations.get(fold(form), [])
            as_listed = [sense for sense in listed if _letters(sense.written) in (form, form.lower())]
            if as_listed or (listed and form == letters and (any_case or form.isupper())):
                return listed if form.isupper() else as_listed or listed
        return phrases

    def is_ambiguous(self, written: str) -> bool:
        """Whether it takes its context to tell what the form means."""
        senses = self.senses_of(written)
        return any(sense.clues or sense.kind == NO_CONCEPT for sense in senses)


def settle(senses: Sequence[Sense], around: Surroundings, kind: str | None = None) -> Sense | None:
    """The sense that the context favours, or None if it does not tell. `kind` is the mention's type."""
    if not any(sense.clues for sense in senses):
        return next((sense for sense in senses if sense.kind == kind), senses[0] if senses else None)
    near, far = around.words_within(_NEAR), around.words_within(_FAR)
    passage = around.text[max(0, around.start - 5000) : around.end + 5000].lower()

    has_usual_sense = not all(sense.clues for sense in senses)

    def support(sense: Sense) -> float:
        clues = set(map(singular, sense.clues)) - _NO_CLUES
        is_written_out = sense.meanings[0] != sense.written.lower() and sense.meanings[0] in passage
        found = len(clues & near) + len(clues & far)
        found += _WRITTEN_OUT * (is_written_out and is_abbreviation(sense.written))
        # A tagger's label alone does not make "MI" a procedure.
        label_counts = found or not clues or not (has_usual_sense and is_abbreviation(sense.written))
        return found + _USUAL_SENSE * (not clues) + _SAME_KIND * (bool(label_counts) and sense.kind == kind)

    best, *others = sorted(senses, key=support, reverse=True)
    rivals = [other for other in others if set(other.meanings).isdisjoint(best.meanings)]
    return best if support(best) > max(map(support, rivals), default=0) else None


def _shipped_senses() -> Iterator[Sense]:
    other_name: dict[str, str] = {}
    for british, american in table_rows(DATA / "drug_names.tsv"):
        other_name |= {british: american, american: british}
        yield from (Sense(name, (american, british), "drug") for name in (british, american))
    for path in sorted((DATA / "lexicon").glob("*.tsv")):
        for forms, listed, kind, *clues in table_rows(path):
            meanings = listed.split("; ")
            meanings += [PLUS.join(other_name.get(part, part) for part in m.split(PLUS)) for m in meanings]
            for written in forms.split("; "):
                yield Sense(written, tuple(dict.fromkeys(meanings)), kind, tuple(" ".join(clues).split()))


@cache
def shipped_lexicon() -> Lexicon:
    """The lexicon that comes with the package."""
    return Lexicon(_shipped_senses())
