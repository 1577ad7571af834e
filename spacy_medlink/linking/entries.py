"""The texts that are known to name concepts: a terminology's names, users' synonyms, training mentions."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ..corpus import Document
from ..terminology import Terminology
from ..terminology.sentences import pseudo_contexts
from .rewriting import Rewriter

SOURCES = NAME, SENTENCE, SYNONYM, TRAINING = "name", "sentence", "synonym", "training"


class Entry(NamedTuple):
    text: str
    #: One concept as a rule. A training mention has none if it is NIL, and several if it is composite.
    concepts: tuple[int, ...]
    source: str
    left: str = ""
    right: str = ""
    #: The number of the training document; each gives one entry for a text and its concepts.
    document: int = -1
    #: Whether this is a training mention after rewriting, not as it was written.
    rewritten: bool = False


def terminology_entries(terminology: Terminology, sentences: bool) -> Iterator[Entry]:
    for position, concept in enumerate(terminology):
        yield from (Entry(name, (position,), NAME) for name in concept.names)
        if sentences:
            for context in pseudo_contexts(terminology, position):
                yield Entry(concept.name, (position,), SENTENCE, right=context)


def training_entries(documents: Sequence[Document], rewriter: Rewriter) -> Iterator[Entry]:
    """Mentions both as rewritten and as written. One whose concept the terminology lacks is NIL."""
    for number, document in enumerate(documents):
        seen = set()
        mentions = zip(document.mentions, rewriter(document), strict=True)
        for rewritten, (mention, read) in product((False, True), mentions):
            found = map(rewriter.terminology.find, mention.concept_ids)
            concepts = tuple(dict.fromkeys(position for position in found if position is not None))
            text = read.text if rewritten else read.surface
            if text and (text.lower(), concepts) not in seen:
                seen.add((text.lower(), concepts))
                yield Entry(text, concepts, TRAINING, read.left, read.right, number, rewritten)
