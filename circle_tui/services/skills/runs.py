"""Checked runs on this machine. Their result is a local check: only a Hub records acceptance."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.checks import credentials
from circle_tui.checks import runs as engine
from circle_tui.checks.runs import State, Workflow
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _, english
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.knowledge import browse, evidence
from circle_tui.services.knowledge.addresses import address, is_address
from circle_tui.services.skills import packs
from circle_tui.store.db import Db

LABEL = _("local check")
MOST_PINNED = 200
_COLUMNS = "id, at, pack, version, subject, summary"


class Named(NamedTuple):
    """An input that was read already."""

    name: str
    content: bytes | str


Given = Path | Named | bytes | str


class Run(NamedTuple):
    """`status` is open, ended or finished. `counts` has the number of items in each standing."""

    id: int
    at: float
    pack: str
    version: str
    subject: str
    status: str
    total: int
    counts: dict[str, int]

    def json(self) -> dict[str, Any]:
        return self._asdict() | {"label": LABEL}


async def workflow(home: Home, pack: str) -> Workflow:
    """An Available workflow: its `inputs`, and its requirements as `sentences()`."""
    return (await _loaded(home, pack))[1]


async def start(
    home: Home,
    pack: str,
    inputs: Mapping[str, Given],
    *,
    knowledge: Sequence[str] = (),
    key: str | None = None,
    reuse: bool = True,
) -> Run:
    """An input is a file's Path, or its content. `knowledge` names notes, entries and folders.

    Asking the same again with one `key` gives the same run.
    """
    named = {name: await asyncio.to_thread(_named, given) for name, given in inputs.items()}
    contents = {name: each.content for name, each in named.items()}
    digests = {n: sha256(c.encode() if isinstance(c, str) else c) for n, c in contents.items()}
    gist = sha256(json.dumps([pack, digests, sorted(knowledge)], sort_keys=True).encode())
    key = sha256(key.encode()) if key else None
    if again := await home.store.read(_started, key, gist):
        return again
    found, loaded = await _loaded(home, pack)
    texts, labels = await _pinned(home, knowledge)
    subject = named.get(loaded.subject.input, Named("", "")).name
    earlier = await home.store.read(_earlier, found.id, subject) if reuse else None
    state = await asyncio.to_thread(engine.start, loaded, contents, texts, earlier=earlier)
    return await home.store.write(_insert, found, subject, key, gist, labels, state)


@reads
def listing(db: Db, pack: str | None = None, limit: int = 200) -> list[Run]:
    """Newest first."""
    sql = f"SELECT {_COLUMNS} FROM runs WHERE ?1 IS NULL OR pack = ?1 ORDER BY id DESC LIMIT ?2"
    return [_run(row) for row in db.run(sql, pack, limit)]


@reads
def get(db: Db, id: int) -> Run:
    return _find(db, id)


@reads
def keyed(db: Db, key: str) -> int | None:
    """The run that `key` started."""
    id: int | None = db.value("SELECT id FROM runs WHERE key = ?", sha256(key.encode()))
    return id


@reads
def report(db: Db, id: int) -> dict[str, Any]:
    """The run's members with the engine's report: `items`, `whole`, `requirements` and `left`."""
    return _find(db, id).json() | engine.report(_state(db, id))


@reads
def brief(db: Db, id: int) -> dict[str, Any]:
    """What an agent needs to begin. `knowledge` says what each pinned address is."""
    run = _find(db, id)
    labels = json.loads(db.value("SELECT labels FROM run_pins WHERE run = ?", id))
    return run.json() | engine.brief(_state(db, id)) | {"knowledge": labels}


@reads
def read(db: Db, id: int, address: str = engine.ITEMS, cursor: str = "") -> dict[str, Any]:
    return engine.read(_state(db, id), address, cursor)


@writes
@english()
def submit(db: Db, id: int, submission: Any, session: str) -> dict[str, Any]:
    """The engine's reply, whose `accepted` is False if the submission was refused whole."""
    state, reply = engine.submit(_state(db, id), submission, session)
    if reply["accepted"]:
        _save(db, id, state)
    return reply | {"id": id, "label": LABEL}


@writes
@english()
def end(db: Db, id: int) -> Run:
    """It takes no more answers. Reviews may still release what is quarantined."""
    _save(db, id, engine.end(_state(db, id)))
    return _find(db, id)


@writes
def abandon(db: Db, id: int) -> None:
    """Delete the run with its copy of the inputs, so that no later run reuses its judgments."""
    _find(db, id)
    db.run("DELETE FROM runs WHERE id = ?", id)
    db.run("DELETE FROM run_pins WHERE run = ?", id)
    db.touch()


