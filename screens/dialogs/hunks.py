"""Settling a conflict one changed stretch at a time."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.rule import Rule
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from circle_tui.i18n import _
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.widgets import diff, versions
from circle_tui.screens.widgets.reader import Reader, block
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.knowledge.conflicts import Conflict


class Hunks(Dialog[Item]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "side(1)", _("Take that version"), key_display="a b"),
        *(
            Binding(letter, f"side({n})", show=False)
            for n, letter in versions.LETTERS.items()
            if n > 1
        ),
        Binding("m,enter", "merged", _("Take the merge")),
        Binding("plus", "all", _("Keep both")),
        Binding("minus", "base", _("Neither")),
        Binding("u,backspace", "back", _("Back")),
        Binding("escape", "cancel", _("Cancel")),
    ]

    def __init__(self, conflict: Conflict, save: Callable[[str], Awaitable[Item | None]]) -> None:
        super().__init__(_("Settle {item}").format(item=conflict.item.label))
        self._conflict, self._save = conflict, save
        self._changed = [n for n, hunk in enumerate(conflict.hunks) if hunk.changed]
        self._numbers = [n for n, v in enumerate(conflict.versions, 1) if v.text is not None]
        self._picked: dict[int, str] = {}
        self._step = 0
        self._reader = Reader()

    def body(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        self._show()

    @property
    def _at(self) -> int:
        return self._changed[self._step]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "merged": self._conflict.hunks[self._at].merged is not None,
            "side": bool(parameters) and parameters[0] in self._numbers,
            "back": self._step > 0,
        }.get(action, True)

    def action_side(self, number: int) -> None:
        self._pick(self._conflict.hunks[self._at].sides[self._numbers.index(number)])

    def action_merged(self) -> None:
        self._pick(self._conflict.hunks[self._at].merged or "")

    def action_base(self) -> None:
        self._pick(self._conflict.hunks[self._at].base)

    def action_all(self) -> None:
        *first, last = dict.fromkeys(self._conflict.hunks[self._at].sides)
        ended = (side if not side or side.endswith(("\n", "\r")) else side + "\n" for side in first)
        self._pick("".join(ended) + last)

    def action_back(self) -> None:
        self._step -= 1
        self._show()

    def _pick(self, text: str) -> None:
        self._picked[self._at] = text
        if self._step + 1 < len(self._changed):
            self._step += 1
            self._show()
        else:
            hunks = enumerate(self._conflict.hunks)
            whole = "".join(self._picked.get(n, hunk.merged or "") for n, hunk in hunks)
            self.attempt(lambda: self._save(whole))

    def _show(self) -> None:
        hunks, at = self._conflict.hunks, self._at
        hunk = hunks[at]
        count = _("Change {n} of {total}").format(n=self._step + 1, total=len(self._changed))
        blocks = [block(Text(count, "heading")), block()]
        if at:
            before = self._picked.get(at - 1, hunks[at - 1].base)
            blocks += diff.unchanged(before, head=False)
        blocks += versions.sides(self._conflict, hunk)
        blocks.append(block(Rule(style="rule")))
        if at + 1 < len(hunks):
            blocks += diff.unchanged(hunks[at + 1].base, tail=False)
        self._reader.show(blocks)
        self.refresh_bindings()
