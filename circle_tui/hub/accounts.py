"""Accounts, and what an admin does with them."""

import uuid
from typing import Literal, NamedTuple

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.hub import audit, grants, schema
from circle_tui.hub.schema import accounts
from circle_tui.hub.space import create_space
from circle_tui.i18n import _

MAX_NAME_LENGTH = 100

Role = Literal["member", "admin"]


class Account(NamedTuple):
    id: int
    name: str
    space: int


class User(NamedTuple):
    name: str
    role: Role
    disabled: bool
    used_bytes: int
    quota: int | None
    has_password: bool
    grants: list[grants.Grant]


def add_user(connection: sa.Connection, name: str, now: float, role: Role = "member") -> str:
    """Create an account with an empty space, and return its first token."""
    name = normal_text(name)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise CircleError(
            "HUB_USER_NAME_INVALID",
            _("That is not a usable name."),
            _("Use 1 to {limit} printable characters, with no space at either end.").format(
                limit=MAX_NAME_LENGTH
            ),
        )
    try:
        space = create_space(connection)
        uid = str(uuid.uuid4())
        connection.execute(accounts.insert().values(name=name, space=space, uid=uid, role=role))
    except sa.exc.IntegrityError:
        raise CircleError(
            "HUB_USER_EXISTS",
            _("There is already a user named {name}.").format(name=name),
            _("Choose another name, or run `circle hub user token` for a further token."),
        ) from None
    audit.record(connection, now, None, f"add-{role}", name)
    return add_token(connection, name, now)


def add_token(connection: sa.Connection, name: str, now: float) -> str:
    account = named(connection, name)
    audit.record(connection, now, None, "token", account.name)
    return grants.add_token(connection, account.id, now)


def users(connection: sa.Connection, now: float) -> list[User]:
    everyone = (
        sa.select(accounts, schema.spaces.c.used_bytes, schema.spaces.c.quota)
        .join_from(accounts, schema.spaces)
        .where(~accounts.c.removed)
        .order_by(accounts.c.name)
    )
    return [
        User(
            row.name,
            row.role,
            row.disabled,
            row.used_bytes,
            row.quota,
            row.password is not None,
            grants.of_account(connection, row.id, now),
        )
        for row in connection.execute(everyone).all()
    ]


def revoke(connection: sa.Connection, name: str, id: str | None) -> int:
    """End one of the account's grants, or all of them. Returns how many."""
    table = schema.grants
    theirs = table.delete().where(table.c.account == named(connection, name).id)
    if id is None:
        return connection.execute(theirs).rowcount
    if not (id.isprintable() and connection.execute(theirs.where(table.c.id == id)).rowcount):
        raise CircleError(
            "HUB_GRANT_UNKNOWN",
            _("{name} has no token or sign-in with that id.").format(name=name),
            _("`circle hub user list` shows the ids."),
        )
    return 1


def find(connection: sa.Connection, name: str) -> Account | None:
    if not name.isprintable():
        return None
    wanted = sa.select(accounts.c.id, accounts.c.name, accounts.c.space).where(~accounts.c.removed)
    row = connection.execute(wanted.where(accounts.c.name == normal_text(name))).first()
    return Account(*row) if row else None


def named(connection: sa.Connection, name: str) -> Account:
    if account := find(connection, name):
        return account
    raise CircleError(
        "HUB_USER_UNKNOWN",
        _("There is no user named {name}.").format(name=name),
        _("Check the name and the data folder, or run `circle hub user add`."),
    )
