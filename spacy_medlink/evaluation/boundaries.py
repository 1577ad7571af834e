"""SemEval 2013's span scores, by nervaluate."""

from collections.abc import Sequence
from typing import Any

from nervaluate import Evaluator

from .judging import Judged

#: The right offsets and label; the right offsets; half a point for an overlap.
SCHEMES = ("strict", "exact", "partial")


def _percentages(results: dict[str, Any]) -> dict[str, dict[str, float]]:
    def percent(scheme: str, name: str) -> float:
        result = results[scheme]
        return round(100 * (result[name] if isinstance(result, dict) else getattr(result, name)), 2)

    return {
        scheme: {name: percent(scheme, name) for name in ("precision", "recall", "f1")} for scheme in SCHEMES
    }


def span_scores(corpus: Sequence[Judged]) -> dict[str, Any]:
    """Precision, recall and F1 under each scheme: "overall", and "per_type" for each label."""

    def spans(found: Sequence[Any]) -> list[dict[str, Any]]:
        # nervaluate's ends are inclusive.
        places = sorted({(span.start, span.end - 1, span.label) for span in found})
        return [{"start": start, "end": end, "label": label} for start, end, label in places]

    gold = [spans(judged.document.mentions) for judged in corpus]
    predicted = [spans(judged.predictions) for judged in corpus]
    labels = sorted({span["label"] for document in gold + predicted for span in document})
    # Python 3.10 gets nervaluate 0.2, which has no loader for dicts and returns a tuple.
    is_old = not hasattr(Evaluator, "summary_report")
    results = Evaluator(gold, predicted, labels, loader="default" if is_old else "dict").evaluate()
    overall, per_type = results[:2] if is_old else (results["overall"], results["entities"])
    return {
        "overall": _percentages(overall),
        "per_type": {label: _percentages(per_type[label]) for label in labels},
    }
