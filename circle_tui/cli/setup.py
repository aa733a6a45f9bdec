"""`circle setup`."""

import click

from circle_tui.cli.common import confirm, emit, in_home, yes_option
from circle_tui.i18n import _
from circle_tui.services.briefing import setup as setting_up
from circle_tui.services.home import Home


@click.command()
@click.argument("agent")
@click.option("--undo", is_flag=True, help="Take Circle out of the agent's settings again.")
@yes_option
@in_home
async def setup(home: Home, agent: str, undo: bool) -> None:
    """Register Circle with AGENT: claude, codex, gemini or opencode."""
    plan = setting_up.plan(home, agent, undo=undo)
    if plan.edits:
        confirm("\n".join(edit.diff() for edit in plan.edits), _("Make these changes?"))
        setting_up.apply(plan)
    told = [
        (_("Removed {path}") if edit.content is None else _("Wrote {path}")).format(path=edit.path)
        for edit in plan.edits
    ] or [_("It already stands so; nothing was changed.")]
    changed = [str(edit.path) for edit in plan.edits]
    emit(
        {"agent": plan.agent.name, "changed": changed},
        "\n".join(told if undo else [*told, plan.agent.advice]),
    )
