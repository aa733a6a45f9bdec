"""What is in conflict, and the keys that settle it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.saving import save, save_all
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import versions
from circle_tui.services.knowledge import conflicts
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.knowledge.conflicts import Conflict


class ConflictsPage(ReaderPage[Item]):
    NAME = "knowledge conflicts"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "keep(1)", _("Keep"), key_display="a b"),
        *(
            Binding(letter, f"keep({n})", _("Keep"), show=False)
            for n, letter in versions.LETTERS.items()
            if n > 1
        ),
        Binding("m", "merge", _("Merge")),
        Binding("h", "hunks", _("By hunk")),
        Binding("e", "edit", _("Edit")),
        Binding("n", "step(1)", _("Next")),
        Binding("M", "merge_all", _("Merge all clean")),
        Binding("p", "step(-1)", _("Previous"), show=False),
    ]

    def __init__(self) -> None:
        super().__init__(
            lambda item: [words.titled(item), Text("  ") + words.line(item.path, "muted")],
            lambda item: item.id,
        )
        self.conflict: Conflict | None = None
        self.listing.border_title = _("To settle")
        self.items.empty = words.vacant(
            _("✓ There is nothing to settle."),
            _("When two machines change the same thing, both versions wait here."),
        )

    @property
    def selected(self) -> Item | None:
        return self.items.current

    async def load(self) -> None:
        self.items.show(await conflicts.waiting(shell(self).home))
        self.set_class(bool(self.items.rows), "-stacked")
        await self.show_selected()

    async def show_selected(self) -> None:
        item = self.selected
        try:
            conflict = await conflicts.get(shell(self).home, item.id) if item else None
        except CircleError:  # settled elsewhere just now; the list follows in a moment
            conflict = None
        blocks = await asyncio.to_thread(versions.blocks, conflict) if conflict else []
        if item == self.selected:  # else the cursor has moved on meanwhile
            self.conflict = conflict
            place = _("{n:,} of {total:,}").format(
                n=self.items.cursor + 1, total=len(self.items.rows)
            )
            self.draw(words.dotted(item.label, place) if item else "", blocks, item and item.id)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        conflict = self.conflict
        if action not in ("keep", "merge", "hunks", "edit", "step", "merge_all"):
            return True
        if not conflict:
            return False
        has_sides = conflict.item.conflict != "twin"
        return {
            "keep": has_sides and parameters[:1] <= (len(conflict.versions),),
            "merge": conflict.clean,
            "hunks": any(hunk.changed for hunk in conflict.hunks),
            "edit": has_sides and conflict.item.kind not in ("folder", "pack"),
            "step": len(self.items.rows) > 1,
        }.get(action, True)

    def action_step(self, by: int) -> None:
        at = self.items.cursor
        self.items.action_step((at + by) % len(self.items.rows) - at)

    def action_keep(self, n: int) -> None:
        async def keep(conflict: Conflict) -> None:
            change = await conflicts.keep(shell(self).home, conflict.item, n)
            question = _("Keep version {version}? The others stay in history.")
            question = question.format(version=versions.name(conflict, n))
            if conflict.item.conflict == "deleted":
                question = f"{versions.FOLDER_CHOICES[n]}?"
            lost = next((v.text for m, v in enumerate(conflict.versions, 1) if m != n), None)
            await save(shell(self), change, question, before=lost or "")

        self._settle(keep)

    def action_merge(self) -> None:
        async def merge(conflict: Conflict) -> None:
            change = await conflicts.take_merge(shell(self).home, conflict.item)
            await save(shell(self), change, _("Take the merge?"), before=conflict.versions[0].text)

        self._settle(merge)

    def action_merge_all(self) -> None:
        async def merge_all(_conflict: Conflict) -> None:
            if clean := await conflicts.clean_merges(shell(self).home):
                await save_all(shell(self), clean, _("Take all the clean merges?"))
            else:
                shell(self).say(_("None of them merges without a choice."))

        self._settle(merge_all)

    def action_hunks(self) -> None:
        from circle_tui.screens.dialogs.hunks import Hunks

        self._settle(lambda c: shell(self).ask(Hunks(c, lambda text: self._write(c, text))))

    def action_edit(self) -> None:
        from circle_tui.screens.dialogs.editor import edit_text

        async def edit(conflict: Conflict) -> None:
            heading = _("Settle {item}").format(item=conflict.item.label)
            await edit_text(
                shell(self),
                heading,
                versions.draft(conflict),
                lambda _name, text: self._write(conflict, text),
            )

        self._settle(edit)

    async def _write(self, conflict: Conflict, text: str | bytes) -> Item | None:
        change = await conflicts.write(shell(self).home, conflict.item, text)
        return await save(
            shell(self), change, _("Settle it with this text?"), before=conflict.versions[0].text
        )

    def _settle(self, way: Callable[[Conflict], Awaitable[object]]) -> None:
        shell(self).work(way, self.conflict)
