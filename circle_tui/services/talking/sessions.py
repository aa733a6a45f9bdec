"""Past and present sessions with agents: finding, reading and putting them away."""

from collections.abc import Iterator
from contextlib import contextmanager

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import locks
from circle_tui.services.background import learning
from circle_tui.services.home import Home, reads
from circle_tui.store import jobs, sessions
from circle_tui.store.db import Db
from circle_tui.store.sessions import Message as Message
from circle_tui.store.sessions import Session as Session
from circle_tui.store.sessions import trace_name as trace_name

MAX_QUERY = 500
MAX_WORDS = 30

get = reads(sessions.get)


async def messages(home: Home, id: int, after: int = 0) -> list[Message]:
    """A turn that a kill cut short ends in a note, so that half a reply cannot pass for whole."""
    said = await home.store.read(sessions.messages, id, after)
    cut = await home.store.read(sessions.unended, id)
    # Read again, since the turn may have ended in between.
    if cut and not is_held(home, id) and cut == await home.store.read(sessions.unended, id):
        said.append(cut)
    return said


def is_held(home: Home, id: int) -> bool:
    with locks.try_hold(home.path, f"session-{id}") as free:
        return not free


async def listing(
    home: Home, query: str = "", archived: bool | None = False, limit: int = 100, offset: int = 0
) -> list[Session]:
    """The latest first, of those that hold every word of `query`. `archived=None` takes both."""
    conditions, values = ["1" if archived is None else f"archived = {archived:d}"], []
    for word in _words(query):
        in_title, value = sessions.holding("title", word)
        said = f"SELECT 1 FROM messages WHERE session = id AND {sessions.holding('text', word)[0]}"
        conditions.append(f"({in_title} OR EXISTS ({said}))")
        values += [value, value]
    where = f"{' AND '.join(conditions)} ORDER BY at DESC, id DESC LIMIT ? OFFSET ?"
    return await home.store.read_aside(
        lambda db: sessions.select(db, where, *values, limit, offset)
    )


@reads
def snippet(db: Db, id: int, query: str) -> str:
    """The first place where the longest word of `query` was said."""
    word = max(_words(query), key=len, default="")
    holds, value = sessions.holding("text", word)
    sql = f"SELECT text FROM messages WHERE session = ? AND {holds} ORDER BY n LIMIT 1"
    text = " ".join((db.value(sql, id, value) or "").split())
    start = max(text.lower().find(word.lower()) - 40, 0)
    return "…" * bool(start) + text[start : start + 160] + "…" * (len(text) > start + 160)


async def archive(home: Home, id: int, archived: bool = True) -> None:
    await home.store.write(
        lambda db: sessions.change(db, sessions.get(db, id).id, archived=archived)
    )
    if archived:
        await learning.left(home, id)


async def delete(home: Home, id: int) -> None:
    with turn(home, (await get(home, id)).id):
        await home.store.write(_delete, id)


@contextmanager
def turn(home: Home, id: int) -> Iterator[None]:
    """Holds the session against every other process, and fails if one is in mid-turn."""
    with locks.try_hold(home.path, f"session-{id}") as free:
        if not free:
            message = _("Session {n} is in the middle of a turn.").format(n=id)
            raise CircleError("busy", message, _("Let it finish, or cancel it where it runs."))
        yield


def _delete(db: Db, id: int) -> None:
    if jobs.select(db, f"id = ? AND {jobs.OPEN}", sessions.get(db, id).job):
        raise CircleError("busy", _("That group is still at work."), _("Cancel it first."))
    if job := sessions.get(db, id).job:
        jobs.forget(db, job)
    for recap in jobs.select(db, "kind = 'recap' AND key = ?", trace_name(id)):
        jobs.forget(db, recap.id)
    sessions.delete(db, id)


def _words(query: str) -> list[str]:
    if len(query) > MAX_QUERY or len(words := query.split()) > MAX_WORDS:
        message = _("A search of sessions has at most {words} words and {n} characters.")
        raise CircleError("too_large", message.format(words=MAX_WORDS, n=MAX_QUERY))
    return words
