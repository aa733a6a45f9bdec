"""Dialogs that show something and take one key."""

from collections.abc import Iterable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from circle_tui.checks.text import revealed
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.widgets import diff
from circle_tui.screens.widgets.reader import Block, Reader, block
from circle_tui.services.changes import Effect, Preview
from circle_tui.services.remote.acts import Act

T = TypeVar("T")

_VERBS = {
    "created": _("Create"),
    "edited": _("Edit"),
    "renamed": _("Rename"),
    "moved": _("Move"),
    "enabled": _("Enable"),
    "disabled": _("Disable"),
    "deleted": _("Move to the trash"),
    "restored": _("Restore"),
    "resolved": _("Settle"),
    "marked": _("Mark"),
    "anchored": _("Re-anchor"),
}


class Reading(Dialog[T]):
    def __init__(self, heading: str, shown: Text | Iterable[Block], *, danger: bool = False):
        super().__init__(heading, danger=danger)
        self._blocks = [block(shown)] if isinstance(shown, Text) else shown

    def body(self) -> ComposeResult:
        yield Reader(self._blocks)


class Notice(Reading[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q", "cancel", _("Close"))]


class Confirm(Reading[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,enter", "agree", _("Yes")),
        Binding("n,escape", "cancel", _("No")),
    ]

    def action_agree(self) -> None:
        self.close(True)


class Danger(Reading[bool]):
    """For what cannot be undone. Enter, which is pressed out of habit, does not agree to it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("Y", "agree", _("Yes, for good (a capital Y)"))
    ]

    def __init__(self, heading: str, shown: Text) -> None:
        super().__init__(heading, shown, danger=True)

    def action_agree(self) -> None:
        self.close(True)


class Discard(Confirm):
    def __init__(self, heading: str, loss: str = "") -> None:
        super().__init__(heading, Text(loss or _("What you typed is not saved.")), danger=True)


def change_blocks(*previews: Preview) -> list[Block]:
    """Exactly what will change."""
    effects = [effect for preview in previews for effect in preview.effects]
    found: list[Block] = []
    for effect in effects:
        found.append(block(_headline(effect)))
        # The text of one deleted note helps to be sure of it; a whole folder's hides the list.
        if effect.action != "deleted" or len(effects) == 1:
            changed = diff.blocks(revealed(effect.before), revealed(effect.after))
            changed += [block(words.line(revealed(mark), "warn")) for mark in effect.marks]
            found += [*changed, block()] if changed and effect is not effects[-1] else changed
    if more := sum(preview.more for preview in previews):
        found.append(block(Text(_("… and {n:,} more").format(n=more), "muted")))
    return found


def act_blocks(act: Act) -> list[Block]:
    """Exactly what will be done on the Hub."""
    styles = {"> ": "italic", "+ ": "good", "- ": "bad"}
    return [block(Text(line, styles.get(line[:2], ""))) for line in act.text.split("\n")]


def _headline(effect: Effect) -> Text:
    verb = Text(_VERBS[effect.action], "bad" if effect.action == "deleted" else "heading")
    path = effect.path + "/" if effect.kind == "folder" else effect.path
    place = f"{effect.was} → {path}" if effect.was else path
    if effect.kind == "entry":
        place = _("“{title}” in {folder}").format(title=effect.title, folder=place)
    return Text.assemble(verb, "  ", words.line(revealed(place)))
