"""Precision and recall of abbreviation detection on Ab3P's gold standard.

python benchmarks/abbreviations.py MED1250_labeled
"""

import sys
from pathlib import Path

from spacy_medlink.linking.settings import RewritingSettings
from spacy_medlink.text.abbreviations import DETECTORS, find_definitions


def read_gold(path: Path) -> list[tuple[str, set[tuple[str, ...]]]]:
    records = []
    for record in path.read_text(encoding="latin-1").split("\n\n"):
        lines = [line for line in record.strip("\n").split("\n")[1:] if not line.startswith("//")]
        pairs = [line for line in lines if line.startswith(" ") and "|" in line]
        text = "\n\n".join(line for line in lines if line not in pairs)
        records.append((text, {tuple(pair.strip().lower().split("|")[:2]) for pair in pairs}))
    return records


def main(path: Path) -> None:
    records = read_gold(path)
    print("| Detectors | Precision | Recall | F1 |\n|---|---|---|---|")
    for detectors in [*([name] for name in DETECTORS), RewritingSettings().abbreviations]:
        right = found = wanted = 0
        for text, gold in records:
            pairs = {(s.lower(), long.lower()) for s, long in find_definitions(text, detectors).items()}
            right, found, wanted = right + len(pairs & gold), found + len(pairs), wanted + len(gold)
        scores = (right / found, right / wanted, 2 * right / (found + wanted))
        print(f"| {', '.join(detectors)} | " + " | ".join(f"{100 * score:.1f}" for score in scores) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
