"""The dictionary, the assembly of the trained parts, and the closing display."""

from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language

from ..corpus import Document, read_annotated
from ..evaluation.report import as_table
from ..pipelines import annotate, linker_of, load_pipeline, new_pipeline, save_pipeline
from ..store import read_json
from ..terminology import read_terminology
from ..text.sections import find_sections, section_at
from ..training.sources import Sources, ruler_terms
from .datasets import BUILT_IN
from .preparation import terminology_in


def _unannotated_sections(documents: Sequence[Document]) -> list[str]:
    """Medication lists are skipped, unless the corpus is about what they hold."""
    inside = total = 0
    for document in documents:
        sections = find_sections(document.text)
        places = [section_at(sections, mention.start) for mention in document.mentions]
        inside += sum(section is not None and section.category == "medications" for section in places)
        total += len(places)
    return [] if inside > 0.02 * total else ["medications"]


def dictionary(folder: Path, output: Path) -> None:
    """Learn the ruler's terms."""
    sources = Sources(read_terminology(terminology_in(folder)), read_annotated([folder / "train.jsonl"]))
    settings = read_json(folder / "dataset.json")
    terms = ruler_terms(sources, settings["names"], settings["by_section"])
    nlp = new_pipeline(terms)
    nlp.add_pipe("medlink_merge", config={"skip_sections": _unannotated_sections(sources.train)})
    save_pipeline(nlp, output)
    print(f"The dictionary has {len(terms):,} terms.")


def assemble(tagger: Path, ruler: Path, linker: Path, output: Path) -> None:
    """Join the parts."""
    nlp = new_pipeline()
    nlp.add_pipe("medlink_sections")
    rules, tags, source = map(load_pipeline, (ruler, tagger, linker))
    for part, names in [(rules, ["medlink_ruler"]), (tags, tags.pipe_names), (rules, ["medlink_merge"])]:
        for name in names:
            nlp.add_pipe(name, source=part)
    nlp.add_pipe("medlink", source=source)
    nlp.meta.update(name=f"medlink_{output.name}", held_out=source.meta["held_out"])
    save_pipeline(nlp, output)


def _example(nlp: Language, dataset: str, corpus: Path) -> Document:
    """A test document. A user's own may be about a patient, so a note is made up from concepts' names."""
    if dataset in BUILT_IN:
        return read_annotated([corpus])[0]
    terminology = linker_of(nlp).terminology
    names = [concept.name.lower() for concept in terminology.concepts[:: max(1, len(terminology) // 3)][:3]]
    return Document("example", f"The patient has a history of {' and of '.join(names)}.")


def show(pipeline: Path, scores: Path, corpus: Path) -> None:
    """Print the scores and one linked note."""
    print(as_table(read_json(scores)))
    if pipeline.name == "hpo":
        print("\nThese notes are synthetic and model-labelled: the scores are a smoke check, not a result.")
    nlp = load_pipeline(pipeline)
    example = _example(nlp, pipeline.name, corpus)
    ((_, entities),) = annotate(nlp, [example])
    print(f"\n{example.text}\n")
    for entity in entities:
        concept = f"{entity['concept_id']} {entity['concept_name']}" if entity["concept_id"] else "NIL"
        print(f"  {entity['text']:<36} {entity['score']:.2f}  {concept}")
    print(f"\nLoad the pipeline with spacy.load({pipeline.as_posix()!r}).")
