"""What was renamed or moved on disk moves in Circle too: a folder, or a file that also changed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from circle_tui.checks import text
from circle_tui.checks.content import text_of
from circle_tui.errors import CircleError
from circle_tui.format.kinds import MIB, Kind
from circle_tui.services.transfer import intake
from circle_tui.services.transfer.walking import Source
from circle_tui.store import items
from circle_tui.store.changes import commit
from circle_tui.store.db import Db

# How many notes suggest that the folder at the first place is now the second.
Evidence = Counter[tuple[str, Source]]

# With more files gone or new at once, only those with the same bytes are paired.
MOST_COMPARED = 200
_LARGEST_COMPARED = MIB
_LEAST_SHARED = 60  # characters
_NEIGHBOURS = 20
_SENTENCE_END = re.compile(r"[\r\n。！？]|[.!?]\s")


def evidence(db: Db, found: dict[str, Source], gone: intake.Vanished) -> Evidence:
    """From new files that have the name and the bytes of one that is gone."""
    names = {PurePosixPath(record.place).name for records in gone.values() for record in records}
    votes: Evidence = Counter()
    for place, source in found.items():
        if place.rpartition("/")[2] not in names or intake.recorded(db, place):
            continue
        if isinstance(file := intake.read(source, None), intake.File):
            for record in gone.get(file.state.get("raw_sha256", ""), ()):
                votes.update(
                    (old, found[new]) for old, new in _above(record.place, place) if new in found
                )
    return votes


def follow(db: Db, votes: Evidence) -> int:
    """Move each folder most of whose notes turned up in a new one. Returns how many those were."""
    moved = 0
    for (old, new), notes in sorted(votes.most_common(), key=lambda vote: vote[0][0].count("/")):
        record = intake.recorded(db, old)
        folder = record and items.by_id(db, record.revision.item_id)
        if not (record and folder and folder.live) or folder.conflict:
            continue
        if Path(record.path).exists() or intake.recorded(db, new.place):
            continue
        below = db.column(f"SELECT revision FROM imports WHERE {intake.AT_OR_BELOW}", old)
        if notes * 2 <= sum("raw_sha256" in db.load(id).body for id in below):
            continue
        # If the move is refused, the notes still follow one by one.
        with suppress(CircleError), db.attempt():
            batch = intake.Batch(db, {})
            above, _slash, name = new.place.rpartition("/")
            batch.change.revise(folder, {"parent_directory": batch.folder(above), "name": name})
            commit(db, batch.change, via="import")
            db.run(
                "UPDATE OR REPLACE imports SET place = ?2 || substr(place, length(?1) + 1),"
                f" source = ?4 || substr(source, length(?3) + 1) WHERE {intake.AT_OR_BELOW}",
                *(old, new.place, record.path, new.path),
            )
            moved += notes
    return moved


def edited(
    db: Db, found: dict[str, Source], gone: intake.Vanished
) -> list[tuple[intake.Record, Source]]:
    """Each file that is gone, with the one new file that has most of its own sentences.

    A second note is the lesser harm, so whatever is in doubt stays unpaired.
    """
    known = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT place FROM imports)"
    places = db.column(known, json.dumps([p for p, s in found.items() if not s.is_folder]))
    if not places or max(len(places), len(gone)) > MOST_COMPARED:
        return []
    new, gone = {}, dict(gone)
    for place in places:
        file = intake.read(found[place], None)
        if (
            not isinstance(file, intake.File)
            or gone.pop(file.state["raw_sha256"], None) is not None
        ):
            continue
        if file.state["size"] <= _LARGEST_COMPARED:
            content = b"".join(chunk.data for chunk in file.chunks)
            new[file.source] = _sentences(text.decode(content, file.state["media_type"]))
    pairs = [
        (record, source)
        for records in (gone.values() if new else ())
        for record in records
        for source in _heirs(db, record, new)
    ]
    uses = Counter(end for record, source in pairs for end in (record.place, source))
    return [(record, source) for record, source in pairs if uses[record.place] == uses[source] == 1]


def follow_edited(db: Db, pairs: list[tuple[intake.Record, Source]]) -> None:
    """Only moves each note. The import then finds its file changed."""
    for record, new in pairs:
        note = items.by_id(db, record.revision.item_id)
        if not (note and note.live) or note.conflict or intake.recorded(db, new.place):
            continue
        with suppress(CircleError), db.attempt():
            batch = intake.Batch(db, {})
            above, _slash, name = new.place.rpartition("/")
            place = {"directory_id": batch.folder(above), "name": name}
            batch.change.revise(note, db.load(note.revision).state | place)
            commit(db, batch.change, via="import")
            sql = "UPDATE imports SET place = ?, source = ? WHERE place = ?"
            db.run(sql, new.place, new.path, record.place)


def _heirs(db: Db, record: intake.Record, new: dict[Source, set[str]]) -> list[Source]:
    old = record.revision
    if old.body["size"] > _LARGEST_COMPARED:
        return []
    own = _sentences(text_of(old, db.load))
    if not any(_goes_on(own, sentences) for sentences in new.values()):
        return []
    # What the notes beside it say too is a template, which a new note would have as well.
    beside = "SELECT shown FROM items WHERE folder = ? AND live AND id <> ? AND NOT forked LIMIT ?"
    for other in map(db.load, db.column(beside, old.folder, old.item_id, _NEIGHBOURS)):
        if other.kind is Kind.NOTE and other.body["size"] <= _LARGEST_COMPARED:
            own -= _sentences(text_of(other, db.load))
    return [source for source, sentences in new.items() if _goes_on(own, sentences)]


def _goes_on(old: set[str], new: set[str]) -> bool:
    """Whether `new` has two thirds of `old`, and that is at least a quarter of it."""
    shared = sum(map(len, old & new))
    if shared < _LEAST_SHARED:
        return False
    return 3 * shared >= 2 * sum(map(len, old)) and 4 * shared >= sum(map(len, new))


def _sentences(text: str) -> set[str]:
    return {sentence.strip() for sentence in _SENTENCE_END.split(text)}


def _above(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each pair of folders below which the two places read the same."""
    was, now = PurePosixPath(old), PurePosixPath(new)
    while was.name and was.name == now.name:
        was, now = was.parent, now.parent
        yield str(was), str(now)
