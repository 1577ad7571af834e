"""spaCy's DocBin, which `spacy train` reads."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import filter_spans
from spacy.vocab import Vocab

from ..archives import File, first_bytes, open_binary, too_large, unpacked_limit
from ..errors import bad_file
from ..files import reading, staged
from .document import Document, Mention

#: spaCy's usual group for spans that may overlap.
_GROUP = "sc"


def recognise(file: File, head: list[str]) -> bool:
    return ".spacy" in file.name or (first_bytes(file, 2) == b"x\x9c")


def read(file: File) -> Iterator[Document]:
    """Entities and the span group "sc", with `kb_id` as the concept. Documents are numbered from 1."""
    with reading(file), open_binary(file) as stream:
        data, unpacker = stream.read(), zlib.decompressobj()
        unpacker.decompress(data, unpacked_limit(len(data)))
    if unpacker.unconsumed_tail:
        raise too_large(file)
    try:
        for number, doc in enumerate(DocBin().from_bytes(data).get_docs(Vocab()), 1):
            spans = [*doc.ents, *doc.spans.get(_GROUP, ())]
            mentions = (
                Mention.of([(s.start_char, s.end_char)], s.label_, s.kb_id_.split("|")) for s in spans if s
            )
            yield Document(str(number), doc.text, list(dict.fromkeys(mentions)))
    except (ValueError, LookupError, TypeError):
        raise bad_file(file, "not a DocBin, or a damaged one") from None


def write(documents: Iterable[Document], path: Path, nlp: Language) -> None:
    """Write the mentions as `doc.ents`, and note in each document those that had to be changed."""
    docs = DocBin(attrs=["ENT_IOB", "ENT_TYPE", "ENT_KB_ID"])
    for document in documents:
        doc = nlp.make_doc(document.text)
        mentions = sorted(document.mentions, key=lambda mention: bool(mention.fragments))
        spans = [
            doc.char_span(m.start, m.end, m.label, "|".join(m.concept_ids), alignment_mode="expand")
            for m in mentions
        ]
        # A discontinuous mention's outer span must not push out the whole ones in its gaps.
        whole = filter_spans(
            [span for span, m in zip(spans, mentions, strict=True) if span and not m.fragments]
        )
        taken = {token.i for span in whole for token in span}
        rest = [s for s in spans if s and taken.isdisjoint(range(s.start, s.end))]
        kept = [*whole, *filter_spans(rest)]
        doc.set_ents(kept)
        chosen = set(map(id, kept))
        for mention, span in zip(mentions, spans, strict=True):
            if span is None or id(span) not in chosen:
                document.note(mention, "left out for the tagger, since it overlaps another")
            elif ((span.start_char, span.end_char),) != mention.pieces:
                document.note(mention, "widened for the tagger, to whole tokens with no gap")
        docs.add(doc)
    with staged(path) as draft:
        docs.to_disk(draft)
