"""PubTator: `id|t|title`, `id|a|abstract`, then one tab-separated line a mention."""

import re
from collections.abc import Iterator

from ..archives import File
from ..errors import bad_file
from ..files import read_lines
from ..tables import checked_id
from .document import Document, Mention

_PASSAGE = re.compile(r"\s*([^|\t]+)\|([ta])\|(.*)", re.DOTALL)


def recognise(file: File, head: list[str]) -> bool:
    return ".pubtator" in file.name or any(_PASSAGE.match(line) for line in head[:5])


def read(path: File) -> Iterator[Document]:
    document: Document | None = None
    trimmed = ""
    for number, line in read_lines(path):
        if passage := _PASSAGE.match(line):
            document_id, kind, text = passage.groups()
            if kind == "t":
                if document:
                    yield document
                document = Document(document_id, text)
                trimmed = text.rstrip()
            elif document and document.id == document_id:
                document.text += " " + text
                trimmed += " " + text.rstrip()
            else:
                raise bad_file(path, "an abstract that does not follow its title line (id|t|title)", number)
        elif not line.startswith("#"):
            fields = [field.strip() for field in line.split("\t")]
            if document is None or len(fields) < 4 or fields[0] != document.id:
                cause = "expected id|t|title, id|a|abstract or a tab-separated mention of the document above"
                raise bad_file(path, cause, number)
            is_relation = fields[1][:1].isalpha() and not any(fields[5:])
            if not is_relation:
                document.mentions.append(_mention(fields, document, trimmed, path, number))
    if document:
        yield document


def _mention(fields: list[str], document: Document, trimmed: str, path: File, number: int) -> Mention:
    """If the offsets do not count the spaces at the ends of lines, the document's text becomes `trimmed`."""
    if len(fields) < 5 or not (fields[1].isdecimal() and fields[2].isdecimal()):
        raise bad_file(path, "a mention needs the columns id, start, end, text, type, concept ids", number)
    ids = re.split(r"[|+]", checked_id(fields[5], path, number)) if len(fields) > 5 else []
    mention = Mention.of([(int(fields[1]), int(fields[2]))], fields[4], ids)
    if problem := document.offset_problem(mention, fields[3]):
        fits = not Document("", trimmed).offset_problem(mention, fields[3])
        if not fits or any(document.text_of(m) != trimmed[m.start : m.end] for m in document.mentions):
            raise bad_file(path, problem, number)
        document.text = trimmed
    return mention
