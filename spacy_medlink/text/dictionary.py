"""Finding a dictionary's terms in text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import ahocorasick

from .ellipsis import Run, coordinated
from .equivalents import learn_equivalents
from .layout import NEW_ITEM, is_function_word, item_breaks
from .morphology import lone_root, root
from .normal import fold, is_short_form
from .sections import Section, section_at, sites_of

# Spaces, wrapped lines and hyphens merely separate words. "___" stands for words that were removed.
_PREFIX = "(?i:pre|sub|supra|infra|intra|peri|retro|micro|macro|hyper|hypo|neuro|poly)-"
_TOKEN = re.compile(rf"(?:{_PREFIX})?[^\W_]+|\n(?={NEW_ITEM})|__+|[^\w\s\-\u2010-\u2015]")
#: What a change of word order adds or takes away: "the liver is enlarged", "enlargement of the liver".
_GLUE = frozenset({"of", "the", "in", "on", "is", "are", "was", "were", "his", "her", "both", "'", "s"})
MAX_REORDERED_WORDS = 7
Key = tuple[str, ...]


class Term(NamedTuple):
    text: str
    label: str
    #: The concept that it means, if that is certain. Those of a composite are joined by "|".
    concept_id: str = ""
    #: The only category of section in which it counts; "" is the text outside any.
    section: str | None = None
    #: Whether it also matches in other inflections, spellings and word orders.
    variants: bool = False

    def applies_in(self, section: Section | None) -> bool:
        return self.section in (None, section.category if section else "")


class Match(NamedTuple):
    start: int
    end: int
    term: Term


def _folded(token: str) -> str:
    return fold(token).replace("-", "").strip() or token


def term_key(text: str) -> Key:
    """Terms with the same key match the same text. Only short forms keep their case."""
    tokens = _TOKEN.findall(text)
    return tuple("^" + token for token in tokens) if is_short_form(text) else tuple(map(_folded, tokens))


def _variant_key(words: Sequence[str]) -> Key:
    return (lone_root(words[0]),) if len(words) == 1 else tuple(sorted(map(root, words)))


def _add(table: dict[Key, list[Term]], key: Key, term: Term) -> None:
    """Of terms with one key and section the first stays, and keeps its concept if the others agree."""
    terms = table.setdefault(key, [])
    for n, known in enumerate(terms):
        if known.section == term.section:
            if known.concept_id != term.concept_id and known.variants:
                terms[n] = known._replace(concept_id="")
            return
    terms.insert(len(terms) if term.section is None else 0, term)


class Dictionary:
    """Matches whole words: as written with an Aho-Corasick automaton, and variants by their sorted roots."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._terms: dict[Key, list[Term]] = {}
        self._variants: dict[Key, list[Term]] = {}
        for term in terms:
            if any(map(str.isalpha, term.text)):
                _add(self._terms, key := term_key(term.text), term)
                words = [word for word in key if word not in _GLUE and word != ","]
                if term.variants and 0 < len(words) <= MAX_REORDERED_WORDS and all(map(str.isalnum, words)):
                    _add(self._variants, _variant_key(words), term)
        self._roots = set(chain.from_iterable(self._variants))
        concepts = {key: terms[-1].concept_id for key, terms in self._variants.items()}
        self._equivalents = learn_equivalents({key: concept for key, concept in concepts.items() if concept})
        self._paraphrases: dict[Key, list[Term]] = {}
        for key, terms in self._variants.items():
            full = self._paraphrase_key(key)
            short = tuple(word for word in full if self._equivalents.get(word) != "")
            for paraphrase, term in product({full, short}, terms):
                if len(paraphrase) > 1:
                    _add(self._paraphrases, paraphrase, term)
        self._numbers: dict[str, int] = {}
        self._automaton = ahocorasick.Automaton(ahocorasick.STORE_ANY, ahocorasick.KEY_SEQUENCE)
        for key in self._terms:
            numbers = tuple(self._numbers.setdefault(word, len(self._numbers) + 1) for word in key)
            self._automaton.add_word(numbers, key)
        self._automaton.make_automaton()

    def _paraphrase_key(self, roots: Key) -> Key:
        return tuple(sorted(self._equivalents.get(root) or root for root in roots))

    def _variant(self, run: list[str], sites: list[str]) -> list[Term] | None:
        # On an exam line, the header may supply a word: "Ears: low set".
        keys = [_variant_key(words) for words in (run, *([*run, site] for site in sites))]
        paraphrases = (self._paraphrases.get(self._paraphrase_key(key)) for key in keys)
        return next(filter(None, chain(map(self._variants.get, keys), paraphrases)), None)

    def __iter__(self) -> Iterator[Term]:
        return chain.from_iterable(self._terms.values())

    def __reduce__(self) -> tuple:
        return Dictionary, (list(self),)

    def find(self, text: str, sections: Sequence[Section] = ()) -> Iterator[Match]:
        """Every occurrence of every term, nested ones too. At one place, a term as written comes first."""
        tokens = list(_TOKEN.finditer(text))
        words = [_folded(token[0]) for token in tokens]
        found = chain(self._as_written(tokens, words), self._as_variants(text, tokens, words, sections))
        named: dict[Run, Term] = {}
        taken: set[int] = set()
        for first, last, terms in found if self._terms else ():
            start, end = tokens[first].start(), tokens[last].end()
            section = section_at(sections, start)
            term = next((t for t in terms if t.applies_in(section)), None)
            if term and not is_function_word(text, start, end):
                yield Match(start, end, term)
                taken.update(range(first, last + 1))
                if term.variants and term.concept_id:
                    named.setdefault(Run(first, last, (term.concept_id,)), term)
        for run, term in named.items():
            if grown := coordinated(words, run, taken, self._concept_of):
                start, end = tokens[grown.first].start(), tokens[grown.last].end()
                yield Match(start, end, Term(text[start:end], term.label, "|".join(grown.concept_ids)))

    def _concept_of(self, words: list[str]) -> str:
        run = [word for word in words if word not in _GLUE]
        terms = self._variant(run, []) if len(run) > 1 else None
        return terms[-1].concept_id if terms and terms[-1].section is None else ""

    def _as_written(
        self, tokens: list[re.Match[str]], words: list[str]
    ) -> Iterator[tuple[int, int, list[Term]]]:
        for forms in (["^" + token[0] for token in tokens], words):
            for last, key in self._automaton.iter(tuple(self._numbers.get(form, 0) for form in forms)):
                yield last - len(key) + 1, last, self._terms[key]

    def _as_variants(
        self, text: str, tokens: list[re.Match[str]], words: list[str], sections: Sequence[Section]
    ) -> Iterator[tuple[int, int, list[Term]]]:
        breaks = item_breaks(text) if self._variants else set()
        for first, word in enumerate(words if self._variants else ()):
            if word in _GLUE or not word.isalnum():
                continue
            sites = sites_of(text, section_at(sections, tokens[first].start()))
            run: list[str] = []
            for last in range(first, min(len(words), first + 2 * MAX_REORDERED_WORDS)):
                if last > first and text.find("\n", tokens[last - 1].end(), tokens[last].start()) in breaks:
                    break
                if words[last] not in _GLUE:
                    run.append(words[last])
                    if terms := self._variant(run, sites):
                        yield first, last, terms
                    if root(words[last]) not in self._roots:
                        break
