"""The Hub's MCP tools. One POST is a whole exchange, so no SDK is needed."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from circle_tui.checks import credentials
from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.i18n import _
from circle_tui.sync.http import HubClient, Refused
from circle_tui.sync.routing import HEADERS, NOT_SERVED

M = TypeVar("M", bound=BaseModel)

WITHHELD = _("(withheld: it holds a credential)")
_ID = re.compile("[0-9a-f]{32,64}")
_UNKNOWN_TO_THE_HUB = (-32601, -32602)  # JSON-RPC: no such method, no such tool


class HubRefusal(CircleError):
    """The Hub's no to one call: its code, and its message and fix word for word."""

    def __init__(self, code: str, message: str, fix: str | None) -> None:
        said = _("The Hub says: {message}").format(message=message)
        super().__init__(code, said, _("The Hub's fix: {fix}").format(fix=fix) if fix else "")


class _Problem(wire.Reply):
    code: str
    message: str
    fix: str | None = None


class _Outcome(wire.Reply):
    errors: tuple[_Problem, ...] = ()


class _Block(wire.Reply):
    text: str = ""


class _Result(wire.Reply):
    structuredContent: dict[str, Any] | None = None
    content: tuple[_Block, ...] = ()
    isError: bool = False


class _Failure(wire.Reply):
    code: int
    message: str


class _Answer(wire.Reply):
    result: _Result | None = None
    error: _Failure | None = None


async def get(hub: HubClient, shape: type[M], member: str | None, /, **arguments: Any) -> M:
    """`get_nodes`: the whole result as `shape`, or one `member` of it."""
    result = await call(hub, "get_nodes", arguments)
    return shaped(hub, shape, result.get(member) if member else result)


async def put(hub: HubClient, arguments: dict[str, Any]) -> dict[str, Any]:
    """`upload_file`. A refusal is final: nothing here sends it again."""
    return await call(hub, "upload_file", arguments)


def shaped(hub: HubClient, shape: type[M], value: object) -> M:
    try:
        return shape.model_validate(value)
    except ValidationError:
        raise _garbled(hub) from None


def screened(value: Any) -> Any:
    """`value` without any text that holds a credential. The rest of a reply stays of use."""
    if isinstance(value, dict):
        return {name: part if name == "next" else screened(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(screened, value))
    suspect = isinstance(value, str) and not _ID.fullmatch(value)
    return WITHHELD if suspect and credentials.scan_text(value) else value


async def call(hub: HubClient, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if not hub.routing.request(tool, arguments):
        await hub.discover()  # the Hub may have gained it since the last sync
    if not (request := hub.routing.request(tool, arguments)):
        raise _no_team()
    try:
        answer = await hub.signed(_Answer, "POST", hub.routing.endpoint, {**HEADERS}, json=request)
    except Refused as refused:
        raise _no_team() if refused.status in NOT_SERVED else refused from None
    if failure := answer.error:
        refusal = HubRefusal(str(failure.code), screened(failure.message), None)
        raise _no_team() if failure.code in _UNKNOWN_TO_THE_HUB else refusal
    result = answer.result or _Result()
    try:
        members: dict[str, Any] = screened(
            result.structuredContent or json.loads(result.content[0].text)
        )
    except (IndexError, ValueError, RecursionError):
        raise _garbled(hub) from None
    for problem in shaped(hub, _Outcome, members).errors:
        raise HubRefusal(problem.code, problem.message, problem.fix)
    if result.isError:
        raise _garbled(hub)
    return members


def _garbled(hub: HubClient) -> CircleError:
    return hub.unreachable(_("its reply does not follow the team protocol"))


def _no_team() -> CircleError:
    message = _("This Hub does not offer that team feature. Syncing is not affected.")
    return CircleError("no_team", message, _("Circle's own Hub has it; ask the admin."))
