"""What an item links to, what links to it, and which entries quote it."""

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
    mentions = db.run("SELECT n, target FROM links WHERE link_key = ?", wikilinks.key(item.name))
    backlinks = {
        other
        for n, target in mentions.fetchall()
        for other in items.select(db, "i.n = ?", n)
        if other.id != item.id and (note := meant(target, _folder_of(other))) and note.id == item.id
    }
    citers = items.select(db, "i.id IN (SELECT entry FROM citations WHERE cited = ?)", item.id)
    return Links(outgoing, sorted(backlinks, key=_order), sorted(citers, key=_order))


def _folder_of(item: Item) -> str:
    return item.path if item.kind == "entry" else item.path.removesuffix(item.name)


def _order(item: Item) -> tuple[str, str, str]:
    return item.path.casefold(), item.title, item.id
