"""An item's marks in words: for a list, for its page, and for a change that is to be agreed to."""

from collections.abc import Callable
from datetime import date
from typing import Any

from circle_tui.checks.marks import Marks
from circle_tui.format.objects import Load, Obj
from circle_tui.i18n import _
from circle_tui.services import naming
from circle_tui.services.home import reads
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

LIFECYCLES = {
    "current": _("current"),
    "stale": _("stale"),
    "superseded": _("superseded"),
    "retracted": _("retracted"),
}
MAX_LABEL = 300

_NAMES = {
    "lifecycle": _("Lifecycle"),
    "successor": _("Successor"),
    "reason": _("Reason"),
    "correction": _("Correction"),
    "layer": _("Layer"),
    "scope": _("Only in the project"),
    "confidence": _("Confidence"),
    "review": _("Review on"),
    "criteria": _("Has worked when"),
}


def marks_in(db: Db, revision: str) -> Marks:
    return summarise(db.load(revision), db.load).marks


marks_of = reads(marks_in)


@reads
def members(db: Db, item: Item) -> dict[str, Any]:
    """The marks that `Item.json` lacks. Its `reason` is a verdict's, so this one is `why`."""
    said = marks_in(db, item.revision) if item.layer else Marks()
    found = {"why": said.reason, "correction": said.correction, "confidence": said.confidence}
    return {name: value for name, value in (found | {"criteria": said.criteria}).items() if value}


def is_due(item: Item) -> bool:
    return item.lifecycle == "current" and bool(item.review and item.review <= str(date.today()))


def caveat(db: Db, item: Item) -> str | None:
    """Why it no longer holds and what does instead, as the item stands today."""
    if not item.live or item.lifecycle == "current":
        return None
    said = marks_in(db, next(head for head in item.heads if db.load(head).live))
    label = naming.word(item.lifecycle)
    if successor := item.successor and items.by_id(db, item.successor):
        address = items.address_of(successor.revision)
        label = _("superseded by {item} {address}").format(item=successor.label, address=address)
    return explained(label, said)


def explained(label: str, said: Marks) -> str:
    """A lifecycle's `label`, with the reason and the correction."""
    if said.reason:
        label += f": {_one_line(said.reason)[:MAX_LABEL]}"
    if said.correction:
        label += "; " + _("correction: {text}").format(text=_one_line(said.correction)[:MAX_LABEL])
    return label


@reads
def facts(db: Db, item: Item) -> list[str]:
    """The marks that `caveat` does not tell, a line each."""
    said = marks_in(db, item.revision) if item.layer else Marks()
    layer = said.layer or (item.layer if item.scope else None)
    rest = said._replace(layer=layer, scope=item.layer and item.scope)
    rest = rest._replace(lifecycle="current", successor=None, reason=None, correction=None)
    return _differences(Marks(), rest, str)


def changed(
    db: Db, before: Obj | None, after: Obj, load: Load, planned: dict[str, Obj] | None = None
) -> tuple[str, ...]:
    """What `after` says differently, a line each. `planned` has the items not stored yet."""

    def title(id: str) -> str:
        if new := (planned or {}).get(id):
            return f"“{summarise(new, load).title}”"
        return item.label if (item := items.by_id(db, id)) else id

    if not after.live:
        return ()
    old = summarise(before, load).marks if before else Marks()
    return tuple(_differences(old, summarise(after, load).marks, title))


@reads
def between(db: Db, before: str | None, after: str) -> tuple[str, ...]:
    """`changed`, for two stored revisions."""
    return changed(db, db.load(before) if before else None, db.load(after), db.load)


def _differences(old: Marks, new: Marks, title: Callable[[str], str]) -> list[str]:
    def worded(name: str, value: str | tuple[str, ...] | None) -> str:
        if not value:
            return _("none")
        if isinstance(value, tuple):
            return "; ".join(value)
        if name in ("lifecycle", "layer", "confidence"):
            return naming.word(value)
        return title(value) if name == "successor" else value

    return [
        _one_line(f"{_NAMES[name]}: " + f"{worded(name, was)} → " * bool(was) + worded(name, now))
        for name, was, now in zip(Marks._fields, old, new, strict=True)
        if was != now
    ]


def _one_line(text: str) -> str:
    return " ".join(text.split())
