"""The `devices` capability: which devices sync with an account, and when each last did."""

import sqlalchemy as sa

from circle_tui.hub.requests import Call, Request, validated
from circle_tui.hub.schema import clients, ours
from circle_tui.hub.space import Json

MOST = 100

# A home that connects again is a new client under its old name.
_SEEN = sa.func.max(clients.c.last_seen_at).label("last_seen_at")
_DEVICES = (
    sa.select(clients.c.name, _SEEN)
    .where(ours(clients))
    .group_by(clients.c.name)
    .order_by(_SEEN.desc(), clients.c.name)
    .limit(MOST)
)


def list_devices(call: Call) -> Json:
    validated(Request, call.members)
    with call.reading() as space:
        return {"devices": [row._asdict() for row in space.run(_DEVICES)]}
