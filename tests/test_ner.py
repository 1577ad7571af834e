import random

import numpy
import pytest
import spacy
from helpers import marked

from spacy_medlink import MedlinkError
from spacy_medlink.models.tagger import confidence, decode, windows


@pytest.fixture(scope="module")
def tagger(trained):
    return spacy.load(trained, exclude=["medlink_ruler", "medlink"])


def test_windows_keep_every_word_once():
    rng = random.Random(0)
    for _ in range(300):
        pieces = [rng.choice([1, 1, 2, 5, 30]) for _ in range(rng.randrange(80))]
        found = list(windows(pieces, 20, rng.randrange(20)))
        assert [word for window in found for word in window.keep] == list(range(len(pieces)))
        assert all(set(window.keep) <= set(window.read) for window in found)


def test_decoding_never_starts_inside_a_span():
    outside, begin, inside = [1, 0, 0], [0, 1, 0], [0, 0.5, 1]
    scores = numpy.array([inside, inside, outside, begin, begin, inside])
    assert decode(scores) == [(0, 2, 0), (3, 4, 0), (4, 6, 0)]


def test_confidence_counts_both_ends_of_a_span():
    probabilities = numpy.array([[0.2, 0.8, 0], [0.5, 0, 0.5], [0.75, 0, 0.25]])
    assert confidence(probabilities, 0, 2, 0) == pytest.approx(0.8 * 0.5 * 0.75)


def test_a_document_far_longer_than_the_model_reads(tagger):
    doc = tagger("Neurology. The child has seizures and a tiny\nhead.\n" * 300)
    texts = [span.text for span in doc.ents]
    assert texts.count("seizures") == 300
    assert texts.count("tiny\nhead") > 200


def test_empty_documents_and_earlier_entities(tagger):
    text = "Neurology. The child has *seizures* and a tiny head."
    assert [len(doc.ents) for doc in tagger.pipe(["", " \n", text.replace("*", "")])] == [0, 0, 2]
    assert [span.label_ for span in tagger(marked(tagger, text, "Mine")).ents] == ["Mine", "Finding"]


def test_an_untrained_tagger_says_so():
    nlp = spacy.blank("en")
    nlp.add_pipe("medlink_ner")
    with pytest.raises(MedlinkError, match="not trained"):
        nlp("seizures")
