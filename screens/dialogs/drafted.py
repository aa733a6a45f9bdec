"""A dialog whose typing outlives it, and the offer to go on with that."""

import time
import uuid
from typing import ClassVar, Literal, TypeVar

from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType
from textual.widgets import Input, TextArea

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.dialogs.questions import Reading
from circle_tui.screens.shell import Shell, shell
from circle_tui.screens.widgets import diff
from circle_tui.screens.widgets.reader import block
from circle_tui.services.drafts import Draft

T = TypeVar("T")
Choice = Literal["resume", "discard"]


class Offer(Reading[Choice]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose('resume')", _("Go on with it")),
        Binding("c", "copy", _("Copy")),
        Binding("D", "choose('discard')", _("Discard it")),
        Binding("escape", "cancel", _("Later")),
    ]

    def __init__(self, draft: Draft, *, resumable: bool = True) -> None:
        self._resumable = resumable
        changed = [
            pair for pair in zip(draft.first, draft.typed, strict=True) if pair[0] != pair[1]
        ]
        self._text = "\n".join(typed for _first, typed in changed)
        shown = [block(words.dotted(words.line(draft.heading, "bold"), words.when(draft.at)))]
        if not resumable:
            shown.append(block(Text(_("Open the same thing again to go on with it."), "muted")))
        shown += [block(), *(each for pair in changed for each in diff.blocks(*pair))]
        super().__init__(_("A draft was kept"), shown)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._resumable or parameters != ("resume",)

    def action_choose(self, choice: Choice) -> None:
        self.close(choice)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text)
        self.query_one("#box").border_subtitle = Text(_("Copied"))


class Drafted(Dialog[T]):
    """`first` is what its fields start with. Without an `about`, no draft is kept."""

    def __init__(self, heading: str, first: list[str], about: str, reopen: str) -> None:
        super().__init__(heading)
        self.first = self.start = first
        self._draft = Draft(uuid.uuid4().hex, 0, about, heading, reopen, first, first)
        self._opened = time.time()
        self.outdated = False  # the draft was typed over another text than `first`

    @property
    def typed(self) -> list[str]:
        raise NotImplementedError

    def resumed(self, draft: Draft) -> list[str]:
        """What the fields start with, given this draft."""
        return draft.over(self.first)

    @property
    def at_risk(self) -> bool:
        return self.unsaved and not self._draft.about

    async def opening(self, app: Shell) -> None:
        same = [
            draft
            for draft in await app.drafts.kept()
            if (draft.about, len(draft.typed)) == (self._draft.about, len(self.first))
        ]
        if not same:
            return
        chosen = next((draft for draft in same if draft.id == app.resuming), None)
        draft = chosen or same[0]
        choice = "resume" if chosen else await app.ask(Offer(draft))
        if choice == "resume":
            self.start, self.outdated = self.resumed(draft), draft.first != self.first
            self._draft = self._draft._replace(id=draft.id)
            app.drafts.put(draft, self._opened)  # it is this app's from now on
        elif choice == "discard":
            app.drafts.drop(draft.id)

    async def closed(self, app: Shell) -> None:
        app.drafts.drop(self._draft.id)
        await app.drafts.flush()

    @on(Input.Changed)
    @on(TextArea.Changed)
    def _keep(self) -> None:
        if self._draft.about and not self.answer.done():
            draft = self._draft._replace(at=time.time(), typed=self.typed)
            shell(self).drafts.put(draft, self._opened)
