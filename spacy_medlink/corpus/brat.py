"""brat's standoff format: NAME.ann beside NAME.txt. Normalisations (N lines) give the concepts."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..archives import File, plain_name
from ..errors import bad_file
from ..files import read_lines, read_text
from .document import Document, Mention
from .plain_text import stem
from .standoff import Annotation, attach

_ENTITY = re.compile(r"(T\S+)\s+(\S+) (\d+ \d+(?:; ?\d+ \d+)*)(?:\s+(.*))?")
_NORMALISATION = re.compile(r"N\S+\s+\S+ (\S+) (\S+)")


def recognise(file: File, head: list[str]) -> bool:
    return plain_name(file).lower().endswith(".ann")


def _place(file: File) -> str:
    return str(file).removesuffix(".gz").rpartition(".")[0]


def read(files: list[File], beside: list[File]) -> Iterator[Document]:
    texts = {_place(file): file for file in beside if plain_name(file).lower().endswith(".txt")}
    for file in files:
        if _place(file) not in texts:
            raise bad_file(file, f"brat's annotations need their text, {stem(file)}.txt, beside them")
        yield attach(Document(stem(file), read_text(texts[_place(file)])), _annotations(file))


def _annotations(file: File) -> list[Annotation]:
    entities, concepts = {}, defaultdict(list)
    for number, line in read_lines(file):
        if entity := _ENTITY.fullmatch(line := line.strip()):
            entities[entity[1]] = (number, entity)
        elif normalisation := _NORMALISATION.match(line):
            concepts[normalisation[1]].append(normalisation[2])
        elif not re.match(r"[EARM#*]\S*\s|#", line):
            raise bad_file(
                file, "expected `T1<tab>label start end<tab>text` or another of brat's lines", number
            )
    annotations = []
    for key, (number, entity) in entities.items():
        offsets = [int(offset) for offset in re.findall(r"\d+", entity[3])]
        mention = Mention.of(zip(offsets[::2], offsets[1::2], strict=True), entity[2], concepts[key])
        annotations.append(Annotation(mention, entity[4] or "", file, number))
    return annotations
