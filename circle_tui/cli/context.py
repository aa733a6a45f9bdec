"""`circle context`. An agent waits for it at the start of every session, so it loads little."""

import json
from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, emit, in_home, tell, wants_json
from circle_tui.i18n import _
from circle_tui.services.briefing.context import session
from circle_tui.services.home import Home


@click.command()
@click.option("--project", type=FOLDER, default=".", help="A folder in it; by default, this one.")
@click.option("--budget", type=click.IntRange(0), metavar="N", help="At most N bytes of memory.")
@click.option("--agent", metavar="NAME", help="Leave out the files that it loads itself.")
@click.option("--hook", is_flag=True, help="Answer as that agent's start-of-session hook.")
@in_home
async def context(
    home: Home, project: Path, budget: int | None, agent: str | None, hook: bool
) -> None:
    """Print the text that an agent gets at the start of a session."""
    found = await session(home, project, budget=budget, agent=agent, hook=hook, record=True)
    if hook:
        answer = {"hookEventName": "SessionStart", "additionalContext": found.text}
        click.echo(json.dumps({"hookSpecificOutput": answer} if found.text else {}))
    elif wants_json():
        left_out = [each._asdict() for each in found.left_out]
        key = found.project and found.project.key
        layers = {layer: tally._asdict() for layer, tally in found.layers.items()}
        emit(found._asdict() | {"left_out": left_out, "project": key, "layers": layers}, "")
    else:
        click.echo(found.text.encode(), nl=False)
        for each in found.left_out:
            if each.reason == "refused":
                tell(_("{name} was left out. {why}").format(name=each.name, why=each.why))
            elif each.reason != "repeat":
                tell(_("{name}: {bytes:,} bytes left out, {why}.").format(**each._asdict()))
