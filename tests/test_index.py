import numpy
import pytest

from spacy_medlink.index.bm25 import Bm25Index
from spacy_medlink.index.hnsw import HnswIndex, Segment


@pytest.fixture(scope="module")
def vectors():
    drawn = numpy.random.default_rng(0).normal(size=(3000, 48)).astype("f")
    return drawn / numpy.linalg.norm(drawn, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def index(vectors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    Segment.build(vectors[:2900]).to_disk(folder)
    Segment.from_disk(folder).to_disk(folder / "again")
    return HnswIndex([Segment.from_disk(folder / "again"), Segment.build(vectors[2900:])])


@pytest.mark.parametrize("every", [1, 3, 100])
def test_a_reloaded_index_agrees_with_exact_search(index, vectors, every):
    allowed = numpy.arange(len(vectors)) % every == 0
    queries = vectors[-150:-50]
    exact = numpy.argsort(-numpy.where(allowed, queries @ vectors.T, -2))[:, :10]
    found = index.search(queries, 10, allowed if every > 1 else None)
    assert numpy.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) > 9.8


@pytest.mark.parametrize("query", [numpy.zeros(48), numpy.ones(47)])
def test_queries_that_nmslib_would_answer_with_junk(index, query):
    with pytest.raises(ValueError, match="non-zero vectors of width 48"):
        index.search([query], 1)


def test_bm25_prefers_rare_terms_and_short_rows():
    index = Bm25Index(
        [("kidney", "disease", "chronic"), ("lung", "disease"), ("kidney", "disease"), ("gout",)]
    )
    assert index.search([("kidney", "disease"), ("unknown",)], 10) == [[2, 0, 1], []]
    assert index.search([("kidney", "disease")], 1, numpy.array([False, True, False, True])) == [[1]]
    assert index.score(("kidney", "disease"), numpy.array([2, 3])) == pytest.approx([1, 0])
