"""Where a message is typed. Enter sends it, so a line break is Ctrl+J, or pasted."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import TextArea

from circle_tui.i18n import _


class Composer(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send", _("Send"), priority=True),
        Binding("ctrl+j,shift+enter", "break_line", _("New line"), key_display="^j"),
    ]

    class Sent(Message):
        pass

    def __init__(self) -> None:
        super().__init__(classes="field", compact=True, highlight_cursor_line=False)

    def action_send(self) -> None:
        self.post_message(self.Sent())

    def action_break_line(self) -> None:
        self.insert("\n")
