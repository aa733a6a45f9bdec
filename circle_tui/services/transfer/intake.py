"""What one imported file does to the store: a new note, a new revision, or nothing."""

import os
from itertools import takewhile
from typing import NamedTuple

from circle_tui.checks import front_matter, text
from circle_tui.checks.content import State
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, chunked, revision
from circle_tui.i18n import _
from circle_tui.services.knowledge import lifecycle
from circle_tui.services.knowledge.edits import media_type_of
from circle_tui.services.knowledge.trash import revive_folder
from circle_tui.services.transfer.walking import Skipped, Source, is_text, unreadable
from circle_tui.store import items, rules
from circle_tui.store.changes import Change, commit
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.items import Item

AT_OR_BELOW = "(place = ?1 OR place > rtrim(?1, '/') || '/' AND place < rtrim(?1, '/') || '0')"


class File(NamedTuple):
    """`state` has the members of a note that describe its bytes; a folder has none."""

    source: Source
    state: State
    chunks: list[Obj]
    warning: str = ""


class Record(NamedTuple):
    place: str
    path: str
    revision: Obj


# Records of files that are gone from disk, by digest: a new file with that digest was renamed.
Vanished = dict[str, list[Record]]


def read(source: Source, last_digest: str | None) -> File | Skipped | None:
    """None when the source is as it was last imported."""
    name = source.place.rpartition("/")[2]
    try:
        if source.is_folder:
            return File(source, {}, []) if last_digest is None else None
        rules.check_name(name, Kind.NOTE)
        with open(source.path, "rb") as file:  # noqa: PTH123 (pathlib is slower, per file)
            rules.check_note_size(os.fstat(file.fileno()).st_size)
            content = file.read()
        if last_digest and sha256(content) == last_digest:
            return None
        state, chunks = chunked(content)
        state["media_type"] = media_type_of(name, content)
    except OSError as error:
        return unreadable(source, error)
    except CircleError as error:
        return Skipped(source.path, str(error))
    opening = text.decode(content[: 4 * front_matter.MAX_LENGTH], state["media_type"])
    if text.essence(state["media_type"]) == text.MARKDOWN and front_matter.read(opening).broken:
        warning = _("Its front matter is not valid YAML, so no title or tags were read from it.")
        return File(source, state, chunks, warning)
    return File(source, state, chunks)


def last_imported(db: Db, sources: list[Source]) -> dict[Source, str]:
    """The digest of each source when it was last imported; empty for a folder."""
    return {
        source: record.revision.body.get("raw_sha256", "")
        for source in sources
        if (record := recorded(db, source.place)) and record.path == source.path
    }


def vanished(db: Db, starts: list[Source], found: dict[str, Source]) -> Vanished:
    gone: Vanished = {}
    for start in (start for start in starts if is_text(start.path)):
        for place, path in db.run(
            f"SELECT place, source FROM imports WHERE {AT_OR_BELOW}", start.place
        ):
            if place in found or not path.startswith(start.path) or os.path.lexists(path):
                continue
            if (record := recorded(db, place)) and record.revision.kind is Kind.NOTE:
                gone.setdefault(record.revision.body["raw_sha256"], []).append(record)
    return gone


def forget_if_deleted(db: Db, tops: list[Source]) -> None:
    """Naming a source whose copy is in the trash asks for it afresh."""
    for top in tops:
        record = recorded(db, top.place)
        if record and not ((item := items.by_id(db, record.revision.item_id)) and item.live):
            db.run(f"DELETE FROM imports WHERE {AT_OR_BELOW}", top.place)


def take(db: Db, files: list[File], gone: Vanished) -> list[tuple[File, str | CircleError]]:
    """Store `files` as one change or, if that is refused, find the culprits by halving."""
    try:
        with db.attempt():
            batch = Batch(db, gone)
            outcomes = [(file, batch.add(file)) for file in files]
            commit(db, batch.change, via="import")
            db.connection.executemany("REPLACE INTO imports VALUES (?, ?, ?)", batch.records)
            return list(outcomes)
    except StoreFailure:
        raise
    except CircleError as refusal:
        if len(files) == 1:
            return [(files[0], refusal)]
    half = len(files) // 2
    return take(db, files[:half], gone) + take(db, files[half:], gone)


def recorded(db: Db, place: str) -> Record | None:
    row = db.run("SELECT source, revision FROM imports WHERE place = ?", place).fetchone()
    return row and Record(place, row[0], db.load(db.successor(row[1])))


