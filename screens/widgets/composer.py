"""Where a message is typed. Enter sends it, so a line break is Ctrl+J, or pasted."""

import time
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import TextArea

from circle_tui.i18n import _
from circle_tui.screens import literal
from circle_tui.screens.shell import shell
from circle_tui.services.drafts import Draft
from circle_tui.services.talking.sessions import Session


class Composer(TextArea):
    """It holds the draft of one session at a time; a new chat has no session yet."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send", _("Send"), priority=True),
        Binding("ctrl+j,shift+enter", "break_line", _("New line"), key_display="^j"),
    ]

    class Sent(Message):
        pass

    def __init__(self) -> None:
        super().__init__(classes="field", compact=True, highlight_cursor_line=False)
        self._draft: Draft | None = None
        self._held = ""
        self._filled = 0.0

    async def turn_to(self, session: Session | None) -> None:
        self._keep()
        draft, self._filled = _blank(session), time.time()
        kept = await shell(self).drafts.text(draft.id)
        self._draft, self._held = draft, literal.lines(kept)
        self.load_text(self._held)
        self.move_cursor(self.document.end)

    def carry_to(self, session: Session | None) -> None:
        """The new chat has become `session`, and what is typed goes along."""
        if self._draft:
            shell(self).drafts.drop(self._draft.id)
        self._draft, self._held = _blank(session), ""
        self._keep()

    def on_text_area_changed(self) -> None:
        if not self._held:
            self._filled = time.time()
        self._keep()

    def _keep(self) -> None:
        if self._draft and (text := self.text) != self._held:
            self._held = text
            draft = self._draft._replace(at=time.time(), typed=[text])
            shell(self).drafts.put(draft, self._filled)

    def action_send(self) -> None:
        self.post_message(self.Sent())

    def action_break_line(self) -> None:
        self.insert("\n")


def session_of(draft: Draft) -> int | None:
    number = draft.id.removeprefix("chat-")
    return int(number) if number != draft.id and number.isdecimal() else None


def _blank(session: Session | None) -> Draft:
    if not session:
        return Draft("chat-new", 0, "chat", _("New chat"), "session new", [""], [""])
    return Draft(f"chat-{session.id}", 0, "chat", session.title, "session list", [""], [""])
