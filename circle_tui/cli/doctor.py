"""Checking the store, and how recall stands."""

import asyncio
from pathlib import Path

import click

from circle_tui.cli.common import (
    confirm,
    emit,
    home_options,
    home_path,
    json_option,
    tell,
    yes_option,
)
from circle_tui.cli.display import current_folder, iso, when
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import failures
from circle_tui.services.home import Home, open_home
from circle_tui.services.upkeep import doctor as doctoring
from circle_tui.services.upkeep import health

FAILURES_SHOWN = 5


@click.command()
@click.option("--rebuild", is_flag=True, help="First make the index again from the objects.")
@click.option("--clear", is_flag=True, help="First empty the log of unexpected failures.")
@click.option("--repair", is_flag=True, help="First mend what can be, from the objects or the Hub.")
@click.option("--give-up", is_flag=True, help="Repair, and drop the versions that are past that.")
@yes_option
@json_option
@home_options
def doctor(rebuild: bool, clear: bool, repair: bool, give_up: bool) -> None:
    """Check every object, the index and each part of recall.

    Exits with 1 if the store is damaged.
    """

    async def run(path: Path) -> None:
        if repair or give_up:
            await _repair(path, give_up)
        async with open_home(path) as home:
            await _check(home, rebuild, clear)

    asyncio.run(run(home_path()))


async def _repair(path: Path, give_up: bool) -> None:
    from circle_tui.services.upkeep import repairing

    for line in await repairing.mend_file(path):
        tell(line)
    async with open_home(path) as home:
        mended = await repairing.mend(home)
        for line in mended.done:
            tell(line)
        if mended.left and give_up:
            confirm("\n".join([*mended.left, mended.advice]), _("Give up what is damaged?"))
            await repairing.give_up(home)
        elif mended.left:
            how = _("`circle doctor --give-up` does that.")
            raise CircleError("damaged", "\n".join(mended.left), f"{mended.advice} {how}")


async def _check(home: Home, rebuild: bool, clear: bool) -> None:
    if clear:
        failures.clear(home.path)
    if rebuild:
        await doctoring.rebuild(home)
    if problems := await doctoring.examine(home):
        tell("\n".join(problems))
        raise CircleError(
            "damaged",
            _("The store in {path} is damaged.").format(path=home.path),
            _("`circle doctor --repair` mends it from the objects and the Hub."),
        )
    found = await health.check(home, current_folder())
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
