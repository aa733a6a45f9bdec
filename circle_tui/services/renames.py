"""A folder that was renamed or moved on disk moves in Circle too, with all that is in it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from circle_tui.errors import CircleError
from circle_tui.services import intake
from circle_tui.services.walking import Source
from circle_tui.store import items
from circle_tui.store.changes import commit
from circle_tui.store.db import Db

# How many notes suggest that the folder at the first place is now the second.
Evidence = Counter[tuple[str, Source]]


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


def _above(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each pair of folders below which the two places read the same."""
    was, now = PurePosixPath(old), PurePosixPath(new)
    while was.name and was.name == now.name:
        was, now = was.parent, now.parent
        yield str(was), str(now)
