"""A page whose places are this home's own and, once a Hub is bound, Team and Shared with me."""

from typing import ClassVar, Literal

from textual import on
from textual.binding import Binding, BindingType

from circle_tui.i18n import _
from circle_tui.screens.pages.base import ItemsPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.places import SHARED, TEAM, Place, Places
from circle_tui.screens.widgets.remote import RemoteView
from circle_tui.screens.widgets.rows import Rows

_IN_EVERY_SCOPE = ("knowledge search", "setup")
_NEED_A_ROW = (
    "edit",
    "toggle",
    "history",
    "quote",
    "links",
    "delete",
    "share",
    "withdraw",
    "mark",
    "terms",
)
_FOR_ADMINS = ("team rule", "team policy")


class ScopedPage(ItemsPage):
    """Keys whose command starts with `team` work in that scope, and the page's others in Mine."""

    HOLDS: ClassVar[Literal["knowledge", "memory"]]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("z", "fold", _("Unfold or fold long quotations"), show=False, id="fold")
    ]

    def __init__(self, places: Places) -> None:
        super().__init__()
        self.places = places
        self.remote = RemoteView(self.HOLDS)

    @property
    def bound(self) -> bool:
        status = shell(self).status
        return bool(status and status.url)

    def offers(self, command: str) -> bool:
        own = any(isinstance(key, Binding) and key.tooltip == command for key in self.BINDINGS)
        rows = self.remote.items.rows if self.remote.scope else self.selected
        if own and not rows and command.endswith(_NEED_A_ROW):
            return False
        return not own or self._in_scope(command)

    def _in_scope(self, command: str) -> bool:
        if command.startswith("team "):
            allowed = self.remote.admin or command not in _FOR_ADMINS
            return self.remote.scope == "team" and allowed
        if command == "knowledge share" and not self.bound:
            return False
        return not self.remote.scope or command in _IN_EVERY_SCOPE

    def show_scope(self) -> bool:
        """Follow the place under the cursor. True if it is on the Hub."""
        place = self.places.place
        self.set_class(place in (TEAM, SHARED), "-remote")
        self.remote.show(
            "team" if place is TEAM else "shared" if place is SHARED else None, place.title
        )
        if not self.remote.scope and self.focused and self.remote in self.focused.ancestors:
            self.to_list()
        self.refresh_bindings()
        return bool(self.remote.scope)

    async def go_to_scope(self, place: Place) -> None:
        await self.places.go_to(place.key)
        await self.load()
        self.to_list()

    @on(Rows.Chosen, "#places")
    def to_list(self) -> None:
        self.remove_class("-reading")
        self.set_focus(self.remote.items if self.remote.scope else self.query_one("#items"))

    @on(Rows.Chosen, "RemoteView Rows")
    def _chosen_on_hub(self) -> None:
        self.read()

    def read(self) -> None:
        if not self.remote.scope:
            super().read()
        elif self.remote.items.current:
            self.add_class("-reading")
            self.set_focus(self.remote.reader)

    def action_fold(self) -> None:
        (self.remote.reader if self.remote.scope else self.detail.reader).toggle_fold()

    def back_on_hub(self) -> None:
        if self.focused is self.remote.reader:
            self.to_list()
        elif self.remote.query_box.value or self.focused is self.remote.query_box:
            self.remote.search("")
            self.to_list()
        else:
            self.set_focus(self.places)
