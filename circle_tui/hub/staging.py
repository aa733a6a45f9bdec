"""Objects on their way in: what sessions hold, and the room that takes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from circle_tui.format.kinds import ITEM_KINDS, Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import among, closure, holds, objects, ours, same, sessions
from circle_tui.hub.space import Json, Space, timestamp

_STORED = sa.select(objects.c.id).where(ours(objects), among(objects.c.id))
_OF_SESSION = ours(holds) & same(holds.c.session, "session")
_HELD = sa.select(holds.c.id).where(_OF_SESSION, among(holds.c.id))
_DROP_HOLDS = holds.delete().where(_OF_SESSION)
_UNCOMMITTED = sa.select(holds.c.id).where(
    _OF_SESSION, ~sa.exists().where(ours(closure), closure.c.id == holds.c.id)
)
_UNRELEASED = sa.select(sessions.c.id).where(ours(sessions), ~sessions.c.released)
_EXPIRED = _UNRELEASED.where(sessions.c.expires_at <= sa.bindparam("now"))
_RELEASE = sessions.update().where(ours(sessions), same(sessions.c.id, "session"))
_FREE = (
    objects.delete()
    .where(
        ours(objects),
        among(objects.c.id),
        ~sa.exists().where(
            ours(holds), holds.c.session.in_(_UNRELEASED), holds.c.id == objects.c.id
        ),
    )
    .returning(objects.c.size)
)


class Session(NamedTuple):
    """An open session, frozen at `snapshot`, which was committed as `generation`."""

    id: str
    device: str
    generation: int
    snapshot: str


def stored(space: Space, ids: Iterable[str]) -> set[str]:
    return {row.id for row in space.lookup(_STORED, ids)}


def stage(space: Space, session: Session, sent: list[Obj], times: Mapping[str, str]) -> int:
    """Keep `sent` for the session, and return how many of them are new."""
    known = stored(space, [obj.id for obj in sent])
    arrival = timestamp(space.now)
    rows: list[Json] = []
    for obj in sent:
        if obj.id not in known:
            size = len(obj.canonical)
            space.used_bytes += size
            row = {"id": obj.id, "kind": obj.kind.value, "size": size, "data": obj.data}
            if obj.kind in (*ITEM_KINDS, Kind.DELETION):
                rows.append({**row, "at": times.get(obj.id, arrival), "device": session.device})
            else:
                rows.append({**row, "at": None, "device": None})
    space.insert(objects, rows)
    held = {row.id for row in space.lookup(_HELD, known, session=session.id)}
    hold(space, session, [obj.id for obj in sent if obj.id not in held])
    return len(rows)


def hold(space: Space, session: Session, ids: Iterable[str]) -> None:
    space.insert(holds, ({"session": session.id, "id": id} for id in ids))


def release(space: Space, session_id: str) -> None:
    """Let go of all that a session holds, and free what nothing else needs."""
    uncommitted = space.run(_UNCOMMITTED, session=session_id).scalars().all()
    space.run(_DROP_HOLDS, session=session_id)
    space.run(_RELEASE, session=session_id, released=True)
    space.used_bytes -= sum(row.size for row in space.lookup(_FREE, uncommitted))


def release_expired(space: Space) -> None:
    for id in space.run(_EXPIRED, now=space.now).scalars().all():
        release(space, id)


def check_capacity(space: Space) -> None:
    if space.used_bytes > space.capacity_bytes:
        release_expired(space)
    if space.used_bytes > space.capacity_bytes:
        raise Refused("SPACE_CAPACITY_EXCEEDED")
