"""The `circle memory` commands. `circle edit` and `circle rm` work on memories too."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from circle_tui.cli.common import FOLDER, NamedPath, in_home
from circle_tui.cli.display import line, row
from circle_tui.cli.tables import emit_table
from circle_tui.cli.write import file_option, save, written
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge import memory as memories

disabled_option = click.option("--disabled", is_flag=True, help="Keep it, but do not load it.")
project_option = click.option(
    "--project",
    type=FOLDER,
    is_flag=False,
    flag_value=".",
    metavar="[DIR]",
    help="Load it only in the project that DIR, or this folder, is in.",
)


@click.group()
def memory() -> None:
    """Standing preferences for your agents."""


@memory.command()
@click.argument("title")
@file_option
@click.option("--text", help="The memory itself.")
@project_option
@disabled_option
@in_home
async def add(
    home: Home,
    title: str,
    file: BinaryIO | None,
    text: str | None,
    project: Path | None,
    disabled: bool,
) -> None:
    """Add a memory, from --text, --file, a pipe or $EDITOR."""
    if text is not None and file:
        raise click.UsageError(_("--text and --file do not go together."))
    if text is not None:
        file = io.BytesIO(text.encode())
    elif not (file or sys.stdin.isatty()):
        file = sys.stdin.buffer
    with written(file, "memory.md") as content, _hinting_at_disabled():
        await save(
            home, await memories.add(home, title, content, enabled=not disabled, project=project)
        )


@memory.command("import")
@click.argument("file", type=NamedPath(dir_okay=False, path_type=Path))
@project_option
@click.option("--everywhere", is_flag=True, help="Load it in every project.")
@disabled_option
@in_home
async def import_(
    home: Home, file: Path, project: Path | None, everywhere: bool, disabled: bool
) -> None:
    """Copy FILE into memory, for the project that it is in. The file stays as it is."""
    if project and everywhere:
        raise click.UsageError(_("--project and --everywhere do not go together."))
    change = await memories.import_file(
        home, file, enabled=not disabled, project=project, everywhere=everywhere
    )
    with _hinting_at_disabled():
        await save(home, change)


@memory.command("list")
@in_home
async def list_(home: Home) -> None:
    """List memories, and how much of the limits they take."""
    found = await memories.personal(home)
    listed = [
        item.json() | ({"project": filing.key} if filing else {})
        for item in found.items
        for filing in [memories.filed_under(item)]
    ]
    text = "\n".join([*map(line, found.items), found.usage])
    emit_table(listed, text, [_("Path"), "", _("Status")], map(row, found.items), found.usage)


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


@contextmanager
def _hinting_at_disabled() -> Iterator[None]:
    try:
        yield
    except CircleError as error:
        if error.code == "memory_full":
            error.next = _("Add --disabled to save it disabled, or disable another first.")
        raise
