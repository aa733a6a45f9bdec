"""MCP's Streamable HTTP, by the official SDK. Nothing is kept from one request to the next."""

import json
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from mcp_types import (
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    TextContent,
    Tool,
    ToolAnnotations,
)
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from circle_tui.hub.space import Json
from circle_tui.hub.team.tools import TOOLS

_VERSION = version("circle-tui")


async def exchange(
    request: Request, body: bytes, answer: Callable[[str, Json], Awaitable[Json]]
) -> Response:
    """`answer` runs a tool as the caller, whom this module never needs to know."""

    async def call_tool(context: Any, params: CallToolRequestParams) -> CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(INVALID_PARAMS, "Unknown tool")
        result = await answer(params.name, params.arguments or {})
        text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        return CallToolResult(
            content=[TextContent(text=text)],
            structured_content=result,
            is_error=bool(result["errors"]),
        )

    unread, sent = [{"type": "http.request", "body": body}], []

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    async def send(message: Message) -> None:
        sent.append(message)

    server = Server(
        "circle-hub",
        version=_VERSION,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: {},  # no argument travels in a header
    )
    # A manager for each request, so that the application needs no lifespan.
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(request.scope, receive, send)
    start, *parts = sent
    headers = {**Headers(raw=start["headers"]), "cache-control": "no-store"}
    return Response(b"".join(part.get("body", b"") for part in parts), start["status"], headers)


async def _list_tools(context: Any, params: Any) -> ListToolsResult:
    return ListToolsResult(tools=_tools())


@cache
def _tools() -> list[Tool]:
    return [
        Tool(
            name=name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=ToolAnnotations(read_only_hint=not tool.writes, open_world_hint=False),
        )
        for name, tool in TOOLS.items()
    ]
