"""Opening the full-screen app."""

import asyncio
import sys
from contextlib import AbstractAsyncContextManager

import click

from circle_tui.cli.common import home_path
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home, open_home


@click.command()
def demo() -> None:
    """Open the app on a throw-away home with sample notes, a Hub and a conflict."""
    asyncio.run(_demo())


def open_app() -> None:
    async def run() -> None:
        while await _run(open_home(home_path())) == "demo":
            await _demo()

    asyncio.run(run())


async def _demo() -> None:
    from circle_tui.cli.demo_hub import demo_home

    await _run(demo_home(), demo=True)


async def _run(opening: AbstractAsyncContextManager[Home], *, demo: bool = False) -> str | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CircleError(
            "no_terminal", _("The app needs a terminal."), _("`circle --help` lists the commands.")
        )
    from circle_tui.screens.app import CircleApp

    async with opening as home:
        app = CircleApp(home, demo=demo)
        asked: str | None = await app.run_async()
    if app.return_code:
        sys.exit(app.return_code)
    return asked
