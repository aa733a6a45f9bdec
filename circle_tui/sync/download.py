"""Fetching what the Hub's snapshot has and this store lacks. Nothing becomes visible here."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence

from circle_tui.checks import credentials
from circle_tui.format import wire
from circle_tui.format.canonical import Invalid
from circle_tui.format.graph import expect_kind
from circle_tui.format.kinds import MAX_NOTE_BYTES, Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.store.db import Db, Origin
from circle_tui.sync import adopt
from circle_tui.sync.http import Refused
from circle_tui.sync.session import Session, Visit, batches, in_lanes

LANES = 3
CHUNKS_AT_ONCE = 4
# The longest history worth walking a request per revision, before asking for the whole list.
PATIENCE = 16


class _Listed(wire.Reply):
    id: wire.Hash
    kind: str


class _Inventory(wire.Reply):
    objects: list[_Listed]
    next: str | None


class Download:
    """Walks down from the snapshot to what is already held, keeping each batch as it arrives.

    `refused` has the objects that were not kept because they hold a credential, or erased text.
    """

    def __init__(self, session: Session) -> None:
        self.refused: dict[str, str] = {}
        self.met_erased = False
        self._session = session
        self._below: list[str] = []
        self._withheld: set[str] = set()  # the chunks of refused notes
        self._done = self._known = 0

    async def run(self, snapshot: str) -> None:
        read = self._session.read
        await self._fetch_absent([snapshot])
        pages: list[str] = await read(
            lambda db: expect_kind(db.load(snapshot), Kind.SNAPSHOT).body["pages"]
        )
        await self._fetch_absent(await read(adopt.unknown_pages, pages))
        rows, _lost = await read(adopt.changes, snapshot)
        level, seen, rounds = [head for row in rows for head in row.heads], set[str](), 0
        while level := [id for id in dict.fromkeys(level) if id not in seen]:
            seen.update(level)
            level = await self._fetch_absent(level)
            rounds += 1
            # Listing costs some requests per page of items, so it waits until walking has too.
            if rounds == PATIENCE + 3 * len(pages):
                revisions, chunks = await inventory(self._session)
                await self._fetch_absent(revisions)
                await self._fetch_absent([id for id in chunks if id not in self._withheld])

    async def _fetch_absent(self, ids: list[str]) -> list[str]:
        """Returns what those of `ids` that are not yet held name in turn."""
        absent, self._below, erased = await self._session.read(_sort_out, ids)
        self.met_erased |= bool(erased)
        self.refused |= dict.fromkeys(erased, _("text that was erased here for good"))
        self._known += len(absent)
        await in_lanes(LANES, map(self._fetch, batches(absent, self._session.batch_objects)))
        return self._below

    async def _fetch(self, ids: Sequence[str]) -> None:
        async for reply in replies(self._session, ids):
            objects = await asyncio.to_thread(self._open, reply.objects)
            for note in filter(_spans_chunks, objects):
                await self._fetch_whole(note)
            objects = [obj for obj in objects if obj.id not in self.refused]
            await self._session.write(_stage, objects, reply.origins)
            self._below += _edges(objects)
            self._done += len(reply.objects)
            self._session.progress("receiving", self._done, self._known)

    async def _fetch_whole(self, note: Obj) -> None:
        """A value may lie across two chunks, so none is kept until all have been read together."""
        ids = note.body["chunks"]
        chunks = await self._session.read(lambda db: {id: c for id in ids if (c := db.find(id))})
        for batch in batches(sorted(set(ids) - set(chunks)), CHUNKS_AT_ONCE):
            async for reply in replies(self._session, batch):
                chunks |= {blob.id: blob.open() for blob in reply.objects}
            if sum(len(chunk.data) for chunk in chunks.values()) > MAX_NOTE_BYTES:
                break
        if sum(len(chunks[id].data) for id in ids if id in chunks) > MAX_NOTE_BYTES:
            return  # it is refused for its size when the snapshot is adopted
        if found := await asyncio.to_thread(credentials.scan_object, note, chunks.__getitem__):
            self.refused[note.id] = credentials.describe(found)
            self._withheld.update(ids)
        else:
            clean = [chunk for chunk in chunks.values() if chunk.kind is Kind.BYTES]
            await self._session.write(_stage, clean, {})

    def _open(self, blobs: list[wire.Blob]) -> list[Obj]:
        objects = [blob.open() for blob in blobs]
        for obj in objects:
            if found := credentials.scan_object(obj):
                self.refused[obj.id] = credentials.describe(found)
        return [obj for obj in objects if obj.id not in self.refused]


async def replies(session: Visit, ids: Sequence[str]) -> AsyncIterator[wire.Download]:
    try:
        reply = await session.ask(wire.Download, "download", ids)
    except Refused as refused:
        # Sizes are not known beforehand, so a batch that is too large is halved.
        if refused.status != 413 or len(ids) == 1:
            raise
        for half in batches(ids, (len(ids) + 1) // 2):
            async for reply in replies(session, half):
                yield reply
        return
    if sorted(blob.id for blob in reply.objects) != sorted(ids):
        raise Invalid(_("the Hub lacks an object that its snapshot names"), "SYNC_OBJECT_MISSING")
    yield reply


async def inventory(session: Visit) -> tuple[list[str], list[str]]:
    """The ids of all revisions, and of all chunks and quotations."""
    revisions, chunks = list[str](), list[str]()
    query = {"epoch": session.state.epoch}
    while True:
        page = await session.hub.call(_Inventory, "inventory", session.id, None, **query)
        for one in page.objects:
            if one.kind not in (Kind.PAGE, Kind.SNAPSHOT):
                (chunks if one.kind == Kind.BYTES else revisions).append(one.id)
        if page.next is None:
            return revisions, chunks
        query["cursor"] = page.next


def _sort_out(db: Db, ids: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The ids to fetch, the edges of those that an earlier attempt fetched, and the erased."""
    absent, below, erased = list[str](), list[str](), list[str]()
    for id in ids:
        if not db.depth(id):
            if staged := db.find(id):
                below += _edges([staged])
            else:
                (erased if db.is_erased(id) else absent).append(id)
    return absent, below, erased


def _spans_chunks(obj: Obj) -> bool:
    return obj.kind is Kind.NOTE and len(obj.body["chunks"]) > 1


def _edges(objects: Iterable[Obj]) -> list[str]:
    """Old snapshots and their pages are never followed."""
    return [id for obj in objects if obj.kind not in (Kind.PAGE, Kind.SNAPSHOT) for id in obj.edges]


def _stage(db: Db, objects: list[Obj], origins: dict[str, wire.Origin]) -> None:
    for obj in objects:
        told = origins.get(obj.id)
        db.put(
            obj, Origin(told.at.timestamp(), told.device) if told else Origin(None, ""), staged=True
        )
