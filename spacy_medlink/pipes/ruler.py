"""`medlink_ruler`: finds mentions with a dictionary."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..corpus import Document, Mention
from ..corpus.dictionary import learn_terms
from ..store import sealed, verify
from ..terminology import HPO, Terminology, read_terminology
from ..terminology.dictionary import name_terms
from ..text.dictionary import Dictionary, Term
from .linker import ConceptLinker
from .spans import add_entities
from .stored import StoredPipe


@Language.factory(
    "medlink_ruler",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={"terminology": None, "spans_key": None},
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_ruler(
    nlp: Language, name: str, terminology: str | Path | None, spans_key: str | None
) -> "DictionaryRuler":
    return DictionaryRuler(nlp, name, terminology=terminology, spans_key=spans_key)


class DictionaryRuler(StoredPipe):
    """Its terms are those learned in `initialize`, else the names of its own or the linker's terminology.

    The longest matches go to `doc.ents`, around earlier entities; with `spans_key`, all go to that group.
    """

    def __init__(
        self, nlp: Language, name: str, *, terminology: str | Path | None, spans_key: str | None
    ) -> None:
        self.name, self.spans_key = name, spans_key
        self._nlp, self._source = nlp, terminology
        self._dictionary: Dictionary | None = None

    @property
    def dictionary(self) -> Dictionary:
        if self._dictionary is None:
            self._dictionary = Dictionary(name_terms(self._terminology()))
        return self._dictionary

    @dictionary.setter
    def dictionary(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary

    def _terminology(self) -> Terminology:
        if self._source is None:
            pipes = [pipe for _, pipe in self._nlp.components]
            later = pipes[pipes.index(self) :] if self in pipes else []
            if linker := next((pipe for pipe in later + pipes if isinstance(pipe, ConceptLinker)), None):
                return linker.terminology
        return read_terminology(self._source or HPO)

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]] | None = None, *, nlp: Language | None = None
    ) -> None:
        """Learn the terms from the examples' spans, if they have any."""
        documents = []
        for example in get_examples() if get_examples else ():
            gold = example.reference
            spans = gold.spans.get(self.spans_key, gold.ents) if self.spans_key else gold.ents
            documents.append(
                Document("", gold.text, [Mention(s.start_char, s.end_char, s.label_) for s in spans])
            )
        if any(document.mentions for document in documents):
            self.dictionary = Dictionary(learn_terms(documents))

    def __call__(self, doc: Doc) -> Doc:
        self.set_annotations(doc, self.predict(doc))
        return doc

    def predict(self, doc: Doc) -> list[Span]:
        """Every match. One that starts or ends inside a token grows to the token."""
        spans = (
            doc.char_span(start, end, term.label, alignment_mode="expand")
            for start, end, term in self.dictionary.find(doc.text)
        )
        distinct = {(span.start, span.end): span for span in spans if span}
        return [distinct[place] for place in sorted(distinct)]

    def set_annotations(self, doc: Doc, spans: list[Span]) -> None:
        if self.spans_key is None:
            add_entities(doc, spans)
        else:
            earlier = list(doc.spans.get(self.spans_key, ()))
            taken = {(span.start, span.end) for span in earlier}
            doc.spans[self.spans_key] = earlier + [s for s in spans if (s.start, s.end) not in taken]

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return get_ner_prf(examples)

    def _save(self, path: Path) -> None:
        patterns = [{"label": term.label, "pattern": term.text} for term in self.dictionary]
        with sealed(path) as folder:
            srsly.write_jsonl(folder / "patterns.jsonl", patterns)

    def _load(self, path: Path) -> None:
        verify(path)
        patterns: Any = srsly.read_jsonl(path / "patterns.jsonl")
        self.dictionary = Dictionary(Term(pattern["pattern"], pattern["label"]) for pattern in patterns)
