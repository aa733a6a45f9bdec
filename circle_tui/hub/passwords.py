"""Passwords, and the limit on guessing them. Attempts are rows, so all processes count as one."""

import hashlib
import math
import secrets
import threading
import unicodedata

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text, sha256
from circle_tui.hub.accounts import Account, find, named
from circle_tui.hub.database import Database
from circle_tui.hub.schema import accounts, attempts, grants
from circle_tui.hub.space import lock_named
from circle_tui.i18n import _

MIN_LENGTH = 10
MAX_LENGTH = 1000
WINDOW_SECONDS = 15 * 60
# The tightest limit is for one name from one address, so that a stranger's guesses do not at once
# shut the owner out.
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 30
PER_NAME = 50

_COST = 2**15, 8, 3
_NO_PASSWORD = "scrypt:{}:{}:{}:00:".format(*_COST)
_hashing = threading.Semaphore(2)  # each hash takes 32 MiB


class TooManyAttempts(Exception):
    def __init__(self, seconds: float) -> None:
        self.minutes = math.ceil(seconds / 60)


def change(database: Database, name: str, password: str) -> int:
    """Also ends the account's sign-ins, as the old password made them. Returns how many."""
    if not (MIN_LENGTH <= len(password) <= MAX_LENGTH and _can_be_typed(password)):
        raise CircleError(
            "HUB_PASSWORD_INVALID",
            _("That is not a usable password."),
            _("Use {least} to {most:,} characters, on one line, in UTF-8.").format(
                least=MIN_LENGTH, most=MAX_LENGTH
            ),
        )
    salt = secrets.token_hex(16)
    kept = ":".join(map(str, ["scrypt", *_COST, salt, _hash(password, salt, *_COST)]))
    with database.writing() as connection:
        account = named(connection, name)
        connection.execute(
            accounts.update().where(accounts.c.id == account.id).values(password=kept)
        )
        connection.execute(attempts.delete().where(attempts.c.name == _tag(name)))
        theirs = grants.c.account == account.id, grants.c.client.is_not(None)
        return connection.execute(grants.delete().where(*theirs)).rowcount


def check(database: Database, name: str, password: str, address: str, now: float) -> Account | None:
    """An unknown name takes as long as a wrong password, and is limited alike."""
    tag, id = _tag(name), secrets.token_hex(16)
    with database.reading() as connection:  # so that a flood of guesses keeps no writer waiting
        _limit(connection, tag, address, now)
    with database.writing() as connection:
        lock_named(connection, "sign-in")  # guesses sent all at once are counted one by one
        _limit(connection, tag, address, now)
        connection.execute(attempts.delete().where(attempts.c.at <= now - WINDOW_SECONDS))
        connection.execute(attempts.insert().values(id=id, name=tag, address=address, at=now))
        account = find(connection, name)
        kept = account and connection.scalar(
            sa.select(accounts.c.password).where(accounts.c.id == account.id, ~accounts.c.disabled)
        )
    _scheme, n, r, p, salt, expected = str(kept or _NO_PASSWORD).split(":")
    if not secrets.compare_digest(_hash(password, salt, int(n), int(r), int(p)), expected):
        return None
    with database.writing() as connection:
        forgiven = attempts.c.name == tag, attempts.c.address == address
        connection.execute(attempts.delete().where(*forgiven))
    return account


def _limit(connection: sa.Connection, tag: str, address: str, now: float) -> None:
    same_name, same_address = attempts.c.name == tag, attempts.c.address == address
    recent = (
        sa.select(attempts.c.at)
        .where(attempts.c.at > now - WINDOW_SECONDS)
        .order_by(attempts.c.at.desc())
    )
    for these, allowed in [
        (same_name & same_address, PER_NAME_AND_ADDRESS),
        (same_address, PER_ADDRESS),
        (same_name, PER_NAME),
    ]:
        oldest = connection.scalar(recent.where(these).offset(allowed - 1).limit(1))
        if oldest is not None:
            raise TooManyAttempts(oldest + WINDOW_SECONDS - now)


def _tag(name: str) -> str:
    # Not the name itself: people type passwords into that field.
    return sha256(normal_text(name).encode())[:8]


def _can_be_typed(password: str) -> bool:
    return not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in password)


def _hash(password: str, salt: str, n: int, r: int, p: int) -> str:
    # Keyboards and input methods spell the same letters in different ways.
    typed = unicodedata.normalize("NFKC", password).encode()
    with _hashing:
        return hashlib.scrypt(
            typed, salt=bytes.fromhex(salt), n=n, r=r, p=p, maxmem=256 * n * r, dklen=32
        ).hex()
