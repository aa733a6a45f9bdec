"""Moving objects: inventory, missing, download and upload."""

import re

import sqlalchemy as sa

from circle_tui.format.inventory import make_snapshot
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.format.wire import Blob, Counts, Limits
from circle_tui.hub import staging
from circle_tui.hub.operations import Key, receipt, record, replay
from circle_tui.hub.refusals import Refused
from circle_tui.hub.requests import Call, Ids, Paged, TimedUpload, Upload, validated
from circle_tui.hub.schema import among, closure, holds, objects, ours, same
from circle_tui.hub.screening import refuse_credentials
from circle_tui.hub.sessions import enter
from circle_tui.hub.settings import REVISION_TIMES
from circle_tui.hub.space import Json, Space

_FROZEN = ours(closure) & (closure.c.generation <= sa.bindparam("generation"))
_INVENTORY = (
    sa.select(closure.c.id, objects.c.kind, objects.c.size.label("bytes"))
    .join(objects, (objects.c.space == closure.c.space) & (objects.c.id == closure.c.id))
    .where(_FROZEN, closure.c.id > sa.bindparam("after"))
    .order_by(closure.c.id)
    .limit(sa.bindparam("most"))
)
_VISIBLE = sa.or_(
    sa.exists().where(_FROZEN, closure.c.id == objects.c.id),
    sa.exists().where(ours(holds), same(holds.c.session, "session"), holds.c.id == objects.c.id),
)
_ASKED = ours(objects) & among(objects.c.id)
_FIND = sa.select(objects.c.id, _VISIBLE.label("visible")).where(_ASKED)
_DOWNLOAD = objects.select().where(_ASKED, _VISIBLE)


def inventory(call: Call) -> Json:
    query = validated(Paged, call.members)
    most = call.settings.limits.page_items
    with call.reading() as space:
        session = enter(space, call, query.epoch)
        cursor = f"{session.id}." if query.cursor is None else query.cursor
        position = re.fullmatch(re.escape(session.id) + r"\.([0-9a-f]{64}|)", cursor)
        if not position:
            raise Refused("SOURCE_UNAVAILABLE")
        rows = space.run(
            _INVENTORY, generation=session.generation, after=position[1], most=most + 1
        )
        listed = [row._asdict() for row in rows]
    if not session.generation:
        empty = make_snapshot([], [])
        listed = [{"id": empty.id, "kind": empty.kind.value, "bytes": len(empty.canonical)}]
    next = f"{session.id}.{listed[most - 1]['id']}" if len(listed) > most else None
    return {"snapshot": session.snapshot, "objects": listed[:most], "next": next}


def missing(call: Call) -> Json:
    request = validated(Ids, call.members)
    _check_batch(request.objects, call.settings.limits)

    def find(space: Space) -> tuple[staging.Session, dict[str, bool]]:
        """Each object that is here, and whether the session can count on it already."""
        session = enter(space, call, request.epoch)
        rows = space.lookup(
            _FIND, request.objects, session=session.id, generation=session.generation
        )
        return session, dict(rows)

    with call.reading() as space:
        session, found = find(space)
    # The client will not send what we say is here, so it must outlive whoever staged it.
    if not all(found.values()):
        with call.writing() as space:
            session, found = find(space)
            staging.hold(space, session, [id for id, visible in found.items() if not visible])
    return {"missing": [id for id in request.objects if id not in found]}


def download(call: Call) -> Json:
    request = validated(Ids, call.members)
    _check_batch(request.objects, call.settings.limits)
    room = call.settings.limits.batch_bytes
    blobs, origins = {}, {}
    with call.reading() as space:
        session = enter(space, call, request.epoch)
        with space.run(
            _DOWNLOAD, keys=request.objects, session=session.id, generation=session.generation
        ) as rows:
            for row in rows:
                room -= row.size
                if room < 0:
                    raise Refused("SYNC_BATCH_LIMIT")
                blobs[row.id] = Blob.of(Obj(row.id, Kind(row.kind), row.data)).model_dump()
                if row.at:
                    origins[row.id] = {"at": row.at, "device": row.device}
    reply: Json = {
        "objects": [blobs[id] for id in request.objects if id in blobs],
        "missing": [id for id in request.objects if id not in blobs],
    }
    return reply | {"origins": origins} if REVISION_TIMES in call.settings.capabilities else reply


def upload(call: Call) -> Json:
    timed = REVISION_TIMES in call.settings.capabilities
    request = validated(TimedUpload if timed else Upload, call.members)
    limits = call.settings.limits
    _check_batch([blob.id for blob in request.objects], limits)
    sizes = [len(blob.bytes_base64.rstrip("=")) * 3 // 4 for blob in request.objects]
    if max(sizes) > limits.object_bytes or sum(sizes) > limits.batch_bytes:
        raise Refused("SYNC_BATCH_LIMIT")
    # The slow checks come first, so that other writers do not wait for them.
    key = Key.of(call, request)
    sent = [blob.open() for blob in request.objects]
    together = {obj.id: obj for obj in sent}
    for obj in sent:
        # A long note that comes with all its chunks need not be staged to be read whole.
        chunks = obj.body["chunks"] if obj.kind is Kind.NOTE else []
        whole = len(set(chunks)) == len(chunks) > 1 and all(id in together for id in chunks)
        refuse_credentials(obj, together.__getitem__ if whole else None)

    with call.writing() as space:
        session = enter(space, call, request.epoch)
        if first := replay(space, key):
            return first.reply
        times = request.times if isinstance(request, TimedUpload) else {}
        accepted = staging.stage(space, session, sent, times)
        space.transfers += 1
        counts = Counts(accepted=accepted, existing=len(sent) - accepted, bytes=sum(sizes))
        reply = receipt(space, key, space.version, counts)
        staging.check_capacity(space)
        return record(space, key, reply).reply


def _check_batch(ids: list[str], limits: Limits) -> None:
    if len(ids) > limits.batch_objects:
        raise Refused("SYNC_BATCH_LIMIT")
    if len(set(ids)) != len(ids):
        raise Refused("SYNC_OBJECT_INVALID")