async def _loaded(home: Home, id: str) -> tuple[packs.Pack, Workflow]:
    pack, files = await packs.contents(home, id)
    if not pack.is_workflow:
        message = _("{id} is a skill, and has nothing to check.").format(id=id)
        raise CircleError("not_a_workflow", message, _("`circle pack list` shows the workflows."))
    return pack, await asyncio.to_thread(engine.load, files)


def _named(given: Given) -> Named:
    if isinstance(given, Named):
        return given._replace(name=credentials.redacted_path(given.name))
    if not isinstance(given, Path):
        return Named("", given)
    name = credentials.redacted_path(given.name.encode(errors="replace").decode())
    try:
        with given.open("rb") as file:
            return Named(name, file.read(engine.MOST_BYTES + 1))
    except OSError as error:
        message = _("{path} cannot be read: {cause}.").format(path=name, cause=error.strerror)
        raise CircleError("unreadable", message, _("Name a text file.")) from None


async def _pinned(home: Home, refs: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The text of each address, and its label with any caveat."""
    wanted = []
    for ref in refs:
        item = await browse.get(home, ref, trash=is_address(ref))
        if item.kind == "folder":
            inside = await browse.ls(home, item.id, recursive=True)
            wanted += [address(each) for each in inside if each.kind in ("note", "entry")]
        elif item.kind in ("note", "entry"):
            wanted.append(ref)
        else:
            message = _("A run reads only notes and entries.")
            raise CircleError("not_knowledge", message, _("Name those, or their folder."))
    if len(wanted) > MOST_PINNED:
        message = _("That is more than {n} notes and entries.").format(n=MOST_PINNED)
        raise CircleError("too_large", message, _("Name a smaller folder."))
    texts, labels = {}, {}
    size = 0
    for ref in wanted:
        document = await browse.read(home, ref)
        item = document.item
        caveat = (await evidence.caveats(home, [item], None)).get(item.id)
        caveat = _("in conflict") if item.conflict else caveat
        texts[document.address] = document.text
        labels[document.address] = item.label + (f" [{caveat}]" if caveat else "")
        if (size := size + len(document.text)) > engine.MOST_BYTES:
            break  # the engine refuses it, and there is no use in reading more
    return texts, labels


def _started(db: Db, key: str | None, gist: str) -> Run | None:
    row = db.run("SELECT id, gist FROM runs WHERE key = ?", key).fetchone()
    if row and row[1] != gist:
        message = _("That key started run {id}, with other inputs.").format(id=row[0])
        raise CircleError("key_reused", message, _("Go on with that run, or use another key."))
    return _find(db, row[0]) if row else None


def _earlier(db: Db, pack: str, subject: str) -> State | None:
    id = db.value(
        "SELECT id FROM runs WHERE pack = ? AND json_extract(summary, '$.counts.delivered')"
        " ORDER BY subject = ? DESC, id DESC LIMIT 1",
        pack,
        subject,
    )
    # Going back to before a disagreement would deliver the answer that it was about.
    disputed = db.value(
        "SELECT max(id) FROM runs WHERE pack = ? AND id > ? AND instr(work, ?)",
        pack,
        id,
        '"agree": false',
    )
    return _state(db, disputed or id) if id else None


def _insert(
    db: Db,
    pack: packs.Pack,
    subject: str,
    key: str | None,
    gist: str,
    labels: dict[str, str],
    state: State,
) -> Run:
    if again := _started(db, key, gist):  # another process was quicker
        return again
    sql = "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, '', '')"
    id = db.run(sql, time.time(), pack.id, pack.version, subject, key, gist).lastrowid
    assert id
    frozen = json.dumps(state["frozen"], ensure_ascii=False)
    db.run("INSERT INTO run_pins VALUES (?, ?, ?)", id, json.dumps(labels), frozen)
    _save(db, id, state)
    return _find(db, id)


def _save(db: Db, id: int, state: State) -> None:
    summary, work = json.dumps(engine.summary(state)), json.dumps(state["work"])
    db.run("UPDATE runs SET summary = ?, work = ? WHERE id = ?", summary, work, id)
    db.touch()


def _state(db: Db, id: int) -> State:
    sql = "SELECT frozen, work FROM runs JOIN run_pins ON run = id WHERE id = ?"
    frozen, work = _row(db, sql, id)
    return {"frozen": json.loads(frozen), "work": json.loads(work)}


def _find(db: Db, id: int) -> Run:
    return _run(_row(db, f"SELECT {_COLUMNS} FROM runs WHERE id = ?", id))


def _row(db: Db, sql: str, id: int) -> Any:
    if row := db.run(sql, id).fetchone():
        return row
    message = _("There is no run {id}.").format(id=id)
    raise CircleError("not_found", message, _("`circle pack run list` shows the runs."))


def _run(row: Any) -> Run:
    return Run(*row[:-1], **json.loads(row[-1]))
