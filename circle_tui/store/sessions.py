"""Sessions and their messages, which stay on this machine. No credential is stored in them."""

import re
from typing import Any, Literal, NamedTuple

from circle_tui.checks.credentials.masking import masked
from circle_tui.checks.text import shortened
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.store.db import Db

Role = Literal["person", "agent", "tool", "note"]

MAX_TITLE = 80


class Session(NamedTuple):
    """`at` is its last activity, `project` its folder, and `tokens` the sum over its turns.

    A group has a `job`, which alone knows its status.
    """

    id: int
    at: float
    title: str
    agent: str
    project: str
    job: int | None
    archived: bool
    tokens: int


class Message(NamedTuple):
    """`n` counts from 1 within a session."""

    n: int
    at: float
    role: Role
    author: str
    text: str


class Footing(NamedTuple):
    """What a chat goes on from: its frozen context, and the agent's own session.

    That session has been told everything up to the message `told`.
    """

    context: str
    resume: str | None
    told: int
    used: int
    size: int


def trace_name(id: int) -> str:
    """What the uses of an entry call this session."""
    return f"session {id}"


def select(db: Db, where: str, *values: Any) -> list[Session]:
    rows = db.run(f"SELECT {', '.join(Session._fields)} FROM sessions WHERE {where}", *values)
    return [Session._make([*row, bool(archived), tokens]) for *row, archived, tokens in rows]


def get(db: Db, id: int) -> Session:
    if found := 0 < id < 2**63 and select(db, "id = ?", id):
        return found[0]
    message = _("There is no session {n}.").format(n=id)
    raise CircleError("not_found", message, _("`circle session list` shows them."))


def create(
    db: Db,
    now: float,
    title: str,
    agent: str,
    project: str,
    *,
    job: int | None = None,
    context: str = "",
) -> Session:
    """`title` may be a whole first message."""
    title = shortened(" ".join(masked(title[:5000]).split()), MAX_TITLE)
    sql = "INSERT INTO sessions (at, title, agent, project, job, context) VALUES (?, ?, ?, ?, ?, ?)"
    id = db.run(sql, now, title, agent, project, job, context).lastrowid
    db.touch()
    return get(db, id or 0)


def change(db: Db, id: int, **columns: Any) -> None:
    settings = ", ".join(f"{name} = ?" for name in columns)
    db.run(f"UPDATE sessions SET {settings} WHERE id = ?", *columns.values(), id)
    db.touch()


def append(
    db: Db, now: float, id: int, role: Role, author: str, text: str, *, tokens: int = 0
) -> Message:
    change(db, id, at=now, tokens=get(db, id).tokens + tokens)
    message = Message(last(db, id) + 1, now, role, author, masked(text))
    db.run("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", id, *message)
    return message


def rewrite(db: Db, id: int, n: int, text: str) -> None:
    """For a message that is still arriving, and was masked on its way."""
    db.run("UPDATE messages SET text = ? WHERE session = ? AND n = ?", text, id, n)


def last(db: Db, id: int) -> int:
    return db.value("SELECT max(n) FROM messages WHERE session = ?", id) or 0


def messages(db: Db, id: int, after: int = 0) -> list[Message]:
    sql = "SELECT n, at, role, author, text FROM messages WHERE session = ? AND n > ? ORDER BY n"
    return list(map(Message._make, db.run(sql, get(db, id).id, after)))


def unended(db: Db, id: int) -> Message | None:
    """The note that ends a turn which was begun and, unless a process still holds it, killed."""
    if not db.value("SELECT in_turn FROM sessions WHERE id = ?", id):
        return None
    session = get(db, id)
    text = _("Circle ended before {agent} had finished.").format(agent=session.agent)
    return Message(last(db, id) + 1, session.at, "note", "", text)


def footing(db: Db, id: int) -> Footing:
    sql = f"SELECT {', '.join(Footing._fields)} FROM sessions WHERE id = ?"
    return Footing._make(db.run(sql, get(db, id).id).fetchone())


def holding(column: str, word: str) -> tuple[str, str]:
    """A condition that `column` holds `word` in any case, and its value."""
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
        return f"{column} LIKE ? ESCAPE '\\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", word) + "%"
    # LIKE is far quicker, but knows the cases of ASCII only.
    cases = ({c for c in (each, each.lower(), each.upper()) if len(c) == 1} for each in word)
    pattern = "".join("^" if each == {"^"} else f"[{''.join(each)}]" for each in cases)
    return f"{column} GLOB ?", f"*{pattern}*"


def delete(db: Db, id: int) -> None:
    db.run("DELETE FROM messages WHERE session = ?", id)
    db.run("DELETE FROM sessions WHERE id = ?", id)
    db.touch()
