"""A personal space as the tools show it: only readable folders, and nothing that is in conflict."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.findings import CONFLICTS, VERIFICATION, Findings
from circle_tui.hub.reader import Reader
from circle_tui.hub.schema import STILL_TRUE, among, findings, heads, objects, ours, same
from circle_tui.hub.space import Json
from circle_tui.hub.team import opened
from circle_tui.hub.team.names import Person, shown
from circle_tui.hub.team.visits import Visit


def in_conflict(space: sa.ColumnElement[int], item: sa.ColumnElement[str]) -> sa.Exists:
    return sa.exists().where(
        findings.c.space == space,
        findings.c.topic == CONFLICTS,
        findings.c.subject == item,
        findings.c.until == STILL_TRUE,
    )


_SETTLED = heads.select().where(ours(heads), ~in_conflict(heads.c.space, heads.c.item_id))
_OF_ITEMS = _SETTLED.where(among(heads.c.item_id))
_WITH_CONTENT = _SETTLED.where(same(heads.c.folder, "folder"), same(heads.c.content, "content"))
_INSIDE = sa.select(heads.c.item_id).where(ours(heads), same(heads.c.folder, "folder"))
_MEMORIES = _SETTLED.where(heads.c.kind == Kind.MEMORY.value)
_KIND = sa.select(objects.c.kind).where(ours(objects), same(objects.c.id, "id"))


class Personal:
    def __init__(self, visit: Visit, owner: Person) -> None:
        self.owner = owner
        self.name = owner.id
        self.space = visit.space(owner.space)
        self.reader = Reader(self.space)
        self.paths = opened.readable(visit, owner)
        self.folders = {path: id for id, path in self.paths.items()}

    def heads(self, items: Iterable[str]) -> list[Any]:
        return [head for head in self.space.lookup(_OF_ITEMS, items) if head.folder in self.paths]

    def memories(self) -> list[Any]:
        return [head for head in self.space.run(_MEMORIES) if head.folder in self.paths]

    def current(self, id: str, *kinds: Kind) -> Obj | None:
        """The revision, if it is of one of these kinds and its item's settled, readable head."""
        if self.space.run(_KIND, id=id).scalar() not in kinds:
            return None
        revision = self.reader.load(id)
        return revision if id in (head.id for head in self.heads([revision.item_id])) else None

    def holds(self, id: str) -> bool:
        """Whether the space has this object at all. Only its owner may be told."""
        return self.space.run(_KIND, id=id).first() is not None

    def entry_at(self, path: str, digest: str) -> Obj | None:
        if path not in self.folders:
            return None
        head = self.space.run(_WITH_CONTENT, folder=self.folders[path], content=digest).first()
        return self.reader.load(head.id) if head else None

    def contents(self, path: str, after: str) -> Iterator[tuple[str, str, Json]]:
        """The folder's entries and notes after a key, each with its key and its list's name."""
        inside = self.space.run(_INSIDE, folder=self.folders.get(path, "")).scalars()
        items = sorted({id for id in inside if id > after})
        for start in range(0, len(items), 100):
            found = sorted(self.heads(items[start : start + 100]), key=lambda head: head.item_id)
            shown = self.entries(head.id for head in found if head.kind == Kind.ENTRY)
            for head in found:
                if head.kind == Kind.ENTRY:
                    yield head.item_id, "entries", shown[head.item_id]
                elif head.kind == Kind.NOTE:
                    note = {"name": self.reader.load(head.id).name, "reference": f"rec:{head.id}"}
                    yield head.item_id, "sources", note

    def entries(self, ids: Iterable[str]) -> dict[str, Json]:
        """Current revisions as they are shown, by item id."""
        revisions = list(self.reader.each(ids))
        verdicts = Findings(self.space, VERIFICATION).about(entry.id for entry in revisions)
        self.reader.prefetch(g["quotation"] for entry in revisions for g in entry.body["grounds"])
        return {
            entry.item_id: shown(
                self.name, self.paths[entry.folder or ""], entry.name, entry.body["content"]
            )
            | {
                "status": verdicts[entry.id]["status"],
                "grounds": [self._ground(ground) for ground in entry.body["grounds"]],
                "owner": self.owner.named,
            }
            for entry in revisions
        }

    def _ground(self, ground: Json) -> Json:
        """The source may lie in a closed folder, so it goes by an id that tells nothing of it."""
        cited = ground.get("reference") or f"rec:{ground.get('source') or ground['entry']}"
        quotation = self.reader.load(ground["quotation"]).data.decode(errors="replace")
        return {"reference": cited, "quotation": quotation}


def visible(visit: Visit, scope: str) -> list[Person]:
    """The owners of the personal spaces in `scope`."""
    mine = [visit.me] if scope in ("personal", "all") else []
    return mine + (opened.sharers(visit) if scope in ("shared", "all") else [])
