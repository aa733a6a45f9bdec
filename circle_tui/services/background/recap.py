"""A recap turns what is not yet handled of a session, or of a transcript file, into proposals."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.agents import programs
from circle_tui.checks import front_matter, transcripts
from circle_tui.checks.privacy import Screen
from circle_tui.checks.transcripts import Said
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _
from circle_tui.services import locks
from circle_tui.services.background import consulting, recap_text
from circle_tui.services.background.job_running import LOOK_SECONDS, Run
from circle_tui.services.background.recap_text import Learnt, Part
from circle_tui.services.briefing import uses
from circle_tui.services.home import Home
from circle_tui.services.knowledge import edits, entries, projects
from circle_tui.services.knowledge.filing import all_memories
from circle_tui.services.remote.acts import flat
from circle_tui.services.review import proposals
from circle_tui.services.talking.sessions import is_held
from circle_tui.store import items, jobs, sessions
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.items import Item
from circle_tui.store.jobs import Job
from circle_tui.store.sessions import Session

EXCERPTS = "/sessions"
MAX_FILE = 1024 * MIB
KNOWN = 60


class Source(NamedTuple):
    """`name` is what the cursor and the trace go by. It is a `session`, or else a `file`."""

    name: str
    title: str
    project: str
    session: int | None = None
    file: str = ""


async def request(home: Home, session_id: int) -> Job:
    """If a turn is under way, the job waits for its end."""
    consulting.agent(home)

    def queued(db: Db) -> Job:
        return consulting.queued(db, home, *job_for(sessions.get(db, session_id)))

    return await home.store.write(queued)


async def request_file(home: Home, file: Path, project: Path | None = None) -> Job:
    """Its entries are for `project`, else for the folder that it was held in, else for this one."""
    consulting.agent(home)
    found = await asyncio.to_thread(_read, file)
    held_in = Path(found.folder) if found.folder and Path(found.folder).is_dir() else Path()
    name = flat(Screen([])(f"{found.program} {found.id[:64]}"))
    folder = (project or held_in).absolute()
    source = Source(name, name, str(folder), file=str(file.absolute()))
    # The path is in the key, so that a file that has moved is not sought in its old place.
    key, title = json.dumps(source), _("Recap of {name}").format(name=name)
    return await home.store.write(consulting.queued, home, "recap", key, title, source._asdict())


def job_for(session: Session) -> tuple[str, str, str, Any]:
    source = Source(sessions.trace_name(session.id), session.title, session.project, session.id)
    title = _("Recap of “{title}”").format(title=session.title)
    return "recap", source.name, title, source._asdict()


def cursor(db: Db, name: str) -> tuple[int, int]:
    """The last message that is handled, and the tokens that the session had used by then."""
    return db.run("SELECT through, tokens FROM recaps WHERE source = ?", name).fetchone() or (0, 0)


def spoken(db: Db, session_id: int, after: int) -> list[Said]:
    """Tool calls and Circle's own notes are no part of a recap."""
    return [
        Said(each.n, "user" if each.role == "person" else each.author, each.text)
        for each in sessions.messages(db, session_id, after)
        if each.role in ("person", "agent") and each.text.strip()
    ]


async def in_turn(home: Home, session: Session) -> bool:
    if session.job and (await home.store.read(jobs.get, session.job)).state == "running":
        return True
    return is_held(home, session.id)


async def work(run: Run) -> None:
    home, source = run.home, Source(**run.job.given)
    # Two jobs can name one transcript, as by two paths.
    lock = f"recap-{sha256(source.name.encode())[:16]}"
    while True:
        with locks.try_hold(home.path, lock) as held:
            if held and await _handled(run, source):
                return
        await asyncio.sleep(LOOK_SECONDS)


async def _handled(run: Run, source: Source) -> bool:
    """False if it has to wait for the end of a turn."""
    store, damaged, tokens = run.home.store, list[int](), 0
    digests: dict[int, str] = {}
    session = await store.read(sessions.get, source.session) if source.session else None
    if session:
        if await in_turn(run.home, session):
            return False
        after = (await store.read(cursor, source.name))[0]
        said, tokens = await store.read(spoken, session.id, after), session.tokens
        # Still the same once no turn is under way, so none of it is half said.
        if await in_turn(run.home, session) or said != await store.read(spoken, session.id, after):
            return False
    else:
        found = await asyncio.to_thread(_read, Path(source.file))
        digests = await asyncio.to_thread(_digests, found.said)
        sql = "SELECT digest FROM recapped WHERE source = ?"
        done = set(await store.read(Db.column, sql, source.name))
        said, damaged = [each for each in found.said if digests[each.n] not in done], found.damaged
    screen, project = await store.read(_screen), projects.find(Path(source.project))
    scope = project.key if project else None
    known = [i._replace(title=screen(i.title)) for i in await store.read(_known, scope)]
    parts = recap_text.parts(each._replace(text=screen(each.text)) for each in said)
    while part := await asyncio.to_thread(next, parts, None):
        if session and await in_turn(run.home, session):
            return False
        await store.read(proposals.need_room, recap_text.MAX_ENTRIES)  # before the call is paid for
        prompt, check = recap_text.prompt(part, known), partial(recap_text.learnt, part, known)
        keep = partial(
            _keep, source, scope, screen, partial(_passed, source, part, tokens, digests)
        )
        # A line's number alone does not name what a rewritten file now has there.
        held = sha256("".join(digests.get(each.n, "") for each in part.said).encode())[:12]
        await consulting.ask(run, f"part:{part.name}:{held}", prompt, check, keep=keep)
    await run.finish(partial(_end, run.job.id, damaged))
    return True


