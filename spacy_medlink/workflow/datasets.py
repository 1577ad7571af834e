"""The data sets that the workflow knows, and a user's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..corpus import Document, read_annotated
from ..errors import MedlinkError
from ..files import read_text
from ..terminology import HPO, read_terminology, source_file
from ..training.sources import hold_out, read_corpus
from . import synthetic
from .download import download
from .generation import generate, labelled_by_names

NCBI_CORPUS = "https://www.ncbi.nlm.nih.gov/CBBresearch/Dogan/DISEASE/NCBI{}set_corpus.zip"
MEDIC = "https://raw.githubusercontent.com/dmis-lab/BioSyn/master/preprocess/resources/medic_06Jul2012.txt"
BUILT_IN = ("hpo", "ncbi")
HELD_OUT = 0.15


@dataclass
class Dataset:
    #: The content of the terminology's file.
    terminology: bytes
    train: list[Document]
    dev: list[Document]
    test: list[Document]
    #: More examples for the tagger alone.
    generated: list[Document] = field(default_factory=list)
    #: Whether the ruler gets the terminology's names beside the training mentions.
    names: bool = False
    #: Whether the ruler's terms are measured in each kind of section apart.
    by_section: bool = False
    #: What the data set changes in the default configs.
    ner: dict[str, Any] = field(default_factory=dict)
    linker: dict[str, Any] = field(default_factory=dict)


def _terminology_file(source: str | Path) -> bytes:
    if str(source) != HPO:
        return source_file(source).read_bytes()
    phenotypes = {concept.id for concept in read_terminology(HPO)}
    stanzas = re.split(r"\n\n(?=\[)", read_text(source_file(HPO)))
    kept = [s for s in stanzas if (found := re.match(r"\[Term]\nid: (\S+)", s)) and found[1] in phenotypes]
    return "".join(f"{stanza.strip()}\nnamespace: Phenotype\n\n" for stanza in kept).encode()


def hpo() -> Dataset:
    """Sized to finish within ten minutes on two cores."""
    terminology = read_terminology(HPO)
    train, dev, test = (
        synthetic.read_notes(Path("data") / f"notes_{p}.txt") for p in ("train", "dev", "test")
    )
    comments = re.findall(r"(?m)^comment: ([^\\\n]{60,400})$", read_text(source_file(HPO)))
    generated = generate(Path("data/templates.txt"), terminology, size=1900)
    # Their mentions lean on the header ("EARS: small"), and so would make poor dictionary terms.
    exam_lines = synthetic.read_notes(Path("data/exam_lines.txt"))
    return Dataset(
        _terminology_file(HPO),
        train,
        dev,
        test,
        generated=[*generated, *exam_lines * 3, *labelled_by_names(comments, terminology, size=700)],
        names=True,
        ner={
            # The generated notes have the terminology's names already.
            "corpora": {"train": {"augmenter": {"terminology": None}}},
            "training": {
                "max_steps": 180,
                "eval_frequency": 180,
                "batcher": {"size": 350},
                "optimizer": {"learn_rate": {"warmup_steps": 20}},
            },
        },
        linker={"reranker_training": {"synonyms": 400}},
    )


def ncbi(data_dir: str) -> Dataset:
    """As in the literature: one label for the four kinds of disease, and development mentions indexed too."""
    folder = Path(data_dir or "assets").expanduser()
    if not (folder / "medic.txt").exists() and (not data_dir or (folder / "ncbi").is_dir()):
        folder /= "ncbi"
    addresses = {
        f"NCBI{part}set_corpus.txt": NCBI_CORPUS.format(part) for part in ("train", "develop", "test")
    }
    if not data_dir:
        for name, address in (addresses | {"medic.txt": MEDIC}).items():
            download(address, folder / name)
    read_terminology(folder / "medic.txt")
    train, dev, test = (_relabelled(read_annotated([folder / name]), "Disease") for name in addresses)
    linker = {"training": {"index_dev": True}}
    return Dataset(_terminology_file(folder / "medic.txt"), train, dev, test, linker=linker)


def _relabelled(documents: Sequence[Document], label: str) -> list[Document]:
    return [replace(d, mentions=[replace(m, label=label) for m in d.mentions]) for d in documents]


def own(terminology: str, train: str, dev: str, test: str) -> Dataset:
    """A missing development or test set is drawn from the training documents."""
    concepts = read_terminology(terminology)
    parts = {"train": train, "dev": dev, "test": test}
    documents = {k: read_corpus([Path(path).expanduser()], concepts) for k, path in parts.items() if path}
    for part in ("test", "dev"):
        if part not in documents:
            documents["train"], documents[part] = hold_out(documents["train"], HELD_OUT, seed=0)
            if not all(any(document.mentions for document in documents[k]) for k in ("train", part)):
                raise MedlinkError(
                    f"{train}: too few annotated documents to spare a {part} set; set vars.{part}"
                )
    return Dataset(_terminology_file(terminology), documents["train"], documents["dev"], documents["test"])


def load(name: str, data_dir: str, terminology: str, train: str, dev: str, test: str) -> Dataset:
    if name not in BUILT_IN:
        if not (terminology and train):
            needs = "set vars.terminology and vars.train for your own data"
            raise MedlinkError(f"vars.dataset is {name!r}, which is neither hpo nor ncbi; {needs}")
        return own(terminology, train, dev, test)
    if terminology or train or dev or test:
        raise MedlinkError(f"{name} is a built-in data set; give your own a name, as in --vars.dataset mine")
    return hpo() if name == "hpo" else ncbi(data_dir)
