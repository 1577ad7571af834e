"""What the indexes of unit vectors share: the vectors, exact scores and search under a mask."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy

from . import best

#: Vectors are stored as 16-bit integers, which numpy widens far faster than half-precision floats.
SCALE = 32767
#: How many neighbours are looked at to find enough that a mask allows.
MASKED_REACH = 200
_EXACT_BLOCK = 2**15


def to_stored(vectors: numpy.ndarray) -> numpy.ndarray:
    return (vectors * SCALE).round().astype("int16")


def from_stored(vectors: numpy.ndarray) -> numpy.ndarray:
    return numpy.multiply(vectors, numpy.float32(1 / SCALE), dtype="f")


class Segment(Protocol):
    """Stored vectors, and a way to find the nearest of them."""

    vectors: numpy.ndarray

    def nearest(self, queries: numpy.ndarray, k: int) -> Sequence[tuple[numpy.ndarray, numpy.ndarray]]:
        """For each query, about the `k` nearest rows and their cosine distances."""

    def to_disk(self, path: Path) -> None: ...


class VectorIndex:
    """Segments whose rows are numbered on from each other, so that adding rows leaves the rest as built."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = list(segments)
        self._starts = numpy.cumsum([0, *(len(segment.vectors) for segment in segments)])
        self._width = segments[0].vectors.shape[1]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def stored(self, rows: numpy.ndarray) -> numpy.ndarray:
        found = numpy.empty((len(rows), self._width), "int16")
        for segment, start, end in zip(self.segments, self._starts, self._starts[1:], strict=False):
            own = (start <= rows) & (rows < end)
            found[own] = segment.vectors[rows[own] - start]
        return found

    def score(self, query: numpy.ndarray, rows: numpy.ndarray) -> numpy.ndarray:
        """The exact cosine of each row."""
        # Not a matrix product: BLAS would wake a second thread pool, and round a row by its neighbours.
        return numpy.einsum("ij,j->i", self.stored(rows).astype("f"), query) / SCALE

    def search(
        self, queries: Sequence[numpy.ndarray], k: int, allowed: numpy.ndarray | None = None
    ) -> list[numpy.ndarray]:
        if not len(queries):
            return []
        matrix = numpy.array(queries, dtype="f")
        # nmslib would answer either of these with arbitrary rows.
        if matrix.shape[1:] != (self._width,) or not matrix.any(axis=1).all():
            raise ValueError(f"queries must be non-zero vectors of width {self._width}")
        reach = k if allowed is None else max(k, MASKED_REACH)
        hits = [segment.nearest(matrix, reach) for segment in self.segments]
        results, short = [], []
        for n, parts in enumerate(zip(*hits, strict=True)):
            rows = numpy.concatenate(
                [ids + start for (ids, _), start in zip(parts, self._starts, strict=False)]
            )
            distances = numpy.concatenate([distances for _, distances in parts])
            if allowed is not None:
                # Only as far as every segment was searched are the hits known to be the nearest.
                horizon = min((found.max() for _, found in parts if len(found) == reach), default=numpy.inf)
                keep = allowed[rows] & (distances <= horizon)
                rows, distances = rows[keep], distances[keep]
                if len(rows) < k:
                    short.append(n)
            results.append(best(rows, -distances, k))
        if short and allowed is not None:
            # The graph cannot filter, so where too few neighbours are allowed the search is exact.
            for n, found in zip(
                short, self._exact(matrix[short], numpy.flatnonzero(allowed), k), strict=True
            ):
                results[n] = found
        return results

    def _exact(self, queries: numpy.ndarray, rows: numpy.ndarray, k: int) -> list[numpy.ndarray]:
        kept = [rows[:0]] * len(queries)
        for start in range(0, len(rows), _EXACT_BLOCK):
            block = rows[start : start + _EXACT_BLOCK]
            scores = queries @ self.stored(block).astype("f").T
            kept = [numpy.append(a, best(block, b, k)) for a, b in zip(kept, scores, strict=True)]
        return [best(found, self.score(query, found), k) for query, found in zip(queries, kept, strict=True)]
