"""A space's State, as the protocol reports it."""

import sqlalchemy as sa

from circle_tui.format.wire import State
from circle_tui.hub.findings import CONFLICTS, Findings
from circle_tui.hub.purge import finish_purges
from circle_tui.hub.requests import Call
from circle_tui.hub.schema import ours, sessions
from circle_tui.hub.settings import FIRST_SYNC_NOTICE
from circle_tui.hub.space import Json, Space

_LIVE_SESSION = (
    sa.select(sessions.c.id)
    .where(ours(sessions), ~sessions.c.released, sessions.c.expires_at > sa.bindparam("now"))
    .limit(1)
)


def read_state(call: Call) -> Json:
    with call.reading() as space:
        if not space.purging:
            return state_of(space)
    finish_purges(call.database, patient=False)  # whoever began it may have been held up, or died
    with call.reading() as space:
        return state_of(space)


def state_of(space: Space) -> Json:
    settings = space.settings
    state = State(
        epoch=space.epoch,
        mode=space.mode,
        status=_status(space),
        state_version=space.version,
        snapshot=space.snapshot,
        last_synced_at=space.last_synced_at,
        used_bytes=space.used_bytes,
        capacity_bytes=space.capacity_bytes,
        limits=settings.limits,
    )
    if FIRST_SYNC_NOTICE in settings.capabilities:
        return state.model_dump() | {"never_synced": space.never_synced}
    return state.model_dump(exclude={"never_synced"})


def _status(space: Space) -> str:
    if space.mode == "local":
        return "purging" if space.purging else "idle"
    if Findings(space, CONFLICTS).exist():
        return "conflicted"
    if space.run(_LIVE_SESSION, now=space.now).first():
        return "syncing"
    return "complete" if space.snapshot else "idle"
