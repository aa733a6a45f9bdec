"""The three tools of checked runs."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp_types import CallToolResult, ToolAnnotations
from pydantic import Field

from circle_tui.services.home import Home
from circle_tui.tools.plumbing import Server, reply

if TYPE_CHECKING:
    from circle_tui.services.skills.run_session import RunSession

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
RECORDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)


def add_to(server: Server, home: Home, here: Path) -> None:
    @cache
    def session() -> "RunSession":
        from circle_tui.services.skills.run_session import RunSession  # most sessions never need it

        return RunSession(home, here)

    async def gate(tool: str) -> None:
        if session.cache_info().currsize and not tool.startswith("workflow_"):
            await session().refuse_in_run()

    server.gates.append(gate)

    @server.tool(annotations=RECORDS)
    async def workflow_start(
        workflow: str = "",
        files: dict[str, str] | None = None,
        texts: dict[str, str] | None = None,
        knowledge: list[str] | None = None,
        key: str = "",
        run: Annotated[int, Field(ge=0, le=2**31)] = 0,
    ) -> CallToolResult:
        """With no arguments, list workflows and waiting runs. Start `workflow`, whose result Circle
        checks, with each input by name in `files` (project paths) or `texts`; `knowledge` pins
        notes or folders; a `key` makes a retry safe. Or join `run`, to go on or to review.
        Until the run ends, only workflow tools work."""
        if run:
            return reply(await session().join(run))
        if not workflow:
            return reply(await session().offered())
        return reply(
            await session().start(workflow, files or {}, texts or {}, knowledge or (), key)
        )

    @server.tool(annotations=READS)
    async def workflow_read(address: str = "items", cursor: str = "") -> CallToolResult:
        """Read a page of the run's items, or one of its addresses."""
        return reply(await session().read(address, cursor))

    @server.tool(annotations=RECORDS)
    async def workflow_submit(
        items: list[dict[str, Any]] | None = None,
        reviews: list[dict[str, Any]] | None = None,
        end: bool = False,
    ) -> CallToolResult:
        """Submit some or all `items`: {item, answer, quotes?: [{address, text}]} or
        {item, skip: reason}. Copy quotes exactly. Repair `problems` and resend those items.
        `reviews` of another session's answers: {item, requirement, seen: its version, agree,
        note}. `end` stops for good. Only items counted as delivered are done."""
        answer = await session().submit(items or [], reviews or [], end)
        result = reply(answer)
        result.is_error = answer.get("accepted") is False
        return result
