"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """With `~` filled in. pathlib's own fails on a name such as `~draft.md`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real(path: str | Path) -> Path:
    """Also absolute, and with every link followed."""
    return Path(os.path.realpath(expanded(path)))
