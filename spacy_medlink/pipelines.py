"""Assembling, saving, loading and running whole pipelines."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, tee
from pathlib import Path
from typing import Any, cast

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from .about import __version__
from .corpus import Document
from .errors import MedlinkError, bad_file
from .files import check_writable, staged
from .linking.linker import Linker
from .pipes.extensions import fragments_key
from .pipes.linker import ConceptLinker
from .pipes.ruler import DictionaryRuler
from .text.dictionary import Dictionary
from .text.terms import Term

#: A linked span as `medlink annotate` writes it, and its `candidates`.
Entity = dict[str, Any]
_GOLD_KEY = "medlink_gold"


def new_pipeline(terms: Iterable[Term] | None = None, linker: Linker | None = None) -> Language:
    """An English pipeline with a ruler of these terms and this linker, each if given."""
    nlp = spacy.blank("en")
    nlp.meta.update(name="medlink", requirements=[f"spacy-medlink>={__version__}"])
    if terms is not None:
        cast(DictionaryRuler, nlp.add_pipe("medlink_ruler")).dictionary = Dictionary(terms)
    if linker is not None:
        config = {"terminology": linker.terminology.name, "encoder": linker.settings.encoder.model}
        cast(ConceptLinker, nlp.add_pipe("medlink", config=config)).linker = linker
    return nlp


def check_replaceable(path: Path) -> None:
    """Saving replaces the whole folder, so it must hold a pipeline or nothing."""
    check_writable(path)
    if path.is_file():
        raise bad_file(path, "is a file, and a pipeline is saved as a folder")
    is_pipeline = all((path / name).exists() for name in ("config.cfg", "meta.json", "vocab"))
    if path.is_dir() and any(path.iterdir()) and not is_pipeline:
        raise bad_file(
            path, "holds other files than a pipeline, which saving would delete; name a new folder"
        )


def save_pipeline(nlp: Language, path: Path) -> None:
    check_replaceable(path)
    with staged(path) as draft:
        nlp.to_disk(draft)


def load_pipeline(name: str | Path) -> Language:
    if not (Path(name) / "config.cfg").is_file() and not spacy.util.is_package(str(name)):
        raise bad_file(name, "not a pipeline; expected a folder with a config.cfg, as `medlink build` makes")
    try:
        return spacy.load(name)
    except MedlinkError:
        raise
    except Exception as error:
        reason = next(filter(str.strip, str(error).splitlines()), type(error).__name__)
        raise bad_file(name, f"the pipeline is damaged or cannot be loaded here ({reason})") from None


def linker_of(nlp: Language) -> ConceptLinker:
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, ConceptLinker):
            return pipe
    raise bad_file(nlp.path or "pipeline", "has no medlink component")


def annotate(
    nlp: Language, documents: Iterable[Document], gold_spans: bool = False, n_process: int = 1
) -> Iterator[tuple[Document, list[Entity]]]:
    """Each document with its linked spans: those that the pipeline finds, or with `gold_spans` its own."""
    pipe = linker_of(nlp)
    own_key = pipe.spans_key
    key = _GOLD_KEY if gold_spans else own_key
    originals, copies = tee(_within_limit(document, nlp.max_length) for document in documents)
    inputs = (_with_gold_spans(nlp, document) if gold_spans else document.text for document in copies)
    disabled = [name for name in nlp.pipe_names if gold_spans and name != pipe.name]
    pipe.spans_key = key
    try:
        docs = nlp.pipe(inputs, batch_size=64, disable=disabled, n_process=n_process)
        for doc, document in zip(docs, originals, strict=True):
            spans = doc.ents if key is None else doc.spans.get(key, ())
            yield document, [_entity(span, document.text) for span in spans]
    finally:
        pipe.spans_key = own_key


def _within_limit(document: Document, limit: int) -> Document:
    if len(document.text) > limit:
        size = f"{len(document.text):,} characters; the limit is {limit:,}"
        raise MedlinkError(f"document {document.id} has {size}")
    return document


def _with_gold_spans(nlp: Language, document: Document) -> Doc:
    """A Doc whose tokens break wherever a mention starts or ends. The mentions' ids stay behind."""
    cuts = {0, len(document.text), *(offset for m in document.mentions for offset in (m.start, m.end))}
    cuts |= {offset for space in re.finditer(r"\s+", document.text) for offset in space.span()}
    token_at = {offset: n for n, offset in enumerate(sorted(cuts))}
    words = [document.text[start:end] for start, end in pairwise(token_at)]
    doc = Doc(nlp.vocab, words, [False] * len(words))
    doc.spans[_GOLD_KEY] = [Span(doc, token_at[m.start], token_at[m.end], m.label) for m in document.mentions]
    doc.user_data.update(
        {fragments_key(m.start, m.end): m.fragments for m in document.mentions if m.fragments}
    )
    return doc


def _entity(span: Span, text: str) -> Entity:
    return {
        "start": span.start_char,
        "end": span.end_char,
        "text": text[span.start_char : span.end_char],
        "label": span.label_,
        "concept_id": span._.concept_id,
        "concept_ids": span._.concept_ids,
        "concept_name": span._.concept_name,
        "score": span._.concept_score,
        "candidates": span._.concept_candidates,
    } | ({"xrefs": span._.concept_xrefs} if span._.concept_xrefs else {})
