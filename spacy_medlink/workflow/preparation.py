"""Bringing any data set into the one shape that the later steps read."""

import json
from pathlib import Path
from typing import Any

import spacy
from thinc.api import Config

from ..corpus import docbin, jsonl
from ..errors import bad_file
from ..files import read_text, staged
from ..training.settings import read_config
from . import datasets


def terminology_in(folder: Path) -> Path:
    return folder / f"{folder.name}.terminology"


def _config(chosen: str, default: str, changes: dict[str, Any]) -> str:
    """The user's config as it is, or else the default with the data set's changes."""
    if chosen:
        return read_text(Path(chosen).expanduser())
    return (
        Config()
        .from_str(read_text(Path(default)), interpolate=False)
        .merge(changes)
        .to_str(interpolate=False)
    )


def convert(
    folder: Path,
    dataset: str,
    data_dir: str,
    terminology: str,
    train: str,
    dev: str,
    test: str,
    ner_config: str,
    linker_config: str,
) -> None:
    """Write the data set's files. The same input gives the same bytes, so later steps are skipped."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / "dataset.json").exists():
        raise bad_file(folder, "holds files that the workflow did not write and would delete; move them")
    if linker_config:
        read_config(Path(linker_config).expanduser())
    data = datasets.load(dataset, data_dir, terminology, train, dev, test)
    with staged(folder) as draft:
        draft.mkdir()
        (draft / terminology_in(folder).name).write_bytes(data.terminology)
        for name, text in {
            "dataset.json": json.dumps({"names": data.names, "by_section": data.by_section}),
            "ner.cfg": _config(ner_config, "configs/ner.cfg", data.ner),
            "linker.cfg": _config(linker_config, "configs/linker.cfg", data.linker),
        }.items():
            (draft / name).write_text(text, encoding="utf-8", newline="")
        for part, documents in {"train": data.train, "dev": data.dev, "test": data.test}.items():
            jsonl.write(documents, draft / f"{part}.jsonl")
            print(
                f"{part}: {len(documents):,} documents, {sum(len(d.mentions) for d in documents):,} mentions"
            )
        # A few written notes would be lost among the generated ones.
        written = data.train * (3 if data.generated else 1)
        for part, documents in {"train": written + data.generated, "dev": data.dev}.items():
            if changed := docbin.write(documents, draft / f"{part}.spacy", spacy.blank("en")):
                print(f"{part}: for the tagger, {changed:,} mentions inside tokens or others were adjusted")
