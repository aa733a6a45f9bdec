"""What a Hub answers about the team, as far as a home reads it. See docs/team-protocol.md."""

from datetime import datetime
from typing import Any

from circle_tui.format.wire import Hash, Reply


class Person(Reply):
    id: str = ""
    name: str = ""
    role: str = "member"


class Grant(Reply):
    """`to` is None for everyone."""

    folder: str
    path: str
    to: Person | None = None


class Opened(Reply):
    space: str
    name: str
    path: str


class Team(Reply):
    me: Person
    members: tuple[Person, ...]
    grants: tuple[Grant, ...]
    shared: tuple[Opened, ...]


class Quotation(Reply):
    reference: str
    quotation: str
    name: str | None = None


class Dispute(Reply):
    id: Hash
    state: str
    reason: str
    by: Person = Person()
    note: str | None = None
    entries: "tuple[Entry, ...]" = ()


class Entry(Reply):
    """Only the team's have an `id`. In a dispute or a message, `statement` may be cut."""

    statement: str
    reference: str
    status: str = "unverified"
    path: str = "/"
    owner: Person = Person()
    grounds: tuple[Quotation, ...] = ()
    id: Hash | None = None
    version: int = 0
    scope: str | None = None
    confidence: str | None = None
    updated_at: datetime | None = None
    disputes: tuple[Dispute, ...] = ()
    data: Any = None


class Paged(Reply):
    next: str | None = None


class Matches(Paged):
    matches: tuple[Entry, ...]


class Source(Reply):
    name: str
    reference: str


class Child(Reply):
    path: str


class Node(Reply):
    path: str
    children: tuple[Child, ...] = ()
    entries: tuple[Entry, ...] = ()
    sources: tuple[Source, ...] = ()


class Nodes(Paged):
    nodes: tuple[Node, ...]


class Content(Paged):
    text: str | None = None
    entry: Entry | None = None


class Referenced(Paged):
    content: Content


class Memory(Paged):
    """`markdown` comes only with a read, a page at a time."""

    document: Hash
    version: Hash
    space: str
    title: str
    path: str = "/"
    state: str = "enabled"
    owner: Person = Person()
    auto_load_allowed: bool = False
    markdown: str = ""


class Memories(Paged):
    items: tuple[Memory, ...]


class Disputes(Paged):
    disputes: tuple[Dispute, ...]


class Message(Reply):
    id: Hash
    kind: str
    text: str
    by: Person | None = None
    suggests: str | None = None
    entries: tuple[Entry, ...] = ()


class Inbox(Reply):
    messages: tuple[Message, ...]
    more: bool = False


class Check(Reply):
    state: str
    code: str | None = None
    message: str | None = None
    fix: str | None = None


class MemoryCheck(Reply):
    ok: bool
    checks: tuple[Check, ...] = ()
    effect: str | None = None
