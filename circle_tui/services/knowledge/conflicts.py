"""Conflicts: their versions, the prepared merge, and the ways to settle them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from circle_tui.checks import merge
from circle_tui.checks.content import State, text_of, with_text
from circle_tui.checks.merge import Hunk as Hunk
from circle_tui.errors import CircleError
from circle_tui.format.graph import common_ancestor
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, folder_member, name_member
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.services.knowledge import labels
from circle_tui.services.knowledge.browse import Revision, describe
from circle_tui.services.knowledge.edits import as_text, rewritten, settled
from circle_tui.services.knowledge.trash import bring_back, revive_folder
from circle_tui.store import items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item

# Members that hold or describe the text, which is merged line by line instead.
_TEXT_MEMBERS = {"chunks", "size", "raw_sha256", "media_type", "markdown", "statement"}


class Version(NamedTuple):
    """`text` is None for a deletion."""

    revision: Revision
    text: str | None


class Conflict(NamedTuple):
    """`item.conflict` gives the cause.

    - `versions`: keep one, take the merge if it is `clean`, or write the text.
    - `deleted`: a folder; version 1 restores it, and version 2 deletes what is still in it.
    - `twin`: taking the merge gives a folder a free name, or joins an entry to its equal.

    `hunks` compare the versions that have text, and are empty unless two do.
    `marks` tells, for each version of an entry, the marks that it changed.
    """

    item: Item
    base: Version | None
    versions: list[Version]
    hunks: list[Hunk]
    clean: bool
    marks: list[tuple[str, ...]]

    @property
    def explanation(self) -> str:
        if self.item.conflict == "deleted":
            return _("This folder was deleted, but something was put in it meanwhile.")
        if self.item.conflict == "twin" and self.item.kind == "folder":
            return _("Two folders have this path. The merge gives this one a free name.")
        if self.item.conflict == "twin":
            return _("Two entries here say the same. The merge joins them.")
        if any(version.text is None for version in self.versions):
            return _("It was deleted in one place and changed in another.")
        if self.clean:
            return _("The changes do not overlap, so they merge cleanly.")
        return _("The changes overlap, so it needs your choice.")

    @property
    def draft(self) -> str:
        """Text to edit by hand: the merge, with markers around what clashes."""
        texts = {n: v.text for n, v in enumerate(self.versions, 1) if v.text is not None}
        if not self.hunks:
            return next(iter(texts.values()), "")
        return merge.with_markers(self.hunks, [_("version {n}").format(n=n) for n in texts])


@reads
def waiting(db: Db) -> list[Item]:
    """Everything there is to settle. What merely lies inside such a folder is not listed."""
    return _waiting(db)


@reads
def get(db: Db, ref: str) -> Conflict:
    return _conflict(db, _conflicted(items.find(db, ref, trash=True)))


@reads
def keep(db: Db, item: Item, n: int) -> Change:
    """Settle for version `n`, counting from 1."""
    versions = _versions(db, _conflicted(item))
    if item.conflict == "twin" or not 1 <= n <= len(versions):
        raise CircleError(
            "no_such_version",
            _("{item} has no version {n} to keep.").format(item=item.label, n=n),
            _("Take the merge, or choose one of the versions that its conflict lists."),
        )
    kept, change = versions[n - 1], Change(item.id)
    if item.conflict == "deleted" and kept.live:
        if (revived := revive_folder(db, change, item.id)) != item.id:
            _move_contents(db, change, item, revived)
    elif item.conflict == "deleted":
        for inside in items.below(db, item.id):
            change.delete(inside)
    elif kept.live:
        bring_back(db, change, item, kept.state)
    else:
        change.delete(item)
    return change


@reads
def take_merge(db: Db, item: Item) -> Change:
    if _conflicted(item).conflict == "twin":
        return _part_twins(db, item)
    if change := _clean_merge(db, item):
        return change
    raise CircleError(
        "not_clean",
        _("The versions of {item} cannot be merged without a choice.").format(item=item.label),
        _("Keep one version, or write the text yourself."),
    )


@reads
def clean_merges(db: Db) -> list[Change]:
    """One change for each item whose versions merge without a choice."""
    return [change for item in _waiting(db) if (change := _clean_merge(db, item))]


@reads
def write(db: Db, item: Item, content: str | bytes) -> Change:
    """Settle with the person's own text."""
    conflict = _conflict(db, _conflicted(item))
    live = [version for version in _versions(db, item) if version.live]
    if item.kind in ("folder", "pack") or not live:
        raise CircleError(
            "wrong_kind",
            _("{item} has no text to write.").format(item=item.label),
            _("Keep one of its versions."),
        )
    if conflict.hunks and merge.has_markers(as_text(content), conflict.hunks):
        raise CircleError(
            "markers",
            _("The text still holds conflict markers."),
            _("Choose between the marked lines, and remove the markers."),
        )
    return _settle(db, item, live, _base(db, item), *rewritten(db, live[0], content))


