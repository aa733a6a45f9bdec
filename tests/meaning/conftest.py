"""Tiny models that behave predictably, in folders of the test's own."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from circle_tui.services import settings
from circle_tui.services.meaning.models import Embedder

# The words of a line mean the same. Any other word means nothing.
CONCEPTS = [
    ["car", "automobile", "车"],
    ["cat", "kitten", "猫"],
    ["money", "cash"],
    ["rain", "drizzle"],
    ["decisive"],
]
WORDS = ["[UNK]", "[CLS]", "[SEP]", *(word for concept in CONCEPTS for word in concept)]


def write_tokenizer(folder):
    wordpiece = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    wordpiece |= {"max_input_chars_per_word": 100, "vocab": {w: n for n, w in enumerate(WORDS)}}
    flags = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", "strip_accents": None} | flags,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordPiece"} | wordpiece,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def write_model(folder, table, *, summed=False):
    """It looks each token up in `table`."""
    write_tokenizer(folder)
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])]
    if summed:
        nodes.append(helper.make_node("ReduceSum", ["tokens"], ["score"], axes=[1], keepdims=0))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(table, np.float32), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder


def write_embedder(folder, concepts=CONCEPTS):
    return write_model(folder, [[word in concept for concept in concepts] for word in WORDS])


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Turns search by meaning on for `home`. The reranker likes the word `decisive`."""
    monkeypatch.delenv("CIRCLE_MEANING")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder = tmp_path / "models"
    write_embedder(folder / "embedder")
    write_model(folder / "reranker", [[word == "decisive"] for word in WORDS], summed=True)
    (tmp_path / "home").mkdir(exist_ok=True)
    settings.change(tmp_path / "home", "embedding_model", str(folder / "embedder"))
    settings.change(tmp_path / "home", "rerank_model", str(folder / "reranker"))
    return folder


@pytest.fixture
def embedded(monkeypatch):
    """Every passage that goes through a model."""
    texts, vector = [], Embedder.vector

    def noting(self, text, role):
        if role == "passage":
            texts.append(text)
        return vector(self, text, role)

    monkeypatch.setattr(Embedder, "vector", noting)
    return texts
