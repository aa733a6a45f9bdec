"""Help, settings, the demo, and leaving."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from circle_tui.i18n import _
from circle_tui.screens import keys
from circle_tui.screens.commands import command, listed
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.dialogs.questions import Discard, Notice
from circle_tui.screens.pages.settings import SettingsPage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import Block, block


@command("help", "", _("List the keys and the commands"))
async def help_(app: Shell, _rest: str) -> None:
    if isinstance(app.screen, Notice):  # its one key is in view
        return
    titles = {app.screen: _("On this page"), app: _("Everywhere")}
    sections: dict[str, list[tuple[str, str]]] = {}
    for offer in keys.offers(app):
        section = sections.setdefault(titles.get(offer.node, _("In this pane")), [])
        section.append((offer.keys, offer.title))
    if not isinstance(app.screen, Dialog):
        sections[_("Commands")] = [(f"/{c.name} {c.usage}", c.help) for c in listed()]
    blocks = [each for title, rows in sections.items() for each in _table(title, rows)]
    await app.ask(Notice(_("Help"), blocks))


@command("settings", "", _("Change the theme, the language, keys and more"))
async def settings(app: Shell, _rest: str) -> None:
    await app.go(SettingsPage)


@command("demo", "", _("Look around a throw-away home"))
async def demo(app: Shell, _rest: str) -> None:
    if app.demo:
        app.say(_("This is the demo. Quit to leave it."))
    else:
        app.exit("demo")


@command("quit", "", _("Leave Circle"))
async def quit_(app: Shell, _rest: str) -> None:
    if isinstance(app.screen, Discard):  # the question is already there
        return
    unsaved = any(isinstance(screen, Dialog) and screen.at_risk for screen in app.screen_stack)
    unsaved |= not await app.drafts.flush()
    question = Discard(_("Quit without saving?")) if unsaved or app.holds_draft else None
    if not question and (busy := [c.chat.agent for c in app.conversations.values() if c.working]):
        told = _("{agent} is still answering. What it has said so far is kept.")
        question = Discard(_("Quit, and stop it?"), told.format(agent=busy[0]))
    if not question or await app.ask(question):
        app.exit()


def _table(title: str, rows: Iterable[tuple[str, str]]) -> list[Block]:
    table = Table.grid(padding=(0, 2))
    table.add_column(min_width=8)
    for name, meaning in rows:
        table.add_row(Text(name, "key"), Text(meaning))
    return [block(Text(title, "bold")), block(table), block()] if table.rows else []