class Batch:
    def __init__(self, db: Db, gone: Vanished) -> None:
        self.db = db
        self.gone = gone
        self.change = Change()
        self.records: list[tuple[str, str, str]] = []
        self._folders = {"": items.root(db).id}

    def add(self, file: File) -> str:
        """Returns added, updated, unchanged or conflicts."""
        if file.source.is_folder:
            id = self.folder(file.source.place.rstrip("/"))
            made = (edit.revision.id for edit in self.change.edits if edit.revision.item_id == id)
            outcome, last = "added", next(made, None) or self.db.heads(id)[0]
        else:
            outcome, last = self._note(file)
        self.records.append((file.source.place, file.source.path, last))
        return outcome

    def folder(self, place: str) -> str:
        """The folder that stands for `place`, also after it was renamed or moved in Circle."""
        missing = []
        while place not in self._folders:
            record = recorded(self.db, place)
            item = record and items.by_id(self.db, record.revision.item_id)
            if item and item.kind == "folder" and item.live:
                self._folders[place] = item.id
            else:
                missing.append(place)
                place = place.rpartition("/")[0]
        for inner in reversed(missing):
            name = inner.rpartition("/")[2]
            self._folders[inner] = self.change.subfolder(self.db, self._folders[place], name)
            place = inner
        return self._folders[place]

    def _note(self, file: File) -> tuple[str, str]:
        db, digest = self.db, file.state["raw_sha256"]
        if db.is_erased(digest):
            message = _("It holds text that was erased for good.")
            raise CircleError("erased", message, _("Take that out of the file to import it."))
        record = recorded(db, file.source.place)
        item = record and items.by_id(db, record.revision.item_id)
        if record and item and item.kind == "note":
            # Another file that merely has the same name is no later version of the recorded one.
            same_file = record.path == file.source.path or not os.path.lexists(record.path)
            return self._revise(file, item, record.revision if same_file else None)

        above, _slash, name = file.source.place.rpartition("/")
        place = {"directory_id": self.folder(above), "name": name}
        for item in items.named(db, place["directory_id"], name):
            if item.kind == "note":
                return self._revise(file, item, None)
        for record in sorted(self.gone.get(digest, []), key=lambda r: r.revision.name != name):
            item = items.by_id(db, record.revision.item_id)
            still_recorded = db.run("DELETE FROM imports WHERE place = ?", record.place).rowcount
            if still_recorded and item and item.live and len(item.heads) == 1:
                moved = self.change.revise(item, db.load(item.revision).state | place)
                # If it was edited in Circle, the file still descends from the older revision.
                return "updated", (
                    moved if moved.body["raw_sha256"] == digest else record.revision
                ).id
        return "added", self.change.create(Kind.NOTE, place | file.state, file.chunks).id

    def _revise(self, file: File, item: Item, last: Obj | None) -> tuple[str, str]:
        """With no `last` revision to go by, any version in the note's history counts as known."""
        db = self.db
        heads = [db.load(head) for head in item.heads]
        for known in [*heads, last] if last else db.ancestry(item.heads):
            if known.body.get("raw_sha256") == file.state["raw_sha256"]:
                return "unchanged", known.id
        parents = [last.id] if last else []
        state = db.load(item.revision).state | file.state
        # A rename, a move or a settled conflict that kept the imported text is no rival edit.
        for head in heads:
            if last and head.body.get("raw_sha256") == last.body["raw_sha256"]:
                parents, state = [head.id], head.state | file.state
        if last and set(parents) != set(item.heads):
            # Another device may have imported these bytes already, and gone on from there.
            since = takewhile(lambda r: db.depth(r.id) > db.depth(last.id), db.ancestry(item.heads))
            for known in since:
                if known.body.get("raw_sha256") == file.state["raw_sha256"]:
                    return "unchanged", known.id
            if item.live and len(heads) == 1 and (new := self._under_marks(file, last, heads[0])):
                return "updated", new.id
        if not item.live:
            state["directory_id"] = revive_folder(db, self.change, state["directory_id"])
        new = self.change.add(revision(Kind.NOTE, item.id, parents, state), item.heads, file.chunks)
        return "updated" if set(parents) == set(item.heads) else "conflicts", new.id

    def _under_marks(self, file: File, last: Obj, head: Obj) -> Obj | None:
        """Marking is no rival edit: the file's own revision is followed by one with the marks."""
        new = revision(Kind.NOTE, head.item_id, [head.id], head.state | file.state)
        chunks = {chunk.id: chunk for chunk in file.chunks}
        marked = lifecycle.carried(last, head, new, lambda id: chunks.get(id) or self.db.load(id))
        if not marked:
            return None
        state, more = marked
        self.change.add(new, (head.id,), file.chunks)
        self.change.add(revision(Kind.NOTE, head.item_id, [new.id], state), (new.id,), more)
        return new
