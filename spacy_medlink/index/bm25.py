"""BM25 over short texts, with Lucene's formula and constants."""

from collections import defaultdict
from collections.abc import Sequence

import numpy

from . import best

K1, B = 1.2, 0.75
Terms = tuple[str, ...]
_NO_ROWS = numpy.zeros(0, dtype=int)


class Bm25Index:
    """A term counts once in a row: names do not repeat a word to stress it."""

    def __init__(self, rows: Sequence[Terms]) -> None:
        postings = defaultdict(list)
        for row, terms in enumerate(rows):
            for term in set(terms):
                postings[term].append(row)
        self._postings = {term: numpy.array(postings[term]) for term in sorted(postings)}
        self._size = len(rows)
        lengths = numpy.array([len(terms) for terms in rows])
        self._mean_length = max(lengths.mean(), 1)
        self._saturation = 1 / self._length_penalty(lengths)
        #: The sum of each row's term weights.
        self.mass = numpy.zeros(len(rows))
        for found, weight in zip(self._postings.values(), self.idf(tuple(self._postings)), strict=True):
            self.mass[found] += weight

    def _length_penalty(self, length: numpy.ndarray) -> numpy.ndarray:
        return 1 + K1 * (1 - B + B * length / self._mean_length)

    def idf(self, terms: Terms) -> numpy.ndarray:
        counts = numpy.array([len(self._postings.get(term, ())) for term in terms])
        return numpy.log(1 + (self._size - counts + 0.5) / (counts + 0.5))

    def contains(self, terms: Terms, rows: numpy.ndarray) -> numpy.ndarray:
        """Whether each row has each term."""
        found = numpy.zeros((len(rows), len(terms)), dtype=bool)
        for column, term in enumerate(terms):
            if (postings := self._postings.get(term)) is not None:
                found[:, column] = postings.take(postings.searchsorted(rows), mode="clip") == rows
        return found

    def search(
        self, queries: Sequence[Terms], k: int, allowed: numpy.ndarray | None = None
    ) -> list[list[int]]:
        results = []
        for query in queries:
            terms = tuple(dict.fromkeys(query))
            postings = [self._postings.get(term, _NO_ROWS) for term in terms]
            rows, places = numpy.unique(numpy.concatenate([_NO_ROWS, *postings]), return_inverse=True)
            weights = numpy.repeat(self.idf(terms), [len(found) for found in postings])
            scores = numpy.bincount(places, weights) * self._saturation[rows]
            keep = slice(None) if allowed is None else allowed[rows]
            results.append(best(rows[keep], scores[keep], k))
        return results

    def score(self, query: Terms, rows: numpy.ndarray) -> numpy.ndarray:
        terms = tuple(dict.fromkeys(query))
        idf = self.idf(terms)
        own = idf.sum() / self._length_penalty(numpy.array(len(query)))
        return (self.contains(terms, rows) * idf).sum(axis=1) * self._saturation[rows] / own
