"""The agent programs: which are installed, and whether each works."""

import shlex
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.pages.sessions import SESSION_TABS
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.bars import SubTabs
from circle_tui.screens.widgets.reader import block

if TYPE_CHECKING:
    from circle_tui.services.talking.agents import Agent


class AgentsPage(ReaderPage["Agent"]):
    NAME = "agents"
    TAB = "session list"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("n", "session new", _("New chat")),
        key("a", "agent add", _("Add")),
        key("space", "agent hide", _("Hide or show")),
        key("d,delete", "agent remove", _("Remove")),
        Binding("r", "again", _("Check again")),
        key("t", "session list", _("Sessions")),
        key("A", "setup"),
    ]

    def __init__(self) -> None:
        super().__init__(_row, lambda agent: agent.name, SubTabs(SESSION_TABS, self.NAME))
        self._probed: dict[tuple[str, ...], Agent] = {}
        self._asked = False

    def offers(self, command: str) -> bool:
        return command != "agent remove" or bool(self.items.current and self.items.current.added)

    async def load(self) -> None:
        from circle_tui.services.talking import agents

        found = []
        may_start = self._asked or not shell(self).demo  # a look around starts no program
        for agent in await agents.listing(shell(self).home):
            known = (agent.name, *agent.command)
            if may_start and agent.offered and known not in self._probed:
                self._probed[known] = agent._replace(reason=_("Checking…"))
                self.run_worker(self._probe(known, agent))
            seen = self._probed.get(known, agent)
            found.append(agent._replace(available=seen.available, reason=seen.reason))
        self.items.show(sorted(found, key=lambda agent: not agent.installed))
        await self.show_selected()

    async def _probe(self, known: tuple[str, ...], agent: "Agent") -> None:
        from circle_tui.services.talking import agents

        self._probed[known] = await agents.probe(shell(self).home, agent)
        shell(self).work(self.load)

    async def show_selected(self) -> None:
        if agent := self.items.current:
            lines = [_state(agent), words.plain(agent.reason, "muted"), Text()]
            lines += [Text(_("Command"), "heading"), words.plain(shlex.join(agent.command))]
            if agent.variables:
                lines += [Text(), Text(_("Variables that it is given"), "heading")]
                lines.append(words.plain(", ".join(agent.variables)))
            self.draw(words.line(agent.title), map(block, lines), agent.name)

    def action_again(self) -> None:
        self._asked = True
        self._probed.clear()
        shell(self).work(self.load)


def _state(agent: "Agent") -> Text:
    states = {
        True: Text(_("✓ Available"), "good"),
        False: Text(_("! Not available"), "bad"),
        None: Text(_("? Unknown"), "warn"),
    }
    state = states[agent.available] if agent.installed else Text(_("○ Not installed"), "muted")
    return words.dotted(state, _("hidden") * agent.hidden)


def _row(agent: "Agent") -> list[Text]:
    return [words.line(agent.title), Text("  ") + _state(agent)]
