"""The SDK's server, with short schemas and with Circle's refusals passed on to the model."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import UnexpectedToolError
from mcp_types import CallToolResult, InputRequiredResult, TextContent, Tool

from circle_tui.checks import credentials
from circle_tui.errors import CircleError
from circle_tui.i18n import _

Call = Context[Any, Any]


class Server(MCPServer[None]):
    def __init__(self, name: str, *, instructions: str, version: str) -> None:
        super().__init__(name, instructions=instructions, version=version, log_level="WARNING")
        # Each is given a tool's name before the call, and may refuse it.
        self.gates: list[Callable[[str], Awaitable[None]]] = []
        self.on_crash: Callable[[BaseException], None] = lambda _error: None

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.description = " ".join((tool.description or "").split())
            tool.input_schema = _short(tool.input_schema)
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        try:
            for gate in self.gates:
                await gate(name)
            return await super().call_tool(name, arguments, context)
        except Exception as failure:
            error = failure if isinstance(failure, CircleError) else failure.__cause__
            if isinstance(failure, UnexpectedToolError) and not isinstance(error, CircleError):
                self.on_crash(error or failure)
            if credentials.scan_text(str(failure)) or credentials.scan_text(str(error)):
                # A refusal repeats the argument that it is about.
                message = _("An argument holds a credential.")
                error = CircleError("credential", message, _("Leave the value out."))
            if not isinstance(error, CircleError):
                raise
            members = {"code": error.code, "message": error.message, "next": error.next}
            refusal = reply({"error": members}, str(error))
            refusal.is_error = True
            return refusal


def reply(members: dict[str, Any], text: str | None = None) -> CallToolResult:
    if text is None:
        text = json.dumps(members, ensure_ascii=False, separators=(",", ":"))
    return CallToolResult(content=[TextContent(text=text)], structured_content=members)


def client_name(call: Call) -> str:
    params = call.session.client_params
    return params.client_info.name if params else ""


def _short(schema: dict[str, Any]) -> dict[str, Any]:
    """Without generated titles, empty defaults and `or null`, none of which tells a model more."""
    short = {key: value for key, value in schema.items() if key not in ("title", "anyOf")}
    if not short.get("default", True):
        del short["default"]
    if "anyOf" in schema:
        short |= schema["anyOf"][0]
    if "properties" in short:
        short["properties"] = {name: _short(p) for name, p in short["properties"].items()}
    return short
