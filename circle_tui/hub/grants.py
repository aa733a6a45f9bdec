"""Grants and their tokens. A grant is one way into an account: a sign-in, or an admin's token.

A sign-in is a chain of secrets, each traded for the next: the code, then one refresh token after
another. The grant names the link that is `current`, so that a trade is one UPDATE, which only one
process can win. An older link that turns up again was copied, and ends the grant.

Until the person allows it, the code is only the consent page's `ticket`, and buys nothing.
"""

import secrets
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from circle_tui.format.canonical import sha256
from circle_tui.hub.schema import accounts, grants, same, tokens
from circle_tui.hub.space import timestamp

Kind = Literal["ticket", "code", "access", "refresh"]

LIFETIMES: dict[Kind, int] = {"ticket": 600, "code": 600, "access": 3600, "refresh": 90 * 86_400}

_LIVE = sa.or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > sa.bindparam("now"))
_ACCOUNT_OF_TOKEN = (
    sa.select(accounts.c.id, accounts.c.name, accounts.c.space, accounts.c.uid, accounts.c.role)
    .add_columns(tokens.c.grant_id)
    .select_from(tokens.join(grants).join(accounts))
    .where(same(tokens.c.digest, "digest"), tokens.c.kind == "access", _LIVE, ~accounts.c.disabled)
)
_GRANT_OF_TOKEN = (
    sa.select(grants, tokens.c.kind, accounts.c.name, accounts.c.uid)
    .select_from(tokens.join(grants).join(accounts))
    .where(same(tokens.c.digest, "digest"), _LIVE, ~accounts.c.disabled)
)


class Grant(NamedTuple):
    """`label` is what the program that signed in called itself; an admin's token has none."""

    id: str
    label: str | None
    created_at: str


def bearer(connection: sa.Connection, token: str, now: float) -> sa.Row[*tuple[Any, ...]] | None:
    """The `id`, `name`, `space`, `uid` and `role` of an access token's account, and `grant_id`."""
    return connection.execute(_ACCOUNT_OF_TOKEN, {"digest": _digest(token), "now": now}).first()


def find(connection: sa.Connection, token: str, now: float) -> sa.Row[Any] | None:
    """The grant's row, with the token's `kind` and the account's `name` and `uid`."""
    return connection.execute(_GRANT_OF_TOKEN, {"digest": _digest(token), "now": now}).first()


def add_token(connection: sa.Connection, account: int, now: float) -> str:
    """An admin's token, which lasts until it is revoked."""
    return _issue(connection, _create(connection, account, now), "access", None)


def begin(connection: sa.Connection, account: int, now: float, **asked: str) -> str:
    """A sign-in that waits for consent. Returns its ticket."""
    connection.execute(tokens.delete().where(tokens.c.expires_at <= now))
    connection.execute(grants.delete().where(~sa.exists().where(tokens.c.grant_id == grants.c.id)))
    id = _create(connection, account, now, **asked)
    ticket = issue(connection, id, "ticket", now)
    connection.execute(grants.update().where(grants.c.id == id).values(current=_digest(ticket)))
    return ticket


def allow(connection: sa.Connection, ticket: str, now: float) -> None:
    """Doing it again changes nothing, as people click twice."""
    waiting = tokens.c.digest == _digest(ticket), tokens.c.kind == "ticket"
    connection.execute(
        tokens.update().where(*waiting).values(kind="code", expires_at=now + LIFETIMES["code"])
    )


def trade(connection: sa.Connection, id: str, old: str, now: float) -> str | None:
    """The refresh token that follows `old`. If that was spent, there is none and the grant ends.

    The last refresh token stays good until its successor is used, since a reply can be lost.
    """
    new, spent = _new_token(), _digest(old)
    was_refresh = sa.select(tokens.c.digest).where(
        tokens.c.digest == spent, tokens.c.kind == "refresh"
    )
    traded = connection.execute(
        grants.update()
        .where(grants.c.id == id, (grants.c.current == spent) | (grants.c.previous == spent))
        .values(current=_digest(new), previous=was_refresh.scalar_subquery())
    )
    if not traded.rowcount:
        end(connection, id)
        return None
    connection.execute(tokens.delete().where(tokens.c.grant_id == id, tokens.c.expires_at <= now))
    return _issue(connection, id, "refresh", now + LIFETIMES["refresh"], new)


def issue(connection: sa.Connection, id: str, kind: Kind, now: float) -> str:
    return _issue(connection, id, kind, now + LIFETIMES[kind])


def end(connection: sa.Connection, id: str) -> None:
    connection.execute(grants.delete().where(grants.c.id == id))


def of_account(connection: sa.Connection, account: int, now: float) -> list[Grant]:
    """Those that can still be used, oldest first."""
    usable = sa.exists().where(tokens.c.grant_id == grants.c.id, tokens.c.kind != "ticket", _LIVE)
    listed = (
        sa.select(grants.c.id, grants.c.label, grants.c.created_at)
        .where(grants.c.account == account, usable)
        .order_by(grants.c.created_at, grants.c.id)
    )
    return [Grant(*row) for row in connection.execute(listed, {"now": now})]


def _create(connection: sa.Connection, account: int, now: float, **asked: str) -> str:
    id = secrets.token_hex(6)
    connection.execute(
        grants.insert().values(id=id, account=account, created_at=timestamp(now), **asked)
    )
    return id


def _issue(
    connection: sa.Connection, id: str, kind: Kind, expires_at: float | None, token: str = ""
) -> str:
    token = token or _new_token()
    connection.execute(
        tokens.insert().values(digest=_digest(token), grant_id=id, kind=kind, expires_at=expires_at)
    )
    return token


def _new_token() -> str:
    return f"circle_{secrets.token_urlsafe(32)}"


def _digest(token: str) -> str:
    # 256 random bits cannot be guessed, so a fast hash is enough to keep them by.
    return sha256(token.encode())
