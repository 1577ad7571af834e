"""The arguments of `medlink`. The commands' own modules are imported late, so that --help is quick."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..about import __version__
from .reporting import one_line_messages


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number of at least 1")
    return int(text)


_TERMINOLOGY = 'a file, folder or zip, or "hpo"; several are combined'


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="settings, as in configs/linker.cfg")
    add("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="change one setting")


def _add_sources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("terminology", nargs="+", metavar="TERMINOLOGY", help=_TERMINOLOGY)
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="the pipeline's folder")
    add(
        "--train",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="CORPUS",
        help="annotated documents",
    )
    _add_settings(parser)
    add("--abbreviations", type=Path, metavar="FILE", help="two columns: short form, long form")
    add("--corrections", type=Path, metavar="FILE", help="two columns: misspelling, right spelling")
    add("--synonyms", type=Path, metavar="FILE", help="two columns: concept id, another name")
    add(
        "--names",
        action="store_true",
        help="give the ruler the terminology's names beside the corpus's mentions",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="medlink", description="Link clinical and biomedical text to concepts."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    _add_sources(command("build", "Index a terminology as a pipeline, with no training."))

    train = command("train", "Train the linker's models, on a terminology alone or with a corpus.")
    _add_sources(train)
    add = train.add_argument
    add(
        "--dev",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="CORPUS",
        help="held-out documents",
    )
    add("--gpu-id", type=int, default=-1, metavar="N", help="the GPU to train on (default: none)")

    add = command("annotate", "Find and link the mentions in documents.").add_argument
    add("pipeline", help="a pipeline's folder")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="notes or a corpus: a file, folder or zip")
    add("--output", "-o", type=Path, required=True, metavar="FILE")
    add("--gold-spans", action="store_true", help="link the input's own spans instead of finding them")
    add("--format", choices=["jsonl", "snomed"], default="jsonl", help="the output's format")
    add("--n-process", type=_positive, default=1, metavar="N", help="worker processes")

    add = command("evaluate", "Score a pipeline on annotated documents.").add_argument
    add("pipeline", help="a pipeline's folder")
    add("corpora", type=Path, nargs="+", metavar="CORPUS", help="a file, folder or zip")
    add("--output", "-o", type=Path, metavar="FILE", help="write the scores as JSON")
    add("--report", type=Path, metavar="FILE", help="write the errors and plots as HTML")
    add("--gold-spans", action="store_true", help="score only the linking of the corpus's own spans")
    add("--label", action="append", default=[], help="score only spans with this label; repeat for several")

    inspect = command("inspect", "Say what is read from a terminology and a corpus, and what is skipped.")
    add = inspect.add_argument
    add("terminology", nargs="+", metavar="TERMINOLOGY", help=_TERMINOLOGY)
    add("--corpus", type=Path, action="extend", nargs="+", default=[], help="annotated documents to check")
    _add_settings(inspect)

    add = command("search", "Look a phrase up in a pipeline.").add_argument
    add("pipeline", help="a pipeline's folder")
    add("phrase", nargs="+", metavar="PHRASE")
    add("--limit", type=_positive, default=10, metavar="N", help="how many candidates to show")

    update = command("update", "Give a pipeline a new release or more synonyms, with no training.")
    add = update.add_argument
    add("pipeline", help="a pipeline's folder")
    add("terminology", nargs="*", metavar="TERMINOLOGY", help="the new release, with all its sources")
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="the new pipeline's folder")
    add("--synonyms", type=Path, metavar="FILE", help="two columns: concept id, another name")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)

    def run() -> None:
        from . import commands

        getattr(commands, arguments.command)(arguments)

    return one_line_messages(run)
