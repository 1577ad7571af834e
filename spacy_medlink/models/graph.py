"""A BERT-like network as an int8 graph for ONNX Runtime.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, which makes a vector depend on
its neighbours. Here each word piece has a scale of its own. A batch has one length, and so needs no mask.
"""

from collections.abc import Mapping
from typing import Any

import numpy

_LAYOUTS = ("bert", "roberta", "xlm-roberta", "camembert")
_CONTRIB = "com.microsoft"


def is_supported(config: Any) -> bool:
    is_absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    # Beyond BERT-large, a graph would outgrow the 2 GB that its file format allows.
    return (
        config.model_type in _LAYOUTS
        and is_absolute
        and config.hidden_act == "gelu"
        and config.hidden_size <= 1024
    )


class _Builder:
    def __init__(self, weights: Mapping[str, numpy.ndarray], config: Any) -> None:
        import onnx

        self.onnx, self.weights, self.config = onnx, weights, config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Inputs are the names of earlier results, or constants."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constant = self.onnx.numpy_helper.from_array(numpy.asarray(value), f"c{len(self.constants)}")
                self.constants.append(constant)
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        outputs = [f"n{len(self.nodes)}.{n}" for n in range(n_outputs)]
        self.nodes.append(self.onnx.helper.make_node(kind, names, outputs, **attributes))
        return outputs if n_outputs > 1 else outputs[0]

    def product(self, rows: str, weight: numpy.ndarray) -> str:
        # Seven bits, since AVX2 adds pairs of products in 16 bits and would overflow with eight.
        scales = numpy.maximum(numpy.abs(weight).max(axis=1), 1e-12).astype("f") / 63
        quantised = numpy.round(weight / scales[:, None]).astype("int8").T.copy()
        peaks = self.node(
            "Max", self.node("ReduceMax", self.node("Abs", rows), axes=[-1]), numpy.float32(1e-12)
        )
        step, zero = numpy.float32(1 / 127), numpy.uint8(128)
        integers = self.node("QuantizeLinear", self.node("Div", rows, peaks), step, zero)
        result = self.node("MatMulIntegerToFloat", integers, quantised, step, scales, zero, domain=_CONTRIB)
        return self.node("Mul", result, peaks)

    def embeddings(self) -> str:
        tables = {
            name: self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        }
        first = 0 if self.config.model_type == "bert" else self.config.pad_token_id + 1
        words = self.node("Cast", self.node("Gather", tables["word"].astype("float16"), "input_ids"), to=1)
        placed = self.node("Add", words, self.node("Gather", tables["position"][first:], "position_ids"))
        summed = self.node("Add", placed, self.node("Gather", tables["token_type"], "token_type_ids"))
        norm = (self.weights[f"embeddings.LayerNorm.{name}"] for name in ("weight", "bias"))
        return self.node("LayerNormalization", summed, *norm, epsilon=self.config.layer_norm_eps)

    def layer(self, rows: str, number: int) -> str:
        def weight(name: str) -> numpy.ndarray:
            return self.weights[f"encoder.layer.{number}.{name}"]

        def output(inner: str, skipped: str, name: str) -> str:
            rest = (weight(f"{name}.{part}") for part in ("LayerNorm.weight", "LayerNorm.bias", "dense.bias"))
            product = self.product(inner, weight(f"{name}.dense.weight"))
            epsilon = self.config.layer_norm_eps
            return self.node(
                "SkipLayerNormalization", product, skipped, *rest, epsilon=epsilon, domain=_CONTRIB
            )

        weights, biases = (
            numpy.concatenate([weight(f"attention.self.{name}.{part}") for name in ("query", "key", "value")])
            for part in ("weight", "bias")
        )
        parts = self.node("Split", self.product(rows, weights), axis=-1, n_outputs=3)
        heads = self.config.num_attention_heads
        attended = self.node("MultiHeadAttention", *parts, biases, num_heads=heads, domain=_CONTRIB)
        rows = output(attended, rows, "attention.output")
        inner = self.product(rows, weight("intermediate.dense.weight"))
        return output(
            self.node("BiasGelu", inner, weight("intermediate.dense.bias"), domain=_CONTRIB), rows, "output"
        )


def export(weights: Mapping[str, numpy.ndarray], config: Any) -> bytes:
    """The graph from `input_ids`, `position_ids` (from 0) and `token_type_ids` to the last layer."""
    builder = _Builder(weights, config)
    rows, helper, types = builder.embeddings(), builder.onnx.helper, builder.onnx.TensorProto
    for number in range(config.num_hidden_layers):
        rows = builder.layer(rows, number)
    names = ("input_ids", "position_ids", "token_type_ids")
    inputs = [helper.make_tensor_value_info(name, types.INT64, ["batch", "length"]) for name in names]
    outputs = [helper.make_tensor_value_info(rows, types.FLOAT, ["batch", "length", config.hidden_size])]
    graph = helper.make_graph(builder.nodes, "encoder", inputs, outputs, builder.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
