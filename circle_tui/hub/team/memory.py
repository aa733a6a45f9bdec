"""Reading memory: the team's at pinned versions, one's own, and that in folders opened to one."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.schema import objects, ours, same
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team.names import TEAM, document_of
from circle_tui.hub.team.personal import Personal, visible
from circle_tui.hub.team.schema import memories
from circle_tui.hub.team.visits import Scope, Visit, invalid, not_found, reading
from circle_tui.i18n import _

PAGE = 50
PAGE_BYTES = 16_000

CURRENT = memories.select().where(memories.c.current).order_by(memories.c.document)
_WRITTEN_AT = sa.select(objects.c.at).where(ours(objects), same(objects.c.id, "id"))


class Read(Request):
    scope: Scope = "all"
    document: Hash | None = None
    version: Hash | None = None
    for_session: bool = False
    cursor: Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.[0-9]{1,9}$")] | None = None


class _Listed(NamedTuple):
    """`load` gives its Meta with `markdown`. Only those on the page are loaded."""

    document: str
    version: str
    load: Callable[[], Json]


def read(call: Call, request: Read) -> Json:
    with reading(call) as visit:
        listed = _listed(visit, request)
        if request.document:
            return {"memory_document": _document(visit, request, listed)}
        if request.version:
            raise invalid("document")
        snapshot = sha256(jcs([[memory.document, memory.version] for memory in listed]))
        start = _position(request.cursor, snapshot)
        items = [memory.load() for memory in listed[start : start + PAGE]]
        for item in items:
            del item["markdown"]
        next = f"{snapshot}.{start + PAGE}" if listed[start + PAGE :] else None
        page = {"scope": request.scope, "snapshot": snapshot, "items": items, "next": next}
        return {"memory_page": page}


def _listed(visit: Visit, request: Read) -> list[_Listed]:
    listed = []
    if request.scope in ("team", "all"):
        listed += [
            _Listed(row.document, row.version, partial(_team, row)) for row in visit.run(CURRENT)
        ]
    for owner in visible(visit, request.scope):
        mine = owner == visit.me
        if mine or not request.for_session:
            personal = Personal(visit, owner)
            for head in sorted(personal.memories(), key=lambda head: head.item_id):
                if head.enabled or not request.for_session:
                    load = partial(_personal, personal, head, mine)
                    listed.append(_Listed(document_of(head.item_id), head.id, load))
    return listed


def _document(visit: Visit, request: Read, listed: list[_Listed]) -> Json:
    if request.for_session and not request.version:
        raise invalid("version")
    same_document = [memory for memory in listed if memory.document == request.document]
    if not same_document:
        raise not_found()
    wanted = [memory for memory in same_document if request.version in (None, memory.version)]
    pinned = memories.c.document == request.document, memories.c.version == request.version
    if wanted:
        found = wanted[0].load()
    elif earlier := visit.run(memories.select().where(*pinned)).first():
        found = _team(earlier)
    else:
        raise not_found()
    data = found["markdown"].encode()
    start = _position(request.cursor, found["version"])
    text = data[start : start + PAGE_BYTES].decode(errors="ignore")  # a cut character waits
    end = start + len(text.encode())
    return found | {
        "current_version": (wanted or same_document)[0].version,
        "markdown": text,
        "offset": start,
        "next": f"{found['version']}.{end}" if end < len(data) and text else None,
    }


def _position(cursor: str | None, expected: str) -> int:
    state, _dot, position = (cursor or f"{expected}.0").partition(".")
    if state != expected:
        raise CircleError(
            "MEMORY_CURSOR_STALE",
            _("The memory changed while it was being read."),
            _("Read it again from the start."),
        )
    return int(position)


def _team(row: Any) -> Json:
    return _meta(row.title, row.markdown, {"id": row.holder, "name": row.holder_name}) | {
        "document": row.document,
        "version": row.version,
        "space": TEAM,
        "path": row.path,
        "state": "enabled",
        "updated_at": timestamp(row.updated_at),
        "auto_load_allowed": True,
    }


def _personal(personal: Personal, head: Any, mine: bool) -> Json:
    body = personal.reader.load(head.id).body
    return _meta(body["title"], body["markdown"], personal.owner.named) | {
        "document": document_of(head.item_id),
        "version": head.id,
        "space": personal.name,
        "path": personal.paths[head.folder],
        "state": body["state"],
        "updated_at": personal.space.run(_WRITTEN_AT, id=head.id).scalar(),
        "auto_load_allowed": mine and head.enabled,
    }


def _meta(title: str, markdown: str, owner: Json) -> Json:
    size = len(markdown.encode())
    return {
        "title": title,
        "markdown": markdown,
        "bytes": size,
        "updated_by": owner["id"],
        "owner": owner,
    }
