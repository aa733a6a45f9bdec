"""Help, the demo, and leaving."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.binding import Binding

from circle_tui.i18n import _
from circle_tui.screens.commands import COMMANDS, command, listed
from circle_tui.screens.dialogs.base import Dialog
from circle_tui.screens.dialogs.questions import Discard, Notice
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import Block, block


@command("help", "", _("List the keys and the commands"))
async def help_(app: Shell, _rest: str) -> None:
    here: dict[str, Binding] = {}
    for binding in Binding.make_bindings(app.page.keys):
        if binding.tooltip or binding.description:
            here.setdefault(binding.action, binding)
    keys = [
        (app.get_key_display(b), COMMANDS[b.tooltip].help if b.tooltip else b.description)
        for b in here.values()
    ]
    everywhere = [
        ("↑ ↓ j k", _("Move; also Page Up, Page Down, Home and End")),
        ("enter →", _("Open")),
        ("esc ←", _("Go back")),
        ("tab", _("Next pane")),
        ("1 2 3 …", _("Go to that tab")),
        ("/", _("Type a command")),
        ("q", _("Quit")),
    ]
    commands = [(f"/{c.name} {c.usage}", c.help) for c in listed()]
    blocks = [
        *_table(_("On this page"), keys),
        *_table(_("Everywhere"), everywhere),
        *_table(_("Commands"), commands),
    ]
    await app.ask(Notice(_("Help"), blocks))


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
    unsaved = any(isinstance(screen, Dialog) and screen.unsaved for screen in app.screen_stack)
    if not (unsaved or app.holds_draft) or await app.ask(Discard(_("Quit without saving?"))):
        app.exit()


def _table(title: str, rows: Iterable[tuple[str, str]]) -> list[Block]:
    table = Table.grid(padding=(0, 2))
    table.add_column(min_width=8)
    for name, meaning in rows:
        table.add_row(Text(name, "key"), Text(meaning))
    return [block(Text(title, "bold")), block(table), block()] if table.rows else []
