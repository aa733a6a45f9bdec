"""An agent's process, which ends with everything it started, however Circle itself ends."""

import asyncio
import os
import signal
import subprocess
from asyncio.subprocess import Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

GRACE_SECONDS = 1.0
_LAST_WORDS = 16_000
# Its input is a pipe from Circle, which the system closes even when Circle is killed.
_WATCHDOG = (
    'read group && { read _; kill -s TERM -- "-$group"; sleep 1; kill -s KILL -- "-$group"; }'
)


class Child(SubprocessStreamProtocol):
    """`last_words` is the end of its standard error."""

    process: Process

    def __init__(self) -> None:
        super().__init__(2**20, asyncio.get_running_loop())
        self.last_words = b""
        self.exited = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.process = Process(transport, self, asyncio.get_running_loop())

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self.last_words = (self.last_words + data)[-_LAST_WORDS:]
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        self.signal(signal.SIGKILL)  # what it left running would keep its output open for ever
        self.exited.set()
        super().process_exited()

    def signal(self, number: int) -> None:
        if not self.exited.is_set():  # afterwards the number may be another group's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)

    async def ends_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.exited.wait(), seconds)
        return self.exited.is_set()


@asynccontextmanager
async def started(
    command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> AsyncIterator[Child]:
    """Raises OSError if it cannot be started."""
    with _watchdog() as watchdog:
        try:
            transport, child = await asyncio.get_running_loop().subprocess_exec(
                Child, *command, cwd=folder, env=environment, start_new_session=True
            )
            try:
                assert watchdog.stdin and child.stdin
                watchdog.stdin.write(b"%d\n" % child.process.pid)
                yield child
            finally:
                try:
                    await _asked_to_end(child)
                finally:
                    child.signal(signal.SIGKILL)
                    await child.ends_within(GRACE_SECONDS)
                    transport.close()
        finally:
            watchdog.kill()


def _watchdog() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )


async def _asked_to_end(child: Child) -> None:
    """The end of its input comes first, so that it can save its session."""
    if child.stdin:
        child.stdin.close()
    if not await child.ends_within(GRACE_SECONDS / 2):
        child.signal(signal.SIGTERM)
        await child.ends_within(GRACE_SECONDS)
