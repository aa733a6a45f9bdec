"""A dream's finding as a change. It only ever marks what it replaces, so history can undo it."""

import uuid
from collections.abc import Sequence
from typing import Any

from circle_tui.checks.marks import CONFIDENCES, LAYERS, Marks
from circle_tui.errors import CircleError
from circle_tui.format.kinds import OWN_KEY, Kind
from circle_tui.format.objects import revision
from circle_tui.i18n import _
from circle_tui.services.background.dream_text import MAX_STATEMENT, Finding
from circle_tui.services.knowledge import labels, lifecycle
from circle_tui.services.remote.acts import flat
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import own_data


def planned(db: Db, finding: Finding, entries: Sequence[Item]) -> Change:
    if finding.type == "merge":
        return _merged(db, finding, entries)
    change = Change(entries[0].id)
    for item, other in zip(entries, reversed(entries), strict=True):
        why = "One-off: {reason}" if item is other else "Contradicts {other}: {reason}"
        _mark(db, change, item, why.format(other=other.label, reason=finding.reason))
    return change


def _merged(db: Db, merge: Finding, entries: Sequence[Item]) -> Change:
    states = [db.load(item.revision).state for item in entries]
    contents = [state["content"] for state in states]
    if len(_once([_foreign(content) for content in contents])) > 1:
        raise CircleError("unlike", _("the entries apply to different cases"))
    if any(len(content["statement"]) > MAX_STATEMENT for content in contents):
        raise CircleError("too_large", _("an entry is too long to be read whole"))
    statements = [content["statement"] for content in contents]
    kept = statements.index(merge.statement) if merge.statement in statements else None
    said, tags = _marks(db, entries), _once([tag for item in entries for tag in item.tags])
    own: dict[str, Any] = {}
    for item in entries:
        own |= own_data(db.load(item.revision))
    own = {name: value for name, value in own.items() if name not in Marks._fields}
    base = states[kept or 0]
    content = base["content"] | {
        "statement": merge.statement,
        "kind": "procedure" if said.criteria else base["content"]["kind"],
        "data": base["content"]["data"] | {OWN_KEY: own | ({"tags": tags} if tags else {})},
    }
    grounds = _once([ground for state in states for ground in state["grounds"]])
    state = lifecycle.in_entry(base | {"content": content, "grounds": grounds}, Marks(), said)
    change = Change()
    if kept is None:
        change.subject = change.add(revision(Kind.ENTRY, str(uuid.uuid4()), (), state), ()).item_id
    else:
        change.subject = entries[kept].id
        if state != base:
            change.revise(entries[kept], state)
    for id, item in zip(merge.ids, entries, strict=True):
        if item.id != change.subject:
            account = "; ".join(f"“{text}” → “{now}”" for text, now in merge.conditions_of(id))
            _mark(db, change, item, f"Merged: {account}", change.subject)
    return change


def _marks(db: Db, entries: Sequence[Item]) -> Marks:
    """The most cautious of each, and all the criteria."""
    each = [labels.marks_in(db, item.revision) for item in entries]
    layers = {item.layer for item in entries}
    layer = next(name for name in LAYERS if name in layers)
    return Marks(
        layer=layer if any(said.layer for said in each) else None,
        scope=entries[0].scope,
        confidence=next((c for c in CONFIDENCES if c in {said.confidence for said in each}), None),
        review=min((said.review for said in each if said.review), default=None),
        criteria=tuple(_once([criterion for said in each for criterion in said.criteria])),
    )


def _mark(db: Db, change: Change, item: Item, reason: str, successor: str | None = None) -> None:
    if len(reason) > lifecycle.MAX_TEXT:
        raise CircleError("too_large", _("its account is too long to be shown"))
    now = "superseded" if successor else "stale"
    said = lifecycle.moved_on(labels.marks_in(db, item.revision), now, successor)
    lifecycle.revise(db, change, item, said._replace(reason=flat(reason)))


def _foreign(content: dict[str, Any]) -> object:
    """What cannot be joined: where it applies, and the data of other programs."""
    return content["applicability"], {k: v for k, v in content["data"].items() if k != OWN_KEY}


def _once(values: list[Any]) -> list[Any]:
    return [value for n, value in enumerate(values) if value not in values[:n]]
