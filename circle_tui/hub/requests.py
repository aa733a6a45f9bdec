"""What a request may hold, and a request on its way to the function that answers it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from circle_tui.format.canonical import normal_text, utf16_length
from circle_tui.format.wire import Blob, Hash, Mode, OperationId, Uuid
from circle_tui.hub.database import Database
from circle_tui.hub.refusals import Refused
from circle_tui.hub.settings import Settings
from circle_tui.hub.space import Json, Space

MAX_WAIT_SECONDS = 60


def _client_name(name: str) -> str:
    normal = normal_text(name)
    if not all(1 <= utf16_length(text) <= 100 for text in (name, normal)):
        raise ValueError
    return normal


def _real_time(text: str) -> str:
    datetime.fromisoformat(text)
    return text


Cursor = Annotated[str, Field(max_length=4000)]
Time = Annotated[
    str,
    Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,9})?)?Z$"),
    AfterValidator(_real_time),
]


class Request(BaseModel):
    """A server refuses members it does not know."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Wait(Request):
    after: Hash
    wait: float = Field(default=0, ge=0, le=MAX_WAIT_SECONDS, strict=False)


class Register(Request):
    client_id: Uuid
    name: Annotated[str, Field(min_length=1), AfterValidator(_client_name)]


class InEpoch(Request):
    epoch: Uuid


class Open(InEpoch):
    client_id: Uuid
    known_state: Hash | None
    base_snapshot: Hash | None


class Paged(InEpoch):
    cursor: Cursor | None = None


class Ids(InEpoch):
    objects: list[Hash]


class Operation(InEpoch):
    operation_id: OperationId


class SentBlob(Blob):
    model_config = Request.model_config


class Upload(Operation):
    form: Literal["personal-sync-upload@1"] = Field(alias="schema")
    objects: list[SentBlob] = Field(min_length=1)


class TimedUpload(Upload):
    times: dict[Hash, Time] = {}


class Commit(Operation):
    form: Literal["personal-sync-commit@1"] = Field(alias="schema")
    expected_state: Hash
    base_snapshot: Hash | None
    snapshot: Hash


class ModeCheck(Request):
    mode: Mode


class ModeChange(Operation):
    mode: Mode
    expected_state: Hash
    check: Hash | None
    confirm_purge: bool


R = TypeVar("R", bound=Request)


def validated(shape: type[R], members: object) -> R:
    try:
        return shape.model_validate(members)
    except ValidationError:
        raise Refused("SYNC_OBJECT_INVALID") from None


@dataclass(frozen=True)
class Call:
    """An authenticated request. `id` is from its path; `members` is its body or its query."""

    database: Database
    settings: Settings
    clock: Callable[[], float]
    space: int
    origin: str
    route: str
    id: str
    members: Json
    brief: bool
    session: str = ""  # the sign-in behind a tool call

    @contextmanager
    def reading(self) -> Iterator[Space]:
        with self.database.reading() as connection:
            yield Space(connection, self.space, self.settings, self.clock(), lock=False)

    @contextmanager
    def writing(self) -> Iterator[Space]:
        with self.database.writing() as connection:
            space = Space(connection, self.space, self.settings, self.clock(), lock=True)
            yield space
            space.save()
