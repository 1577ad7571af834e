"""scispacy's side of speed.py, which runs it in an environment of its own.

python benchmarks/scispacy_peer.py KB.jsonl INDEX_FOLDER TEST.jsonl
"""

import json
import sys
import time
from pathlib import Path

import spacy
from scispacy.abbreviation import AbbreviationDetector
from scispacy.linking import EntityLinker
from scispacy.linking_utils import KnowledgeBase


def main(concepts: Path, folder: Path, test: Path) -> None:
    folder.mkdir(exist_ok=True)
    if not (timing := folder / "seconds").exists():
        start = time.perf_counter()
        EntityLinker.from_kb(KnowledgeBase(str(concepts)), ann_index_out_dir=str(folder))
        timing.write_text(str(time.perf_counter() - start))
    nlp = spacy.blank("en")
    # MEDIC's lines have no definitions, for which its default would drop most links.
    linker = EntityLinker.from_kb(
        KnowledgeBase(str(concepts)), ann_index_out_dir=str(folder), filter_for_definitions=False
    )
    detector, records = (
        AbbreviationDetector(nlp),
        [json.loads(line) for line in test.read_text().splitlines()],
    )
    runs = []
    for _ in range(3):
        docs = [nlp(record["text"]) for record in records]
        for doc, record in zip(docs, records, strict=True):
            spans = [
                doc.char_span(e["start"], e["end"], "Disease", alignment_mode="expand")
                for e in record["entities"]
            ]
            doc.ents = spacy.util.filter_spans(spans)
        start = time.perf_counter()
        docs = [detector(doc) for doc in docs]
        middle = time.perf_counter()
        count = sum(len(linker(doc).ents) for doc in docs)
        runs.append((count / (time.perf_counter() - start), count / (time.perf_counter() - middle)))
    whole, alone = sorted(runs)[1]
    print(json.dumps({"build": float(timing.read_text()), "mentions": whole, "linker_alone": alone}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
