"""Making the vectors that are missing. No transaction is open while a model runs."""

import asyncio
import hashlib
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from filelock import FileLock, Timeout

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import settings
from circle_tui.services.home import Home
from circle_tui.services.meaning import passages, places
from circle_tui.services.meaning.engine import Engine, M
from circle_tui.services.meaning.models import THREADS, Embedder, Reranker
from circle_tui.services.meaning.table import packed
from circle_tui.store import vectors
from circle_tui.store.db import Db
from circle_tui.store.vectors import Embedded

# About this many passages are saved at once, and are all that an interruption loses.
BATCH = 64
DIGEST_BYTES = 8
TURN_SECONDS = 0.2


async def catch_up(
    home: Home, engine: Engine, progress: Callable[[int, int], None], *, background: bool
) -> int:
    """In the background it takes one core."""
    chosen, done = settings.load(home.path), 0
    embedder = await _ready(home, engine, Embedder, chosen.embedding_model, quiet=background)
    trouble = None
    try:
        if chosen.rerank_model:
            await _ready(home, engine, Reranker, chosen.rerank_model, quiet=background)
    except Exception as error:  # noqa: BLE001 - the vectors are of use without it
        trouble = error
    if await home.store.read(vectors.made_by) != embedder.identity:
        await home.store.write(vectors.adopt, embedder.identity)
    cores = asyncio.Semaphore(1 if background else THREADS)
    total = await home.store.read(vectors.count_waiting)

    async def look() -> int:
        left = await home.store.read(vectors.count_waiting)
        progress(max(total - left, 0), total)
        return left

    while await look():
        async with _turn(home, look):
            if await home.store.read(vectors.made_by) != embedder.identity:
                break  # another process has newer settings
            batch = await home.store.read(_batch)
            made = await asyncio.gather(*(_embedded(embedder, cores, *each) for each in batch))
            await home.store.write(vectors.keep, embedder.identity, made)
            done += len(made)
    if trouble:
        raise trouble
    return done


@asynccontextmanager
async def _turn(
    home: Home, meanwhile: Callable[[], Awaitable[object]] | None = None
) -> AsyncIterator[None]:
    """One process at a time does the work. The system frees the lock of one that dies."""
    lock = FileLock(home.path / "meaning.lock", timeout=0, mode=0o600)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            await asyncio.sleep(TURN_SECONDS)
            if meanwhile:
                await meanwhile()
    try:
        yield
    finally:
        lock.release()


def _batch(db: Db) -> list[tuple[Embedded, list[str]]]:
    batch, size = [], 0
    for each in vectors.waiting(db, BATCH):
        batch.append((each, texts := passages.texts(db, each.revision)))
        if (size := size + len(texts)) >= BATCH:
            break
    return batch


async def _embedded(
    embedder: Embedder, cores: asyncio.Semaphore, old: Embedded, texts: list[str]
) -> Embedded:
    had = dict(zip(_cut(old.digests, DIGEST_BYTES), _cut(old.data, embedder.width), strict=False))

    async def vector(text: str, digest: bytes) -> bytes:
        if digest in had:
            return had[digest]
        async with cores:
            return packed(await asyncio.to_thread(embedder.vector, text, "passage"))

    digests = [hashlib.blake2b(text.encode(), digest_size=DIGEST_BYTES).digest() for text in texts]
    data = await asyncio.gather(*map(vector, texts, digests))
    return old._replace(digests=b"".join(digests), data=b"".join(data))


def _cut(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


async def _ready(home: Home, engine: Engine, kind: type[M], name: str, *, quiet: bool) -> M:
    """The model, fetched first if the cache's copy is missing or damaged."""
    own, folder = places.own_folder(name, home.path), places.ready_folder(name, home.path)
    if own != folder:
        with suppress(Exception):
            return await asyncio.to_thread(engine.model, kind, name)
        async with _turn(home):
            with suppress(Exception):  # whoever had the turn may have fetched it
                return await asyncio.to_thread(engine.model, kind, name)
            await _fetch(str(own or name), str(folder), quiet=quiet)
    return await asyncio.to_thread(engine.model, kind, name)


async def _fetch(source: str, target: str, *, quiet: bool) -> None:
    # -P keeps the current folder, which may be anybody's project, out of the import path.
    command = sys.executable, "-P", "-m", f"{__package__}.fetching", source, target
    bars = None if not quiet and sys.stderr.isatty() else DEVNULL
    process = await asyncio.create_subprocess_exec(
        *command, stdin=DEVNULL, stdout=PIPE, stderr=bars
    )
    try:
        said, _nothing = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    if process.returncode:
        cause = said.decode(errors="replace").strip().rpartition("\n")[2]
        told = _("Cannot get the model {name}. {cause}").format(name=source, cause=cause)
        raise CircleError("no_model", told)
