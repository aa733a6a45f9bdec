"""Showing and applying a change."""

from typing import NamedTuple

from circle_tui.checks.content import text_of
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.services.home import reads, writes
from circle_tui.services.knowledge import labels
from circle_tui.services.knowledge.browse import action_of, path_of
from circle_tui.store import items, journal
from circle_tui.store.changes import Change as Change
from circle_tui.store.changes import commit, completed
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise


class Effect(NamedTuple):
    """What one edit does to one item. `action` is as in history; `was` is a path it leaves.

    `marks` tells each mark of an entry that changes. A note's are in its text.
    """

    action: str
    kind: str
    title: str
    path: str
    was: str | None
    before: str
    after: str
    marks: tuple[str, ...] = ()


class Preview(NamedTuple):
    """`more` counts the effects that are not listed."""

    effects: list[Effect]
    more: int


def preview_in(db: Db, change: Change, limit: int = 50) -> Preview:
    change = completed(db, change)
    load = change.loader(db)
    planned: dict[str, str] = {}
    latest: dict[str, Obj] = {}
    effects = []
    for new, _expected in change.edits[:limit]:
        item = items.by_id(db, new.item_id)
        shown = new if new.live or item is None else load(item.revision)
        path = path_of(db, shown, planned)
        if new.kind is Kind.FOLDER:
            planned[new.item_id] = path
        before = latest.get(new.item_id) or (load(item.revision) if item and item.live else None)
        latest[new.item_id] = new
        effects.append(
            Effect(
                action_of(new, load),
                new.item_kind.name.lower(),
                summarise(shown, load).title,
                path,
                item.path if item and item.path != path else None,
                text_of(before, load) if before else "",
                text_of(new, load),
                labels.changed(db, before, new, load, latest) if new.kind is Kind.ENTRY else (),
            )
        )
    return Preview(effects, len(change.edits) - len(effects))


preview = reads(preview_in)


@writes
def apply(db: Db, change: Change) -> Item:
    """Returns the item that the change is about, as it now stands."""
    return items.find(db, commit(db, change), trash=True)


@writes
def apply_each(db: Db, changes: list[Change]) -> list[Item | CircleError]:
    """Like `apply`, but one refusal does not stop the rest. They are undone together."""
    outcomes: list[Item | CircleError] = []
    made: list[journal.Last] = []
    for change in changes:
        try:
            with db.attempt():
                outcomes.append(items.find(db, commit(db, change), trash=True))
            if change.edits and (last := journal.last(db)):
                made.append(last)
        except StoreFailure:
            raise
        except CircleError as refusal:
            outcomes.append(refusal)
    if made:
        journal.record(db, journal.together(made))
    return outcomes
