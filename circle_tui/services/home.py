"""An open home, and how a plain function over a transaction becomes an async service."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from circle_tui import sqlite
from circle_tui.services.paths import expanded
from circle_tui.store.db import Db
from circle_tui.store.file import Store
from circle_tui.sync.tokens import Tokens
from circle_tui.sync.world import World

P = ParamSpec("P")
T = TypeVar("T")


class Home:
    """`world` is the clock, randomness and network that sync uses."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tokens = Tokens(path)
        self.team_copy = path / "team-memory.json"
        self.world = World()
        self.store = Store(path / "circle.db")


def locate(folder: Path | None = None, profile: str | None = None) -> Path:
    """The home that is `folder` or the person's default one, or else a profile's inside it."""
    if folder is None:
        import platformdirs

        folder = platformdirs.user_data_path("circle", appauthor=False)
    folder = expanded(folder).absolute()
    return folder / "profiles" / profile if profile else folder


@asynccontextmanager
async def open_home(path: Path | None = None) -> AsyncIterator[Home]:
    """The home at `path`, or the person's default one; made if it is not there yet."""
    sqlite.require("FTS5", "JSON")
    home = Home(locate(path))
    try:
        await home.store.open()
        yield home
    finally:
        await home.store.close()


def reads(
    work: Callable[Concatenate[Db, P], T],
) -> Callable[Concatenate[Home, P], Coroutine[Any, Any, T]]:
    @wraps(work)
    async def service(home: Home, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await home.store.read(work, *args, **kwargs)

    return service


def writes(
    work: Callable[Concatenate[Db, P], T],
) -> Callable[Concatenate[Home, P], Coroutine[Any, Any, T]]:
    @wraps(work)
    async def service(home: Home, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await home.store.write(work, *args, **kwargs)

    return service


@reads
def generation(db: Db) -> int:
    """A number that rises whenever any process changes an item. Cheap enough to poll."""
    return int(db.fact("generation"))
