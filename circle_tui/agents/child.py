"""An agent's process, which ends with everything it started, however Circle itself ends."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

GRACE_SECONDS = 1.0
MAX_LINE = 64 * 2**20
_LAST_WORDS = 16_000
_LINEAGE = "CIRCLE_LINEAGE"
# It is told the agent's process group, then that the agent has ended. If its input closes first,
# Circle was killed. Agents run commands in groups of their own, which only $0, a variable that
# they inherit, gives away.
_WATCHDOG = """
if read group && ! read ended; then
    kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group"
fi
for file in $(grep -lsF "$0" /proc/[0-9]*/environ); do
    process=${file#/proc/}; kill -s KILL "${process%/environ}"
done
"""


class Child(SubprocessStreamProtocol):
    """`last_words` is the end of its standard error."""

    process: Process

    def __init__(self, watchdog: asyncio.StreamWriter) -> None:
        super().__init__(2**20, asyncio.get_running_loop())
        self.last_words = b""
        self.exited = asyncio.Event()
        self._watchdog = watchdog
        self._line = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.process = Process(transport, self, asyncio.get_running_loop())
        self._watchdog.write(b"%d\n" % self.process.pid)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes) and self.stdout
        if fd == 2:
            self.last_words = (self.last_words + data)[-_LAST_WORDS:]
        elif self._line <= MAX_LINE:
            super().pipe_data_received(fd, data)
            self._line = len(data.rpartition(b"\n")[2]) + self._line * (b"\n" not in data)
            if self._line > MAX_LINE:  # its reader would hold all of it, however long
                self.stdout.feed_eof()

    def process_exited(self) -> None:
        self.signal(signal.SIGKILL)  # what it left running would keep its output open for ever
        if not self._watchdog.is_closing():
            self._watchdog.write(b"\n")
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
    lineage = os.urandom(16).hex()
    async with _watchdog(f"{_LINEAGE}={lineage}") as watchdog:
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            partial(Child, watchdog),
            *command,
            cwd=folder,
            env={**environment, _LINEAGE: lineage},
            start_new_session=True,
        )
        try:
            yield child
        finally:
            try:
                await _asked_to_end(child)
            finally:
                child.signal(signal.SIGKILL)
                await child.ends_within(GRACE_SECONDS)
                transport.close()


@asynccontextmanager
async def _watchdog(variable: str) -> AsyncIterator[asyncio.StreamWriter]:
    process = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WATCHDOG, variable),
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    assert process.stdin
    try:
        yield process.stdin
    finally:
        process.stdin.close()
        await process.wait()


async def _asked_to_end(child: Child) -> None:
    """The end of its input comes first, so that it can save its session."""
    if child.stdin:
        child.stdin.close()
    if not await child.ends_within(GRACE_SECONDS / 2):
        child.signal(signal.SIGTERM)
        await child.ends_within(GRACE_SECONDS)
