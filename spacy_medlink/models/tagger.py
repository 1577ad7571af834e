"""The span tagger's network: a transformer, a linear layer and, as a CRF, transition scores."""

import copy
from pathlib import Path
from typing import Any, cast

import numpy
from safetensors.torch import save_file
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, chain, get_torch_default_device, noop, reduce_mean, to_numpy, with_array
from thinc.types import Floats2d

from .lora import LoraSettings, add_adapters, four_bit_options, merged_weights
from .runtime import load_pretrained

Tagger = Model[list[Doc], list[Floats2d]]
#: Transition scores must travel far from zero, and share the transformer's small learning rate.
TRANSITION_SCALE = 20
_HEAD = "head.npz"


@registry.architectures("spacy_medlink.Tagger.v1")
def build_tagger(name: str, crf: bool = True, lora: dict[str, Any] | None = None) -> Tagger:
    """Tag scores for each token of short documents, from the Hugging Face model `name`."""
    from spacy_transformers.layers import TransformerModel, split_trf_batch, trfs2arrays
    from spacy_transformers.span_getters import get_doc_spans

    transformer, output = TransformerModel(name, get_doc_spans), Linear()
    transitions: Model = Model("transitions", _identity, params={"W": None})
    pooling = [split_trf_batch(), trfs2arrays(reduce_mean(), 1.0)]
    layers: list[Any] = [transformer, *pooling, with_array(output), transitions]
    model: Model = chain(*layers)
    for ref, layer in {"transformer": transformer, "output": output, "transitions": transitions}.items():
        model.set_ref(ref, layer)
    model.attrs.update(crf=crf, lora=None if lora is None else LoraSettings(**lora))
    return model


def _identity(model: Model, scores: Any, is_train: bool) -> tuple[Any, Any]:
    return noop()(scores, is_train)


def _set_network(model: Tagger, tokenizer: Any, network: Any, n_tags: int) -> None:
    from spacy_transformers.data_classes import HFObjects

    transformer, output = model.get_ref("transformer"), model.get_ref("output")
    transformer.attrs["has_transformer"] = False
    transformer.attrs["set_transformer"](transformer, HFObjects(tokenizer, network, None))
    output.set_dim("nI", transformer.get_dim("nO"))
    output.set_dim("nO", n_tags)
    output.initialize()
    model.get_ref("transitions").set_param("W", model.ops.alloc2f(n_tags, n_tags))
    # Half of a small model's weights, of which a corpus would move only the few that it uses.
    network.get_input_embeddings().requires_grad_(False)
    for name, module in network.named_modules():
        # Drawing the attention's dropout masks would take a third of the training time on a CPU.
        if name.endswith("attention.self.dropout"):
            module.p = 0.0


def initialize_tagger(model: Tagger, n_tags: int) -> None:
    lora, device = model.attrs["lora"], get_torch_default_device()
    options = four_bit_options(device) if lora and lora.four_bit and device.type == "cuda" else {}
    tokenizer, network = load_pretrained(model.get_ref("transformer").attrs["name"], **options)
    _set_network(model, tokenizer, network, n_tags)
    if lora:
        add_adapters(network, lora)
    # Most words are outside any mention. Left to learn that, the network gives all words one vector.
    cast(Any, model.get_ref("output").get_param("b"))[0] = 3.0


def transitions_of(model: Tagger) -> numpy.ndarray:
    return TRANSITION_SCALE * to_numpy(model.get_ref("transitions").get_param("W"))


def backprop_transitions(model: Tagger, gradient: numpy.ndarray) -> None:
    model.get_ref("transitions").inc_grad("W", model.ops.asarray2f(TRANSITION_SCALE * gradient))


def _head(model: Tagger) -> dict[str, tuple[Model, str]]:
    output, transitions = model.get_ref("output"), model.get_ref("transitions")
    return {"weights": (output, "W"), "bias": (output, "b"), "transitions": (transitions, "W")}


def save_tagger(model: Tagger, path: Path) -> None:
    """A plain Hugging Face model, whatever way it was trained, and the head beside it."""
    transformer: Any = model.get_ref("transformer")
    config = copy.copy(transformer.transformer.config)
    vars(config).pop("quantization_config", None)
    config.save_pretrained(path)
    transformer.tokenizer.save_pretrained(path)
    save_file(merged_weights(transformer.transformer), path / "model.safetensors", {"format": "pt"})
    head = {key: to_numpy(layer.get_param(name)) for key, (layer, name) in _head(model).items()}
    numpy.savez(path / _HEAD, **head)


def load_tagger(model: Tagger, path: Path) -> None:
    with numpy.load(path / _HEAD, allow_pickle=False) as head:
        _set_network(model, *load_pretrained(path), len(head["bias"]))
        for key, (layer, name) in _head(model).items():
            layer.set_param(name, model.ops.asarray(head[key]))
