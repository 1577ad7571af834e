"""spaCy's DocBin, which `spacy train` reads."""

from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import filter_spans

from ..files import staged
from .document import Document


def write(documents: Iterable[Document], path: Path, nlp: Language) -> int:
    """Write the mentions as `doc.ents`, and return how many could not be kept as they were.

    A mention inside a token grows to the token; of overlapping mentions the longest stays.
    """
    docs, changed = DocBin(attrs=["ENT_IOB", "ENT_TYPE"]), 0
    for document in documents:
        doc = nlp.make_doc(document.text)
        spans = [doc.char_span(m.start, m.end, m.label, alignment_mode="expand") for m in document.mentions]
        doc.set_ents(filter_spans([span for span in spans if span]))
        kept = {(span.start_char, span.end_char) for span in doc.ents}
        changed += sum((m.start, m.end) not in kept for m in document.mentions)
        docs.add(doc)
    with staged(path) as draft:
        docs.to_disk(draft)
    return changed
