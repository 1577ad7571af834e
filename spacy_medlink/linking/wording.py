"""From a clinician's words to the terminology's, with the lexicon."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..text.function_words import FUNCTION_WORDS, is_shouted
from ..text.lexicon import NO_CONCEPT, PLUS, WORD, Lexicon, Sense, Surroundings, is_abbreviation, settle
from ..text.qualifiers import qualifiers
from .entries import SOURCES, SYNONYM, TRAINING
from .knowledge import Hidden, KnowledgeBase

#: The longest run of words that is looked up inside a mention, and the longest mention that is reworded.
MAX_RUN, MAX_WORDS = 3, 10
_WORD = re.compile(r"[^\W_]+(?:[/'.][^\W_]+)*\+?")


class Wording:
    """Rewords a mention so that the terminology knows it. What the user has taught comes first."""

    def __init__(self, kb: KnowledgeBase, lexicon: Lexicon) -> None:
        self.kb = kb
        self.lexicon = lexicon
        self._sources = lru_cache(maxsize=2**14)(self._sources_of)

    def _sources_of(self, text: str, hidden: Hidden) -> dict[int | None, set[str]]:
        """The concepts that have this text as an entry, each with the sources of those entries."""
        matches = self.kb.matching(text, hidden)
        return {concept: {SOURCES[self.kb.sources[n]] for n in same} for concept, same in matches.items()}

    def is_known(self, text: str, hidden: Hidden) -> bool:
        """Whether the text names a concept exactly."""
        return any(concept is not None for concept in self._sources(text, hidden))

    def __call__(self, text: str, kind: str | None, around: Surroundings, hidden: Hidden) -> str:
        """The text to look up. It is empty if the mention is no concept here, or its sense is unclear."""
        named = self._sources(text, hidden)
        if any(sources & {SYNONYM, TRAINING} for sources in named.values()):
            return text
        senses = self.lexicon.senses_of(text, any_case=not named)
        if senses and self._overrules(text, senses, kind, around, hidden):
            meaning = self._meaning(settle(senses, around, kind), hidden)
            # A phrase in plain words says as much as a meaning that the terminology lacks.
            is_plain = " " in text and text[1:].islower()
            if not (meaning and is_plain) or self.is_known(meaning, hidden) or " and " in meaning:
                return meaning
        if self.is_known(text, hidden):
            return text
        return self._reworded(text, kind, around, hidden)

    def _overrules(
        self, text: str, senses: list[Sense], kind: str | None, around: Surroundings, hidden: Hidden
    ) -> bool:
        """Whether the lexicon decides, though the text may be a name in the terminology as it stands."""
        if not self.is_known(text, hidden):
            return True
        own = self._sources(text, hidden).keys()
        meant = {c for sense in senses for name in sense.meanings for c in self._sources(name, hidden)}
        if any(sense.kind == kind for sense in senses) and self._misfit(kind, own):
            return True
        is_heading = around.text.startswith(":", around.end)
        is_short = is_abbreviation(text) and not is_shouted(*around) and not is_heading
        if not own & meant and not (is_short and meant):
            # The terminology has a sense of its own, which holds unless the context is for another.
            sense = settle(senses, around)
            if sense is None or sense.kind == NO_CONCEPT:
                return sense is not None
            return is_short and kind in (None, sense.kind)
        if settle(senses, around, kind) is not None:
            return is_abbreviation(text) or any(sense.clues for sense in senses)
        # With no clue, an abbreviation keeps the terminology's sense only if that has none of its others.
        return is_abbreviation(text) and bool(meant - own)

    def _misfit(self, kind: str | None, concepts: Iterable[int | None]) -> bool:
        """Whether none of the concepts has a type for this kind of mention."""
        known = [concept for concept in concepts if concept is not None]
        return bool(kind and self.kb.lexicon and all(self.kb.lexicon.misfits(kind, known)))

    def _meaning(self, sense: Sense | None, hidden: Hidden) -> str:
        if sense is None or sense.kind == NO_CONCEPT:
            return ""
        for meaning in sense.meanings:
            if all(self.is_known(part, hidden) for part in meaning.split(PLUS)):
                return meaning.replace(PLUS, " and ")
        return sense.meanings[0].replace(PLUS, " and ")

    def _reworded(self, text: str, kind: str | None, around: Surroundings, hidden: Hidden) -> str:
        """The first rewording that is a name, or else the mention with its abbreviations written out."""
        words = list(_WORD.finditer(text))
        if len(words) > MAX_WORDS:
            return text
        written_out = self._written_out(text, words, kind, around, hidden)
        for base in dict.fromkeys([text, written_out]):
            for version in self._versions(base, around):
                senses = self.lexicon.senses_of(version)
                if self.is_known(version, hidden):
                    return version
                meaning = self._meaning(settle(senses, around), hidden) if len(senses) == 1 else ""
                if self.is_known(meaning, hidden):
                    return meaning
        return written_out

    def _written_out(
        self, text: str, words: list[re.Match[str]], kind: str | None, around: Surroundings, hidden: Hidden
    ) -> str:
        """With each abbreviation, and each word that no name has, replaced by its meaning."""
        for word in reversed(words) if len(words) > 1 else ():
            is_foreign = self.kb.bm25.term(" ".join(self.kb.bag(word[0]))) is None
            is_content = len(word[0]) > 1 and word[0].lower() not in FUNCTION_WORDS
            if is_content and (is_foreign or self._is_shortened(word[0], text)):
                # The mention's other words are clues too.
                start = around.start + word.start()
                place = around._replace(start=start, end=start + len(word[0]))
                senses = self.lexicon.senses_of(word[0], any_case=is_foreign and len(word[0]) > 2)
                meaning = self._meaning(settle(senses, place, kind if word is words[-1] else None), hidden)
                text = text[: word.start()] + (meaning or word[0]) + text[word.end() :]
        return text

    def _is_shortened(self, word: str, mention: str) -> bool:
        """Whether its capitals, or the lexicon, show a word of the mention to be an abbreviation."""
        has_capitals = not word.islower() and not mention.isupper()
        is_part_of_names = any(sense.kind == WORD for sense in self.lexicon.senses_of(word))
        return is_abbreviation(word) and (has_capitals or is_part_of_names)

    def _versions(self, text: str, around: Surroundings) -> Iterator[str]:
        """The text; without side and degree; and each of these with one part in other words."""
        found = _WORD.findall(text)
        essential = [word for word in found if word.lower() not in qualifiers().degree]
        for words in [found] if essential in (found, []) else [found, essential]:
            yield " ".join(words)
            for start in range(len(words) if len(words) > 1 else 0):
                for end in range(start + 1, min(start + MAX_RUN, len(words) - (start == 0)) + 1):
                    for other in self._other_words(" ".join(words[start:end]), around):
                        yield " ".join([*words[:start], other, *words[end:]])

    def _other_words(self, part: str, around: Surroundings) -> Iterator[str]:
        yield from qualifiers().sites.get(part.lower().removesuffix("s"), ())
        sense = settle(self.lexicon.senses_of(part), around)
        if sense and sense.kind != NO_CONCEPT:
            yield from (meaning for meaning in sense.meanings if PLUS not in meaning)
