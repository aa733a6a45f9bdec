"""The built-in editor, and the way out to the person's own."""

import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static, TextArea

from circle_tui.checks.merge import opcodes, split_lines
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import literal
from circle_tui.screens.dialogs.drafted import Drafted
from circle_tui.screens.dialogs.form import Field
from circle_tui.screens.dialogs.questions import Discard
from circle_tui.screens.shell import Shell, shell
from circle_tui.services import editor
from circle_tui.services.drafts import Draft, digest
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.knowledge.edits import as_text

# The built-in editor lays out all of a text before it shows any.
MOST_CHARACTERS = 500_000

T = TypeVar("T")
Save = Callable[[str, str | bytes], Awaitable[T | None]]  # takes the name and the content


class Editor(Drafted[T]):
    """With no command to `reopen` it, its draft is known by its heading and its first text."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save", _("Save")),
        Binding("ctrl+o", "outside", _("Open in $EDITOR")),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(
        self, heading: str, text: str, save: Save[T], name: Field | None = None, reopen: str = ""
    ) -> None:
        first = [literal.one_line(name.value) if name else "", literal.lines(text)]
        super().__init__(heading, first, reopen or digest(heading + text), reopen)
        self._save, self._first, self._original = save, text, text
        self._named = name
        self._title = Input(placeholder=name.hint if name else "", select_on_focus=False)
        self._area = TextArea(classes="field", show_line_numbers=True)

    def body(self) -> ComposeResult:
        self._title.value = self.start[0]
        self._area.load_text(self.start[1])
        if self.outdated and not self._named:
            told = _("It changed after the draft was typed. Both changes are in the text below.")
            yield Static(Text(told, "warn"), classes="label")
        if self._named:
            yield self._title
        yield self._area

    def on_mount(self) -> None:
        self._title.action_end()

    @property
    def typed(self) -> list[str]:
        return [self._title.value, self._area.text]

    def resumed(self, draft: Draft) -> list[str]:
        return [draft.typed[0], draft.over(self.first)[1]]

    @property
    def text(self) -> str:
        """Lines that were not touched come back exactly, with their own endings."""
        exact, new = split_lines(self._original), split_lines(self._area.text)
        ending = next((line[len(line.rstrip("\r\n")) :] for line in exact), "") or "\n"
        return "".join(
            "".join(exact[i:i_end])
            if tag == "equal"
            else "".join(new[j:j_end]).replace("\n", ending)
            for tag, i, i_end, j, j_end in opcodes(split_lines(literal.lines(self._original)), new)
        )

    @property
    def unsaved(self) -> bool:
        return self._title.value != self.first[0] or self.text != self._first

    def on_input_submitted(self) -> None:
        self.set_focus(self._area)

    def action_save(self) -> None:
        self.attempt(lambda: self._save(self._title.value.strip(), self.text))

    def action_outside(self) -> None:
        async def round_trip() -> None:
            with edited_outside(shell(self), self._title.value, self.text.encode()) as content:
                self._original = as_text(content)
            self._area.load_text(literal.lines(self._original))

        self.attempt(round_trip)

    def action_cancel(self) -> None:
        async def leave() -> None:
            if not self.unsaved or await shell(self).ask(Discard(_("Discard it?"))):
                self.close(None)

        self.attempt(leave)


@contextmanager
def edited_outside(app: Shell, name: str, content: bytes) -> Iterator[bytes]:
    """As `editor.edited`, with the terminal lent to the editor meanwhile."""
    with ExitStack() as stack:
        # Ctrl+C, pressed to stop waiting for the editor, reaches this process too.
        on_interrupt = signal.signal(signal.SIGINT, lambda _number, _frame: None)
        try:
            with app.suspend():  # which does not take the terminal back after an exception
                try:
                    result: bytes | CircleError = stack.enter_context(editor.edited(name, content))
                except CircleError as error:
                    result = error
        except SuspendNotSupported:
            result = CircleError("editor", _("This terminal cannot be lent to another program."))
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
        if isinstance(result, CircleError):
            raise result
        yield result


async def edit_text(
    app: Shell, heading: str, text: str, save: Save[Item], reopen: str = ""
) -> Item | None:
    if len(text) > MOST_CHARACTERS:
        return await edit_outside(
            app, "", text.encode(), lambda name, new: save(name, as_text(new))
        )
    return await app.ask(Editor(heading, text, save, reopen=reopen))


async def edit_outside(app: Shell, name: str, content: bytes, save: Save[Item]) -> Item | None:
    with edited_outside(app, name, content) as written:
        if written == content:
            app.say(_("Nothing changed."))
            return None
        app.holds_draft = True
        try:
            if saved := await save(name, written):
                return saved
        finally:
            app.holds_draft = False
        raise CircleError("declined", _("Nothing was saved."))
