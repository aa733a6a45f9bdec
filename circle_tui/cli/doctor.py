"""Checking the store, and how recall stands."""

import click

from circle_tui.cli.common import emit, in_home, tell
from circle_tui.cli.display import current_folder, iso, when
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import doctor as doctoring
from circle_tui.services import failures, health
from circle_tui.services.home import Home

FAILURES_SHOWN = 5


@click.command()
@click.option("--rebuild", is_flag=True, help="First make the index again from the objects.")
@click.option("--clear", is_flag=True, help="First empty the log of unexpected failures.")
@in_home
async def doctor(home: Home, rebuild: bool, clear: bool) -> None:
    """Check every object, the index and each part of recall.

    Exits with 1 if the store is damaged.
    """
    if clear:
        failures.clear(home.path)
    if rebuild:
        await doctoring.rebuild(home)
    problems, found = await doctoring.examine(home), await health.check(home, current_folder())
    if problems:
        tell("\n".join([*_lines(found), "", *problems]))
        raise CircleError(
            "damaged",
            _("The store in {path} is damaged.").format(path=home.path),
            _("Try --rebuild; failing that, export what is left or sync a new home from the Hub."),
        )
    parts = [{"name": p.name, "state": p.state, "detail": p.detail} for p in found.parts]
    latest = [each._asdict() | {"at": iso(each.at)} for each in found.log.latest]
    log = {"totals": found.log.totals, "latest": latest}
    sound = _("The store in {path} is sound.").format(path=home.path)
    emit(
        {"ok": True, "home": str(home.path), "parts": parts, "failures": log},
        "\n".join([sound, "", *_lines(found)]),
    )


def _lines(found: health.Health) -> list[str]:
    lines = [f"{p.title:18} {health.STATES[p.state]:14} {p.detail}" for p in found.parts]
    lines += ["", *found.trend_lines, found.log.summary]
    latest = found.log.latest[:FAILURES_SHOWN]
    lines += [f"  {when(each.at)}  {each.part}  {each.message}" for each in latest]
    if more := len(found.log.latest) - len(latest):
        lines.append(_("  and {n:,} more, which --json lists").format(n=more))
    return lines
