"""Adding, hiding and removing the agent programs that sessions talk to."""

import os
import shlex
from typing import TYPE_CHECKING

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.questions import Confirm
from circle_tui.screens.pages.agents import AgentsPage
from circle_tui.screens.shell import Shell

if TYPE_CHECKING:
    from circle_tui.services.talking.agents import Agent


@command("agents", "", _("See which agents are installed, and whether they work"))
async def list_(app: Shell, _rest: str) -> None:
    await app.go(AgentsPage)


@command("agent add", _("[NAME]"), _("Add any program that speaks the Agent Client Protocol"))
async def add(app: Shell, name: str) -> None:
    from circle_tui.services.talking import agents

    async def added(name: str, line: str, variables: str) -> str:
        try:
            parts = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
        except ValueError:
            raise CircleError("bad_command", _("A quote is not closed."), _("Close it.")) from None
        await agents.add(app.home, name, parts, variables.replace(",", " ").split())
        return name.lower()

    fields = [
        Field(_("Name"), name),
        Field(_("Command"), "", "opencode acp"),
        Field(_("Variables that it needs"), "", _("Names only, such as OPENAI_API_KEY")),
    ]
    if name := await app.ask(Form(_("Add an agent"), fields, added)) or "":
        page = await app.go(AgentsPage)
        await page.items.find(name)
        await page.show_selected()


@command("agent hide", "", _("Stop offering an agent, or offer it again"), needs="row")
async def hide(app: Shell, _rest: str) -> None:
    from circle_tui.services.talking import agents

    agent = _selected(app)
    await agents.hide(app.home, agent.name, not agent.hidden)
    await app.catch_up()


@command("agent remove", "", _("Remove an agent that you added"), needs="row")
async def remove(app: Shell, _rest: str) -> None:
    from circle_tui.services.talking import agents

    agent = _selected(app)
    shown = words.plain(_("The sessions with {agent} stay.").format(agent=agent.name))
    if await app.ask(Confirm(_("Remove it?"), shown, danger=True)):
        await agents.remove(app.home, agent.name)
        await app.catch_up()


def _selected(app: Shell) -> "Agent":
    if isinstance(app.page, AgentsPage) and app.page.items.current:
        return app.page.items.current
    raise CircleError("nothing_selected", _("No agent is selected."), _("Choose one in /agents."))
