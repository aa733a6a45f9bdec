"""Commands that make, change, move, delete and restore items."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click

from circle_tui.cli import guard
from circle_tui.cli.common import (
    FOLDER,
    NamedPath,
    P,
    ask,
    confirm,
    emit,
    in_home,
    tell,
    yes_option,
)
from circle_tui.cli.display import current_folder, emit_item, pairs
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.i18n import _
from circle_tui.services import changes, editor
from circle_tui.services.changes import Change
from circle_tui.services.home import Home
from circle_tui.services.knowledge import browse, edits, entries, lifecycle, memory, trash

file_option = click.option(
    "--file", type=click.File("rb"), help="Take the text from this file; - is standard input."
)


def mark_options(command: Callable[P, None]) -> Callable[P, None]:
    for option in [
        click.option("--criterion", "criteria", multiple=True, help="When a procedure has worked."),
        click.option("--review", metavar="DATE", help="When to look at it again, as 2026-03-01."),
        click.option(
            "--confidence", metavar="|".join(lifecycle.CONFIDENCES), help="How sure you are."
        ),
        click.option("--everywhere", is_flag=True, help="For no one project."),
        click.option(
            "--layer", metavar="|".join(lifecycle.LAYERS), help="The layer that it belongs to."
        ),
    ]:
        option(command)
    return command


@click.command()
@click.argument("statement")
@click.option("--in", "folder", default="/", metavar="FOLDER", help="The folder to put it in.")
@click.option("--source", metavar="REF", help="The note or entry that is quoted.")
@click.option(
    "--file", type=NamedPath(path_type=Path), help="Or the file of this project that is quoted."
)
@click.option("--quote", metavar="TEXT", help="Its exact words; Circle finds where they are.")
@click.option("--kind", type=click.Choice(entries.CONTENT_KINDS), help="By default, observation.")
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat it for more.")
@click.option(
    "--applies", multiple=True, callback=pairs, metavar="NAME=VALUE", help="Where it holds."
)
@click.option("--supersedes", metavar="REF", help="The entry or note that this one replaces.")
@mark_options
@in_home
async def add(
    home: Home,
    /,
    statement: str,
    folder: str,
    source: str | None,
    file: Path | None,
    quote: str | None,
    kind: str | None,
    tags: tuple[str, ...],
    applies: dict[str, str],
    criteria: tuple[str, ...],
    **marks: Any,
) -> None:
    """Add an entry: one statement, verified if its quotation is in its source."""
    here = current_folder()
    if file and here and os.path.lexists(file):  # else it is from the top of the repository
        file = here / file
    change = await entries.add(
        home,
        statement,
        folder=folder,
        source=source,
        quote=quote,
        file=file,
        project=here,
        kind=kind,
        tags=tags,
        applies=applies,
        criteria=criteria or None,
        **marks,
    )
    await save(home, change)


@click.command()
@click.argument("ref")
@click.argument("state", required=False, type=click.Choice(lifecycle.LIFECYCLES))
@click.option("--by", "successor", metavar="REF", help="What supersedes it.")
@click.option("--reason", metavar="TEXT", help="Why it is no longer current.")
@click.option("--correction", metavar="TEXT", help="What holds instead of a retracted one.")
@click.option("--project", type=FOLDER, is_flag=False, flag_value=".", help="Only for this one.")
@mark_options
@in_home
async def mark(
    home: Home, /, ref: str, state: str | None, criteria: tuple[str, ...], **marks: Any
) -> None:
    """Set the lifecycle, layer or scope of an entry or a note. `current` undoes a lifecycle.

    An empty value takes a mark off.
    """
    if marks["project"] and marks["everywhere"]:
        raise click.UsageError(_("--project and --everywhere do not go together."))
    marks |= {"criteria": criteria or None, "here": current_folder()}
    await save(home, await lifecycle.mark(home, ref, state, **marks))


@click.command()
@click.argument("path")
@file_option
@in_home
async def new(home: Home, path: str, file: BinaryIO | None) -> None:
    """Write a new note, in $EDITOR or from --file."""
    with written(file, path) as content:
        await save(home, await edits.new_note(home, path, content))


@click.command()
@click.argument("path")
@in_home
async def mkdir(home: Home, path: str) -> None:
    """Make a folder, and any that are missing above it."""
    await save(home, await edits.make_folder(home, path))


@click.command()
@click.argument("ref")
@file_option
@in_home
async def edit(home: Home, ref: str, file: BinaryIO | None) -> None:
    """Change the text of a note, entry or memory, in $EDITOR or from --file."""
    item = await browse.get(home, ref)
    edits.check_editable(item)
    with written(file, item.name, await browse.raw(home, item.id, item.revision)) as content:
        plan = lifecycle.edit_keeping_marks if file else edits.edit
        await save(home, await plan(home, item, content))


@click.command()
@click.argument("ref")
@click.argument("destination", metavar="DEST")
@in_home
async def mv(home: Home, ref: str, destination: str) -> None:
    """Rename or move an item: into DEST if that is a folder or ends in /, else to that path."""
    await save(home, await edits.move(home, ref, destination))


@click.command()
@click.argument("ref")
@yes_option
@in_home
async def rm(home: Home, ref: str) -> None:
    """Move an item to the trash; a folder takes its contents along."""
    change = await trash.delete(home, ref)
    if not guard.agent():
        confirm(await described(home, change), _("Move to the trash?"))
    await save(home, change)


@click.command()
@click.argument("ref")
@click.option("--revision", help="Go back to this one; see `circle history`.")
@in_home
async def restore(home: Home, ref: str, revision: str | None) -> None:
    """Bring an item back from the trash, or back to an earlier revision."""
    await save(home, await trash.restore(home, ref, revision))


@click.command()
@yes_option
@in_home
async def undo(home: Home) -> None:
    """Take back the last change made on this device. Undoing again brings it back."""
    from circle_tui.services.knowledge.undo import plan

    planned = await plan(home)
    effects, more = await changes.preview(home, planned.change)
    lines = [
        f"  {e.action:9} {e.was + ' → ' if e.was else ''}{e.path}"
        + f"  “{e.title}”" * (e.kind == "entry")
        for e in effects
    ]
    lines += [_("  and {more:,} more").format(more=more)] * bool(more)
    confirm("\n".join([*lines, *planned.remarks]), _("Undo the last change like this?"))
    await save(home, planned.change)


async def save(home: Home, change: Change) -> None:
    """Apply a change and print its item. Past the memory limits, offer to keep it disabled.

    An agent's change is proposed instead.
    """
    if agent := guard.agent():
        from circle_tui.services.briefing import uses
        from circle_tui.services.review import proposals

        proposal = await proposals.propose(home, agent, change, current_folder())
        made = [new.item_id for new, old in change.edits if not old and new.kind is Kind.ENTRY]
        if proposal and (session := uses.named()):
            await uses.record(home, session, made, "produced")
        return emit_proposed(proposal and proposal.waiting.id)
    try:
        item = await changes.apply(home, change)
    except CircleError as error:
        lighter = memory.disabled(change) if error.code == "memory_full" else None
        if not (lighter and ask(_("{cause} Save it disabled?").format(cause=error.message))):
            raise
        item = await changes.apply(home, lighter)
    if not change.edits:
        tell(_("It already stands so; nothing was changed."))
    emit_item(item)


def emit_proposed(id: int | None) -> None:
    if id is None:
        return emit({"status": "applied"}, _("Circle already holds this; nothing was added."))
    told = _("Proposal {id} waits for the user's review in Circle. Nothing has changed yet.")
    emit({"status": "pending", "proposal": id}, told.format(id=id))


async def described(home: Home, change: Change) -> str:
    effects, more = await changes.preview(home, change)
    lines = [f"  {e.kind:7} {e.path}" + f"  “{e.title}”" * (e.kind == "entry") for e in effects]
    return "\n".join(lines + [_("  and {more:,} more").format(more=more)] * bool(more))


@contextmanager
def written(file: BinaryIO | None, name: str, start: bytes = b"") -> Iterator[bytes]:
    """The bytes of --file or, without it, what the person makes of `start` in their editor."""
    if file:
        yield file.read(edits.MAX_NOTE_BYTES + 1)
        return
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise CircleError(
            "no_terminal", _("There is no terminal to edit in."), _("Give the text with --file.")
        )
    with editor.edited(name, start) as content:
        if not (content or start):
            raise CircleError("empty", _("Nothing was written, so nothing was saved."))
        yield content