def _read(file: Path) -> transcripts.Transcript:
    try:
        if not file.is_file():  # which also keeps a pipe from blocking the read
            cause = _("it is no file")
        elif file.stat().st_size > MAX_FILE:
            cause = _("it is larger than {n:,} MiB").format(n=MAX_FILE // MIB)
        else:
            with file.open("rb") as lines:
                return transcripts.read(lines)
    except OSError as error:
        cause = error.strerror or ""
    message = _("{path} cannot be read: {cause}.").format(path=file, cause=cause)
    raise CircleError("unreadable", message, _("Name a session file of Claude Code or Codex."))


def _digests(said: list[Said]) -> dict[int, str]:
    """A file can be rewritten, so a message goes by its words and how often they came before."""
    times, digests = Counter[tuple[str, str]](), {}
    for n, speaker, text in said:
        times[speaker, text] += 1
        digests[n] = sha256(json.dumps([speaker, text, times[speaker, text]]).encode())[:24]
    return digests


def _passed(source: Source, part: Part, tokens: int, digests: dict[int, str], db: Db) -> None:
    if source.session:
        db.run("REPLACE INTO recaps VALUES (?, ?, ?)", source.name, part.through, tokens)
    else:
        for n in (each.n for each in part.said if each.n <= part.through):
            db.run("REPLACE INTO recapped VALUES (?, ?)", source.name, digests[n])


def _screen(db: Db) -> Screen:
    """A transcript can be older than the last edit of a memory, or than its deletion."""
    every = all_memories(db) + items.select(db, f"{items.IS_MEMORY} AND NOT +i.live")
    versions = (each for item in every for each in db.ancestry(item.heads) if each.live)
    return Screen({each.body["markdown"] for each in versions}, programs.secrets())


def _known(db: Db, scope: str | None) -> list[Item]:
    latest = """i.scope IS ? AND i.layer IN ('project', 'personal', 'reflection') AND i.live
        AND i.lifecycle = 'current' AND i.conflict IS NULL AND +i.kind = 'entry'"""
    return items.select(db, f"{latest} ORDER BY i.at DESC LIMIT ?", scope, KNOWN)


def _keep(
    source: Source,
    scope: str | None,
    screen: Screen,
    move_cursor: Callable[[Db], None],
    db: Db,
    learnt: list[Learnt],
) -> list[int | None]:
    """Each entry's proposal, or None where it is held already or cannot be stored."""
    move_cursor(db)
    source = source._replace(title=flat(screen(source.title)))

    def proposed() -> Iterator[int | None]:
        for each in learnt:
            try:
                with db.attempt():
                    clean = screen(each.statement) == each.statement
                    id = _propose(db, source, scope, each) if clean else None
            except CircleError as error:
                if isinstance(error, StoreFailure) or error.code == "queue_full":
                    raise
                id = None
            yield id

    return list(proposed())


def _propose(db: Db, source: Source, scope: str | None, learnt: Learnt) -> int | None:
    old = learnt.supersedes
    if old and db.heads(old.id) != old.heads:
        old = None
    change = entries.add_in(
        db,
        learnt.statement,
        quote=learnt.quote,
        project=Path(source.project),
        layer="reflection" if learnt.is_lesson else None,
        supersedes=old.id if old else None,
        **_excerpt(db, source, scope, learnt),
    )
    if items.by_id(db, change.subject) and not old:
        return None
    proposal = proposals.keep(db, "Recap", change)
    if proposal:
        uses.record_in(db, source.name, [proposal.change.subject], "produced")
    return proposal.waiting.id if proposal else None


def _excerpt(db: Db, source: Source, scope: str | None, learnt: Learnt) -> dict[str, Any]:
    """The note that holds the quoted lines, or the change that makes it."""
    whence = "Said by {speaker} in the session “{title}”."
    whence = whence.format(speaker=flat(learnt.speaker), title=source.title)
    head = front_matter.with_fields("", {"layer": "log", "scope": scope})
    text = f"{head}{learnt.passage}\n\n{whence}\n"
    path = f"{EXCERPTS}/Excerpt {sha256(text.encode())[:12]}.md"
    if items.at_path(db, path):
        return {"source": path}
    return {"new_source": edits.new_note_in(db, path, text)}


def _end(job: int, damaged: list[int], db: Db) -> tuple[str, Any]:
    sql = "SELECT outcome FROM steps WHERE job = ? AND name LIKE 'part:%' AND outcome NOT NULL"
    parts = list(map(json.loads, db.column(sql, job)))
    offered = [id for part in parts for id in part]
    proposed, skipped = sorted(set(filter(None, offered))), offered.count(None)
    told = [consulting.waiting(len(proposed)) if parts else _("Nothing new was said.")]
    if skipped:
        told.append(_("Left out as known, private or not storable: {n}.").format(n=skipped))
    if damaged:
        lines = _("Lines that could not be read: {n:,}, the first being line {first:,}.")
        told.append(lines.format(n=len(damaged), first=damaged[0]))
    result = {"proposals": proposed, "parts": len(parts), "skipped": skipped}
    return " ".join(told), result | {"damaged": len(damaged)}
