"""Time and peak memory of `medlink annotate` on one note: python benchmarks/long_documents.py PIPELINE"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy_medlink.workflow.synthetic import read_notes

SIZES = (0, 200_000, 1_000_000, 2_000_000)


def main(pipeline: str) -> None:
    notes = "\n\n".join(note.text for note in read_notes(Path("data/notes_dev.txt"))) + "\n\n"
    with TemporaryDirectory() as folder:
        for size in SIZES:
            (path := Path(folder, "note.txt")).write_text((notes * (1 + size // len(notes)))[:size], "utf-8")
            command = [sys.executable, "-m", "spacy_medlink", "annotate", pipeline, path, "-o", os.devnull]
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
            if status:
                sys.exit(f"failed at {size:,} characters")
            seconds = usage.ru_utime + usage.ru_stime
            print(
                f"{size:>9,} characters {seconds:5.0f} CPU seconds {usage.ru_maxrss / 2**20:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1])
