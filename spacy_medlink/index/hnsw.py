"""Nearest neighbours of unit vectors, with nmslib."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nmslib
import numpy

from . import best

EF_SEARCH = 200


def _new_graph() -> Any:
    return nmslib.init(method="hnsw", space="cosinesimil")


class Segment:
    """An HNSW graph with its vectors, which give exact scores to rows that it did not find."""

    def __init__(self, vectors: numpy.ndarray, graph: Any, saved: mmap.mmap | None = None) -> None:
        self.vectors, self.graph = vectors, graph
        #: The file that the graph was loaded from. Asked to save a loaded graph, nmslib writes an empty one.
        self._saved = saved
        # nmslib does not save this setting, and its default loses half of the neighbours.
        graph.setQueryTimeParams({"efSearch": EF_SEARCH})

    @classmethod
    def build(cls, vectors: numpy.ndarray) -> "Segment":
        graph = _new_graph()
        graph.addDataPointBatch(vectors)
        graph.createIndex({"M": 16, "efConstruction": 150, "post": 0})
        return cls(vectors.astype("float16"), graph)

    @classmethod
    def from_disk(cls, path: Path) -> "Segment":
        graph = _new_graph()
        graph.loadIndex(str(path / "graph.hnsw"), load_data=False)
        with (path / "graph.hnsw").open("rb") as file:
            saved = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return cls(numpy.load(path / "vectors.npy", allow_pickle=False), graph, saved)

    def to_disk(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        if self._saved is None:
            self.graph.saveIndex(str(path / "graph.hnsw"), save_data=False)
        else:
            (path / "graph.hnsw").write_bytes(self._saved)
        numpy.save(path / "vectors.npy", self.vectors, allow_pickle=False)


class HnswIndex:
    """Segments whose rows are numbered on from each other, so that adding rows leaves the rest as built."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = list(segments)
        self._starts = numpy.cumsum([0, *(len(segment.vectors) for segment in segments)])
        self._vectors = numpy.concatenate([segment.vectors for segment in segments])
        for segment, start in zip(segments, self._starts, strict=False):
            segment.vectors = self._vectors[start : start + len(segment.vectors)]

    def __len__(self) -> int:
        return len(self._vectors)

    def search(
        self, queries: Sequence[numpy.ndarray], k: int, allowed: numpy.ndarray | None = None
    ) -> list[list[int]]:
        matrix = numpy.array(queries, dtype="f")
        # nmslib would answer either of these with arbitrary rows.
        if matrix.shape[1:] != self._vectors.shape[1:] or not matrix.any(axis=1).all():
            raise ValueError(f"queries must be non-zero vectors of width {self._vectors.shape[1]}")
        reach = k if allowed is None else max(k, EF_SEARCH)
        hits = [segment.graph.knnQueryBatch(matrix, k=reach, num_threads=1) for segment in self.segments]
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
            rows = numpy.flatnonzero(allowed)
            vectors = self._vectors[rows].astype("f")
            for n in short:
                results[n] = best(rows, vectors @ matrix[n], k)
        return results

    def score(self, query: numpy.ndarray, rows: numpy.ndarray) -> numpy.ndarray:
        # Not a matrix product: BLAS would wake a second thread pool beside torch's.
        return numpy.einsum("ij,j->i", self._vectors[rows].astype("f"), query)
