"""Which sessions used or produced an entry, and whether it worked there. None of it syncs."""

import asyncio
import os
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from circle_tui.checks import credentials
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import failures
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.remote import acts
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

How = Literal["used", "produced"]

MAX_NAME = 100
# A verdict that names no session is about the latest one, if that is this recent.
RECENT_SECONDS = 12 * 3600
# Another process may hold the writer for long, and an answer must not wait for its own trace.
_PATIENCE_SECONDS = 0.1


class Use(NamedTuple):
    """`worked` is None until somebody says."""

    session: str
    how: How
    worked: bool | None
    at: float

    @property
    def verdict(self) -> str:
        return {True: _("worked"), False: _("failed"), None: _("no verdict")}[self.worked]


class Session:
    """The trace of one session. Keeping it neither fails nor holds up the session's work."""

    def __init__(self, home: Home, name: str | None = None) -> None:
        self.home = home
        self.name = name or named() or f"{time.strftime('%Y-%m-%d %H:%M')} {os.urandom(3).hex()}"
        self._seen: set[str] = set()
        self._writing: set[asyncio.Task[None]] = set()

    async def note(self, entries: Iterable[str], how: How = "used") -> None:
        """`entries` are ids."""
        if new := set(entries) - self._seen:
            self._seen |= new
            task = asyncio.create_task(self._write(new, how))
            self._writing.add(task)
            task.add_done_callback(self._writing.discard)
            await asyncio.wait([task], timeout=_PATIENCE_SECONDS)

    async def _write(self, entries: set[str], how: How) -> None:
        with failures.survived(self.home.path, "uses"):
            await record(self.home, self.name, entries, how)


def named() -> str | None:
    """The session that the environment names."""
    return os.environ.get("CIRCLE_SESSION", "").strip() or None


def record_in(db: Db, session: str, entries: Iterable[str], how: How = "used") -> None:
    """`entries` are ids. Within one session, only the first time counts."""
    for entry in entries:
        row = db.successor(entry), _checked(session), how, time.time()
        db.run("INSERT OR IGNORE INTO uses VALUES (?, ?, ?, NULL, ?)", *row)


record = writes(record_in)


@writes
def judge(db: Db, ref: str, session: str | None, worked: bool) -> Item:
    """A session has one verdict, the last. With no session, it is the latest one, or today."""
    item, now = items.find_kind(db, ref, "entry"), time.time()
    recent = [use.session for use in uses_in(db, item.id) if use.at > now - RECENT_SECONDS]
    name = _checked(session) if session else recent[-1] if recent else time.strftime("%Y-%m-%d")
    db.run(
        "INSERT INTO uses VALUES (?, ?, 'used', ?, ?)"
        " ON CONFLICT DO UPDATE SET worked = excluded.worked",
        *(item.id, name, worked, now),
    )
    db.touch()
    return item


@reads
def reported(db: Db, ref: str, session: str, worked: bool, seen: str) -> acts.Act:
    """A model's verdict, to be proposed. `seen` is what it says in support."""
    if not ref:
        raise CircleError("incomplete", _("It names no entry."), _("Give its address as `source`."))
    item = items.find_kind(db, ref, "entry")
    if found := credentials.scan_text(seen):
        raise credentials.refusal(found)
    title = (_("{item} worked") if worked else _("{item} failed")).format(item=item.label)
    lines = [title, _("In the session {name}:").format(name=_checked(session)), *acts.quoted(seen)]
    outcome = item.id, session, worked
    return acts.Act(title, _("Record it?"), lines, _("Recorded."), [], outcome=outcome)


def uses_in(db: Db, entry: str) -> list[Use]:
    """One for each session, oldest first, with those under ids that sync has since replaced."""
    sql = """WITH RECURSIVE ids (id) AS (
            SELECT ? UNION SELECT old FROM successors JOIN ids ON new = id
        ) SELECT session, how, worked, at FROM ids CROSS JOIN uses ON entry = id ORDER BY at"""
    found: dict[str, Use] = {}
    for session, how, worked, at in db.run(sql, entry):
        if worked is not None or session not in found:
            found[session] = Use(session, how, None if worked is None else bool(worked), at)
    return list(found.values())


@reads
def of(db: Db, ref: str) -> list[Use]:
    return uses_in(db, items.find_kind(db, ref, "entry").id)


def tally(found: list[Use]) -> str:
    worked = sum(use.worked is True for use in found)
    return _("It worked in {n} of {total} sessions.").format(n=worked, total=len(found))


def _checked(session: str) -> str:
    if found := credentials.scan_text(session):
        raise credentials.refusal(found)
    if len(session) > MAX_NAME or not session.isprintable():
        message = _("A session's name is one line of at most {n} characters.").format(n=MAX_NAME)
        raise CircleError("bad_session", message, _("Choose another name."))
    return session
