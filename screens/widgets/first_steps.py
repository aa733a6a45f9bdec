"""One line that leads from a new home's first note to a connected agent."""

from rich.text import Text
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.bars import clickable

STEPS = {
    "search": ("knowledge search", _("Search your notes")),
    "setup": ("setup", _("Connect an agent")),
}


class FirstSteps(Static):
    def on_mount(self) -> None:
        self.auto_links = False
        self.watch(self.app, "first_steps", self._show)

    def _show(self, left: frozenset[str]) -> None:
        self.display = bool(left)
        self.refresh()

    def render(self) -> Text:
        steps = [
            clickable(words.keyed(command, title), f"app.do({command!r})")
            if step in shell(self).first_steps
            else Text(f"✓ {title}", "good")
            for step, (command, title) in STEPS.items()
        ]
        return Text("    ").join([Text(_("Next steps"), "bold"), *steps])
