"""Downloading a model and converting it, as a program: `python -m … SOURCE TARGET`.

In a process of its own, it cannot freeze the app, keeps no memory, and ends when Circle does.
The last line it prints on failing is the cause.
"""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

from safetensors import safe_open
from tokenizers import Tokenizer

from circle_tui.services.meaning import places
from circle_tui.services.meaning.conversion import convert

SMALL_FILES = (
    "tokenizer.json",
    "config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)


def prepare(source: str, target: Path) -> None:
    """`source` is an absolute path, or a name on the model hub."""
    folder = Path(source) if Path(source).is_absolute() else download(source)
    signal.signal(signal.SIGTERM, lambda *_how: sys.exit(1))  # so that the draft is cleared away
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as aside:
        draft = Path(aside)
        graph = places.graph_in(folder)
        (draft / "model.onnx").write_bytes(graph.read_bytes() if graph else convert(folder))
        # The graph comes last, since it is the sign that a folder is ready.
        for name in (*SMALL_FILES, "model.onnx"):
            if name in SMALL_FILES:
                if not (folder / name).exists():
                    continue
                shutil.copyfile(folder / name, draft / Path(name).name)
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / Path(name).name).replace(target / name)


def download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    for weights in ("model.safetensors", *places.GRAPHS):
        files = [*SMALL_FILES, weights]
        folder = Path(snapshot_download(name, allow_patterns=files))
        if (folder / weights).exists():
            if _is_damaged(folder):  # the client trusts whatever is in its cache
                snapshot_download(name, allow_patterns=files, force_download=True)
            return folder
    raise ValueError("it has neither model.safetensors nor model.onnx")


def _is_damaged(folder: Path) -> bool:
    try:
        if (file := folder / "tokenizer.json").exists():
            Tokenizer.from_file(file)
        if (file := folder / "model.safetensors").exists():
            safe_open(file, "numpy")
    except Exception:  # noqa: BLE001 - the tokenizer's errors have no class of their own
        return True
    return False


if __name__ == "__main__":
    try:
        prepare(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # noqa: BLE001 - whatever it is, the caller reports it
        print(*str(error).split())
        sys.exit(1)
