"""Switching an account between `hub` and `local`, and saying beforehand what that would do."""

import uuid

from circle_tui.format.wire import Impact
from circle_tui.hub import audit, confirmations, purge
from circle_tui.hub.operations import Key, receipt, record, replay
from circle_tui.hub.refusals import RETRY_SECONDS, Refused
from circle_tui.hub.requests import Call, ModeChange, ModeCheck, validated
from circle_tui.hub.schema import accounts, ours
from circle_tui.hub.settings import PURGE_CONFIRMATION
from circle_tui.hub.space import Json, Space
from circle_tui.hub.state import state_of
from circle_tui.hub.team import opened

_OWNER = accounts.select().where(ours(accounts))


def check(call: Call) -> Json:
    request = validated(ModeCheck, call.members)
    with call.reading() as space:
        erases = (space.mode, request.mode) == ("hub", "local")
        return Impact(
            check=space.check,
            expected_state=space.version,
            mode=request.mode,
            personal_bytes=space.used_bytes if erases else 0,
            directory_grants=opened.count(space) if erases else 0,
            pending_shares=0,  # a share is merged or rejected at once
            team_copies_preserved=True,
        ).model_dump()


def change(call: Call) -> Json:
    request = validated(ModeChange, call.members)
    key = Key.of(call, request)
    _await_purge(call)
    with call.writing() as space:
        first = replay(space, key, request.epoch)
        outcome = first.reply if first else _change(space, key, request, call.origin)
    if isinstance(outcome, Refused):
        raise outcome
    _await_purge(call)
    return outcome


def _change(space: Space, key: Key, request: ModeChange, origin: str) -> Json | Refused:
    """A wait for the owner is returned, not raised, so that its record is committed."""
    if request.epoch != space.epoch:
        raise Refused("SYNC_EPOCH_CHANGED")
    if request.expected_state != space.version:
        raise Refused("SYNC_VERSION_CONFLICT", state=state_of(space))
    switches = request.mode != space.mode
    if switches and request.mode == "local":
        if not (request.check and request.confirm_purge):
            raise Refused("SYNC_OBJECT_INVALID")
        if request.check != space.check:
            raise Refused("SYNC_VERSION_CONFLICT", state=state_of(space))
        asks_owner = PURGE_CONFIRMATION in space.settings.capabilities
        if asks_owner and (pending := confirmations.outstanding(space, key.request, origin)):
            return Refused("SYNC_PURGE_CONFIRMATION_REQUIRED", confirmation=pending.model_dump())
        purge.erase(space)
        owner = space.run(_OWNER).one()
        audit.record(space.connection, space.now, owner.id, "purge", owner.name)
    elif switches:
        if request.check or request.confirm_purge:
            raise Refused("SYNC_OBJECT_INVALID")
        space.epoch = str(uuid.uuid4())
    space.mode = request.mode
    issued = receipt(space, key, request.expected_state) | {"epoch": request.epoch}
    if switches:
        space.used_bytes = 0
    # This reply is given only once the purge is complete.
    state = state_of(space) | ({"status": "idle"} if space.purging else {})
    return record(space, key, {"state": state, "receipt": issued}, epoch=request.epoch).reply


def _await_purge(call: Call) -> None:
    if _is_purging(call):
        purge.finish_purges(call.database, patient=True)
        if _is_purging(call):
            raise Refused("SOURCE_RETRYABLE", retry_after_seconds=RETRY_SECONDS)


def _is_purging(call: Call) -> bool:
    with call.reading() as space:
        return space.purging
