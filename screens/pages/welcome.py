"""What an empty home opens on."""

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import Page, key
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.first_steps import STEPS
from circle_tui.screens.widgets.rows import Rows


class Start(NamedTuple):
    key: str
    command: str
    title: str
    why: str


STARTS = [
    Start("i", "knowledge import", _("Import a folder"), _("Your files are read, never changed.")),
    Start("d", "demo", _("Try the demo"), _("Every page, filled with samples; nothing is kept.")),
    Start("n", "knowledge new", _("Write a note"), _("Start from nothing.")),
    Start("A", "setup", _("Connect an agent"), _("Claude Code, Codex, Gemini CLI or opencode.")),
    Start("c", "knowledge connect", _("Connect to a Hub"), _("Fetch what your other machine has.")),
]


class WelcomePage(Page):
    NAME = "welcome"
    BINDINGS: ClassVar[list[BindingType]] = [key(start.key, start.command) for start in STARTS]

    def body(self) -> ComposeResult:
        about = _(
            "Keep what your coding agents should know in one place: checked against its sources,"
            " changed only with your yes, and the same on every machine."
        )
        self._starts: Rows[Start] = Rows(_row, lines=2)
        with Vertical(id="welcome", classes="pane") as pane:
            pane.border_title = _("Welcome to Circle")
            yield Static(Text(about))
            yield self._starts

    def on_mount(self) -> None:
        self._starts.show(STARTS)
        shell(self).first_steps = frozenset(STEPS)

    @on(Rows.Chosen)
    async def _chosen(self) -> None:
        await self.run_action(f"app.do({STARTS[self._starts.cursor].command!r})")


def _row(start: Start) -> list[Text]:
    return [words.keyed(start.command, start.title), Text(f"   {start.why}", "muted")]
