"""The record of who shared, granted, purged, ruled or administered what. It is only added to.

Triggers refuse any change to a row, and rows outlive purges and accounts. So a subject names
things by id, and never holds their content.
"""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from circle_tui.hub.schema import accounts, audit
from circle_tui.hub.space import timestamp


class Event(NamedTuple):
    """`account` is the name of whoever acted; a command on the Hub's machine has none."""

    at: str
    account: str | None
    action: str
    subject: str


def record(
    connection: sa.Connection, at: float, account: int | None, action: str, subject: str
) -> None:
    """Call it in the transaction that does the deed. `account` is an id from `accounts`."""
    name = sa.select(accounts.c.name).where(accounts.c.id == account).scalar_subquery()
    connection.execute(
        audit.insert().values(at=timestamp(at), account=name, action=action, subject=subject)
    )


def events(connection: sa.Connection, last: int | None = None) -> Iterator[Event]:
    """Oldest first."""
    newest = audit.select().order_by(audit.c.id.desc()).limit(last).subquery()
    listed = sa.select(*(newest.c[name] for name in Event._fields)).order_by(newest.c.id)
    return (Event(*row) for row in connection.execute(listed))
