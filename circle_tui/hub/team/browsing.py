"""Walking a space's folders, and reading what a reference names."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal
from urllib.parse import unquote

import sqlalchemy as sa
from pydantic import Field

from circle_tui.checks.quotations import fragment
from circle_tui.checks.text import decode
from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import note_bytes
from circle_tui.format.references import is_reference
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json
from circle_tui.hub.team import entries, schema
from circle_tui.hub.team.names import TEAM, reference, root_of
from circle_tui.hub.team.personal import Personal, visible
from circle_tui.hub.team.visits import (
    PAGE_BYTES,
    Offset,
    Path,
    Text,
    UserId,
    Visit,
    invalid,
    not_found,
    reading,
)

PAGE = 200
TEXT_PAGE = 200_000


class Walk(Request):
    space: UserId | Literal["team"] | None = None
    root: Hash | None = None
    paths: Annotated[list[Path], Field(min_length=1, max_length=256)]
    depth: Annotated[int, Field(ge=0, le=6)] = 1
    cursor: Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.[0-9a-fA-F-]{0,64}$")] | None = None


class Lookup(Request):
    reference: Annotated[Text, Field(max_length=8192)]
    cursor: Offset | None = None


class _Team:
    """The team's folders are wherever its entries are."""

    name = TEAM

    def __init__(self, visit: Visit) -> None:
        self._visit = visit

    @property
    def folders(self) -> set[str]:
        used = sa.select(schema.entries.c.path).where(entries.LIVE).distinct()
        return {above for path in self._visit.run(used).scalars() for above in _lineage(path)}

    def contents(self, path: str, after: str) -> Iterator[tuple[str, str, Json]]:
        table = schema.entries
        inside = table.select().where(table.c.path == path, entries.LIVE).order_by(table.c.id)
        while rows := self._visit.run(inside.where(table.c.id > after).limit(50)).all():
            yield from (
                (view["id"], "entries", view) for view in entries.views(self._visit, [*rows])
            )
            after = rows[-1].id


def walk(call: Call, request: Walk) -> Json:
    with reading(call) as visit:
        tree = _tree(visit, request.space, request.root)
        known = {"/", *tree.folders}
        if not known.issuperset(request.paths):
            raise not_found()
        children = defaultdict(list)
        for path in sorted(known - {"/"}):
            children[next(up for up in _lineage(path)[1:] if up in known)].append(path)
        paths = level = set(request.paths)
        for _step in range(request.depth):
            level = {child for path in level for child in children[path]}
            paths = paths | level
        nodes, cursor = _page(tree, sorted(paths), children, request.cursor)
        return {"root": root_of(tree.name), "nodes": nodes, "next": cursor}


def look_up(visit: Visit, address: str) -> Json | str:
    """The entry or the text that a reference names."""
    if not is_reference(address):
        raise invalid("reference")
    scheme, rest = address.split(":", 1)
    found = {"tree": _in_tree, "src": _source, "rec": _record}[scheme](visit, rest[:64], rest[64:])
    if found is None:
        raise not_found()
    return found


def resolve(call: Call, request: Lookup) -> Json:
    with reading(call) as visit:
        found = look_up(visit, request.reference)
    text = found if isinstance(found, str) else found["statement"]
    start = int(request.cursor or 0)
    end = start + TEXT_PAGE
    content = {"reference": request.reference, "read_tier": "model_readable", "readable": True}
    content |= {"text": text[start:end]} | ({} if isinstance(found, str) else {"entry": found})
    return {"content": content, "next": str(end) if end < len(text) else None}


def _tree(visit: Visit, space: str | None, root: str | None) -> _Team | Personal:
    def asked_for(name: str) -> bool:
        return space in (None, name) and root in (None, root_of(name))

    if asked_for(TEAM):
        return _Team(visit)
    for owner in visible(visit, "all"):
        if asked_for(owner.id):
            return Personal(visit, owner)
    raise not_found()


def _page(
    tree: _Team | Personal, paths: list[str], children: dict[str, list[str]], cursor: str | None
) -> tuple[list[Json], str | None]:
    def named(path: str) -> Json:
        digest = sha256(reference(tree.name, path).encode())
        return {"name": unquote(path.rpartition("/")[2]), "path": path, "digest": digest}

    first, after = 0, ""
    if cursor:
        digest, after = cursor.split(".")
        digests = [named(path)["digest"] for path in paths]
        if digest not in digests:
            raise invalid("cursor")
        first = digests.index(digest)

    nodes: list[Json] = []
    count = size = 0
    for path in paths[first:]:
        node = named(path)
        if count >= PAGE or size >= PAGE_BYTES:
            return nodes, f"{node['digest']}."
        node |= {
            "reference": reference(tree.name, path),
            "level": "trunk" if path == "/" else "branch" if children[path] else "leaf",
            "children": [named(child) for child in children[path]],
            "entries": [],
            "sources": [],
        }
        nodes.append(node)
        for key, member, view in tree.contents(path, after):
            if count >= PAGE or size >= PAGE_BYTES:
                return nodes, f"{node['digest']}.{after}"
            node[member].append(view)
            count, size, after = count + 1, size + len(jcs(view)), key
        count, after = count + 1, ""
    return nodes, None


def _lineage(path: str) -> list[str]:
    """The path, then each folder above it."""
    names = path.split("/")
    return ["/".join(names[:end]) or "/" for end in range(len(names), 0, -1)]


def _in_tree(visit: Visit, root: str, place: str) -> Json | str | None:
    tree = _tree(visit, None, root)
    path, _at, digest = place.partition("@")
    if not digest:
        return "" if path in {"/", *tree.folders} else None
    if isinstance(tree, Personal):
        entry = tree.entry_at(path, digest)
        return tree.entries([entry.id])[entry.item_id] if entry else None
    row = entries.with_content(visit, digest)
    return entries.view(visit, row.id) if row and row.path == path else None


def _source(visit: Visit, id: str, place: str) -> str | None:
    source = visit.run(schema.sources.select().where(schema.sources.c.id == id)).first()
    if source is None:
        return None
    if not place:
        return decode(source.data, source.media_type)
    parser, _slash, rest = place[1:].partition("/")
    selector, _colon, span = rest.partition(":")
    passage = fragment(source.data, source.media_type, parser, selector)
    if passage is None or not span:
        return passage
    start, end = (int(number[:12]) for number in span.split("-"))
    return passage.encode()[start:end].decode(errors="replace")


def _record(visit: Visit, id: str, pointer: str) -> Json | str | None:
    for owner in () if pointer else visible(visit, "all"):
        personal = Personal(visit, owner)
        if revision := personal.current(id, Kind.NOTE, Kind.ENTRY):
            if revision.kind is Kind.ENTRY:
                return personal.entries([id])[revision.item_id]
            return decode(note_bytes(revision, personal.reader.load), revision.body["media_type"])
    return None
