"""A linker on disk: JSON, arrays, safetensors and nmslib's own graph. Nothing is pickled."""

from dataclasses import asdict
from pathlib import Path

import numpy

from ..about import __version__
from ..index.hnsw import HnswIndex, Segment
from ..store import read_json, sealed, verify, write_json
from ..terminology import Concept, Selection, Terminology
from ..terminology.concept import Retired
from .decision import Decision
from .knowledge import DenseIndex, Entry, KnowledgeBase
from .linker import Linker, load_encoder, load_reranker
from .rewriting import Rewriter, WordList
from .settings import LinkerSettings


def save_linker(linker: Linker, path: Path) -> None:
    kb, rewriter = linker.knowledge, linker.rewriter
    model = linker.settings.encoder.model if kb.dense else None
    with sealed(path, release=__version__, terminology=kb.terminology.name, model=model) as folder:
        state = {
            "terminology": kb.terminology.name,
            "selection": kb.terminology.selection.model_dump(),
            "settings": linker.settings.model_dump(),
            "decision": asdict(linker.decision),
            "abbreviations": asdict(rewriter.abbreviations),
            "corrections": asdict(rewriter.corrections),
            "segments": len(kb.dense.hnsw.segments) if kb.dense else 0,
            "reranker": linker.reranker is not None,
        }
        write_json(folder / "linker.json", state)
        write_json(folder / "concepts.json", [concept.as_record() for concept in kb.terminology])
        write_json(folder / "retired.json", kb.terminology.retired)
        write_json(folder / "entries.json", kb.entries)
        if kb.dense:
            kb.dense.encoder.to_disk(folder / "encoder")
            for n, segment in enumerate(kb.dense.hnsw.segments):
                segment.to_disk(folder / "index" / str(n))
            numpy.save(folder / "index" / "rows.npy", kb.dense.rows, allow_pickle=False)
        if linker.reranker is not None:
            linker.reranker.to_disk(folder / "reranker")


def load_linker(path: Path) -> Linker:
    verify(path)
    state = read_json(path / "linker.json")
    settings = LinkerSettings(**state["settings"])
    concepts = map(Concept.from_record, read_json(path / "concepts.json"))
    retired = {
        k: Retired(tuple(ids), certain) for k, (ids, certain) in read_json(path / "retired.json").items()
    }
    terminology = Terminology(state["terminology"], concepts, retired, Selection(**state["selection"]))
    entries = [
        Entry(text, tuple(concepts), *rest) for text, concepts, *rest in read_json(path / "entries.json")
    ]
    dense = reranker = None
    if state["segments"]:
        index = HnswIndex([Segment.from_disk(path / "index" / str(n)) for n in range(state["segments"])])
        rows = numpy.load(path / "index" / "rows.npy", allow_pickle=False)
        dense = DenseIndex(load_encoder(path / "encoder", settings), index, rows)
    if state["reranker"]:
        reranker = load_reranker(path / "reranker", settings)
    lists = (WordList(**state["abbreviations"]), WordList(**state["corrections"]))
    knowledge = KnowledgeBase(terminology, entries, dense, settings)
    rewriter = Rewriter(settings.rewriting, terminology, *lists)
    return Linker(settings, knowledge, rewriter, Decision(**state["decision"]), reranker)
