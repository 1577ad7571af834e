"""The span tagger's network: a transformer, a linear layer and, as a CRF, transition scores."""

from collections.abc import Sequence
from itertools import chain as concatenated
from pathlib import Path
from typing import Any, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Linear, Model, chain, get_torch_default_device, noop, reduce_mean, to_numpy, with_array
from thinc.types import Floats2d

from .lora import LoraSettings, add_adapters, four_bit_options
from .network import Network
from .packing import Packed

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
    transitions: Model = Model("transitions", noop()._func, params={"W": None})
    pooling = [split_trf_batch(), trfs2arrays(reduce_mean(), 1.0)]
    layers: list[Any] = [transformer, *pooling, with_array(output), transitions]
    model: Model = chain(*layers)
    for ref, layer in {"transformer": transformer, "output": output, "transitions": transitions}.items():
        model.set_ref(ref, layer)
    model.attrs.update(crf=crf, lora=None if lora is None else LoraSettings(**lora))
    return model


def _allocate_head(model: Tagger, network: Network, n_tags: int) -> None:
    output = model.get_ref("output")
    output.set_dim("nI", network.about["width"])
    output.set_dim("nO", n_tags)
    output.initialize()
    model.get_ref("transitions").set_param("W", model.ops.alloc2f(n_tags, n_tags))


def initialize_tagger(model: Tagger, n_tags: int) -> Network:
    lora, device = model.attrs["lora"], get_torch_default_device()
    options = four_bit_options(device) if lora and lora.four_bit and device.type == "cuda" else {}
    network = Network(model.get_ref("transformer").attrs["name"], **options)
    _allocate_head(model, network, n_tags)
    # Most words are outside any mention. Left to learn that, the network gives all words one vector.
    cast(Any, model.get_ref("output").get_param("b"))[0] = 3.0
    make_trainable(model, network)
    return network


def make_trainable(model: Tagger, network: Network) -> None:
    """Put the network's weights under spacy-transformers, which spaCy's optimizers can update."""
    from spacy_transformers.data_classes import HFObjects

    network.changed()
    transformer: Any = model.get_ref("transformer")
    if transformer.transformer is network.model:
        return
    transformer.attrs["has_transformer"] = False
    transformer.attrs["set_transformer"](transformer, HFObjects(*network.pretrained, None))
    # Half of a small model's weights, of which a corpus would move only the few that it uses.
    network.model.get_input_embeddings().requires_grad_(False)
    for name, module in network.model.named_modules():
        # Drawing the attention's dropout masks would take a third of the training time on a CPU.
        if name.endswith("attention.self.dropout"):
            module.p = 0.0
    if model.attrs["lora"]:
        add_adapters(network.model, model.attrs["lora"])


def tag_scores(
    model: Tagger, network: Network, passages: Sequence[Sequence[list[int]]]
) -> list[numpy.ndarray]:
    """What `model.predict` gives, on the fast runtime. A passage is the pieces of each of its words."""
    weights, bias = (to_numpy(model.get_ref("output").get_param(name)) for name in "Wb")
    first, last = network.about["cls"], network.about["sep"]

    def scores(hidden: numpy.ndarray, n: int) -> numpy.ndarray:
        sizes = numpy.array([len(word) for word in passages[n]])
        # Not a matrix product: BLAS would wake a second thread pool.
        pieces = numpy.einsum("ij,kj->ik", hidden[1:], weights)
        sums = numpy.vstack([numpy.zeros_like(bias), pieces.cumsum(axis=0, dtype=float)])
        ends = sizes.cumsum()
        return (sums[ends] - sums[ends - sizes]) / numpy.maximum(sizes, 1)[:, None] + bias

    return network.run([Packed([first, *concatenated(*words), last], range(0)) for words in passages], scores)


def transitions_of(model: Tagger) -> numpy.ndarray:
    return TRANSITION_SCALE * to_numpy(model.get_ref("transitions").get_param("W"))


def backprop_transitions(model: Tagger, gradient: numpy.ndarray) -> None:
    model.get_ref("transitions").inc_grad("W", model.ops.asarray2f(TRANSITION_SCALE * gradient))


def _head(model: Tagger) -> dict[str, tuple[Model, str]]:
    output, transitions = model.get_ref("output"), model.get_ref("transitions")
    return {"weights": (output, "W"), "bias": (output, "b"), "transitions": (transitions, "W")}


def save_tagger(model: Tagger, network: Network, path: Path) -> None:
    network.to_disk(path / "model")
    head: dict[str, Any] = {
        key: to_numpy(layer.get_param(name)) for key, (layer, name) in _head(model).items()
    }
    numpy.savez(path / _HEAD, **head)


def load_tagger(model: Tagger, path: Path) -> Network:
    network = Network(path / "model")
    with numpy.load(path / _HEAD, allow_pickle=False) as head:
        _allocate_head(model, network, len(head["bias"]))
        for key, (layer, name) in _head(model).items():
            layer.set_param(name, model.ops.asarray_f(head[key]))
    return network
