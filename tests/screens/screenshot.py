"""The README's picture: the demo, after a search. `make screenshot` runs this."""

import asyncio
import re
import sys
from pathlib import Path

from circle_tui.cli.demo_hub import demo_home
from circle_tui.screens.app import CircleApp
from tests.screens.conftest import Person

FONTS = "Fira Code, Menlo, Consolas, DejaVu Sans Mono, monospace"


async def picture():
    async with demo_home() as home:
        app = CircleApp(home, demo=True)
        async with app.run_test(size=(124, 30)) as pilot:
            person = Person(app, pilot, None)
            await person.type("swhich port does staging use?\nj")
            svg = app.export_screenshot(title="circle demo", simplify=True)
            app.workers.cancel_all()
    # An image may fetch no font, so it names those that a reader is likely to have.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code, monospace", FONTS)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(asyncio.run(picture()), encoding="utf-8")
