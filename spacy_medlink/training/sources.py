"""What a linker is made from: a terminology, corpora and the user's lists."""

import random
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..corpus import Document, read_annotated
from ..corpus.dictionary import learn_terms
from ..errors import bad_file
from ..linking.knowledge import SYNONYM, Entry
from ..linking.rewriting import WordList
from ..terminology import Terminology
from ..terminology.dictionary import name_terms
from ..terminology.pairs import read_pairs
from ..text.dictionary import Term

#: A label is for another terminology if fewer of its ids than this are known.
MIN_KNOWN_SHARE = 0.1


@dataclass
class Sources:
    terminology: Terminology
    train: list[Document] = field(default_factory=list)
    dev: list[Document] = field(default_factory=list)
    synonyms: list[Entry] = field(default_factory=list)
    abbreviations: WordList = field(default_factory=WordList)
    corrections: WordList = field(default_factory=WordList)


def read_synonyms(path: Path | None, terminology: Terminology) -> list[Entry]:
    entries = []
    for number, concept_id, name in read_pairs(path) if path else ():
        if (position := terminology.find(concept_id)) is None:
            raise bad_file(
                str(path), f"the first column is not the id of a concept in {terminology.name}", number
            )
        entries.append(Entry(name, (position,), SYNONYM))
    return entries


def read_corpus(paths: Sequence[Path], terminology: Terminology) -> list[Document]:
    """The distinct documents, without the labels whose ids belong to another terminology."""
    distinct = {(document.text, tuple(document.mentions)): document for document in read_annotated(paths)}
    documents = list(distinct.values())
    known = defaultdict(list)
    for mention in (m for document in documents for m in document.mentions if m.concept_ids):
        known[mention.label].append(any(map(terminology.holders, mention.concept_ids)))
    foreign = {label for label, found in known.items() if sum(found) < MIN_KNOWN_SHARE * len(found)}
    files = ", ".join(map(str, paths))
    if paths and foreign == set(known):
        raise bad_file(files, f"hardly any mention has the id of a concept in {terminology.name}")
    for label, found in known.items():
        if label in foreign:
            problem = f"left out the {len(found):,} mentions labelled {label}, whose ids are"
            warnings.warn(f"{files}: {problem} not in {terminology.name}", stacklevel=2)
    if lost := sum(found.count(False) for label, found in known.items() if label not in foreign):
        warnings.warn(
            f"{files}: {lost:,} mentions count as NIL; their ids are not in {terminology.name}", stacklevel=2
        )
    return [replace(d, mentions=[m for m in d.mentions if m.label not in foreign]) for d in documents]


def ruler_terms(sources: Sources, names: bool, by_section: bool = False) -> list[Term]:
    """The corpus's mentions and the extra synonyms. With `names` or no corpus, the terminology's too."""
    concepts = [(entry.text, sources.terminology[entry.concepts[0]]) for entry in sources.synonyms]
    extra = [Term(text, concept.type, concept.id, variants=True) for text, concept in concepts]
    known = name_terms(sources.terminology) if names or not sources.train else ()
    return learn_terms(sources.train, [*known, *extra], by_section)


def hold_out(documents: Sequence[Document], share: float, seed: int) -> tuple[list[Document], list[Document]]:
    """The documents to train on, and the rest. Each part keeps their order."""
    size = max(1, round(share * len(documents))) if len(documents) > 1 else 0
    chosen = set(random.Random(seed).sample(range(len(documents)), size))
    return [d for n, d in enumerate(documents) if n not in chosen], [documents[n] for n in sorted(chosen)]