def carried_over(db: Db, change: Change, new: Obj, item: Item, load: Load) -> None:
    """Add to `change` what `new` did to its parent, done to `item` as it now stands.

    Where the two clash, `new` wins, so the result has to be shown before it is applied.
    """
    base, now = load(new.parents[0]), db.load(settled(item).revision)
    if not new.live:
        return change.delete(item) if item.live else None
    written, blobs = new.state, list[Obj]()
    if new.kind not in (Kind.FOLDER, Kind.PACK):
        ours, theirs = text_of(new, load), text_of(now, load)
        text = merge.merged(merge.hunks(text_of(base, load), [ours, theirs]))
        written, blobs = with_text(new, ours if text is None else text, load)
    state, _clean = _merge_members(base.state, [new.state, now.state], written)
    if state != now.state or not item.live:
        bring_back(db, change, item, state, *blobs)
    return None


def _waiting(db: Db) -> list[Item]:
    found = items.select(db, items.TO_SETTLE)
    return sorted(found, key=lambda item: (item.kind == "folder", item.path, item.title))


def _conflicted(item: Item) -> Item:
    if item.conflict in (None, "inside"):
        raise CircleError(
            "no_conflict",
            _("{item} has no conflict of its own.").format(item=item.label),
            _("`circle conflicts` lists what there is to settle."),
        )
    return item


def _versions(db: Db, item: Item) -> list[Obj]:
    """This device's own versions come first."""
    if item.conflict == "deleted":
        return [db.load(item.revision), db.load(item.heads[0])]

    def order(head: str) -> tuple[bool, bool]:
        origin = db.origin(head)
        return origin.device is not None, origin.via is not None

    return [db.load(head) for head in sorted(item.heads, key=order)]


def _base(db: Db, item: Item) -> Obj | None:
    if len(item.heads) < 2:
        return None
    base = common_ancestor(list(item.heads), db.load, db.depth)
    return next((old for old in db.ancestry([base.id]) if old.live), None) if base else None


def _conflict(db: Db, item: Item) -> Conflict:
    def version(revision: Obj) -> Version:
        return Version(
            describe(db, revision), text_of(revision, db.load) if revision.live else None
        )

    heads, ancestor = _versions(db, item), _base(db, item)
    base = version(ancestor) if ancestor else None
    versions = [version(head) for head in heads]
    texts = [version.text for version in versions if version.text is not None]
    hunks = merge.hunks((base and base.text) or "", texts) if len(texts) > 1 else []
    clean = item.conflict == "twin" or (
        len(texts) == len(versions)
        and item.kind != "pack"
        and merge.merged(hunks) is not None
        and _merge_members(ancestor.state if ancestor else {}, [h.state for h in heads])[1]
    )
    is_entry = item.kind == "entry"
    marks = [labels.changed(db, ancestor, head, db.load) if is_entry else () for head in heads]
    return Conflict(item, base, versions, hunks, clean, marks)


def _clean_merge(db: Db, item: Item) -> Change | None:
    conflict = _conflict(db, item)
    if item.conflict != "versions" or not conflict.clean:
        return None
    heads, text = _versions(db, item), merge.merged(conflict.hunks) or ""
    if item.kind == "folder":
        return _settle(db, item, heads, _base(db, item), {}, [])
    # A version that already has the merged text lends its exact bytes.
    lender = next(
        (h for h, v in zip(heads, conflict.versions, strict=True) if v.text == text), heads[0]
    )
    return _settle(db, item, heads, _base(db, item), *with_text(lender, text, db.load))


def _settle(
    db: Db, item: Item, live: list[Obj], base: Obj | None, written: State, blobs: list[Obj]
) -> Change:
    """The text of `written`, with every other member merged."""
    state, _clean = _merge_members(
        base.state if base else {}, [head.state for head in live], written
    )
    change = Change(item.id)
    bring_back(db, change, item, state, *blobs)
    return change


def _merge_members(
    base: State, sides: Sequence[State], written: State | None = None
) -> tuple[State, bool]:
    """Each member as the side that changed it has it; where two did, the first, and not clean."""
    written = written or sides[0]
    merged: dict[str, Any] = {}
    clean = True
    for name in sides[0]:
        values = [side[name] for side in sides]
        if name == "content":
            merged[name], agreed = _merge_members(base.get(name, {}), values, written[name])
        elif name in _TEXT_MEMBERS:
            merged[name], agreed = written[name], True
        else:
            changed = [v for v in values if name not in base or v != base[name]] or values
            merged[name], agreed = changed[0], all(value == changed[0] for value in changed)
            if name == "grounds":
                merged[name], agreed = _all_grounds(changed), True
        clean = clean and agreed
    return merged, clean


def _all_grounds(lists: list[list[State]]) -> list[State]:
    return list({str(sorted(g.items())): g for grounds in lists for g in grounds}.values())


def _part_twins(db: Db, item: Item) -> Change:
    change, state = Change(item.id), db.load(item.revision).state
    if item.kind == "folder":
        change.revise(item, {**state, "name": items.free_name(db, item.folder or "", item.name)})
        return change
    for twin in items.siblings_like(db, item):
        state["grounds"] = _all_grounds([state["grounds"], db.load(twin.revision).body["grounds"]])
        change.delete(twin)
    change.revise(item, state)
    return change


def _move_contents(db: Db, change: Change, folder: Item, into: str) -> None:
    for item in items.children(db, folder.id):
        old = db.load(item.revision)
        state = {**old.state, folder_member(old.kind): into}
        if old.kind is not Kind.ENTRY:
            state[name_member(old.kind)] = items.free_name(db, into, item.name)
        change.revise(settled(item), state)
