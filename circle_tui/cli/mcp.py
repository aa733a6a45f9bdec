"""Starting the MCP server."""

import asyncio
from pathlib import Path

import click

from circle_tui.cli import guard
from circle_tui.cli.common import FOLDER, in_home
from circle_tui.services.home import Home

# The agent's first requests are answered before sync loads its HTTP client.
HEAD_START_SECONDS = 1


@click.command()
@click.option("--project", type=FOLDER, default=".", help="Where the agent works.")
@in_home
async def mcp(home: Home, project: Path) -> None:
    """Serve Circle's tools to an agent, over standard input and output."""
    from circle_tui.tools.server import build

    server = build(home, project.absolute())
    syncing = asyncio.create_task(_keep_current(home))
    try:
        await server.run_stdio_async()
    finally:
        syncing.cancel()
        await asyncio.wait([syncing])


async def _keep_current(home: Home) -> None:
    if guard.agent():  # it may lack the Hub's token, and must not report the home as signed out
        return
    await asyncio.sleep(HEAD_START_SECONDS)
    from circle_tui.services import meaning
    from circle_tui.services.remote import sync

    await asyncio.gather(sync.worker(home).run(), meaning.keep_embedded(home))
