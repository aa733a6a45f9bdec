"""Importing and exporting."""

import os
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.completion import local_path
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.progress import with_progress
from circle_tui.screens.dialogs.questions import Confirm, Notice
from circle_tui.screens.pages.knowledge import KnowledgePage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import Block, block


@command("knowledge import", _("[FOLDER]"), _("Import a folder or a file of notes"), "file")
async def import_(app: Shell, path: str) -> None:
    from circle_tui.services.transfer import importing

    above = ""  # the part that every listed path shares

    async def run(path: str, exclude: str = "") -> importing.Report | None:
        nonlocal above
        source = [_path(path)]
        above = f"{Path(os.path.realpath(source[0])).parent}{os.sep}"
        report = await with_progress(
            app,
            _("Importing {path}").format(path=path),
            lambda progress: importing.import_paths(
                app.home, source, exclude=exclude.split(), progress=progress
            ),
        )
        if report is None:
            raise CircleError("cancelled", _("Stopped."), _("Importing again does the rest."))
        return report

    fields = [
        Field(_("Folder or file"), hint="~/notes", completes="file"),
        Field(_("Leave out"), hint=_("Patterns, such as drafts/ *.tmp")),
    ]
    if report := await (run(path) if path else app.ask(Form(_("Import"), fields, run))):
        page = await app.go(KnowledgePage)
        await page.search("")
        app.say(report.summary)
        if report.skipped or report.warnings:
            files = [*report.skipped, *report.warnings]
            listed = _listed(
                report.summary, [(str(f).removeprefix(above), why) for f, why in files]
            )
            await app.ask(Notice(_("Imported"), listed))


@command("knowledge export", _("[FOLDER]"), _("Write everything out as plain files"), "file")
async def export(app: Shell, path: str) -> None:
    from circle_tui.services.transfer import exporting

    async def run(path: str, *, overwrite: bool = False) -> exporting.Exported | None:
        target = _path(path)
        report = await with_progress(
            app,
            _("Exporting to {path}").format(path=path),
            lambda progress: exporting.export(
                app.home, target, overwrite=overwrite, progress=progress
            ),
        )
        if report and report.in_the_way:
            told = _("The rest is written, but these files differ from Circle's:")
            listed = _listed(told, [(file, "") for file in report.in_the_way])
            if await app.ask(Confirm(_("Overwrite them?"), listed, danger=True)):
                return await run(path, overwrite=True)
        return report

    field = Field(_("To the folder"), hint="~/circle-export", completes="file")
    if report := await (run(path) if path else app.ask(Form(_("Export"), [field], run))):
        n = len(report.written)
        told = ngettext("{n:,} file is exported", "{n:,} files are exported", n).format(n=n)
        app.say(told)
        if report.failed:
            await app.ask(
                Notice(_("Some were not written"), _listed(told, report.failed), danger=True)
            )


def _path(typed: str) -> Path:
    if not typed:
        raise CircleError("empty", _("Name a folder."))
    return local_path(typed)


def _listed(summary: str, files: Iterable[tuple[object, str]]) -> list[Block]:
    """Each reason once, above its files."""
    by_reason: dict[str, list[Block]] = {}
    for path, reason in files:
        heading = [block(), block(words.line(reason, "warn"))] if reason else [block()]
        by_reason.setdefault(reason, heading).append(block(words.line(f"  {path}")))
    return [block(Text(summary)), *(each for group in by_reason.values() for each in group)]
