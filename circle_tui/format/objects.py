"""Immutable objects, named by the SHA-256 of their canonical bytes."""

import base64
import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from circle_tui.format.canonical import Invalid, jcs, normalise, parse, sha256
from circle_tui.format.kinds import MAX_CHUNK_BYTES, MAX_OBJECT_BYTES, OWN_KEY, Kind
from circle_tui.i18n import _

SCHEMA = "personal-sync-object@1"
_BYTES_ENVELOPE = b'{"body":{"bytes_base64":"%b"},"kind":"bytes","schema":"personal-sync-object@1"}'


class Obj:
    """A valid object. Build one with `make`, `blob` or `receive`, or from stored `data`.

    `data` is the canonical bytes, except for a `bytes` object, where it is the content itself.
    """

    def __init__(self, id: str, kind: Kind, data: bytes) -> None:
        self.id = id
        self.kind = kind
        self.data = data

    def __repr__(self) -> str:
        return f"<{self.kind} {self.id[:12]}>"

    @property
    def canonical(self) -> bytes:
        return _wrap(self.data) if self.kind is Kind.BYTES else self.data

    @cached_property
    def body(self) -> dict[str, Any]:
        body: dict[str, Any] = json.loads(self.canonical)["body"]
        return body

    @property
    def item_id(self) -> str:
        return str(self.body["item_id"])

    @property
    def item_kind(self) -> Kind:
        return self.kind if self.live else Kind(self.body["target_kind"])

    @property
    def live(self) -> bool:
        return self.kind is not Kind.DELETION

    @property
    def parents(self) -> list[str]:
        return [] if self.kind is Kind.BYTES else self.body.get("parents", [])

    @property
    def folder(self) -> str | None:
        """The folder this revision is in: None for the root, a pack or a deletion."""
        folder: str | None = self.body.get(folder_member(self.kind))
        return folder

    @property
    def name(self) -> str:
        """What tells siblings apart. An entry has no name, so its content's digest stands in."""
        if self.kind is Kind.ENTRY:
            return sha256(jcs(self.body["content"]))
        if self.kind is Kind.PACK:
            return str(self.body["manifest"]["id"])
        return str(self.body.get(name_member(self.kind)) or "")

    @property
    def state(self) -> dict[str, Any]:
        """What a revision says, apart from which item it is and where it stands in history."""
        return {name: v for name, v in self.body.items() if name not in ("item_id", "parents")}

    @property
    def edges(self) -> list[str]:
        """Every object this one names."""
        if self.kind is Kind.BYTES:
            return []
        body = self.body
        named = [*self.parents, *body.get("pages", ()), *body.get("chunks", ())]
        for row in body.get("items", ()):
            named += row["heads"]
        for ground in body.get("grounds", ()):
            named += [ground[edge] for edge in ("quotation", "source", "entry") if edge in ground]
        return named


Load = Callable[[str], Obj]


def folder_member(kind: Kind) -> str:
    return "parent_directory" if kind is Kind.FOLDER else "directory_id"


def name_member(kind: Kind) -> str:
    return "title" if kind is Kind.MEMORY else "name"


def blob(content: bytes) -> Obj:
    if len(content) > MAX_CHUNK_BYTES:
        raise Invalid(_("a chunk is larger than 1 MiB"))
    return Obj(sha256(_wrap(content)), Kind.BYTES, content)


def make(kind: Kind, body: dict[str, Any]) -> Obj:
    """The object with this body, normalised and checked."""
    from circle_tui.format.shapes import check_shape  # readers need not pay for the import

    check_shape(kind, body)
    normal = normalise(body, depth=1)
    if normal != body:
        check_shape(kind, normal)
    if kind is Kind.BYTES:
        return blob(decode_base64(normal["bytes_base64"]))
    data = jcs({"schema": SCHEMA, "kind": kind.value, "body": normal})
    if len(data) > MAX_OBJECT_BYTES:
        raise Invalid(_("an object is larger than 8 MiB"))
    made = Obj(sha256(data), kind, data)
    made.body = normal
    return made


def receive(id: str, data: bytes) -> Obj:
    """The object in `data`, which came from elsewhere and must be exactly canonical."""
    if sha256(data) != id:
        raise Invalid(_("an object does not match its id"), "SYNC_OBJECT_HASH_MISMATCH")
    if len(data) > MAX_OBJECT_BYTES:
        raise Invalid(_("an object is larger than 8 MiB"))
    match parse(data):
        case {"kind": str(kind), "body": dict(body)} if kind in list(Kind):
            made = make(Kind(kind), body)
            if made.id == id:
                return made
    raise Invalid(_("an object is not in canonical form"))


def revision(kind: Kind, item_id: str, parents: Iterable[str], state: dict[str, Any]) -> Obj:
    return make(kind, {**state, "item_id": item_id, "parents": sorted(set(parents))})


def reissue(old: Obj, successor: Callable[[str], str]) -> Obj:
    """The revision `old`, with each item or revision it names replaced by its successor."""
    state = old.state
    if old.folder:
        state[folder_member(old.kind)] = successor(old.folder)
    if old.kind is Kind.ENTRY:
        state["grounds"] = [
            {name: successor(v) if name in ("source", "entry") else v for name, v in ground.items()}
            for ground in state["grounds"]
        ]
        data = state["content"]["data"]
        if isinstance(own := data.get(OWN_KEY), dict) and isinstance(own.get("successor"), str):
            own = own | {"successor": successor(own["successor"])}
            state["content"] = state["content"] | {"data": data | {OWN_KEY: own}}
    item_id, parents = successor(old.item_id), [successor(parent) for parent in old.parents]
    if (item_id, parents, state) == (old.item_id, old.parents, old.state):
        return old
    return revision(old.kind, item_id, parents, state)


def chunked(content: bytes) -> tuple[dict[str, Any], list[Obj]]:
    """The members of a note that describe `content`, and the chunks they name."""
    starts = range(0, len(content), MAX_CHUNK_BYTES)
    chunks = [blob(content[start : start + MAX_CHUNK_BYTES]) for start in starts]
    members = {
        "raw_sha256": sha256(content),
        "size": len(content),
        "chunks": [chunk.id for chunk in chunks],
    }
    return members, chunks


def note_bytes(note: Obj, load: Load) -> bytes:
    return b"".join(load(chunk).data for chunk in note.body["chunks"])


def decode_base64(text: str) -> bytes:
    """Only padded standard base64 that encodes back to itself."""
    try:
        data = base64.b64decode(text, validate=True)
        if base64.b64encode(data).decode() == text:
            return data
    except ValueError:
        pass
    raise Invalid(_("it is not standard base64"))


def _wrap(content: bytes) -> bytes:
    return _BYTES_ENVELOPE % base64.b64encode(content)
