"""Annotated documents, whatever format they came in."""

from dataclasses import dataclass, field

#: The label of a mention or concept whose source gives none.
DEFAULT_LABEL = "Concept"


@dataclass(frozen=True)
class Mention:
    """A span by character offsets, end exclusive. No ids means that no concept fits (NIL)."""

    start: int
    end: int
    label: str = DEFAULT_LABEL
    concept_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Detected(Mention):
    """A span to link, with what earlier components know about it."""

    #: The ids that a ruler gives it.
    suggested: tuple[str, ...] = ()
    #: The parts of the body that its exam line is about.
    sites: tuple[str, ...] = ()


@dataclass
class Document:
    id: str
    text: str
    mentions: list[Mention] = field(default_factory=list)

    def text_of(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]

    def offset_problem(self, mention: Mention, quoted: str | None) -> str | None:
        """Why the offsets cannot be right, if so. `quoted` is the file's own copy of the mention."""
        place = f"the offsets {mention.start}-{mention.end}"
        if not 0 <= mention.start < mention.end <= len(self.text):
            return f"{place} are not a span of the document's {len(self.text)} characters"
        # Corpora differ from their own text in quotes and spaces, so only the letters must agree.
        if quoted and _letters(quoted) != _letters(self.text_of(mention)):
            return f"the mention's text is not what the document has at {place}"
        return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
