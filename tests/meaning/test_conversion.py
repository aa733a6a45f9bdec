"""The converted graph against a BERT written out plainly, on random weights."""

import json
import math

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import save_file

from circle_tui.services import meaning, settings
from circle_tui.services.meaning import places
from circle_tui.services.meaning.conversion import convert
from tests.meaning.conftest import WORDS, write_tokenizer
from tests.support import note

WIDTH, HEADS, LAYER = 16, 2, "encoder.layer.0"


def write_bert(folder, family="bert", head=()):
    random, weights = np.random.default_rng(0), {}

    def add(name, *shape):
        weights[name] = random.normal(0, 0.3, shape).astype(np.float32)

    for name, rows in [("word", len(WORDS)), ("position", 300), ("token_type", 2)]:
        add(f"embeddings.{name}_embeddings.weight", rows, WIDTH)
    for name in ("embeddings", f"{LAYER}.attention.output", f"{LAYER}.output"):
        add(f"{name}.LayerNorm.bias", WIDTH)
        weights[f"{name}.LayerNorm.weight"] = 1 + weights[f"{name}.LayerNorm.bias"]
    inside = [f"attention.self.{view}" for view in ("query", "key", "value")]
    inside += [f"{name}.dense" for name in ("attention.output", "intermediate", "output")]
    for name in (*(f"{LAYER}.{name}" for name in inside), *head):
        rows = 1 if name in head[1:] else WIDTH
        add(f"{name}.weight", rows, WIDTH)
        add(f"{name}.bias", rows)
    write_tokenizer(folder)
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": family, "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    config |= {"num_hidden_layers": 1, "num_attention_heads": HEADS, "pad_token_id": 1}
    (folder / "config.json").write_text(json.dumps(config))
    return weights


def plainly(weights, ids, types, first_position, head):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalised(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "token_type": types, "position": np.arange(len(ids)) + first_position}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
    x = normalised(x, "embeddings")
    q, k, v = (
        dense(x, f"{LAYER}.attention.self.{view}").reshape(len(ids), HEADS, -1).swapaxes(0, 1)
        for view in ("query", "key", "value")
    )
    attention = np.exp(q @ k.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS))
    mixed = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
    x = x + dense(mixed, f"{LAYER}.attention.output.dense")
    x = normalised(x, f"{LAYER}.attention.output")
    wide = dense(x, f"{LAYER}.intermediate.dense")
    wide = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    x = normalised(x + dense(wide, f"{LAYER}.output.dense"), f"{LAYER}.output")
    return dense(np.tanh(dense(x[0], head[0])), head[1]) if head else x


@pytest.mark.parametrize(
    ("family", "first_position", "head"),
    [
        ("bert", 0, ()),
        ("bert", 0, ("pooler.dense", "classifier")),
        ("xlm-roberta", 2, ("classifier.dense", "classifier.out_proj")),
    ],
)
def test_it_computes_what_the_weights_say(tmp_path, family, first_position, head):
    weights = write_bert(tmp_path, family, head)
    ids, types = [1, 5, 3, 2, 9, 7, 2], [0, 0, 0, 0, 1, 1, 1]
    feed = {"input_ids": np.array([ids]), "token_type_ids": np.array([types])}
    [[result]] = onnxruntime.InferenceSession(convert(tmp_path)).run(None, feed)
    expected = plainly(weights, ids, types, first_position, head)
    np.testing.assert_allclose(result, expected, atol=0.15)
    assert np.abs(result - expected).mean() < 0.05


async def test_a_folder_of_weights_is_converted_and_a_damaged_copy_is_mended(
    home, open_machine, models
):
    write_bert(models / "bert")
    settings.change(home.path, "embedding_model", "../models/bert")
    await note(home, "/a.md", "car")
    assert await meaning.embed(home) == 1
    copy = places.ready_folder("../models/bert", home.path) / "model.onnx"
    good = copy.read_bytes()
    copy.write_bytes(good[:100])
    assert await meaning.embed(await open_machine("home")) == 0
    assert copy.read_bytes() == good
    assert not (models / "bert" / "model.onnx").exists()
