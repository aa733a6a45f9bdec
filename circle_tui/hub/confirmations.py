"""Purges that wait for the account's owner. A token can ask for one, but cannot confirm it."""

import secrets

import sqlalchemy as sa

from circle_tui.format.wire import CONFIRMATION_SECONDS, Confirmation
from circle_tui.hub.schema import confirmations, ours, same
from circle_tui.hub.space import Space, timestamp

PAGE = "/purge/{id}"

_EXPIRED = confirmations.delete().where(
    ours(confirmations), confirmations.c.expires_at <= sa.bindparam("now")
)
_OF_REQUEST = confirmations.select().where(
    ours(confirmations), same(confirmations.c.request, "request")
)


def outstanding(space: Space, request: str, origin: str) -> Confirmation | None:
    """Where the owner can confirm the request with this hash; None once they have."""
    space.run(_EXPIRED, now=space.now)
    if not space.run(_OF_REQUEST, request=request).first():
        asked = {"id": secrets.token_urlsafe(24), "request": request, "impact": space.check}
        life = {"expires_at": space.now + CONFIRMATION_SECONDS, "confirmed": False}
        space.insert(confirmations, [asked | life])
    row = space.run(_OF_REQUEST, request=request).one()
    if row.confirmed:
        return None
    return Confirmation(url=origin + PAGE.format(id=row.id), expires_at=timestamp(row.expires_at))
