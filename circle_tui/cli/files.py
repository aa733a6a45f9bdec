"""Import and export."""

from functools import partial
from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, NamedPath, confirm, emit, in_home, tell, yes_option
from circle_tui.cli.progress import progress_bar
from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.services import meaning
from circle_tui.services.home import Home
from circle_tui.services.transfer import exporting, importing

SHOWN = 20


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=NamedPath(readable=False, path_type=Path))
@click.option("--into", metavar="FOLDER", help="Default: /<folder name>, or / for files.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out matching names or paths.")
@click.option("--watch", is_flag=True, help="Keep following edits and renames, until Ctrl+C.")
@in_home
async def import_(
    home: Home, paths: tuple[Path, ...], into: str | None, exclude: tuple[str, ...], watch: bool
) -> None:
    """Import folders or files as notes. Importing again adds what changed and deletes nothing."""
    with progress_bar() as bar:
        progress = partial(bar, _("Importing"))
        if watch:
            rounds = importing.watch(home, paths, into=into, exclude=exclude, progress=progress)
            async for report in rounds:
                _print(report)
        else:
            _print(
                await importing.import_paths(
                    home, paths, into=into, exclude=exclude, progress=progress
                )
            )
    if not meaning.why_off(home) and (state := await meaning.state(home)).waiting:
        tell(state.detail)


@click.command()
@click.argument("target", metavar="DIR", type=FOLDER)
@yes_option
@in_home
async def export(home: Home, target: Path) -> None:
    """Write everything as plain files under their paths."""
    with progress_bar() as bar:
        report = await exporting.export(home, target, progress=partial(bar, _("Exporting")))
    if differing := report.in_the_way:
        listed = "\n".join(f"  {path}" for path in differing[:SHOWN])
        told = _("The rest is written, but {n:,} of the files already there differ from Circle's:")
        confirm(f"{told.format(n=len(differing))}\n{listed}", _("Overwrite them?"))
        report = await exporting.export(home, target, overwrite=True)
    for path, reason in report.failed:
        tell(f"{path}: {reason}")
    if report.failed:
        message = _("{n:,} of the files could not be written.").format(n=len(report.failed))
        raise CircleError("unwritable", message, _("The others were. Mend that and export again."))
    n = len(report.written)
    told = ngettext("{n:,} file is in {path}", "{n:,} files are in {path}", n)
    emit({"files": n}, told.format(n=n, path=target))


def _print(report: importing.Report) -> None:
    for path, reason in report.warnings:
        tell(f"{path}: {reason}")
    for path, reason in report.skipped:
        tell(_("Skipped {path}: {reason}").format(path=path, reason=reason))
    members = {name: report.counts[name] for name in ("added", "updated", "unchanged", "conflicts")}
    listed = {
        "skipped": [skipped._asdict() for skipped in report.skipped],
        "warnings": [warning._asdict() for warning in report.warnings],
    }
    emit(members | listed, report.summary)
