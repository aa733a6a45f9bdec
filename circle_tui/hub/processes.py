"""Running a Hub as a program: one or more processes on one socket, until a signal."""

import asyncio
import logging
import multiprocessing
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import closing

from circle_tui.hub.server import Hub, listen, serving, url_of


def serve(
    open_hub: Callable[[], Hub],
    host: str,
    port: int,
    workers: int,
    ready: Callable[[str], None],
) -> None:
    """This process is the first worker. It migrates the database before it starts the others."""
    with listen(host, port) as listener, closing(open_hub()) as hub:
        spawn = multiprocessing.get_context("spawn")
        others = [
            spawn.Process(target=_work, args=(open_hub, listener), daemon=True)
            for _n in range(workers - 1)
        ]
        for process in others:
            process.start()
        asyncio.run(_until_signalled(hub, listener, lambda: ready(url_of(listener))))
        for process in others:
            process.terminate()
        for process in others:
            process.join()


def _work(open_hub: Callable[[], Hub], listener: socket.socket) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with closing(open_hub()) as hub:
        asyncio.run(_until_signalled(hub, listener, lambda: None))


def _stop_with_parent() -> None:
    """A worker that outlived a killed Hub would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


async def _until_signalled(hub: Hub, listener: socket.socket, ready: Callable[[], None]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(number: int, frame: object) -> None:
        if not stop.is_set():
            loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    async with serving(hub, listener, log_level=logging.WARNING):
        ready()
        await stop.wait()
