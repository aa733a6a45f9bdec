"""Where a model's files are, by the name that a setting gives."""

import hashlib
import re
from pathlib import Path

import platformdirs

from circle_tui.services.paths import expanded

GRAPHS = ("model.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx")


def own_folder(name: str, home: Path) -> Path | None:
    """None for a name on the model hub. A relative path starts at the home."""
    path = home / expanded(name)
    return path if path.is_dir() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) else None


def ready_folder(name: str, home: Path) -> Path:
    """A folder that has a graph is used where it is. Anything else has a copy in the cache."""
    source = name
    if own := own_folder(name, home):
        weights = own / "model.safetensors"
        if graph_in(own) or not weights.exists():
            return own
        source = f"{own} {weights.stat().st_mtime_ns}"
    digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:12]
    cache = platformdirs.user_cache_path("circle", appauthor=False)
    return cache / "models" / f"{Path(name).name}-{digest}"


def graph_in(folder: Path) -> Path | None:
    return next((folder / name for name in GRAPHS if (folder / name).is_file()), None)
