"""Ways to finish a path that is being typed."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from circle_tui.screens.commands import Completes
from circle_tui.services.home import Home
from circle_tui.services.knowledge import browse, memory

MOST = 50


async def paths(home: Home, completes: Completes, start: str) -> list[str]:
    """A folder ends in `/`."""
    if completes == "item":
        found = await browse.complete(home, start, MOST)
        return [item.path + "/" * (item.kind == "folder") for item in found]
    if completes == "memory":
        names = (item.name for item in (await memory.personal(home)).items)
        return [name for name in names if name.casefold().startswith(start.casefold())]
    return await asyncio.to_thread(_files, start) if completes == "file" else []


def local_path(typed: str) -> Path:
    """A path dropped on a terminal arrives in quotes."""
    return Path(os.path.expanduser(typed.strip("'\"")))  # noqa: PTH111 - Path's raises on `~typo`


def _files(start: str) -> list[str]:
    folder, slash, name = start.rpartition("/")
    with suppress(OSError, ValueError), os.scandir(local_path(folder + slash)) as here:
        return sorted(
            folder + slash + entry.name + "/" * entry.is_dir()
            for entry in here
            if entry.name.startswith(name) and (name or not entry.name.startswith("."))
        )[:MOST]
    return []
