"""The README's picture: the demo, after a search. `make screenshot` runs this."""

import asyncio
import re
import sys
from html import escape, unescape
from pathlib import Path

from rich.cells import cell_len

from circle_tui.cli.demo_hub import demo_home
from circle_tui.screens.app import CircleApp
from tests.screens.conftest import Person

FONTS = "Fira Code, Menlo, Consolas, DejaVu Sans Mono, monospace"
CELL = 12.2  # the width that Rich draws one at
RUN = re.compile(r'<text class="([^"]+)" x="([^"]+)" y="([^"]+)" textLength[^>]*>([^<]*)</text>')


def on_the_grid(run):
    """Viewers differ on fonts, spaces and `textLength`, but all obey a letter's own position."""
    style, left, y, text = run[1], float(run[2]), run[3], unescape(run[4])
    letters = "".join(
        f'<tspan x="{left + CELL * cell_len(text[:n]):.1f}">{escape(letter)}</tspan>'
        for n, letter in enumerate(text)
        if not letter.isspace()
    )
    return letters and f'<text class="{style}" y="{y}">{letters}</text>'


async def picture():
    async with demo_home() as home:
        app = CircleApp(home, demo=True)
        async with app.run_test(size=(124, 26)) as pilot:
            person = Person(app, pilot, None)
            await person.type("swhich port does staging use?\n")
            svg = app.export_screenshot(title="circle demo", simplify=True)
            app.workers.cancel_all()
    # An image may fetch no font, so it names those that a reader is likely to have.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    return RUN.sub(on_the_grid, svg.replace("Fira Code, monospace", FONTS))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(asyncio.run(picture()), encoding="utf-8")
