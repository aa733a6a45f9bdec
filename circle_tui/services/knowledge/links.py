"""What an item links to, what links to it, and which entries quote it."""

import json
from functools import cache
from typing import NamedTuple

from circle_tui.checks import wikilinks
from circle_tui.checks.content import text_of
from circle_tui.services.home import reads
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import links_in


class Link(NamedTuple):
    """`[[target#heading|label]]`. `item` is None when no note goes by that name."""

    target: str
    heading: str
    label: str
    item: Item | None


class Links(NamedTuple):
    """`outgoing` is in the order of the text; the others are by path."""

    outgoing: list[Link]
    backlinks: list[Item]
    cited_by: list[Item]


@reads
def of(db: Db, ref: str) -> Links:
    """With an address, the outgoing links are those of that version."""
    item = items.find_version(db, ref)

    @cache
    def notes_called(key: str) -> dict[str, Item]:
        return {note.path: note for note in items.select(db, "i.link_key = ?", key)}

    @cache
    def meant(target: str, folder: str) -> Item | None:
        notes = notes_called(wikilinks.key(target))
        return notes.get(wikilinks.resolve(target, folder, list(notes)) or "")

    shown = db.load(item.revision)
    outgoing = [
        Link(*link, meant(link.target, _folder_of(item)) if link.target else item)
        for link in links_in(shown, text_of(shown, db.load))
    ]
    # What a link means depends only on its words and its folder, which many links share.
    mentions = db.run(
        """SELECT target, coalesce(path, '/'), json_group_array(n)
        FROM links l CROSS JOIN items i USING (n) LEFT JOIN folders f ON f.id = i.folder
        WHERE l.link_key = ? AND i.id <> ? GROUP BY 1, 2""",
        *(wikilinks.key(item.name), item.id),
    )
    linking = [
        n
        for target, folder, numbers in mentions.fetchall()
        if (note := meant(target, folder)) and note.id == item.id
        for n in json.loads(numbers)
    ]
    backlinks = items.select(db, "i.n IN (SELECT value FROM json_each(?))", json.dumps(linking))
    citers = items.select(db, "i.id IN (SELECT entry FROM citations WHERE cited = ?)", item.id)
    return Links(outgoing, sorted(backlinks, key=_order), sorted(citers, key=_order))


def _folder_of(item: Item) -> str:
    return item.path if item.kind == "entry" else item.path.removesuffix(item.name)


def _order(item: Item) -> tuple[str, str, str]:
    return item.path.casefold(), item.title, item.id
