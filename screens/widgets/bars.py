"""The top bar, the footer, and the line of key hints."""

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding
from textual.widget import Widget
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import keys
from circle_tui.screens.shell import shell
from circle_tui.screens.words import line

TABS = {
    "knowledge list": _("Knowledge"),
    "memory personal": _("Memory"),
    "workflow list": _("Workflows"),
    "session list": _("Sessions"),
    "review": _("Review"),
    "knowledge status": _("Sync"),
    "health": _("Health"),
    "knowledge conflicts": _("Conflicts"),  # shown only while there are any
}
MOST_HINTS, FEWEST_HINTS = 6, 4  # of a page's own
_STATES = {
    "synced": ("✓", "good"),
    "pending": ("↑", "warn"),
    "conflicts": ("!", "bad"),
    "unbound": ("○", "muted"),
    "local_only": ("○", "muted"),
}


def state_sign(state: str) -> tuple[str, str]:
    return _STATES.get(state, ("×", "warn"))


def clickable(text: Text, action: str) -> Text:
    text.stylize(Style(meta={"@click": action}))
    return text


class TopBar(Widget):
    """`active` is the command that leads to this page."""

    def __init__(self, active: str) -> None:
        super().__init__()
        self.auto_links = False
        self._active = active

    def on_mount(self) -> None:
        self.watch(self.app, "status", self._changed, init=False)

    def _changed(self) -> None:
        self.refresh()

    def render(self) -> Text:
        bars = [self._bar(gap) for gap in (3, 2, 1)]
        return next((bar for bar in bars if bar.cell_len <= self.size.width), bars[-1])

    def _bar(self, gap: int) -> Text:
        app, roomy = shell(self), gap == 3
        name = Text.assemble(("◯ Circle", "bold"), (_(" demo") * app.demo, "warn"), " ")
        tabs = [name] if roomy else []
        for n, (command, title) in enumerate(TABS.items(), 1):
            style = "tab" if command == self._active else ""
            if command == "knowledge conflicts" and not style:
                if not (app.status and app.status.conflicts):
                    continue
                title, style = f"! {title}" if roomy else "!", "bad"
            elif command == "health" and gap == 1 and self._active == "knowledge conflicts":
                continue  # 80 columns do not hold both
            edge = " " * (gap > 1 or style == "tab")
            tab = Text.assemble((f"{edge}{n} ", style or "muted"), (title + edge, style))
            tabs.append(clickable(tab, f"app.do({command!r})"))
        return Text(" " * (gap != 2)).join(tabs)


class SubTabs(Static):
    """`tabs` has each title by the command that leads to it."""

    def __init__(self, tabs: dict[str, str], active: str) -> None:
        super().__init__()
        self.auto_links = False
        self._tabs = tabs
        self.mark(active)

    def mark(self, active: str) -> None:
        self.update(
            Text().join(
                clickable(
                    Text(f" {title} ", "subtab" if to == active else "muted"), f"app.do({to!r})"
                )
                for to, title in self._tabs.items()
            )
        )


class Hints(Widget):
    """The keys that work now, as many as fit; or the app's message while there is one."""

    def __init__(self, *, messages: bool = False) -> None:
        super().__init__()
        self.auto_links = False
        self._messages = messages

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._changed)
        self.watch(self.app, "message", self._changed, init=False)

    def _changed(self, _what: object) -> None:
        self.refresh()

    def render(self) -> Text:
        if self._messages and (message := shell(self).message):
            return line(message, "good")
        shown: dict[str, ActiveBinding] = {}
        for active in self.screen.active_bindings.values():
            if (active.binding.show or self._leads_back(active)) and active.enabled:
                shown.setdefault(active.binding.action, active)
        ordered = sorted(shown.values(), key=lambda a: (not self._leads_back(a), keys.place(a)))
        own = [active.binding for active in ordered if active.node is not self.app][:MOST_HINTS]
        general = [active.binding for active in ordered if active.node is self.app]
        # In the order that they give way. Help stays to the last, since it lists all the others.
        spare = [*own[FEWEST_HINTS:][::-1], *general[:-1], *own[:FEWEST_HINTS][::-1]]
        hints = {binding: self._hint(binding) for binding in own + general}
        while spare and sum(hint.cell_len + 2 for hint in hints.values()) > self.size.width + 2:
            del hints[spare.pop(0)]
        return Text("  ").join(hints.values())

    def _leads_back(self, active: ActiveBinding) -> bool:
        """To a list that has made way for its text."""
        return active.binding.key == "escape" and self.screen.has_class("-narrow", "-reading")

    def _hint(self, key: Binding) -> Text:
        hint = Text.assemble((self.app.get_key_display(key), "key"), f" {key.description}")
        return clickable(hint, f"app.simulate_key({key.key!r})")


class Footer(Widget):
    def compose(self) -> ComposeResult:
        yield Hints(messages=True)
        yield Static(id="state")

    def on_mount(self) -> None:
        self.query_one(Static).auto_links = False
        self.watch(self.app, "status", self._show_state)
        for name in ("proposals", "questions", "permissions", "transfer"):
            self.watch(self.app, name, self._show_state, init=False)

    def _show_state(self) -> None:
        app = shell(self)
        if not (status := app.status):
            return
        sign, style = state_sign(status.state)
        text = Text(f"{sign} {status.label}", style)
        if app.transfer:
            text = Text(_("⇅ Syncing {1:,} of {2:,}").format(*app.transfer), "warn")
        if status.conflicts and (app.transfer or status.state != "conflicts"):
            text += Text(f"  ! {status._replace(state='conflicts').label}", "bad")
        text = clickable(text, "app.do('knowledge status')")
        if app.proposals:
            waiting = Text(_("◆ {n:,} to review").format(n=app.proposals), "key")
            text = Text.assemble(clickable(waiting, "app.do('review')"), "  ", text)
        if app.questions or app.permissions:
            asked = Text(_("? Needs you"), "warn")
            text = Text.assemble(clickable(asked, "app.do('session asking')"), "  ", text)
        self.query_one(Static).update(text)
