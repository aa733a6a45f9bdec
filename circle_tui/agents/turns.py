"""What an agent sends during one turn, made fit to show and to keep."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any, Literal, NamedTuple

from circle_tui.checks.credentials.masking import Masker, masked
from circle_tui.checks.text import printable, shortened

MAX_TITLE = 500
MAX_DETAIL = 20_000
# What a tool call counts as in the length of a turn.
_CALL_LENGTH = 200


class Update(NamedTuple):
    """A piece of the reply or of the agent's thinking, or the present state of the tool call `id`.

    A call's `text` is its title, and its `status` is pending, in_progress, completed or failed.
    """

    kind: Literal["text", "thought", "tool"]
    text: str
    id: str = ""
    status: str = ""


class Reply(NamedTuple):
    """`stop` is end_turn, cancelled, refusal, max_tokens or max_turn_requests.

    `tokens` is the agent's own count for the turn, or else an estimate.
    """

    text: str
    stop: str
    tokens: int


class Option(NamedTuple):
    """`kind` is allow_once, allow_always, reject_once or reject_always."""

    id: str
    name: str
    kind: str


class Request(NamedTuple):
    """What an agent asks leave for. `detail` is the call's input, such as a command.

    `paths` are exact, to decide by, and `places` the same in lines that are fit to show.
    `kind` is read, edit, delete, move, search, execute, think, fetch, switch_mode or other.
    """

    title: str
    kind: str
    paths: list[str]
    options: list[Option]
    detail: str = ""
    places: str = ""


# True allows it this once, and False or None refuses it.
Permit = Callable[[Request], Awaitable[Option | bool | None]]
OnUpdate = Callable[[Update], Awaitable[None] | None]


async def refuse(request: Request) -> bool:
    return False


class Turn:
    """An agent may leave out or mistype any member, so none is trusted to be there."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._reply, self._thoughts = Masker(secrets), Masker(secrets)
        self._passages: list[list[str]] = [[]]
        self._calls: dict[str, dict[str, Any]] = {}
        self.length = 0

    @property
    def text(self) -> str:
        """What it said before and after a tool call are separate paragraphs."""
        return "\n\n".join(filter(None, map("".join, self._passages)))

    def take(self, update: dict[str, Any]) -> list[Update]:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.length += len(text)
                return self._said(self._reply.feed(_valid(text)), self._thoughts.flush())
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self.length += len(text)
                return self._said("", self._thoughts.feed(_valid(text)))
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(id)}:
                before = []
                if not self._calls.get(id, {}).get("sessionUpdate"):
                    self.length += _CALL_LENGTH
                    before = self.flush()
                    self._passages.append([])
                call = self._call(update)
                status = self._line(call.get("status", "pending"))
                return [*before, Update("tool", self._title(call), id, status)]
        return []

    def flush(self) -> list[Update]:
        return self._said(self._reply.flush(), self._thoughts.flush())

    def request(self, params: dict[str, Any]) -> Request:
        call = self._call(params.get("toolCall") or {})
        places = [*_objects(call.get("locations")), *_objects(call.get("content"))]
        given = call.get("rawInput") or {}
        if isinstance(given, dict):
            given = "\n".join(f"{name}: {value}" for name, value in given.items())
        paths = list(dict.fromkeys(str(place["path"]) for place in places if place.get("path")))
        return Request(
            self._title(call),
            self._line(call.get("kind", "other")),
            paths,
            [
                Option(each["optionId"], self._line(each.get("name", "")), str(each.get("kind")))
                for each in _objects(params.get("options"))
                if "optionId" in each
            ],
            shortened(printable(masked(_valid(str(given)), self._secrets)), MAX_DETAIL),
            masked(_valid("\n".join(paths)), self._secrets),
        )

    def _call(self, news: dict[str, Any]) -> dict[str, Any]:
        """A later message names only what has changed."""
        call = self._calls.setdefault(str(news.get("toolCallId")), {})
        call.update((name, value) for name, value in news.items() if value is not None)
        return call

    def _title(self, call: dict[str, Any]) -> str:
        return self._line(call.get("title") or call.get("kind") or "?")

    def _line(self, value: object) -> str:
        text = printable(masked(_valid(str(value)), self._secrets))
        return shortened(" ".join(text.split()), MAX_TITLE)

    def _said(self, text: str, thought: str) -> list[Update]:
        self._passages[-1].append(text)
        return [each for each in (Update("thought", thought), Update("text", text)) if each.text]


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
