"""The two models: one gives a text a vector, and one judges how well a passage answers."""

import hashlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.meaning import places

Vector = NDArray[np.float32]

THREADS = min(os.cpu_count() or 1, 8)
MOST_TOKENS = 256
MOST_CHARACTERS = 4000
# English models know about 30,000 pieces of words, and multilingual ones four to eight times that.
MULTILINGUAL_VOCABULARY = 100_000
GIBBERISH = ("qzx vkj", "hjkw", "wrtplk mnbv", "fgsd", "oiuyx zblarg")
_LETTER = re.compile(r"[^\W\d_]")
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")


class Model:
    """Runs one text on one core, so several threads may share it."""

    def __init__(self, name: str, folder: Path) -> None:
        graph = places.graph_in(folder)
        if not graph:
            raise CircleError("no_model", _("The model {name} is missing.").format(name=name))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, and must not be printed over the app
        self.name, self.folder = name, folder
        try:
            self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            self.tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        except Exception as error:
            told = _("The model {name} cannot be read. {cause}").format(name=name, cause=error)
            raise CircleError("no_model", told) from error
        self.inputs = [each.name for each in self.session.get_inputs()]
        with graph.open("rb") as file:
            file.seek(graph.stat().st_size // 2)  # among the weights
            self.identity = f"{name}@{hashlib.sha256(file.read(1 << 20)).hexdigest()[:16]}"

    def run(self, ids: list[int], types: list[int]) -> Any:
        given = {"input_ids": ids, "token_type_ids": types, "attention_mask": [1] * len(ids)}
        feed = {name: np.array([given[name]], np.int64) for name in self.inputs}
        return self.session.run(None, feed)[0][0]

    def setting(self, file: str, name: str) -> Any:
        path = self.folder / file
        return json.loads(path.read_bytes()).get(name) if path.exists() else None


class Embedder(Model):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        # Past the length that it was trained on, a model's vectors get much worse.
        trained = self.setting("sentence_bert_config.json", "max_seq_length") or MOST_TOKENS
        self._window = min(trained, MOST_TOKENS) - 2
        self._by_first = self.setting("1_Pooling/config.json", "pooling_mode_cls_token")
        self._wants_role = bool(re.search(r"\be5\b", Path(name).name))
        # What a model does not know it puts in one region, close to short and vague passages.
        self.nonsense = _unit(sum(self.vector(text, "query") for text in GIBBERISH))
        self.width = len(self.nonsense)

    def vector(self, text: str, role: str) -> Vector:
        """Of length one. A long text gets the mean of its windows, so all of it counts."""
        text = f"{role}: {text}" if self._wants_role else text
        encoded = self.tokenizer.encode(text[:MOST_CHARACTERS], padding=None, truncation=None)
        first, *inside, last = encoded.ids
        windows = np.array_split(inside, max(1, -(-len(inside) // self._window)))
        total = np.sum([self._pooled([first, *window, last]) for window in windows], axis=0)
        return _unit(total)

    def _pooled(self, ids: list[int]) -> Vector:
        tokens = self.run(ids, [0] * len(ids))
        if tokens.ndim != 2:
            told = _("{name} is not an embedding model.").format(name=self.name)
            raise CircleError("no_model", told)
        return _unit(tokens[0] if self._by_first else tokens.mean(axis=0))


class Reranker(Model):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self._multilingual = self.tokenizer.get_vocab_size() > MULTILINGUAL_VOCABULARY
        self._score(("", ""))

    def reads(self, text: str) -> bool:
        """An English model makes nonsense of other scripts. A stray symbol or name is no matter."""
        return self._multilingual or (
            10 * len(_NOT_LATIN.findall(text)) <= len(_LETTER.findall(text))
        )

    def scores(self, query: str, passages: list[str]) -> list[float]:
        with ThreadPoolExecutor(THREADS) as threads:
            return list(threads.map(self._score, ((query, each) for each in passages)))

    def _score(self, pair: tuple[str, str]) -> float:
        texts = [text[:MOST_CHARACTERS] for text in pair]
        cut = Truncation(max_length=MOST_TOKENS)
        encoded = self.tokenizer.encode(texts, padding=None, truncation=cut)
        score = self.run(encoded.ids, encoded.type_ids)
        if score.size != 1:
            raise CircleError("no_model", _("{name} is not a reranker.").format(name=self.name))
        return float(score.item())


def _unit(vector: Any) -> Vector:
    unit: Vector = (vector / max(np.linalg.norm(vector), 1e-12)).astype(np.float32)
    return unit
