"""How people, spaces and places are named in the tools' arguments and results."""

import uuid
from typing import Any, NamedTuple

import sqlalchemy as sa

from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.references import join_path
from circle_tui.hub.schema import accounts, ours
from circle_tui.hub.space import Json, Space

TEAM = "team"
_BASE32 = "0123456789abcdefghjkmnpqrstvwxyz"

PEOPLE = sa.select(
    accounts.c.id, accounts.c.uid, accounts.c.name, accounts.c.role, accounts.c.space
)
ACTIVE = PEOPLE.where(~accounts.c.disabled)
_OWNER = PEOPLE.where(ours(accounts))


class Person(NamedTuple):
    id: str
    name: str
    role: str
    account: int
    space: int

    @classmethod
    def of(cls, row: sa.Row[*tuple[Any, ...]]) -> "Person":
        number = uuid.UUID(row.uid).int
        digits = "".join(_BASE32[number >> shift & 31] for shift in range(125, -1, -5))
        return cls(f"usr_{digits}", row.name, row.role, row.id, row.space)

    @property
    def named(self) -> Json:
        return {"id": self.id, "name": self.name}


def owner_of(space: Space) -> Person | None:
    row = space.run(_OWNER).first()
    return Person.of(row) if row else None


def members(connection: sa.Connection) -> list[Person]:
    return [Person.of(row) for row in connection.execute(ACTIVE.order_by(accounts.c.name))]


def root_of(space: str) -> str:
    """It never changes, so a reference lasts, and tells nothing of work in closed folders."""
    return sha256(f"root {space}".encode())


def reference(space: str, path: str, entry: str | None = None) -> str:
    return f"tree:{root_of(space)}{path}" + (f"@{entry}" if entry else "")


def encoded(path: str) -> str:
    """A personal folder's path as a reference writes it."""
    return "/" + join_path(filter(None, path.split("/")))


def document_of(item_id: str) -> str:
    return sha256(item_id.encode())


def shown(space: str, path: str, digest: str, content: Json) -> Json:
    """The members that an entry has wherever it lives."""
    members = {
        "space": space,
        "root": root_of(space),
        "path": path,
        "entry": digest,
        "reference": reference(space, path, digest),
        "kind": content["kind"],
        "statement": content["statement"],
        "data": content["data"],
    }
    if content["applicability"] is not None:
        members["applicability"] = jcs(content["applicability"]).decode()
    return members
