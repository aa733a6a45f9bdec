"""The `circle memory` commands. `circle edit` and `circle rm` work on memories too."""

import io
import sys
from typing import BinaryIO

import click

from circle_tui.cli.common import emit, in_home
from circle_tui.cli.display import line
from circle_tui.cli.write import file_option, save, written
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import memory as memories
from circle_tui.services.home import Home


@click.group()
def memory() -> None:
    """Standing preferences for your agents."""


@memory.command()
@click.argument("title")
@file_option
@click.option("--text", help="The memory itself.")
@click.option("--disabled", is_flag=True, help="Keep it, but do not load it.")
@in_home
async def add(
    home: Home, title: str, file: BinaryIO | None, text: str | None, disabled: bool
) -> None:
    """Add a memory, from --text, --file, a pipe or $EDITOR."""
    if text is not None and file:
        raise click.UsageError(_("--text and --file do not go together."))
    if text is not None:
        file = io.BytesIO(text.encode())
    elif not (file or sys.stdin.isatty()):
        file = sys.stdin.buffer
    with written(file, "memory.md") as content:
        try:
            await save(home, await memories.add(home, title, content, enabled=not disabled))
        except CircleError as error:
            if error.code == "memory_full":
                error.next = _("Add --disabled to save it disabled, or disable another first.")
            raise


@memory.command("list")
@in_home
async def list_(home: Home) -> None:
    """List memories, and how much of the limits they take."""
    found = await memories.personal(home)
    emit([item.json() for item in found.items], "\n".join([*map(line, found.items), found.usage]))


@memory.command()
@click.argument("ref")
@in_home
async def enable(home: Home, ref: str) -> None:
    """Load this memory again. REF is its title, path or id."""
    await save(home, await memories.switch(home, ref, enabled=True))


@memory.command()
@click.argument("ref")
@in_home
async def disable(home: Home, ref: str) -> None:
    """Keep this memory, but stop loading it."""
    await save(home, await memories.switch(home, ref, enabled=False))
