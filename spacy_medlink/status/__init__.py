"""Whether the patient has what a note mentions."""

from .verdict import STATUSES, Said, Verdict, combine

__all__ = ["STATUSES", "Said", "Verdict", "combine"]
