"""The demo's throw-away Hub. It is started here because only the command line may reach it."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from circle_tui.hub.server import Hub, running
from circle_tui.services import demo, demo_work
from circle_tui.services.home import Home, open_home


@asynccontextmanager
async def demo_home() -> AsyncIterator[Home]:
    with (
        tempfile.TemporaryDirectory(prefix="circle-demo-") as folder,
        closing(Hub(Path(folder, "hub"))) as hub,
    ):
        async with running(hub) as url, open_home(Path(folder, "laptop")) as home:
            async with open_home(Path(folder, "desktop")) as other:
                await demo.stage(home, other, url, hub.add_user("demo"))
            await demo_work.furnish(home)
            yield home
