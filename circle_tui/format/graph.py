"""Rules and walks over revisions. No walk recurses, so history may be any depth.

A revision's depth is one more than its deepest parent's. It lets a walk stop as soon as it has
passed below what it is looking for.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator

from circle_tui.format.canonical import Invalid, sha256
from circle_tui.format.kinds import ITEM_KINDS, MAX_NOTE_BYTES, Kind
from circle_tui.format.objects import Load, Obj
from circle_tui.i18n import _

Depth = Callable[[str], int]

_GROUND_EDGES = {"quotation": Kind.BYTES, "source": Kind.NOTE, "entry": Kind.ENTRY}


def depth_of(obj: Obj, depth: Depth) -> int:
    return 1 + max(map(depth, obj.parents), default=0)


def bottom_up(tops: Iterable[str], below: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """Each id reachable from `tops`, once, after everything that is `below` it."""
    seen: set[str] = set()
    for top in tops:
        stack = [(top, False)]
        while stack:
            id, expanded = stack.pop()
            if expanded:
                yield id
            elif id not in seen:
                seen.add(id)
                stack.append((id, True))
                stack.extend((lower, False) for lower in below(id))


def ancestry(heads: Iterable[str], load: Load, depth: Depth) -> Iterator[Obj]:
    """`heads` and their ancestors, deepest first, so each comes before its parents."""
    seen = set(heads)
    queue = sorted((-depth(id), id) for id in seen)
    while queue:
        obj = load(heapq.heappop(queue)[1])
        yield obj
        for parent in set(obj.parents) - seen:
            seen.add(parent)
            heapq.heappush(queue, (-depth(parent), parent))


def unite(heads: Iterable[str], load: Load, depth: Depth) -> list[str]:
    """The merge rule: all of `heads`, less each that is an ancestor of another."""
    kept = set(heads)
    if len(kept) > 1:
        floor = min(map(depth, kept))
        for obj in ancestry(list(kept), load, depth):
            if len(kept) == 1 or depth(obj.id) <= floor:
                break
            kept.difference_update(obj.parents)
    return sorted(kept)


def common_ancestor(heads: list[str], load: Load, depth: Depth) -> Obj | None:
    """The deepest revision that all of `heads` descend from."""
    reached_from = {head: {head} for head in heads}
    for obj in ancestry(heads, load, depth):
        if len(reached_from[obj.id]) == len(heads):
            return obj
        for parent in obj.parents:
            reached_from.setdefault(parent, set()).update(reached_from[obj.id])
    return None


def check_edges(obj: Obj, load: Load) -> None:
    """Refuse a revision whose edges reach the wrong things, or whose chunks do not add up."""
    if obj.kind not in (*ITEM_KINDS, Kind.DELETION):
        return
    for parent in obj.parents:
        check_same_item(load(parent), obj.item_kind, obj.item_id)
    for ground in obj.body.get("grounds", ()):
        for edge, kind in _GROUND_EDGES.items():
            if edge in ground:
                expect_kind(load(ground[edge]), kind)
    if obj.kind is Kind.NOTE:
        _check_chunks(obj, load)
    if obj.kind is Kind.FOLDER:
        _check_folder_name(obj)


def check_same_item(obj: Obj, kind: Kind, item_id: str) -> None:
    if obj.item_kind is not kind or obj.item_id != item_id:
        raise Invalid(_("a parent or head belongs to another item"))


def expect_kind(obj: Obj, kind: Kind) -> Obj:
    if obj.kind is not kind:
        raise Invalid(_("an edge reaches the wrong kind of object"))
    return obj


def _check_chunks(note: Obj, load: Load) -> None:
    if note.body["size"] > MAX_NOTE_BYTES:
        raise Invalid(_("a note is larger than 32 MiB"), "SYNC_BATCH_LIMIT")
    content = bytearray()
    for chunk in note.body["chunks"]:
        content += expect_kind(load(chunk), Kind.BYTES).data
        if len(content) > note.body["size"]:
            break  # repeated chunks could otherwise add up to gigabytes
    if len(content) != note.body["size"] or sha256(bytes(content)) != note.body["raw_sha256"]:
        raise Invalid(_("a note's chunks do not match its hash"), "SYNC_OBJECT_HASH_MISMATCH")


def _check_folder_name(folder: Obj) -> None:
    name = folder.name
    if folder.folder is None:
        valid = not name
    else:
        valid = name not in ("", ".", "..") and "/" not in name and "\0" not in name
    if not valid:
        raise Invalid(_("a folder's name is not allowed"))
