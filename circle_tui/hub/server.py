"""A Hub, and serving it on a socket."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn

from circle_tui.errors import CircleError
from circle_tui.hub import accounts
from circle_tui.hub.api import Api
from circle_tui.hub.database import Database
from circle_tui.hub.purge import finish_purges
from circle_tui.hub.settings import Settings
from circle_tui.i18n import _

__all__ = ["Hub", "Settings", "listen", "running", "serving", "url_of"]

GRACE_SECONDS = 10


class Hub:
    """Opens the database, creating or migrating it as needed. `app` is the ASGI application."""

    def __init__(
        self,
        data: Path,
        *,
        database: str | None = None,
        settings: Settings | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings or Settings()
        self.database = Database(data, database)
        finish_purges(self.database, patient=False)
        self._clock = clock
        self._api = Api(self.database, self.settings, clock)
        self.app = self._api.app
        self.watcher = self._api.watcher

    def add_user(self, name: str, *, admin: bool = False) -> str:
        """Create an account and return its token, which is not kept and cannot be shown again."""
        with self.database.writing() as connection:
            return accounts.add_user(
                connection, name, self._clock(), "admin" if admin else "member"
            )

    def add_token(self, name: str) -> str:
        with self.database.writing() as connection:
            return accounts.add_token(connection, name, self._clock())

    def close(self) -> None:
        self._api.close()
        self.database.close()


@asynccontextmanager
async def running(hub: Hub, host: str = "127.0.0.1", port: int = 0) -> AsyncIterator[str]:
    """Serve inside the current event loop, in silence, and yield the URL."""
    with listen(host, port) as listener:
        async with serving(hub, listener, log_level=logging.CRITICAL):
            yield url_of(listener)


@asynccontextmanager
async def serving(hub: Hub, listener: socket.socket, log_level: int) -> AsyncIterator[None]:
    config = uvicorn.Config(
        hub.app,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level=log_level,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = _Server(config)
    # The socket listens already, so an early caller only waits its turn.
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        with hub.watcher.dismissing():
            server.should_exit = True
            await task


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CircleError(
            "HUB_CANNOT_LISTEN",
            _("Cannot listen on {host}, port {port}: {cause}.").format(
                host=host, port=port, cause=cause
            ),
            _("Choose another --port or --host, or stop the program that is using it."),
        ) from error
    # Connections inherit this. Without it each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals belong to whoever runs the event loop
