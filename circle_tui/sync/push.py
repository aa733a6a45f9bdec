"""Sending what waits. An item that the Hub refuses is set aside, and the rest go through."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from circle_tui.format import wire
from circle_tui.format.canonical import Invalid
from circle_tui.format.inventory import Row
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.store.db import Db, Origin
from circle_tui.sync import outbox
from circle_tui.sync.adopt import adopt
from circle_tui.sync.http import Refused
from circle_tui.sync.repair import reissue_unsent
from circle_tui.sync.session import Session, batches, in_lanes

LANES = 2  # a plain Hub allows two writes at once
# Past this many, the fault lies with the Hub or the whole space, not with single items.
MAX_REFUSED = 50

# Refusals that a later revision cannot cure, since history goes along with it.
_ABOUT_CONTENT = {
    "SPACE_CREDENTIALS_DETECTED",
    "MEMORY_CREDENTIALS_DETECTED",
    "SPACE_CONTENT_UNINSPECTABLE",
    "MEMORY_DOCUMENT_LIMIT",
    "SPACE_ENTRY_INVALID",
    "SYNC_BATCH_LIMIT",
}
_ABOUT_AN_ITEM = {*_ABOUT_CONTENT, "MEMORY_SPACE_LIMIT", "SPACE_INDEX_LIMIT", "SYNC_OBJECT_INVALID"}


class Push:
    """`sent` counts the items that the Hub accepted."""

    def __init__(self, session: Session) -> None:
        self.sent = 0
        self._session = session
        self._refused = 0

    async def run(self) -> None:
        ready, refused_before = await self._session.read(outbox.waiting)
        if ready:
            await self._send(ready)
        for row in refused_before[:MAX_REFUSED]:
            self._refused = 0
            await self._send([row])

    async def _send(self, rows: Sequence[Row]) -> None:
        """The Hub names no item when it refuses, so the culprit is found by halving."""
        try:
            await self._commit(rows)
        except Refused as refused:
            if refused.code not in _ABOUT_AN_ITEM or self._refused >= MAX_REFUSED:
                raise
            if len(rows) > 1:
                for half in batches(rows, (len(rows) + 1) // 2):
                    await self._send(half)
            elif refused.code in _ABOUT_CONTENT and await self._shorten_history(rows[0]):
                raise Rewritten from None
            else:
                self._refused += 1
                await self._session.write(_set_aside, rows[0], refused)

    async def _commit(self, rows: Sequence[Row]) -> None:
        session = self._session
        unsent = await session.read(outbox.unsent, [head for row in rows for head in row.heads])
        listing = await session.read(outbox.next_snapshot, rows, session.state.limits.page_rows)
        body = session.operation(
            schema="personal-sync-commit@1",
            expected_state=session.state.state_version,
            base_snapshot=session.state.snapshot,
            snapshot=listing[-1].id,
        )
        await session.write(_record, listing, body)
        pages = [obj.id for obj in listing]
        del listing  # 15 MB for 100,000 items, and the peak is still to come
        await self._upload([*unsent, *pages])
        result = await session.hub.call(wire.Result, "commit", session.id, body)
        session.check_receipt(result.receipt, "commit", body)
        if result.state.snapshot != body["snapshot"]:
            raise Invalid(_("the Hub committed another snapshot"))
        await session.write(_accepted, unsent, body["snapshot"], session.world.now())
        session.state = result.state
        self.sent += len(rows)

    async def _upload(self, ids: list[str]) -> None:
        """Asking what is missing first is what lets an interrupted upload resume."""
        session, done = self._session, 0

        async def upload(batch: Sequence[str]) -> None:
            nonlocal done
            missing = set((await session.ask(wire.Missing, "missing", batch)).missing)
            wanted = [id for id in batch if id in missing]
            while wanted:
                members = await session.read(self._next_upload, wanted)
                body = session.operation(schema="personal-sync-upload@1", **members)
                receipt = await session.hub.call(wire.Receipt, "upload", session.id, body)
                await asyncio.to_thread(session.check_receipt, receipt, "upload", body)
                del wanted[: len(members["objects"])]
            done += len(batch)
            session.progress("sending", done, len(ids))

        await in_lanes(LANES, map(upload, batches(ids, session.batch_objects)))

    def _next_upload(self, db: Db, ids: list[str]) -> dict[str, Any]:
        """The objects from the start of `ids` that fit in one request, and when each was made."""
        objects = list(_within(map(db.load, ids), self._session.state.limits.batch_bytes))
        members: dict[str, Any] = {"objects": [wire.Blob.of(obj).model_dump() for obj in objects]}
        if "revision-times" in self._session.hub.capabilities:
            members["times"] = {
                obj.id: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"
                for obj in objects
                if obj.kind is not Kind.BYTES and (at := db.origin(obj.id).at)
            }
        return members

    async def _shorten_history(self, row: Row) -> bool:
        """If only earlier, unsent versions offend, take them out of the item's history."""
        session = self._session
        shortened = await session.read(outbox.without_unsent_history, row)
        if not shortened:
            return False
        await session.write(_keep, shortened)
        heads = sorted({shortened[head].id if head in shortened else head for head in row.heads})
        try:
            await self._upload(await session.read(outbox.unsent, heads))
        except Refused as refused:
            if refused.code not in _ABOUT_CONTENT:
                raise
            return False
        await session.write(reissue_unsent, {old: new.id for old, new in shortened.items()})
        return True


class Rewritten(Exception):
    """Unsent work was reissued in the middle of a push, which must start again."""


def _within(objects: Iterator[Obj], limit: int) -> Iterator[Obj]:
    size = 0
    for n, obj in enumerate(objects):
        size += len(obj.canonical)
        if n and size > limit:
            return
        yield obj


def _keep(db: Db, shortened: dict[str, Obj]) -> None:
    for old, new in shortened.items():
        db.put(new, db.origin(old))


def _record(db: Db, listing: list[Obj], commit: dict[str, Any]) -> None:
    for obj in listing:
        db.put(obj, Origin(None), staged=True)
    db.set_fact("commit", commit)


def _accepted(db: Db, uploaded: list[str], snapshot: str, now: float) -> None:
    keys = ([bytes.fromhex(id)] for id in uploaded)
    db.connection.executemany("UPDATE objects SET sent = 1 WHERE id = ?", keys)
    adopt(db, snapshot, now, {})


def _set_aside(db: Db, row: Row, refused: Refused) -> None:
    reason = refused.message
    if refused.code == "MEMORY_SPACE_LIMIT":
        reason = _("With your other devices' memory it passes the limits. Disable it or another.")
    db.run("REPLACE INTO set_aside VALUES (?, ?, ?)", row.item_id, " ".join(row.heads), reason)
