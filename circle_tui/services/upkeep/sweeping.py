"""Taking erased text out of all that a home keeps beside its items: records, and files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

from circle_tui.agents import discussion, receipts
from circle_tui.checks import erasure, marks, own_words
from circle_tui.checks.erasure import Blot, Traces
from circle_tui.checks.runs import judging
from circle_tui.format.kinds import CONTENT_KINDS, Kind
from circle_tui.i18n import _
from circle_tui.services import drafts, files
from circle_tui.services.review import proposals
from circle_tui.store import jobs
from circle_tui.store.db import Db

# Each table's columns of prose and of JSON. A test holds that no table is overlooked.
BLOTTED = {
    "activity": (["text"], []),
    "sessions": (["title", "context"], []),
    "messages": (["text"], []),
    "jobs": (["title", "note", "key"], ["given", "result"]),
    "steps": ([], ["outcome"]),
    "uses": (["session"], []),
    "set_aside": (["reason"], []),
    "imports": (["place", "source"], []),
    "recaps": (["source"], []),
    "recapped": (["source"], []),
}
# These hold paths and ids, by which other things are found again. Only a passage changes them.
KEYED = ("uses", "imports", "recaps", "recapped")
FOLDERS = ("drafts", "handoffs", "replaced")
# These are made again when they are needed.
CACHES = ("team-memory.json", "failures.db*", "catalog.log*", "charsets.json", "meaning*")
# In a record, a value that is one of these and no more is Circle's own.
CODES = {
    *(*Kind, *CONTENT_KINDS, *marks.LIFECYCLES, *marks.LAYERS, *marks.CONFIDENCES),
    *(*judging.OUTCOMES, *judging.STANDINGS, "open", "ended", "finished"),
    *(*get_args(discussion.Mode), *get_args(discussion.Order), *get_args(discussion.Outcome)),
    *get_args(receipts.Status),
}
_SESSION = re.compile(r"session \d+")


class Sweep:
    """`found` counts what holds the text, by table. Only with `apply` is anything changed.

    `removed` names the proposals and runs that go whole. `gone` are the ids of items and revisions
    that no longer exist.
    """

    def __init__(
        self, db: Db, phrases: list[str], traces: Traces, gone: Collection[str], *, apply: bool
    ) -> None:
        self.found: Counter[str] = Counter()
        self.removed: list[str] = []
        self._db, self._gone, self._apply = db, set(gone), apply
        self._phrases, self._traces = phrases, traces

    def run(self, home: Path) -> "Sweep":
        for table, (prose, values) in BLOTTED.items():
            self._table(table, prose, values)
        self._proposals()
        self._runs()
        if self._apply:
            drafts.withhold_open(home)
        for path in _files(home):
            read = self._record if path.parent == home / "drafts" else self._json
            self._file(path, read, cache=path.parent == home)
        if self._apply and self._blot(said := str(self._db.fact("problem"))) != said:
            self._db.set_fact("problem", None)
        return self

    def _exact(self, text: str) -> str:
        """Uses and recaps find a session by that name."""
        return text if _SESSION.fullmatch(text) else erasure.blotted(text, self._phrases)

    def _blot(self, text: str) -> str:
        return self._traces.blot(self._exact(text))

    def _table(self, table: str, prose: list[str], values: list[str]) -> None:
        db, columns = self._db, [*prose, *values]
        keys = db.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)
        blot, changes = self._exact if table in KEYED else self._blot, []
        for row in db.run(f"SELECT {', '.join([*columns, *keys])} FROM {table}"):
            old = list(row[: len(columns)])
            new = [*map(blot, old[: len(prose)]), *map(self._record, old[len(prose) :])]
            if new != old:
                changes.append((new, row[len(columns) :]))
        for new, key in changes:
            self.found[table] += 1
            if self._apply:
                settings = ", ".join(f"{name} = ?" for name in columns)
                where = " AND ".join(f"{name} = ?" for name in keys)
                db.run(f"UPDATE OR REPLACE {table} SET {settings} WHERE {where}", *new, *key)
                self._cut_off(table, key[0])

    def _cut_off(self, table: str, id: int) -> None:
        """An agent that was told the text would go on with it."""
        db = self._db
        if table in ("sessions", "messages"):
            db.run("UPDATE sessions SET resume = NULL, told = 0, used = 0 WHERE id = ?", id)
        elif table in ("jobs", "steps"):
            sql = "UPDATE jobs SET state = 'cancelled', asks = NULL, note = ?"
            db.run(f"{sql} WHERE id = ? AND {jobs.OPEN}", _("Its text was erased."), id)

    def _proposals(self) -> None:
        for id, title, packed in self._db.run("SELECT id, title, change FROM proposals").fetchall():
            records, contents = proposals.texts_in(packed)
            if (
                self._blot(title) != title
                or any(self._record(text) != text for text in records)
                or any(self._json(text) != text for text in contents)
                or any(self._gone.intersection(text.split('"')) for text in [*records, *contents])
            ):
                self._delete("proposals", id, _("Proposal {id}: {title}"), title)

    def _runs(self) -> None:
        """A run's results are checked against its frozen text, so neither can stay alone."""
        sql = "SELECT subject, key, summary, work, labels, frozen FROM runs"
        for id, pack in self._db.run("SELECT id, pack FROM runs").fetchall():
            row = self._db.run(f"{sql} LEFT JOIN run_pins ON run = id WHERE id = ?", id).fetchone()
            said = any(self._json(text) != text for text in row[:2])
            if said or any(self._record(text) != text for text in row[2:]):
                self._delete("runs", id, _("Run {id}: {title}"), row[0] or pack)
        if self._apply:
            self._db.run("DELETE FROM run_pins WHERE run NOT IN (SELECT id FROM runs)")

    def _delete(self, table: str, id: int, label: str, title: str) -> None:
        self.removed.append(label.format(id=id, title=title))
        if self._apply:
            self._db.run(f"DELETE FROM {table} WHERE id = ?", id)

    def _file(self, path: Path, read: Callable[[str], str | None], *, cache: bool) -> None:
        with suppress(FileNotFoundError):
            old = path.read_bytes().decode(errors="surrogateescape")
            if (new := read(old) or "") != old:
                self.found["files"] += 1
                if self._apply and cache:
                    path.unlink()
                elif self._apply:
                    files.replace(path, new.encode(errors="surrogateescape"), 0o600)

    def _record(self, text: str | None) -> str | None:
        return self._json(text, partial(own_words.in_record, codes=CODES))

    def _json(
        self, text: str | None, within: Callable[[Any, Blot], Any] = erasure.throughout
    ) -> str | None:
        """Escapes would hide the text, so JSON is read first. Anything else is prose."""
        try:
            value = json.loads(text or "null")
        except ValueError:
            return self._blot(text or "")
        new = within(value, self._blot)
        return text if new == value else json.dumps(new)


def _files(home: Path) -> Iterator[Path]:
    for pattern in (*CACHES, *(f"{folder}/**/*" for folder in FOLDERS)):
        yield from (path for path in home.glob(pattern) if path.is_file() and not path.is_symlink())
