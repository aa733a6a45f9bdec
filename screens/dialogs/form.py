"""A few lines to fill in."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input, Static

from circle_tui.i18n import _
from circle_tui.screens import completion, literal, words
from circle_tui.screens.commands import Completes
from circle_tui.screens.dialogs.drafted import Drafted
from circle_tui.screens.shell import Shell, shell
from circle_tui.services.drafts import Draft, digest

T = TypeVar("T")


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    completes: Completes = None
    secret: bool = False


class Form(Drafted[T]):
    """`submit` gets each field's text, in order. One with a secret field keeps no draft."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "next", _("Go on"), priority=True),
        Binding("ctrl+s", "submit", _("Done")),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(
        self,
        heading: str,
        fields: Sequence[Field],
        submit: Callable[..., Awaitable[T | None]],
        reopen: str = "",
    ) -> None:
        named = "\n".join([heading, *(field.label for field in fields)])
        about = "" if any(field.secret for field in fields) else digest(named)
        super().__init__(heading, [literal.one_line(f.value) for f in fields], about, reopen)
        self._fields, self._submit = fields, submit

    def body(self) -> ComposeResult:
        for field, start in zip(self._fields, self.start, strict=True):
            yield Static(words.plain(field.label), classes="label")
            yield (_PathInput if field.completes else Input)(
                start,
                field.hint,
                password=field.secret,
                # What is typed after a folder's path goes into that folder.
                select_on_focus=start == field.value and not start[1:].endswith("/"),
                suggester=_Paths(shell(self), field.completes) if field.completes else None,
            )

    @property
    def typed(self) -> list[str]:
        return [field.value for field in self.query(Input)]

    @property
    def unsaved(self) -> bool:
        return self.typed != self.first

    def resumed(self, draft: Draft) -> list[str]:
        return draft.typed

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit" or len(self._fields) > 1

    def action_next(self) -> None:
        if self.focused is self.query(Input).last():
            self.action_submit()
        else:
            self.focus_next()

    def action_submit(self) -> None:
        # A field that was left alone gives its exact text, and not the one it could show.
        values = [
            (field.value if typed == first else typed).strip()
            for field, first, typed in zip(self._fields, self.first, self.typed, strict=True)
        ]
        self.attempt(lambda: self._submit(*values))


class _PathInput(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "complete", _("Complete"))]

    def action_complete(self) -> None:
        """With no name to finish, Tab moves on as it does elsewhere."""

        async def complete(typed: str) -> None:
            found = typed and self.suggester and await self.suggester.get_suggestion(typed)
            if found and found.removesuffix("/") != typed:
                self.value = found
                self.action_end()
            else:
                self.screen.focus_next()

        shell(self).work(complete, self.value)


class _Paths(Suggester):
    def __init__(self, app: Shell, completes: Completes) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._app, self._completes = app, completes

    async def get_suggestion(self, value: str) -> str | None:
        if value.endswith("/"):  # no name is begun, so any would be a guess
            return None
        found = await completion.paths(self._app.home, self._completes, value)
        return next((path for path in found if path.startswith(value)), None)
