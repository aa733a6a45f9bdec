"""Changes from a model or a job, which wait apart from the knowledge until the person decides."""

import base64
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.checks import credentials
from circle_tui.checks.content import text_of, with_text
from circle_tui.checks.text import codec_of, decode
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, revision
from circle_tui.i18n import _
from circle_tui.services.changes import Preview, preview_in
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.knowledge import evidence, memory
from circle_tui.services.knowledge.edits import as_text, statement_of
from circle_tui.services.remote import acts
from circle_tui.services.remote.acts import Act
from circle_tui.services.review.overtaking import as_of_now
from circle_tui.store import items
from circle_tui.store.changes import Change, commit
from circle_tui.store.db import PROPOSED, Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise
from circle_tui.sync.ledger import ACT

MAX_WAITING = 5000
MAX_AUTHOR = 40
# Entries that a proposal re-anchors are listed up to this many, and then counted.
MAX_FOLLOWING = 50


class Waiting(NamedTuple):
    """`author` is the name that the agent gave itself."""

    id: int
    at: float
    author: str
    title: str


class Proposal(NamedTuple):
    """A waiting change as it would apply now. Approving takes this, so it applies what was shown.

    `overtaken`: its item has changed since it was proposed. `text` is what the person can reword.
    With an `act` it changes nothing here, and `approve_act` does it on the Hub.
    """

    waiting: Waiting
    change: Change
    preview: Preview
    grounds: list[evidence.Ground]
    overtaken: bool
    text: str
    tags: tuple[str, ...]
    act: Act | None = None


def keep(
    db: Db, author: str, change: Change, project: Path | None = None, pins: Sequence[str] = ()
) -> Proposal | None:
    """None when the store already holds it. A repeat gives the proposal that waits.

    What could not be applied, a credential above all, is refused before it is kept. Cited code is
    looked for again in `project` whenever the proposal is shown. `pins` are the revisions of
    entries that it was drawn from: once one of them says something else, it is void.
    """
    if not change.edits or (_is_held(db, _subject(change)) and not _others_revised(change)):
        return None
    with db.rehearsal():
        commit(db, memory.disabled(change) or change)  # a full memory is the person's to settle
    subject, load = _subject(change), change.loader(db)
    gist = _gist(change, db)
    if id := db.value("SELECT id FROM proposals WHERE gist = ?", gist):
        return _get(db, id)
    title = summarise(subject if subject.live else load(subject.parents[0]), load).title
    return _add(db, author, title, gist, _packed(change, project, pins))


propose = writes(keep)


def keep_act(db: Db, author: str, act: Act, key: str) -> Proposal:
    """A repeat of `key` gives the proposal that waits."""
    if id := db.value("SELECT id FROM proposals WHERE gist = ?", ACT + key):
        return _get(db, id)
    return _add(db, author, act.title, ACT + key, json.dumps(act))


propose_act = writes(keep_act)


async def approve_act(home: Home, proposal: Proposal) -> str:
    """Only for a yes from the person. It says what was done; if that fails, the proposal stays."""
    assert proposal.act
    await get(home, proposal.waiting.id)  # it may have been rejected meanwhile
    await acts.perform(home, proposal.act)
    with suppress(CircleError):  # it is done, whoever took the proposal away meanwhile
        await reject(home, proposal.waiting.id)
    return proposal.act.done


def need_room(db: Db, n: int = 1) -> None:
    if (waiting := _count(db)) + n > MAX_WAITING:
        message = _("{n:,} proposals already wait.").format(n=waiting)
        raise CircleError("queue_full", message, _("Ask the person to review them in Circle."))


def _add(db: Db, author: str, title: str, gist: str, packed: str) -> Proposal:
    need_room(db)
    row = (time.time(), _name(author), title, gist, packed)
    id = db.run("INSERT INTO proposals VALUES (NULL, ?, ?, ?, ?, ?)", *row).lastrowid
    db.touch()
    return _get(db, id or 0)


@reads
def count(db: Db) -> int:
    return _count(db)


