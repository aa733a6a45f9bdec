"""Starting the MCP server."""

from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, in_home
from circle_tui.services.home import Home


@click.command()
@click.option("--project", type=FOLDER, default=".", help="Where the agent works.")
@in_home
async def mcp(home: Home, project: Path) -> None:
    """Serve Circle's tools to an agent, over standard input and output."""
    from circle_tui.tools.server import build

    await build(home, project.absolute()).run_stdio_async()
