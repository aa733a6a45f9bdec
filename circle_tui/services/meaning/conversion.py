"""A BERT's published weights as an ONNX graph of one-byte weights.

Many publishers offer only safetensors, and the usual exporters need PyTorch. The graph takes one
text at a time: there is no padding to mask, and a text's result never depends on its batch.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

FAMILIES = ("bert", "roberta", "xlm-roberta")
_FUSED = "com.microsoft"


def convert(folder: Path) -> bytes:
    """It gives each token's vector or, for a model with a classifier, the text's score."""
    config = json.loads((folder / "config.json").read_bytes())
    family = config["model_type"]
    if family not in FAMILIES or config["hidden_act"] != "gelu":
        raise ValueError(f"a `{family}` model has to come with a model.onnx")
    graph = _Graph(load_file(folder / "model.safetensors"), config["layer_norm_eps"])
    # RoBERTa counts positions from just after its padding token.
    x = graph.embeddings(0 if family == "bert" else config["pad_token_id"] + 1)
    for n in range(config["num_hidden_layers"]):
        x = graph.layer(x, f"encoder.layer.{n}", config["num_attention_heads"])
    if "classifier.weight" in graph.weights:
        x = graph.classifier(x, "pooler.dense", "classifier")
    elif "classifier.out_proj.weight" in graph.weights:
        x = graph.classifier(x, "classifier.dense", "classifier.out_proj")
    data: bytes = graph.model(x).SerializeToString()
    return data


class _Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, weights: dict[str, Any], epsilon: float) -> None:
        self.weights = {
            name.removeprefix("bert.").removeprefix("roberta."): value.astype("f", copy=False)
            for name, value in weights.items()
        }
        self.epsilon = epsilon
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def embeddings(self, first_position: int) -> str:
        words, scales = _in_bytes(self.weights["embeddings.word_embeddings.weight"], 127)
        x = self.op("Cast", self.op("Gather", words, "input_ids"), to=TensorProto.FLOAT)
        x = self.op("Mul", x, self.op("Gather", scales[:, None], "input_ids"))
        types = self.weights["embeddings.token_type_embeddings.weight"]
        x = self.op("Add", x, self.op("Gather", types, "token_type_ids"))
        positions = self.weights["embeddings.position_embeddings.weight"][first_position:]
        length = self.op("Shape", "input_ids", start=1)
        x = self.op("Add", x, self.op("Slice", positions, np.zeros(1, np.int64), length))
        return self.normalised(x, "embeddings")

    def layer(self, x: str, name: str, heads: int) -> str:
        views = [self.dense(x, f"{name}.attention.self.{v}") for v in ("query", "key", "value")]
        attended = self.op("MultiHeadAttention", *views, domain=_FUSED, num_heads=heads)
        x = self.joined(x, attended, f"{name}.attention.output")
        wide = self.op("Gelu", self.dense(x, f"{name}.intermediate.dense"), domain=_FUSED)
        return self.joined(x, wide, f"{name}.output")

    def classifier(self, x: str, hidden: str, last: str) -> str:
        first_token = self.op("Gather", x, np.array(0, np.int64), axis=1)
        return self.dense(self.op("Tanh", self.dense(first_token, hidden)), last)

    def joined(self, x: str, branch: str, name: str) -> str:
        return self.normalised(self.op("Add", x, self.dense(branch, f"{name}.dense")), name)

    def normalised(self, x: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def dense(self, x: str, name: str) -> str:
        # Seven bits: with eight, the sums overflow on x86 processors that lack VNNI.
        rows, scales = _in_bytes(self.weights[f"{name}.weight"], 63)
        bias = self.weights[f"{name}.bias"]
        return self.op("DynamicQuantizeMatMul", x, rows.T, scales, "", bias, domain=_FUSED)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def model(self, result: str) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)


def _in_bytes(rows: Any, most: int) -> tuple[Any, Any]:
    """Whole numbers up to `most`, and the scale of each row."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / np.float32(most)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales
