"""The command line, with completion of commands and of paths."""

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from circle_tui.i18n import _
from circle_tui.screens import commands, completion, keys, words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import Shell, shell
from circle_tui.screens.widgets.rows import Rows


class Choice(NamedTuple):
    """`line` is what the command line holds once it is taken. An action has an `offer` instead."""

    line: str
    shown: Text
    offer: keys.Offer | None = None


class CommandLine(Dialog[str | keys.Offer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "run", _("Run"), priority=True),
        Binding("tab", "complete", _("Complete"), priority=True),
        Binding("down", "step(1)", _("Choose"), key_display="↑↓"),
        Binding("up", "step(-1)", show=False),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(self, app: Shell) -> None:
        super().__init__(_("Command"))
        offers = [offer for offer in keys.offers(app) if offer.node in (app.screen, app)]
        self._keys = {offer.command: offer.keys for offer in offers if offer.command}
        self._actions = [o for o in offers if o.node is app.screen and _is_worth_listing(o)]
        applying = [found.name for found in commands.listed() if commands.applies(app, found)]
        # What this page has keys for comes early; but first, for a stray Enter, something harmless.
        self._applying = list(dict.fromkeys(["find", *self._keys, *applying]))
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
            choices = self._commands(typed)
            self._choices.empty = _("No command is called that.")
        if typed == self._typed.value:
            self._choices.show(choices, keep=False)

    def _commands(self, typed: str) -> list[Choice]:
        """Those that do not apply just now are listed last, and only once something is typed."""
        letters = typed.strip().removeprefix("/").casefold()
        if not letters:
            found = [commands.COMMANDS[name] for name in self._applying]
            return [
                self._command(found[0]),
                *map(_action, self._actions),
                *map(self._command, found[1:]),
            ]
        found = commands.matching(typed)
        found.sort(key=lambda c: (not c.name.startswith(letters), c.name not in self._applying))
        actions = [_action(each) for each in self._actions if letters in each.title.casefold()]
        if not (found or actions) and (near := commands.nearest(typed)):
            meant = Text(_("Did you mean /{name}?").format(name=near.name), "warn")
            rest = typed.split(maxsplit=len(near.name.split()))[len(near.name.split()) :]
            return [Choice(f"/{near.name} {''.join(rest)}", meant)]
        named = sum(each.name.startswith(letters) for each in found)  # `/re` is not yet Reject
        return [*map(self._command, found[:named]), *actions, *map(self._command, found[named:])]

    def _command(self, found: commands.Command) -> Choice:
        style = "" if found.name in self._applying else "muted"
        name = Text.assemble((f"/{found.name} ", style), (found.usage, "muted"))
        key = self._keys.get(found.name, "")
        return Choice(f"/{found.name} ", _columns(key, name, found.help))

    def action_step(self, by: int) -> None:
        self._stepped = True
        self._choices.action_step(by)

    def action_complete(self) -> None:
        if (choice := self._choices.current) and not choice.offer:
            self._typed.value = choice.line
            self._typed.action_end()

    def action_run(self) -> None:
        """A whole command runs as typed, unless the person has picked a completion."""
        choice, typed = self._choices.current, self._typed.value
        picked = choice if self._stepped or not commands.parse(typed) else None
        self.close(picked.offer or picked.line if picked else typed)

    @on(Rows.Moved)
    def _clicked(self) -> None:
        self._stepped = True

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self._stepped = True
        self.action_run()


def _is_worth_listing(offer: keys.Offer) -> bool:
    return not offer.command and offer.action not in ("back", "forward", "app.focus_next")


def _action(offer: keys.Offer) -> Choice:
    return Choice("", _columns(offer.keys, Text(offer.title), ""), offer)


def _columns(bound: str, name: Text, help: str) -> Text:
    key = Text(bound.partition(" ")[0], "key")
    key.align("left", 6)
    name.pad_right(max(32 - name.cell_len, 2))
    return Text.assemble(key, name, (help, "muted"))
