"""The scores, in percent, each with a bootstrap interval over documents."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
from scipy.sparse import csr_matrix

from ..terminology.concept import bare_id
from .judging import Judged

RECALL_DEPTHS = (1, 5, 10)
RESAMPLES = 1000
#: Each score is a ratio of sums over documents; these are one document's (numerator, denominator).
Counts = dict[str, tuple[float, float]]


def plain_form(text: str) -> str:
    """The form in which a mention counts as seen in training."""
    return " ".join(re.findall(r"\w+", text.lower()))


def _ranking_counts(judged: Judged) -> Counts:
    ranks = [judged.rank(mention) or numpy.inf for mention in judged.linkable]
    counts: Counts = {f"recall_at_{k}": (sum(r <= k for r in ranks), len(ranks)) for k in RECALL_DEPTHS}
    return counts | {"mrr": (sum(1 / rank for rank in ranks), len(ranks))}


def _linking_counts(judged: Judged, seen: set[str], counted: set[tuple]) -> Counts:
    """An unseen mention counts once in the corpus; `counted` has those of earlier documents."""
    linkable, unseen = judged.linkable, []
    for mention in linkable:
        text = plain_form(judged.document.text_of(mention))
        ids = tuple(map(bare_id, mention.concept_ids))
        if seen and text not in seen and (text, ids) not in counted:
            counted.add((text, ids))
            unseen.append(mention)
    said_nil = [mention for mention in judged.document.mentions if judged.answer(mention) == ()]
    right_nil = sum(not mention.concept_ids for mention in said_nil)
    gold_nil = len(judged.document.mentions) - len(linkable)
    return {
        "accuracy": (sum(map(judged.is_right, linkable)), len(linkable)),
        "accuracy_all_ids": (sum(map(judged.is_complete, linkable)), len(linkable)),
        "accuracy_unseen": (sum(map(judged.is_right, unseen)), len(unseen)),
        "nil_precision": (right_nil, len(said_nil)),
        "nil_recall": (right_nil, gold_nil),
        "nil_f1": (2 * right_nil, len(said_nil) + gold_nil),
    }


def _detection_counts(judged: Judged) -> Counts:
    gold, found = {(m.start, m.end) for m in judged.document.mentions}, judged.by_place
    exact = len(gold & found.keys())
    right = len({(m.start, m.end) for m in judged.linkable if judged.is_right(m)})
    linked = sum(bool(prediction.concept_ids) for prediction in found.values())
    wanted, got = judged.characters(judged.linkable).keys(), judged.characters(judged.predictions).keys()
    return {
        "span_precision": (exact, len(found)),
        "span_recall": (exact, len(gold)),
        "span_f1": (2 * exact, len(found) + len(gold)),
        "mention_f1": (2 * right, linked + len({(m.start, m.end) for m in judged.linkable})),
        "document_f1": (2 * len(wanted & got), len(wanted) + len(got)),
    }


def _overlaps(corpus: Sequence[Judged]) -> tuple[csr_matrix, csr_matrix]:
    """For each concept and document, the characters in the intersection and in the union."""
    concepts: dict[str, int] = {}
    cells = []
    for column, judged in enumerate(corpus):
        wanted, got = judged.characters(judged.linkable), judged.characters(judged.predictions)
        for concept in sorted({*wanted, *got}):
            a, b = wanted.get(concept, set()), got.get(concept, set())
            cells.append((concepts.setdefault(concept, len(concepts)), column, len(a & b), len(a | b)))
    rows, columns, both, either = numpy.array(cells, dtype=int).reshape(-1, 4).T
    shape = (len(concepts), len(corpus))
    return csr_matrix((both, (rows, columns)), shape), csr_matrix((either, (rows, columns)), shape)


def _iou_counts(overlaps: tuple[csr_matrix, csr_matrix], weights: numpy.ndarray) -> tuple[float, float]:
    both, either = (matrix @ weights for matrix in overlaps)
    return (both / numpy.maximum(either, 1)).sum(), (either > 0).sum()


def percent(right: float, total: float) -> float | None:
    """The share to two decimals, or None of nothing."""
    return round(100 * float(right) / float(total), 2) if total else None


def resamplings(size: int) -> Iterator[numpy.ndarray]:
    """For each bootstrap sample of `size` documents, how often it has each. They are always the same."""
    rng = numpy.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield numpy.bincount(rng.integers(size, size=size), minlength=size)


def intervals_of(names: Sequence[str], draws: Sequence[Sequence[float | None]]) -> dict[str, list[float]]:
    """The 95% interval of each named score that the samples have. `draws` has a row for each sample."""
    intervals = {}
    for name, values in zip(names, zip(*draws, strict=True), strict=True):
        defined = [value for value in values if value is not None]
        if defined:
            intervals[name] = numpy.percentile(defined, [2.5, 97.5]).round(2).tolist()
    return intervals


def macro_iou(corpus: Sequence[Judged]) -> float | None:
    """Character IoU for each concept, averaged over the gold and the predicted concepts."""
    return percent(*_iou_counts(_overlaps(corpus), numpy.ones(len(corpus))))


def measure(corpus: Sequence[Judged], gold_spans: bool, seen: set[str]) -> dict[str, Any]:
    """Each score, None where nothing can be counted, and under "intervals" their 95% intervals."""
    counted: set[tuple] = set()
    per_document = [
        (_linking_counts(judged, seen, counted) if gold_spans else _detection_counts(judged))
        | _ranking_counts(judged)
        for judged in corpus
    ]
    names = [*per_document[0], "macro_iou"]
    table = numpy.array([list(counts.values()) for counts in per_document], dtype=float)
    overlaps = _overlaps(corpus)
    has_nil = any(not mention.concept_ids for judged in corpus for mention in judged.document.mentions)
    void = () if has_nil else ("nil_precision", "nil_f1")

    def scores(weights: numpy.ndarray) -> list[float | None]:
        totals = [*numpy.einsum("d,dsp->sp", weights, table), _iou_counts(overlaps, weights)]
        return [None if n in void else percent(*pair) for n, pair in zip(names, totals, strict=True)]

    size = len(corpus)
    intervals = intervals_of(names, [scores(weights) for weights in resamplings(size)])
    return dict(zip(names, scores(numpy.ones(size)), strict=True)) | {"intervals": intervals}


def sweep(corpus: Sequence[Judged], thresholds: Sequence[float]) -> list[dict[str, float | None]]:
    """Macro IoU, and the share of spans that keep a concept, at each threshold."""
    rows = []
    for threshold in thresholds:
        cut = [judged.at(threshold) for judged in corpus]
        linked = Counter(bool(p.concept_ids) for judged in cut for p in judged.predictions)
        share = percent(linked[True], linked.total())
        rows.append({"threshold": threshold, "macro_iou": macro_iou(cut), "linked": share})
    return rows
