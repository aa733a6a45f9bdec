"""Accounts and their bearer tokens."""

import secrets

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text, sha256
from circle_tui.hub.schema import accounts, same, tokens
from circle_tui.hub.space import create_space, timestamp
from circle_tui.i18n import _

MAX_NAME_LENGTH = 100

_SPACE_OF_TOKEN = sa.select(accounts.c.space).join(tokens).where(same(tokens.c.digest, "digest"))


def add_user(connection: sa.Connection, name: str, now: float) -> str:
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
        connection.execute(accounts.insert().values(name=name, space=create_space(connection)))
    except sa.exc.IntegrityError:
        raise CircleError(
            "HUB_USER_EXISTS",
            _("There is already a user named {name}.").format(name=name),
            _("Choose another name, or run `circle hub user token` for a further token."),
        ) from None
    return add_token(connection, name, now)


def add_token(connection: sa.Connection, name: str, now: float) -> str:
    named = sa.select(accounts.c.id).where(accounts.c.name == normal_text(name))
    account = connection.scalar(named) if name.isprintable() else None
    if account is None:
        raise CircleError(
            "HUB_USER_UNKNOWN",
            _("There is no user named {name}.").format(name=name),
            _("Check the name and the data folder, or run `circle hub user add`."),
        )
    # 256 random bits cannot be guessed, so a fast hash is enough to keep them by.
    token = f"circle_{secrets.token_urlsafe(32)}"
    digest = sha256(token.encode())
    connection.execute(
        tokens.insert().values(digest=digest, account=account, created_at=timestamp(now))
    )
    return token


def space_of(connection: sa.Connection, token: str) -> int | None:
    space: int | None = connection.scalar(_SPACE_OF_TOKEN, {"digest": sha256(token.encode())})
    return space
