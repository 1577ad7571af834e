"""Search over numbered rows, by vector and by word."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy

Query = TypeVar("Query", contravariant=True)


class Index(Protocol[Query]):
    def search(
        self, queries: Sequence[Query], k: int, allowed: numpy.ndarray | None = None
    ) -> list[list[int]]:
        """For each query up to `k` rows, best first, among those that the `allowed` mask lets through."""

    def score(self, query: Query, rows: numpy.ndarray) -> numpy.ndarray:
        """How well each row matches: about 1 for the query itself, 0 for an unrelated row."""


def best(rows: numpy.ndarray, scores: numpy.ndarray, k: int) -> list[int]:
    """The `k` rows with the highest scores; of equals, the lower row."""
    if len(rows) > k:
        high = scores >= numpy.partition(scores, -k)[-k]
        rows, scores = rows[high], scores[high]
    return rows[numpy.lexsort((rows, -scores))[:k]].tolist()