@reads
def waiting(db: Db, limit: int = -1, offset: int = 0) -> list[Waiting]:
    """Oldest first."""
    sql = "SELECT id, at, author, title FROM proposals ORDER BY id LIMIT ? OFFSET ?"
    return [Waiting(*row) for row in db.run(sql, limit, offset)]


@reads
def get(db: Db, id: int) -> Proposal:
    return _get(db, id)


@reads
def reworded(db: Db, proposal: Proposal, content: str | bytes) -> Change:
    """The proposed change with the person's own text."""
    old, text = _subject(proposal.change), as_text(content)
    text = statement_of(text) if old.kind is Kind.ENTRY else text
    state, blobs = with_text(old, text, proposal.change.loader(db))
    change = Change(proposal.change.subject)
    for new, expected in proposal.change.edits:
        new = revision(old.kind, old.item_id, old.parents, state) if new is old else new
        change.add(new, expected, [*proposal.change.blobs.values(), *blobs])
    return change


@writes
def approve(db: Db, proposal: Proposal, change: Change | None = None) -> Item:
    """Only for a yes from the person. Refused as `stale` unless all of it stands as shown."""
    now = _get(db, proposal.waiting.id)
    if now.act or not _covers(proposal, now):
        raise CircleError(
            "stale",
            _("Its item or its evidence changed meanwhile, so nothing was saved."),
            _("Look at it again, then repeat what you did."),
        )
    _remove(db, proposal.waiting.id)
    subject = commit(db, change or now.change, PROPOSED + proposal.waiting.author)
    return items.find(db, subject, trash=True)


@writes
def reject(db: Db, *ids: int) -> None:
    for id in ids:
        _remove(db, id)


def _count(db: Db) -> int:
    return int(db.value("SELECT count(*) FROM proposals"))


def _remove(db: Db, id: int) -> None:
    if not db.run("DELETE FROM proposals WHERE id = ?", id).rowcount:
        raise _gone(id)
    db.touch()


def _gone(id: int) -> CircleError:
    message = _("No proposal {id} is waiting.").format(id=id)
    return CircleError("not_found", message, _("It may have been decided already."))


def _get(db: Db, id: int) -> Proposal:
    sql = "SELECT id, at, author, title, gist, change FROM proposals WHERE id = ?"
    if not (row := db.run(sql, id).fetchone()):
        raise _gone(id)
    stored = json.loads(row[-1])
    if act := Act(*stored) if row[-2].startswith(ACT) else _voided(db, row[3], stored[4:]):
        return Proposal(Waiting(*row[:4]), Change(), Preview([], 0), [], False, "", (), act)
    proposed, project = _unpacked(stored)
    change, overtaken = as_of_now(db, proposed)
    grounds = evidence.of_change(db, change, project)
    text, tags = "", tuple[str, ...]()
    if change.edits:
        subject, load = _subject(change), change.loader(db)
        text, tags = text_of(subject, load), summarise(subject, load).tags
    return Proposal(Waiting(*row[:4]), change, _whole(db, change), grounds, overtaken, text, tags)


def _voided(db: Db, title: str, pins: list[str]) -> Act | None:
    """A notice in place of the change, if it would set aside an edit that it never saw."""
    for old in (db.load(db.successor(pin)) for pin in pins):
        item = items.find(db, old.item_id, trash=True)
        now = db.load(item.revision)
        if item.conflict or not item.live or now.body["content"] != old.body["content"]:
            told = _("{item} has changed since, so this no longer applies.").format(item=item.label)
            return Act(title, _("Drop it?"), [told], _("Dropped."), [])
    return None


def _whole(db: Db, change: Change) -> Preview:
    """Every edit of its own, and the text of a memory that it would enable."""
    effects, more = preview_in(db, change, len(change.edits) + MAX_FOLLOWING)
    return Preview([e._replace(before="") if e.action == "enabled" else e for e in effects], more)


