"""The command line, with completion of commands and of paths."""

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from circle_tui.i18n import _
from circle_tui.screens import commands, completion, words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.rows import Rows


class Choice(NamedTuple):
    """`line` is what the command line holds once it is taken."""

    line: str
    shown: Text


class CommandLine(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "run", _("Run"), priority=True),
        Binding("tab", "complete", _("Complete"), priority=True),
        Binding("down", "step(1)", _("Choose"), key_display="↑↓"),
        Binding("up", "step(-1)", show=False),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(self) -> None:
        super().__init__(_("Command"))
        self._typed = Input("/", select_on_focus=False)
        self._choices: Rows[Choice] = Rows(lambda choice: [choice.shown])
        self._choices.can_focus = False
        self._stepped = False

    def body(self) -> ComposeResult:
        yield self._typed
        yield self._choices

    @on(Input.Changed)
    def _changed(self) -> None:
        self._stepped = False
        shell(self).work(self._offer, self._typed.value)

    async def _offer(self, typed: str) -> None:
        parsed = commands.parse(typed)
        if parsed and (parsed[1] or typed.endswith(" ")):
            found, rest = parsed
            paths = await completion.paths(shell(self).home, found.completes, rest)
            choices = [Choice(f"/{found.name} {path}", words.line(path)) for path in paths]
            self._choices.empty = f"{found.usage}  {found.help}".strip()
        else:
            choices = [_command(found) for found in commands.matching(typed)]
            self._choices.empty = _("No command is called that.")
        if typed == self._typed.value:
            self._choices.show(choices, keep=False)

    def action_step(self, by: int) -> None:
        self._stepped = True
        self._choices.action_step(by)

    def action_complete(self) -> None:
        if choice := self._choices.current:
            self._typed.value = choice.line
            self._typed.action_end()

    def action_run(self) -> None:
        """A whole command runs as typed, unless the person has picked a completion."""
        choice, typed = self._choices.current, self._typed.value
        self.close(
            choice.line if choice and (self._stepped or not commands.parse(typed)) else typed
        )

    @on(Rows.Moved)
    def _clicked(self) -> None:
        self._stepped = True

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self._stepped = True
        self.action_run()


def _command(found: commands.Command) -> Choice:
    shown = Text.assemble(f"/{found.name} ", (found.usage, "muted"))
    shown.pad_right(max(36 - shown.cell_len, 2))
    return Choice(f"/{found.name} ", shown + Text(found.help, "muted"))
