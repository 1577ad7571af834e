"""NIL detection when a random tenth of the gold concepts is taken out of the terminology.

python benchmarks/nil.py TERMINOLOGY TRAIN DEV TEST [SECTION.KEY=VALUE ...]

Their training mentions go too, and their development and test mentions become NIL.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

from spacy_medlink.evaluation.run import evaluate
from spacy_medlink.pipelines import linker_of, new_pipeline
from spacy_medlink.store import default_cache
from spacy_medlink.terminology import Terminology, read_terminology
from spacy_medlink.training.linker import train_linker
from spacy_medlink.training.settings import read_config
from spacy_medlink.training.sources import Sources, read_corpus


def main(source: str, paths: list[str], overrides: list[str]) -> None:
    whole = read_terminology(source)
    parts = [read_corpus([Path(path)], whole) for path in paths]
    gold = sorted({i for part in parts for d in part for m in d.mentions for i in m.concept_ids})
    concepts = sorted({n for concept_id in gold for n in whole.holders(concept_id)[:1]})
    taken = set(random.Random(0).sample(concepts, len(concepts) // 10))
    terminology = Terminology(whole.name, (concept for n, concept in enumerate(whole) if n not in taken))
    for document in (document for part in parts for document in part):
        document.mentions = [
            replace(mention, concept_ids=tuple(filter(terminology.holders, mention.concept_ids)))
            for mention in document.mentions
        ]
    train, dev, test = parts
    for document in train:
        document.mentions = [mention for mention in document.mentions if mention.concept_ids]
    linker, _ = train_linker(read_config(None, overrides), Sources(terminology, train, dev), default_cache())
    nlp = new_pipeline(linker=linker)
    print(sum(not m.concept_ids for d in test for m in d.mentions), "test mentions are NIL.\n")
    print("| Threshold | Accuracy | NIL precision | NIL recall | NIL F1 |\n|---|---|---|---|---|")
    for threshold in (linker.decision.threshold, 0.1, 0.3, 0.5, 0.7):
        linker_of(nlp).threshold = threshold
        scores = evaluate(nlp, test, ["gold_spans"]).scores["gold_spans"]
        print("| {} | {accuracy} | {nil_precision} | {nil_recall} | {nil_f1} |".format(threshold, **scores))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:5], sys.argv[5:])
