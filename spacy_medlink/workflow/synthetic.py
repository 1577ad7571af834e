"""The default data set's documents: marked-up notes, and notes generated from templates."""

import random
import re
from pathlib import Path

from ..corpus import Document, Mention
from ..files import read_lines
from ..terminology import Terminology

LABEL = "Phenotype"
_MARKED = re.compile(r"\[([^\[\]|]+)\|([^\[\]]+)]")
_CHOICE = re.compile(r"\{([^{}]*)}")
MAX_NAME_WORDS = 5


def _unmarked(document_id: str, marked: str) -> Document:
    """A document from text whose mentions are written `[text|id]` or `[text|id id]`."""
    document, done = Document(document_id, ""), 0
    for match in _MARKED.finditer(marked):
        document.text += marked[done : match.start()] + match[1]
        end, done = len(document.text), match.end()
        document.mentions.append(Mention(end - len(match[1]), end, LABEL, tuple(match[2].split())))
    document.text += marked[done:]
    return document


def _lines(path: Path) -> list[str]:
    return [line for _, line in read_lines(path) if not line.startswith("#")]


def read_notes(path: Path) -> list[Document]:
    """One note a line."""
    return [_unmarked(f"{path.stem}_{n}", line) for n, line in enumerate(_lines(path), 1)]


def generate(path: Path, terminology: Terminology, size: int) -> list[Document]:
    """Notes of a few templates each. In those, `{a/b}` is a choice and `@` a name of some concept."""
    rng, templates = random.Random(0), _lines(path)
    names = [
        (name, concept.id)
        for concept in terminology
        for name in concept.names
        if len(name.split()) <= MAX_NAME_WORDS and not re.search(r"[\[\]|,()]", name)
    ]
    # Notes use short names far more often than the terminology has them.
    weights = [1 / len(name.split()) ** 1.5 for name, _ in names]
    drawn = iter(rng.choices(names, weights, k=size * 4 * max(t.count("@") for t in templates)))

    def mention(place: re.Match[str]) -> str:
        name, concept_id = next(drawn)
        inside_sentence = place.start() > 0 and name[1:2].islower()
        return f"[{name[0].lower() + name[1:] if inside_sentence else name}|{concept_id}]"

    def sentence(template: str) -> str:
        return re.sub("@", mention, _CHOICE.sub(lambda choice: rng.choice(choice[1].split("/")), template))

    notes = (" ".join(map(sentence, rng.sample(templates, rng.randint(2, 4)))) for _ in range(size))
    return [_unmarked(f"generated_{n}", note) for n, note in enumerate(notes, 1)]
