"""Switching learning on and off, queueing what has come due, and a session's trace."""

from itertools import count
from typing import NamedTuple

from circle_tui.checks.text import rough_tokens
from circle_tui.i18n import _
from circle_tui.services import failures, settings
from circle_tui.services.home import Home, reads
from circle_tui.store import items, jobs, sessions
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.jobs import Job
from circle_tui.store.sessions import Session

LOOK_SECONDS = 30
TURNS, TOKENS = 10, 100_000
PAUSE_SECONDS, IDLE_SECONDS = 5 * 60, 60 * 60
DREAM_SECONDS, DREAM_CHANGES = 24 * 3600, 5

# Counting changed entries reads the index of all of them, and a daily job is in no hurry.
_LOOKS_PER_DREAM = 20
_SINCE = "learning_since"


class Trace(NamedTuple):
    """`unapproved` counts what it produced that waits in Review, or was rejected there."""

    used: list[Item]
    produced: list[Item]
    unapproved: int


def standing(home: Home) -> str:
    chosen = settings.load(home.path)
    if not chosen.learning_agent:
        return _("Learning is off.")
    told = _("Learning is on: {agent} recaps, dreams and drafts, and {checker} checks.")
    return told.format(
        agent=chosen.learning_agent, checker=chosen.checking_agent or _("a fresh session of it")
    )


def consent(agent: str, checker: str | None = None) -> str:
    """What the person agrees to."""
    return _(
        "Your entries, and the sessions that you use or archive from now on, will be sent to"
        " {agent} in the background. That uses your plan or key. Private memory and credentials"
        " are left out, and whatever it finds waits in Review."
    ).format(agent=_("{0} and {1}").format(agent, checker) if checker else agent)


async def switch_on(home: Home, agent: str | None, checker: str | None = None) -> None:
    """Only for a yes from the person."""
    from circle_tui.services.talking import agents

    first = (await agents.choose(home, agent)).name
    second = (await agents.choose(home, checker)).name if checker else None
    await home.store.write(_started, home.world.now())
    settings.change(home.path, "checking_agent", second)
    settings.change(home.path, "learning_agent", first)


async def switch_off(home: Home) -> None:
    """What is queued or under way is cancelled."""

    def stopped(db: Db) -> None:
        db.set_fact(_SINCE, None)
        for job in jobs.select(db, f"{jobs.OPEN} AND kind IN ('recap', 'dream', 'ruling')"):
            jobs.move(db, home.world.now(), job, "cancelled", _("Learning was switched off."))

    settings.change(home.path, "learning_agent", None)
    await home.store.write(stopped)


async def left(home: Home, session_id: int) -> Job | None:
    """For a session that was handed off or archived. None if learning is off or nothing is new."""
    if not settings.load(home.path).learning_agent:
        return None
    from circle_tui.services.background import recap

    after = (await home.store.read(recap.cursor, sessions.trace_name(session_id)))[0]
    is_new = await home.store.read(recap.spoken, session_id, after)
    return await recap.request(home, session_id) if is_new else None


async def watch(home: Home) -> None:
    """Queues whatever comes due, until it is cancelled."""
    for n in count():
        with failures.survived(home.path, "learning"):
            await look(home, dreams=n % _LOOKS_PER_DREAM == 0)
        await home.world.sleep(LOOK_SECONDS)


async def look(home: Home, *, dreams: bool = True) -> list[Job]:
    """The jobs that it has queued."""
    if not settings.load(home.path).learning_agent:
        return []
    from circle_tui.services.background import recap

    now, wanted = home.world.now(), []
    if await home.store.read(Db.fact, _SINCE) is None:  # it was switched on in the settings file
        await home.store.write(_started, now)
    for session in await home.store.read(_to_recap, now):
        if not await recap.in_turn(home, session):
            wanted.append(recap.job_for(session))
    if dreams and await home.store.read_aside(lambda db: _is_time_to_dream(db, now)):
        wanted.append(("dream", "", _("Dream"), None))
    return [await home.store.write(jobs.add, now, *job) for job in wanted]


@reads
def trace(db: Db, session: int | str) -> Trace:
    """Of a session's id, or of the name that a transcript or `CIRCLE_SESSION` gives one."""
    name = (
        session if isinstance(session, str) else sessions.trace_name(sessions.get(db, session).id)
    )
    found: dict[str, list[Item]] = {"used": [], "produced": []}
    unapproved = 0
    for entry, how in db.run("SELECT entry, how FROM uses WHERE session = ? ORDER BY at", name):
        if item := items.by_id(db, db.successor(entry)):
            found[how].append(item)
        else:
            unapproved += 1
    return Trace(found["used"], found["produced"], unapproved)


def _started(db: Db, now: float) -> None:
    db.set_fact(_SINCE, db.fact(_SINCE) or now)


def _to_recap(db: Db, now: float) -> list[Session]:
    """A job queued since a session's last word has had its chance, even if it was cancelled."""
    from circle_tui.services.background import recap

    asked = """SELECT 1 FROM jobs j WHERE kind = 'recap' AND key = ? || sessions.id
        AND (j.at >= sessions.at OR state NOT IN ('done', 'cancelled'))"""
    prefix = sessions.trace_name(0).removesuffix("0")
    resting = f"at BETWEEN ? AND ? AND NOT EXISTS ({asked})"
    due = []
    for session in sessions.select(db, resting, db.fact(_SINCE), now - PAUSE_SECONDS, prefix):
        after, tokens = recap.cursor(db, sessions.trace_name(session.id))
        said = recap.spoken(db, session.id, after)
        turns = sum(each.speaker == "user" for each in said)
        # Not every agent reports its tokens.
        tokens = max(session.tokens - tokens, sum(rough_tokens(each.text) for each in said))
        if said and (turns >= TURNS or tokens >= TOKENS or session.at <= now - IDLE_SECONDS):
            due.append(session)
    return due


def _is_time_to_dream(db: Db, now: float) -> bool:
    from circle_tui.services.background import dream_batches

    last = jobs.select(db, "kind = 'dream' AND key = '' ORDER BY id DESC LIMIT 1")
    if last and (last[0].at > now - DREAM_SECONDS or last[0].state not in ("done", "cancelled")):
        return False
    return dream_batches.changed(db, DREAM_CHANGES) >= DREAM_CHANGES
