"""Clients and their sessions."""

import uuid

import sqlalchemy as sa

from circle_tui.format.inventory import EMPTY_SNAPSHOT, make_snapshot
from circle_tui.hub import staging
from circle_tui.hub.operations import Key, receipt, record, replay
from circle_tui.hub.refusals import Refused
from circle_tui.hub.requests import Call, Open, Operation, Register, validated
from circle_tui.hub.schema import clients, commits, ours, same, sessions
from circle_tui.hub.space import Json, Space, timestamp
from circle_tui.hub.staging import Session
from circle_tui.hub.state import state_of

_CLIENT_NAME = sa.select(clients.c.name).where(
    ours(clients), same(clients.c.epoch, "epoch"), same(clients.c.id, "id")
)
_SEEN = clients.update().where(ours(clients), same(clients.c.id, "client"))
_COMMITTED = commits.select().where(ours(commits), same(commits.c.snapshot, "snapshot"))
_FIND = sessions.select().where(ours(sessions), same(sessions.c.id, "id"))
_FORGET = sessions.delete().where(ours(sessions), same(sessions.c.id, "id"))


def register(call: Call) -> Json:
    request = validated(Register, call.members)
    with call.writing() as space:
        space.expect_epoch(None)
        client = {"epoch": space.epoch, "id": request.client_id}
        name = space.run(_CLIENT_NAME, **client).scalar()
        if name is None:
            space.insert(
                clients, [{**client, "name": request.name, "last_seen_at": timestamp(space.now)}]
            )
        elif name != request.name:
            raise Refused("IDEMPOTENCY_MISMATCH")
    return request.model_dump()


def open_session(call: Call) -> Json:
    request = validated(Open, call.members)
    with call.writing() as space:
        space.expect_epoch(request.epoch)
        device = space.run(_CLIENT_NAME, epoch=space.epoch, id=request.client_id).scalar()
        if device is None:
            raise Refused("SOURCE_UNAVAILABLE")
        expect_base(space, request.base_snapshot)
        staging.release_expired(space)
        space.run(_SEEN, client=request.client_id, last_seen_at=timestamp(space.now))
        space.transfers += 1

        snapshot = space.snapshot or EMPTY_SNAPSHOT
        session = Session(str(uuid.uuid4()), device, space.generation, snapshot)
        expires_at = space.now + space.settings.limits.session_seconds
        life = {"epoch": space.epoch, "expires_at": expires_at, "released": False}
        space.insert(sessions, [session._asdict() | life])
        if space.snapshot is None:
            # The inventory lists it, so a client may download it or commit it without an upload.
            staging.stage(space, session, [make_snapshot([], [])], {})
        return {
            "session_id": session.id,
            "expires_at": timestamp(expires_at),
            "state": state_of(space),
            "inventory_cursor": f"{session.id}.",
        }


def abort(call: Call) -> Json:
    request = validated(Operation, call.members)
    key = Key.of(call, request)
    with call.writing() as space:
        space.expect_epoch(request.epoch)
        if first := replay(space, key):  # before the session, which the first abort removed
            return first.reply
        session = enter(space, call, request.epoch)
        staging.release(space, session.id)
        space.run(_FORGET, id=session.id)
        return record(space, key, receipt(space, key, space.version)).reply


def enter(space: Space, call: Call, epoch: str) -> Session:
    """The session in the call's path, if it is still open."""
    space.expect_epoch(epoch)
    row = space.run(_FIND, id=call.id.lower()).first()
    if row is None or row.epoch != space.epoch:
        raise Refused("SOURCE_UNAVAILABLE")
    if row.released or row.expires_at <= space.now:
        raise Refused("SYNC_SESSION_EXPIRED")
    return Session(row.id, row.device, row.generation, row.snapshot)


def expect_base(space: Space, base: str | None) -> None:
    if base not in (None, space.snapshot) and not space.run(_COMMITTED, snapshot=base).first():
        raise Refused("SOURCE_UNAVAILABLE")
