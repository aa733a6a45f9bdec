"""The current heads of every item, and what replacing some of them touches."""

from collections import defaultdict
from dataclasses import dataclass, field

import sqlalchemy as sa

from circle_tui.format.graph import unite
from circle_tui.format.inventory import Row, check_row
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.reader import Reader
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import among, heads, ours
from circle_tui.hub.space import Json, Space, batches

_OF_ITEMS = ours(heads) & among(heads.c.item_id)
_CURRENT = sa.select(heads.c.item_id, heads.c.id, heads.c.folder, heads.c.content).where(_OF_ITEMS)
_DROP = heads.delete().where(_OF_ITEMS)


@dataclass
class Change:
    """The rows that a commit adds or alters, and the places their heads entered or left."""

    rows: list[Row]
    former_heads: list[str] = field(default_factory=list)
    former_entries: list[str] = field(default_factory=list)
    entered: set[str] = field(default_factory=set)
    left: set[str] = field(default_factory=set)
    contents: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def of_kind(self, kind: Kind) -> list[Row]:
        return [row for row in self.rows if row.kind is kind]

    def touch(self, folders: set[str], folder: str | None, content: str | None) -> None:
        if folder:
            folders.add(folder)
            if content:
                self.contents[folder].add(content)


def replace_heads(space: Space, reader: Reader, rows: list[Row], relisted: set[str]) -> Change:
    """Make `rows` current. `relisted` are the items on the pages that the commit drops."""
    change = Change(rows)
    for batch in batches(rows):
        former = defaultdict(list)
        for item_id, id, folder, content in space.lookup(_CURRENT, [row.item_id for row in batch]):
            if item_id not in relisted:  # so it is also on a page that stays
                raise Refused("SYNC_OBJECT_INVALID")
            former[item_id].append(id)
            change.former_heads.append(id)
            if content:
                change.former_entries.append(id)
            change.touch(change.left, folder, content)

        reader.prefetch(id for row in batch for id in (*row.heads, *former.get(row.item_id, ())))
        records = []
        for row in batch:
            check_row(row, reader.load, reader.depth)
            both = [*row.heads, *former.get(row.item_id, ())]
            if unite(both, reader.load, reader.depth) != list(row.heads):
                raise Refused("SYNC_VERSION_CONFLICT")
            records += [_record(reader.load(id)) for id in row.heads]
        for record in records:
            change.touch(change.entered, record["folder"], record["content"])
        space.apply(_DROP, former)
        space.insert(heads, records)
    return change


def _record(head: Obj) -> Json:
    return {
        "item_id": head.item_id,
        "id": head.id,
        "kind": head.kind.value,
        "folder": head.folder,
        "content": head.name if head.kind is Kind.ENTRY else None,
        "enabled": head.kind is Kind.MEMORY and head.body["state"] == "enabled",
    }
