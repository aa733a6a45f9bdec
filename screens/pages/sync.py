"""How sync stands: the Hub, what waits, what was set aside, and what happened lately."""

import time
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import Page, key
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import pictures
from circle_tui.screens.widgets.bars import state_sign
from circle_tui.screens.widgets.reader import Block, Reader, block
from circle_tui.services.remote import devices, sync

BAR = 30
DEVICES_SECONDS = 60  # for which the Hub's list of them is taken as it is
_NEED_A_HUB = ("sync", "login", "mode", "disconnect")
_KEYS = {
    "login_required": _("Press {login} to sign in."),
    "local_only": _("Press {mode} to keep a copy on the Hub again."),
    "paused": _("Press {mode} to upload to the Hub as it now is, or {login} to sign in."),
}


class SyncPage(Page):
    NAME = "knowledge status"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "knowledge sync", _("Sync now")),
        key("l", "knowledge login", _("Sign in")),
        key("m", "knowledge mode", _("Mode")),
        key("c", "knowledge connect", _("Connect")),
        key("d", "knowledge disconnect", _("Disconnect")),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._progress = Static(id="transfer")
        self._standing, self._log = Reader(), Reader(id="log", classes="pane")
        self._asked: tuple[str, float] = "", 0  # which Hub was asked for its devices, and when

    def body(self) -> ComposeResult:
        pane = Vertical(self._progress, self._standing, classes="pane")
        pane.border_title, self._log.border_title = _("Sync"), _("Lately")
        yield Horizontal(pane, self._log)

    def on_mount(self) -> None:
        self.watch(self.app, "transfer", self._show_transfer)

    def _show_transfer(self, transfer: tuple[str, int, int] | None) -> None:
        self._progress.display = bool(transfer)
        if transfer:
            _way, done, total = transfer
            said = _("⇅ Syncing {done:,} of {total:,}").format(done=done, total=total)
            bar = pictures.bar(done / max(total, 1), BAR, "key")
            self._progress.update(Text.assemble(said, "\n", bar))

    def offers(self, command: str) -> bool:
        status = shell(self).status
        bound = bool(status and status.url)
        return bound or command.removeprefix("knowledge ") not in _NEED_A_HUB

    async def load(self) -> None:
        await self._draw()
        if (status := shell(self).status) and status.url and not status.problem:
            url, at = self._asked
            if url != status.url or time.monotonic() - at > DEVICES_SECONDS:
                self._asked = status.url, time.monotonic()
                self.run_worker(self._ask_for_devices(), exclusive=True)

    async def _ask_for_devices(self) -> None:
        if (await devices.devices(shell(self).home)).listed:
            await self._draw()

    async def _draw(self) -> None:
        home = shell(self).home
        status, details = shell(self).status or await sync.status(home), await sync.details(home)
        seen = [
            words.dotted(words.line(name), _("this one") * is_this, words.when(at))
            for name, at, is_this in (await devices.last_known(home)).listed or ()
        ]
        waiting = [words.line(item.label) for item in details.waiting]
        set_aside = [
            words.dotted(words.line(item.label if item else _("On the Hub")), reason)
            for item, reason in details.set_aside
        ]
        blocks = [
            *_standing(status),
            *_section(_("Set aside"), set_aside, status.set_aside),
            *_section(_("Waiting to sync"), waiting, status.pending),
            *_section(_("Devices"), seen, len(seen)),
        ]
        self._standing.show(blocks, line=None)
        self._log.show([block(words.logged(each)) for each in details.recent], line=None)
        self._log.display = bool(details.recent)
        self.refresh_bindings()


def _standing(status: sync.Status) -> list[Block]:
    sign, style = state_sign(status.state)
    found = [block(), block(Text(f"{sign} {status.label}", style))]
    if status.problem:
        found.append(block(words.plain(f"{status.problem} {status.next}")))
    if status.state in _KEYS:
        keys = {name: words.key(f"knowledge {name}") for name in ("login", "mode")}
        found.append(block(Text(_KEYS[status.state].format(**keys), "key")))
    if status.conflicts:
        found.append(block(Text(_("No edit is lost. The Conflicts tab has every version."))))
    if not status.url:
        steps = [
            Text(_("Everything stays on this machine. A Hub of your own syncs it with others.")),
            Text(),
            words.dotted(Text("circle hub serve", "markdown.code"), _("starts a Hub")),
            words.dotted(Text("circle hub user add NAME", "markdown.code"), _("gives you a token")),
            Text(),
            words.keyed("knowledge connect", _("Connect to a Hub")),
        ]
        return [*found, *map(block, steps)]
    facts = Table.grid("", "", padding=(0, 2))
    for name, value in [
        (_("Hub"), status.url),
        (_("This device"), status.device or ""),
        (_("Last synced"), words.when(status.last_synced) if status.last_synced else _("never")),
    ]:
        facts.add_row(Text(name, "muted"), words.line(value))
    return [*found, block(), block(facts)]


def _section(title: str, lines: list[Text], total: int) -> list[Block]:
    if not lines:
        return []
    more = _("… and {n:,} more").format(n=total - len(lines)) if total > len(lines) else ""
    return [
        block(line)
        for line in [Text(), Text(title, "heading"), *lines, *[Text(more, "muted")] * bool(more)]
    ]
