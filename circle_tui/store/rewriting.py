"""History written again without some items or some text.

The result depends only on the objects, so every device that does it arrives at the same ids.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Self
from urllib.parse import unquote

from circle_tui.checks import erasure, own_words
from circle_tui.checks.content import State, text_of, with_text
from circle_tui.checks.erasure import Blot
from circle_tui.checks.quotations import cited_by
from circle_tui.format.graph import bottom_up
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, blob, name_member, revision
from circle_tui.format.references import join_selector, split_selector
from circle_tui.store.db import Db, Origin

_AMONG = "IN (SELECT value FROM json_each(?))"


def revision_ids(db: Db) -> list[str]:
    return db.column("SELECT lower(hex(id)) FROM objects WHERE depth AND kind <> ?", Kind.BYTES)


class Rewrite:
    """After `plan`, `successors` has each revision that changes, with None for one that goes."""

    def __init__(self, db: Db, items: Collection[str] = (), phrases: Sequence[str] = ()) -> None:
        self.db = db
        self.items = set(items)
        self.phrases = list(phrases)
        self.successors: dict[str, Obj | None] = {}
        self.kept: list[str] = []
        self._stand_ins: dict[str, list[str]] = {}
        self._made: dict[str, Obj] = {}

    def load(self, id: str) -> Obj:
        return self._made.get(id) or self.db.load(id)

    def plan(self, lost: Collection[str] = ()) -> Self:
        """`lost` revisions cannot be read, so they go without a trace."""
        self._stand_ins = {id: [] for id in lost}

        def below(id: str) -> list[str]:
            if id in lost:
                return []
            old = self.db.load(id)
            return [*old.parents, *filter(None, map(cited_by, old.body.get("grounds", ())))]

        for id in bottom_up(revision_ids(self.db), below):
            if id in lost:
                continue
            old = self.db.load(id)
            new = self.successor(old)
            if new is old:
                self.kept.append(id)
                continue
            self.successors[id] = new
            self._stand_ins[id] = [new.id] if new else self._now(old.parents)
            if new:
                self._made[new.id] = new
        return self

    def successor(self, old: Obj) -> Obj | None:
        if self.items and self.db.successor(old.item_id) in self.items:
            return None
        return self.revised(old, partial(erasure.blotted, phrases=self.phrases))

    def revised(self, old: Obj, blot: Blot) -> Obj | None:
        parents, state = self._now(old.parents), old.state
        if not (old.live or parents):
            return None
        if old.kind is Kind.ENTRY:
            state = self._entry(old, blot)
        elif old.kind in (Kind.NOTE, Kind.MEMORY):
            before = text_of(old, self.load)
            if (after := own_words.in_note(before, blot)) != before:
                state, chunks = with_text(old, after, self.load)
                self._made.update((chunk.id, chunk) for chunk in chunks)
        if name := state.get(name_member(old.kind)):
            state = state | {name_member(old.kind): blot(name)}
        if (parents, state) == (old.parents, old.state):
            return old
        return revision(old.kind, old.item_id, parents, state)

    def changed_items(self) -> list[str]:
        return list(dict.fromkeys(self.db.load(id).item_id for id in self.successors))

    def texts(self, revision: Obj) -> Iterator[str]:
        """All that a revision says."""
        yield text_of(revision, self.load)
        if revision.kind is Kind.ENTRY:
            yield json.dumps(revision.body["content"], ensure_ascii=False)
            yield from map(self._quotation, revision.body["grounds"])
        else:
            yield revision.name

    def move_heads(self) -> None:
        """The old objects stay until `discard`, since the index forgets words by them."""
        db = self.db
        for old, new in self.successors.items():
            if new:
                for edge in new.edges:
                    if (made := self._made.get(edge)) and made.kind is Kind.BYTES:
                        db.put(made, Origin(None))
                db.put(new, db.origin(old))
                db.run("DELETE FROM successors WHERE old = ?", new.id)
                db.run("REPLACE INTO successors VALUES (?, ?)", old, new.id)
        for item, heads in db.run("SELECT item, revisions FROM heads").fetchall():
            if (now := self._now(heads.split())) != heads.split():
                db.set_heads(item, db.unite(now))
                db.run("DELETE FROM set_aside WHERE item = ?", item)
        db.run("DELETE FROM heads WHERE revisions = ''")

    def discard(self) -> None:
        """Remove every object but the revisions that stay and the bytes that they name."""
        db = self.db
        staying = {*self.kept, *(new.id for new in self.successors.values() if new)}
        staying.update([edge for id in staying for edge in db.load(id).edges])
        held = db.run("SELECT rowid, lower(hex(id)) FROM objects")
        going = [[row] for row, id in held if id not in staying]
        db.connection.executemany("DELETE FROM objects WHERE rowid = ?", going)
        gone = [id for id in self._stand_ins if not self.successors.get(id)]
        for place, id in db.run("SELECT place, revision FROM imports").fetchall():
            if db.successor(id) not in staying:
                db.run("DELETE FROM imports WHERE place = ?", place)
        db.run(f"DELETE FROM successors WHERE new {_AMONG}", json.dumps(gone))
        for table in ("uses", "dreamt"):
            db.run(f"DELETE FROM {table} WHERE entry NOT IN (SELECT item FROM heads)")
        # Undoing would need the old revisions, and a sync under way what it had staged.
        for fact in ("last_change", "lease", "commit"):
            db.set_fact(fact, None)

    def _now(self, ids: list[str]) -> list[str]:
        return sorted({new for id in ids for new in self._stand_ins.get(id, [id])})

    def _quotation(self, ground: State) -> str:
        return self.load(ground["quotation"]).data.decode(errors="replace")

    def _entry(self, old: Obj, blot: Blot) -> State:
        """A quotation that loses its source goes, from the statement too."""
        grounds = [(ground, self._ground(ground, blot)) for ground in old.body["grounds"]]
        lost = [self._quotation(ground) for ground, new in grounds if not new]
        lost = list(filter(erasure.is_erasable, lost))

        def without(text: str) -> str:
            return erasure.blotted(blot(text), lost)

        content = dict(old.body["content"])
        for name in content.keys() - {"kind"}:
            within = own_words.in_data if name == "data" else erasure.throughout
            content[name] = within(content[name], without)
        return old.state | {"content": content, "grounds": [new for _old, new in grounds if new]}

    def _ground(self, ground: State, blot: Blot) -> State | None:
        new, before = dict(ground), self._quotation(ground)
        if (after := blot(before)) != before:
            quotation = blob(after.encode())
            self._made[quotation.id], new["quotation"] = quotation, quotation.id
        if (cited := cited_by(ground)) and cited in self._stand_ins:
            if not (source := self.successors.get(cited)):
                return None
            if self._says(self.load(cited), before) and not self._says(source, after):
                return None  # it quotes a part of what was erased
            new["source" if "source" in ground else "entry"] = source.id
        if "selector" in ground:
            new["selector"] = join_selector(map(blot, split_selector(ground["selector"]) or ()))
        reference = unquote(ground.get("reference", ""))
        return new if blot(reference) == reference else None

    def _says(self, source: Obj, quotation: str) -> bool:
        return " ".join(quotation.split()) in " ".join(text_of(source, self.load).split())
