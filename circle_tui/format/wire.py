"""The HTTP routes, requests and replies of sync v1, shared by the client and the Hub."""

import base64
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.codes import ERRORS
from circle_tui.format.kinds import MAX_OBJECT_BYTES, MAX_SET
from circle_tui.format.objects import Obj, decode_base64, receive
from circle_tui.format.shapes import HASH_PATTERN, UUID_PATTERN

BASE = "/api/sync/v1"
PACK_FILES = "pack-files"  # the capability that serves `PACKS`
PACKS = "/packs"
DISCOVERY = "/.well-known/knowledge-sync"
ROUTES = {
    "state": ("GET", "/state"),
    "client": ("POST", "/clients"),
    "session": ("POST", "/sessions"),
    "inventory": ("GET", "/sessions/{id}/inventory"),
    "missing": ("POST", "/sessions/{id}/missing"),
    "upload": ("POST", "/sessions/{id}/upload"),
    "download": ("POST", "/sessions/{id}/download"),
    "commit": ("POST", "/sessions/{id}/commit"),
    "operation": ("GET", "/operations/{id}"),
    "abort": ("POST", "/sessions/{id}/abort"),
    "modeCheck": ("POST", "/mode/check"),
    "mode": ("POST", "/mode"),
}
# Each of these is served only under the capability of its name.
EXTRA_ROUTES = {"devices": ("GET", "/devices")}
MAX_BATCH_OBJECTS = 64
CONFIRMATION_SECONDS = 600
_ROW_BYTES = 256

Hash = Annotated[str, Field(pattern=HASH_PATTERN)]
Uuid = Annotated[str, Field(pattern=UUID_PATTERN), AfterValidator(str.lower)]
OperationId = Annotated[str, Field(pattern="^[A-Za-z0-9_-]{1,128}$")]
Mode = Literal["hub", "local"]


def request_hash(route: str, session: str | None, body: dict[str, Any]) -> str:
    """What a receipt's `request` must be for this body."""
    named = {"path": BASE + ROUTES[route][1], "batch" if route == "upload" else "request": body}
    return sha256(jcs(named if session is None else {**named, "session": session}))


class Request(BaseModel):
    """A server refuses members it does not know."""

    model_config = ConfigDict(
        extra="forbid", strict=True, defer_build=True, serialize_by_alias=True
    )


class Reply(BaseModel):
    """A client ignores members it does not know."""

    model_config = ConfigDict(defer_build=True)


class Blob(Reply):
    id: Hash
    bytes_base64: str

    @classmethod
    def of(cls, obj: Obj) -> "Blob":
        return cls(id=obj.id, bytes_base64=base64.b64encode(obj.canonical).decode())

    def open(self) -> Obj:
        return receive(self.id, decode_base64(self.bytes_base64))


class Limits(Reply):
    object_bytes: int = Field(default=MAX_OBJECT_BYTES, gt=0)
    batch_bytes: int = Field(default=MAX_OBJECT_BYTES, gt=0)
    batch_objects: int = Field(default=MAX_BATCH_OBJECTS, gt=0)
    page_items: int = Field(default=MAX_SET, gt=0)
    session_seconds: int = 86_400

    @property
    def page_rows(self) -> int:
        """How many rows to write in an inventory page, leaving room for some second heads."""
        room = min(self.object_bytes, self.batch_bytes) // _ROW_BYTES
        return max(1, min(self.page_items, room, MAX_SET))


class State(Reply):
    epoch: Uuid
    mode: Mode
    status: str
    state_version: Hash
    snapshot: Hash | None
    last_synced_at: str | None
    used_bytes: int
    capacity_bytes: int
    limits: Limits
    never_synced: bool | None = None


class Session(Reply):
    session_id: Uuid
    expires_at: str
    state: State
    inventory_cursor: str | None


class Missing(Reply):
    missing: list[Hash]


class Origin(Reply):
    at: datetime
    device: str


class Download(Missing):
    objects: list[Blob]
    origins: dict[Hash, Origin] = Field(default_factory=dict)


class Counts(Reply):
    accepted: int = 0
    existing: int = 0
    downloaded: int = 0
    bytes: int = 0


class Receipt(Reply):
    operation_id: OperationId
    epoch: Uuid
    request: Hash
    previous_state: Hash | None
    state_version: Hash
    counts: Counts
    at: str


class Result(Reply):
    state: State
    receipt: Receipt


class Impact(Reply):
    check: Hash
    expected_state: Hash
    mode: Mode
    personal_bytes: int
    directory_grants: int
    pending_shares: int | None
    team_copies_preserved: bool


class Device(Reply):
    name: str
    last_seen_at: datetime


class Devices(Reply):
    devices: list[Device]


class Confirmation(Reply):
    url: str
    expires_at: str


class Refusal(Reply):
    code: str
    state: State | None = None
    retry_after_seconds: float | None = None
    detail: str | None = None
    confirmation: Confirmation | None = None

    @property
    def reason(self) -> str:
        """In words, even from a server that sends only the code."""
        return self.detail or (ERRORS[self.code][1] if self.code in ERRORS else self.code)
