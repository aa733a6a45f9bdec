"""A tool call: what its arguments may be, who makes it, and how it is refused."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import AfterValidator, Field

from circle_tui.checks.credentials import scan_text
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, normal_text, sha256
from circle_tui.format.references import is_reference
from circle_tui.hub import audit
from circle_tui.hub.packs.schema import versions
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, Space, lock_named
from circle_tui.hub.team import schema
from circle_tui.hub.team.names import TEAM, owner_of, reference
from circle_tui.i18n import _

# A page ends once it has this much, so that clients with a limit on replies can read it.
PAGE_BYTES = 2**20


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError
    return normal_text(text)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError
    return text


def _path(path: str) -> str:
    if not (path.startswith("/") and "@" not in path and is_reference(reference(TEAM, path))):
        raise ValueError
    return path


Text = Annotated[str, AfterValidator(_text)]
Words = Annotated[Text, AfterValidator(_not_blank)]
Path = Annotated[Text, Field(max_length=8000), AfterValidator(_path)]
# At four bytes a character, this still fits in one of PostgreSQL's index rows.
TeamPath = Annotated[Path, Field(max_length=500)]
UserId = Annotated[str, Field(pattern="^usr_[0-7][0-9a-hjkmnp-tv-z]{25}$")]
ClientKey = Annotated[str, Field(min_length=1, max_length=200)]
Offset = Annotated[str, Field(pattern="^[0-9]{1,9}$")]
Scope = Literal["personal", "team", "shared", "all"]


class Nothing(Request):
    pass


class Rejected(CircleError):
    """A refusal that comes with a receipt."""

    def __init__(self, error: CircleError, result: Json) -> None:
        super().__init__(error.code, error.message, error.next)
        self.result = result


def not_found() -> CircleError:
    """The one answer for what is absent and for what is not the caller's."""
    return CircleError(
        "NOT_FOUND",
        _("The Hub has no such thing for this account."),
        _("Sync, then read the list again."),
    )


def invalid(member: str) -> CircleError:
    return CircleError(
        "INVALID_ARGUMENTS",
        _("This argument is missing, unknown or not valid: {member}.").format(member=member),
        _("Compare the call with the tool's schema."),
    )


def changed_meanwhile() -> CircleError:
    return CircleError(
        "VERSION_CONFLICT", _("It has changed since you read it."), _("Read it again, then decide.")
    )


def holds_credential() -> CircleError:
    return CircleError(
        "SHARE_CREDENTIALS",
        _("This seems to hold a credential, so the team does not get it."),
        _("Take the credential out, then try again."),
    )


def refuse_credentials(*texts: str | None) -> None:
    if any(scan_text(text) for text in texts if text):
        raise holds_credential()


class Visit:
    """A member inside one transaction. `own` is their personal space."""

    def __init__(self, own: Space) -> None:
        if (me := owner_of(own)) is None:
            raise not_found()
        self.me = me
        self.own = own
        self.now = own.now
        self.run = own.connection.execute

    def space(self, id: int) -> Space:
        """Any personal space, to be read. The caller has checked which folders may be."""
        own = self.own
        if id == own.id:
            return own
        return Space(own.connection, id, own.settings, own.now, lock=False)

    def record(self, action: str, subject: str) -> None:
        audit.record(self.own.connection, self.now, self.me.account, action, subject)

    def expect_admin(self) -> None:
        if self.me.role != "admin":
            raise not_found()

    def expect_room(self, more: int) -> None:
        """What a member holds in the team may be as large as their personal space."""
        for table in (schema.entries, schema.sources, schema.memories):
            held = sa.select(sa.func.sum(table.c.size)).where(table.c.holder == self.me.id)
            more += self.run(held).scalar() or 0
        packs = sa.select(sa.func.sum(versions.c.size)).filter_by(space=schema.TEAM_SPACE)
        more += self.run(packs.filter_by(holder=self.me.id)).scalar() or 0
        if more > self.own.capacity_bytes:
            raise CircleError(
                "TEAM_LIMIT",
                _("You have used up your room in the team."),
                _("Withdraw something, or ask the Hub's owner for more room."),
            )

    def once(self, client_key: str, request: Request, act: Callable[[], Json]) -> Json:
        """The reply of `act`, which runs only the first time that this key is seen."""
        replies = schema.replies
        key, digest = sha256(client_key.encode()), sha256(jcs(request.model_dump()))
        mine = replies.c.caller == self.me.id, replies.c.key == key
        if (first := self.run(replies.select().where(*mine)).first()) is None:
            reply = act()
            row = {"caller": self.me.id, "key": key, "request": digest, "reply": reply}
            self.run(replies.insert(), row)
            return reply
        if first.request != digest:
            raise CircleError(
                "IDEMPOTENCY_MISMATCH",
                _("This key was already used for a different request."),
                _("Send it with a new key."),
            )
        return dict(first.reply)


@contextmanager
def reading(call: Call) -> Iterator[Visit]:
    with call.reading() as own:
        yield Visit(own)


@contextmanager
def writing(call: Call) -> Iterator[Visit]:
    """No other process changes the caller's space, or the team, until this ends."""
    with call.writing() as own:
        lock_named(own.connection, TEAM)
        yield Visit(own)
