import json
import os
import re
import shlex
import shutil
import string
import subprocess
import sys
from types import SimpleNamespace

import pytest
import spacy
import torch
from helpers import NOTES, ROOT, TERMS, medlink, pipeline
from transformers import BertConfig, BertModel
from typer.main import get_command
from weasel.util import load_project_config

from spacy_medlink.cli import main as cli
from spacy_medlink.workflow import __main__ as workflow


def spacy_main(arguments):
    return get_command(spacy.cli.app)(arguments, standalone_mode=False)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """No test touches the user's own cache."""
    os.environ["MEDLINK_CACHE"] = str(path := tmp_path_factory.mktemp("cache"))
    return path


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A real BERT of one small layer, with random weights and the test data's words."""
    folder = tmp_path_factory.mktemp("tiny_model")
    letters = string.ascii_lowercase + string.digits
    words = re.findall(r"[a-z]{2,}", (TERMS.read_text("utf-8") + NOTES.read_text("utf-8")).lower())
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = [*special, *letters, *string.punctuation, *(f"##{c}" for c in letters), *sorted(set(words))]
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    tokenizer = {"tokenizer_class": "BertTokenizer", "do_lower_case": True, "model_max_length": 128}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=128, **sizes))
    # Words then outweigh positions, so that texts with common words have similar vectors.
    model.embeddings.word_embeddings.weight.data *= 10
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def nlp():
    """Ruler and linker with the default encoder. Tests must not change it."""
    return pipeline()


@pytest.fixture(scope="session")
def built(tmp_path_factory, tiny_model):
    """The folder that `medlink build` makes from the test data."""
    folder = tmp_path_factory.mktemp("built") / "pipeline"
    medlink("build", TERMS, "--train", NOTES, "--names", "-o", folder, "--set", f"encoder.model={tiny_model}")
    return folder


@pytest.fixture(scope="session")
def project(tmp_path_factory, tiny_model):
    """A copy of the project in which the workflow has run on the test data, and a way to run it again."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "project.yml", folder)
    shutil.copytree(ROOT / "configs", folder / "configs")
    schedule = {"initial_rate": 0.003, "warmup_steps": 5}
    changes = {
        "components": {"medlink_ner": {"window": 24, "overlap": 8, "model": {"name": tiny_model}}},
        "training": {"max_steps": 120, "eval_frequency": 119, "optimizer": {"learn_rate": schedule}},
    }
    ner = spacy.util.load_config(folder / "configs" / "ner.cfg").merge(changes)
    ner.to_disk(folder / "tiny ner.cfg", interpolate=False)
    # The classifier of Ji et al. is never dropped, so the pipeline is sure to have every part.
    (folder / "tiny.cfg").write_text(
        f"[encoder]\nmodel = {json.dumps(tiny_model)}\n[decision]\nscore = reranker\n"
        "[reranker_training]\nepochs = 30\nlearn_rate = 0.003\n"
    )
    settings = {"dataset": "mine", "terminology": TERMS, "train": NOTES, "dev": NOTES, "test": NOTES}
    settings |= {"ner_config": "tiny ner.cfg", "linker_config": "tiny.cfg"}

    def run(name, **more):
        options = [part for key, value in (settings | more).items() for part in (f"--vars.{key}", value)]
        command = [sys.executable, "-m", "spacy", "project", "run", name, folder, *options]
        return subprocess.check_output(command, text=True)

    def run_here(name, **more):
        """The same commands in this process, which saves importing torch for each."""
        config = load_project_config(
            folder, overrides={f"vars.{k}": str(v) for k, v in (settings | more).items()}
        )
        scripts = {command["name"]: command["script"] for command in config["commands"]}
        programs = {"spacy_medlink": cli.main, "spacy_medlink.workflow": workflow.main, "spacy": spacy_main}
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            for line in (line for step in config["workflows"].get(name, [name]) for line in scripts[step]):
                _, _, module, *arguments = shlex.split(line)
                assert not programs[module](arguments)

    return SimpleNamespace(folder=folder, run=run, run_here=run_here, printed=run("all"))


@pytest.fixture(scope="session")
def trained(project):
    """The folder of a pipeline with a tagger, a ruler and a linker with its reranker."""
    return project.folder / "pipelines" / "mine"
