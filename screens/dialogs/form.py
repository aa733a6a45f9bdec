"""A few lines to fill in."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input, Static

from circle_tui.i18n import _
from circle_tui.screens import completion, words
from circle_tui.screens.commands import Completes
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.shell import Shell, shell

T = TypeVar("T")


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    completes: Completes = None
    secret: bool = False


class Form(Dialog[T]):
    """`submit` gets each field's text, in order."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "next", _("Go on"), priority=True),
        Binding("ctrl+s", "submit", _("Done")),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(
        self, heading: str, fields: Sequence[Field], submit: Callable[..., Awaitable[T | None]]
    ) -> None:
        super().__init__(heading)
        self._fields, self._submit = fields, submit

    def body(self) -> ComposeResult:
        for field in self._fields:
            yield Static(words.plain(field.label), classes="label")
            yield Input(
                field.value,
                field.hint,
                password=field.secret,
                # What is typed after a folder's path goes into that folder.
                select_on_focus=not field.value[1:].endswith("/"),
                suggester=_Paths(shell(self), field.completes) if field.completes else None,
            )

    @property
    def unsaved(self) -> bool:
        return [field.value for field in self.query(Input)] != [f.value for f in self._fields]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit" or len(self._fields) > 1

    def action_next(self) -> None:
        if self.focused is self.query(Input).last():
            self.action_submit()
        else:
            self.focus_next()

    def action_submit(self) -> None:
        values = [field.value.strip() for field in self.query(Input)]
        self.attempt(lambda: self._submit(*values))


class _Paths(Suggester):
    def __init__(self, app: Shell, completes: Completes) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._app, self._completes = app, completes

    async def get_suggestion(self, value: str) -> str | None:
        if value.endswith("/"):  # no name is begun, so any would be a guess
            return None
        found = await completion.paths(self._app.home, self._completes, value)
        return next((path for path in found if path.startswith(value)), None)
