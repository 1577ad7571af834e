"""Documents and their annotations. One module a format, recognised from a file's content."""

from .annotated import read_annotated
from .document import Document, Mention
from .inputs import read_documents

__all__ = ["Document", "Mention", "read_annotated", "read_documents"]
