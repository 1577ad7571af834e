"""BioC, as XML or JSON. A document's passages stand at their offsets, with spaces between them."""

import re
from collections.abc import Iterator
from typing import Any

from ..archives import File
from ..errors import bad_file
from ..files import head, open_text
from . import xml
from .document import Document, Mention

#: The infons that corpora keep concept ids in.
_ID_KEYS = ("concept_id", "identifier", "mesh", "cui", "conceptid", "snomed", "hpo", "omim")
#: More than this between two passages is a wrong offset.
MAX_GAP = 100_000


def recognise(file: File, head: list[str]) -> bool:
    start = "".join(head)
    is_json = (
        start.lstrip().startswith("{")
        and re.search(r'"documents"\s*:\s*\[\s*\{', start)
        and '"passages"' in start
    )
    return xml.root_is("collection", head) or bool(is_json)


def read(file: File) -> Iterator[Document]:
    from bioc import biocjson, biocxml

    is_json = not xml.root_is("collection", head(file))
    with xml.parsing(file, "BioC") as source, open_text(file, newline="") as text:
        documents = biocjson.load(text).documents if is_json else biocxml.BioCXMLDocumentReader(source)
        yield from (_document(document, file) for document in documents)


def _document(source: Any, file: File) -> Document:
    parts = [part for passage in source.passages for part in (passage, *passage.sentences)]
    texts, length = [], 0
    for part in sorted((part for part in parts if part.text), key=lambda part: part.offset):
        if part.offset - length > MAX_GAP:
            raise bad_file(file, f"document {source.id}: a passage starts far beyond the one before it")
        # A sentence may repeat its passage's text.
        texts.append((" " * (part.offset - length) + part.text)[max(length - part.offset, 0) :])
        length += len(texts[-1])
    document = Document(str(source.id), "".join(texts))
    for annotation in (annotation for part in (source, *parts) for annotation in part.annotations):
        infons = {key.lower(): str(value or "") for key, value in annotation.infons.items()}
        ids = re.split(r"[|+;,]", next((infons[key] for key in _ID_KEYS if key in infons), ""))
        pieces = [(place.offset, place.offset + place.length) for place in annotation.locations]
        mention = Mention.of(pieces, infons.get("type", ""), ids)
        if infons.get("compositerole") == "IndividualMention":
            document.note(mention, "left out, since it is part of a composite mention that has its concept")
        elif problem := document.offset_problem(mention, None if mention.fragments else annotation.text):
            raise bad_file(file, f"document {source.id}, annotation {annotation.id}: {problem}")
        else:
            document.mentions.append(mention)
    return document