def _covers(shown: Proposal, now: Proposal) -> bool:
    """It may do less by now, since another proposal can have made its folder or its excerpt."""
    return (
        set(now.preview.effects) <= set(shown.preview.effects)
        and _verdicts(now.grounds) == _verdicts(shown.grounds)
        and now.overtaken == shown.overtaken
    )


def _verdicts(grounds: list[evidence.Ground]) -> list[tuple[str, str, str]]:
    return sorted((ground.quotation, ground.label, ground.reason or "") for ground in grounds)


def _subject(change: Change) -> Obj:
    revisions = [edit.revision for edit in change.edits]
    return next((new for new in revisions if new.item_id == change.subject), revisions[-1])


def _others_revised(change: Change) -> list[str]:
    """The items besides its subject that it changes, such as one that it supersedes."""
    return [new.item_id for new, old in change.edits if old and new.item_id != change.subject]


def _is_held(db: Db, new: Obj) -> bool:
    """Whether `new` is an entry that some folder has already, with all its quotations, verified."""
    same = "i.digest = ? AND +i.live AND i.id <> ?"
    return new.kind is Kind.ENTRY and any(
        _quotations(new) <= _quotations(db.load(twin.revision))
        for twin in items.select(db, same, new.name, new.item_id)
        if twin.status == "verified" or not _quotations(new)
    )


def _quotations(new: Obj) -> set[str]:
    return {ground["quotation"] for ground in new.body.get("grounds", ())}


def _gist(change: Change, db: Db) -> str:
    """Equal for two proposals that say the same, whatever their ids, spacing and case."""
    new = _subject(change)
    words = text_of(new, change.loader(db)).casefold().split()
    # The same memory for one project is not the one for all.
    place = (
        preview_in(db, change).effects[-1].path.removesuffix(new.name)
        if new.kind is Kind.MEMORY
        else ""
    )
    gist = [new.kind, new.parents, place, words, _verdicts(evidence.of_change(db, change))]
    gist += [*summarise(new, change.loader(db)).marks.json().items(), *_others_revised(change)]
    return sha256(json.dumps(gist).encode())


def _name(author: str) -> str:
    name = " ".join("".join(filter(str.isprintable, author)).split())[:MAX_AUTHOR]
    return name if name and not credentials.scan_text(author) else _("an agent")


def _packed(change: Change, project: Path | None, pins: Sequence[str]) -> str:
    def packed(obj: Obj) -> list[str]:
        return [obj.id, obj.kind, base64.b64encode(obj.data).decode()]

    edits = [[packed(new), expected] for new, expected in change.edits]
    blobs = list(map(packed, change.blobs.values()))
    return json.dumps([change.subject, edits, blobs, project and str(project), *pins])


def texts_in(packed: str) -> tuple[list[str], list[str]]:
    """All that a stored proposal says and names: Circle's JSON, and the contents of files."""
    stored = json.loads(packed)
    with suppress(ValueError, TypeError, KeyError):  # an act holds no objects
        change = _unpacked(stored)[0]
        objects = [*(edit.revision for edit in change.edits), *change.blobs.values()]
        codecs = {
            "utf-8",
            *(codec_of(b"", o.body["media_type"]) for o in objects if o.kind is Kind.NOTE),
        }
        blobs = [obj for obj in objects if obj.kind is Kind.BYTES]
        records = [decode(obj.data, "") for obj in objects if obj.kind is not Kind.BYTES]
        said = [decode(obj.data, "") for obj in blobs]
        said += [obj.data.decode(codec, "replace") for obj in blobs for codec in codecs - {"utf-8"}]
        return [json.dumps([stored[0], *stored[3:]]), *records], said
    return [packed], []


def _unpacked(stored: list[Any]) -> tuple[Change, Path | None]:
    def unpacked(id: str, kind: str, data: str) -> Obj:
        return Obj(id, Kind(kind), base64.b64decode(data))

    subject, edits, blobs, project = stored[:4]
    change = Change(subject)
    for new, expected in edits:
        change.add(unpacked(*new), tuple(expected))
    change.blobs = {blob[0]: unpacked(*blob) for blob in blobs}
    return change, project and Path(project)
