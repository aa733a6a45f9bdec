"""`circle handoff` and `circle catalog`."""

import json
from pathlib import Path
from typing import BinaryIO

import click

from circle_tui.cli.common import FOLDER, emit, in_home, tell
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.briefing import catalog as catalogs
from circle_tui.services.briefing import drops
from circle_tui.services.briefing import handoff as handoffs
from circle_tui.services.home import Home

project_option = click.option(
    "--project", type=FOLDER, default=".", help="A folder in it; by default, this one."
)


@click.command()
@click.option("--state", default="", metavar="TEXT", help="Where the work stands.")
@click.option("--goal", default="", metavar="TEXT", help="What the work is for.")
@click.option("--failed", multiple=True, metavar="TEXT", help="An attempt that did not work.")
@click.option("--next", "next_step", default="", metavar="TEXT", help="The next step.")
@click.option(
    "--messages",
    type=click.File("rb"),
    help='A JSON list of {"role", "text"}, oldest first; - is standard input.',
)
@click.option("--plan", metavar="REF", help="This note, in place of the project's plan.")
@project_option
@in_home
async def handoff(
    home: Home,
    state: str,
    goal: str,
    failed: tuple[str, ...],
    next_step: str,
    messages: BinaryIO | None,
    plan: str | None,
    project: Path,
) -> None:
    """Print what a fresh session needs: the plan, your note and the latest messages."""
    note = handoffs.State(state, goal, failed, next_step)
    made = await handoffs.assemble(home, project, note, _read(messages), plan=plan)
    emit(made.json(), made.text.rstrip("\n"))


@click.command()
@project_option
@click.option("--trend", is_flag=True, help="What each layer dropped in the latest sessions here.")
@in_home
async def catalog(home: Home, project: Path, trend: bool) -> None:
    """Print the catalog that an agent gets here, or the trend of what it drops."""
    found, listed = await catalogs.here(home, project)
    if not trend:
        layers = {layer: tally._asdict() for layer, tally in listed.layers.items()}
        emit({"text": listed.text, "layers": layers}, listed.text.rstrip("\n"))
        return None if listed.text else tell(_("The catalog is empty here."))
    trends = drops.trend(home.path, found.key if found else "")
    lines = [f"{each.layer:10}  {each.sparkline}  {each.summary}" for each in trends]
    emit([each._asdict() for each in trends], "\n".join(lines))
    return None if trends else tell(_("No session has started here yet."))


def _read(file: BinaryIO | None) -> list[tuple[str, str]]:
    """`content` will do for `text`, as chat programs write it."""
    if file is None:
        return []
    content = file.read(handoffs.MAX_MATERIAL + 1)
    if len(content) > handoffs.MAX_MATERIAL:
        message = _("The messages have over {n:,} bytes.").format(n=handoffs.MAX_MATERIAL)
        raise CircleError("too_large", message, _("Leave the earliest ones out."))
    try:
        listed = json.loads(content)
        found = [(each["role"], each.get("text", each.get("content"))) for each in listed]
        if isinstance(listed, list) and all(isinstance(x, str) for pair in found for x in pair):
            return found
        cause = _("A message's role or text is not a string.")
    except (ValueError, RecursionError) as error:
        cause = _("The messages are not JSON: {cause}.").format(cause=error)
    except (TypeError, KeyError):
        cause = _("The messages are not a list of objects that each have a role.")
    raise CircleError("bad_messages", cause, _('Give [{"role": "user", "text": "…"}, …].'))
