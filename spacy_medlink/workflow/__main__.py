"""`python -m spacy_medlink.workflow STEP`, as project.yml calls it."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ..cli.reporting import one_line_messages
from . import comparison, preparation, steps


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m spacy_medlink.workflow")
    commands = parser.add_subparsers(required=True)
    # Each step's paths, then its options. An empty option is one that the user did not set.
    own_data = ["dataset", "data_dir", "terminology", "more_terminology", "train", "dev", "test"]
    for step, paths, options in [
        (preparation.convert, ["folder"], [*own_data, "ner_config", "linker_config", "corpus_text"]),
        (steps.dictionary, ["folder", "output"], []),
        (steps.linker, ["folder", "output"], ["gpu_id"]),
        (steps.assemble, ["folder", "tagger", "ruler", "linker", "output"], []),
        (steps.show, ["pipeline", "scores", "corpus"], []),
        (comparison.compare, ["folder", "config", "output"], ["models", "batch_sizes", "epochs"]),
    ]:
        command = commands.add_parser(step.__name__, help=step.__doc__)
        command.set_defaults(step=step)
        for name in paths:
            command.add_argument(name, type=Path)
        for name in options:
            command.add_argument("--" + name.replace("_", "-"), default="")
    arguments = vars(parser.parse_args(argv))
    return one_line_messages(lambda: arguments.pop("step")(**arguments))


if __name__ == "__main__":
    sys.exit(main())
