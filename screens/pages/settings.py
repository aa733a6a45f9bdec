"""Every setting and every key, as the settings file has them."""

from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import commands, keys, words
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.pages.base import ListPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.reader import Reader, block
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services import settings

ABOUT = {
    "theme": (_("Theme"), _("The colours. NO_COLOR in the environment turns them off.")),
    "language": (_("Language"), _("`auto` follows the locale. It changes at the next start.")),
    "catalog_tokens": (_("Size of the catalog"), _("In tokens, at the start of each session.")),
    "embedding_model": (
        _("Model for search by meaning"),
        _("A name on the model hub, or a folder. Empty turns it off."),
    ),
    "rerank_model": (
        _("Model that reorders results"),
        _("A name on the model hub, or a folder. Empty turns it off."),
    ),
    "learning_agent": (_("Agent that learns"), _("It recaps and dreams. Empty: learning is off.")),
    "checking_agent": (_("Agent that checks"), _("It checks a drafted ruling.")),
}


class Row(NamedTuple):
    """`name` is a setting's, or the id of a key's action."""

    name: str
    title: str
    about: str
    value: str
    default: str
    is_key: bool = False


class SettingsPage(ListPage):
    NAME = "settings"
    DEFAULT_CLASSES = "-stacked"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,e", "change", _("Change"), priority=True),
        Binding("d,delete", "reset", _("Back to the default")),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.items: Rows[Row] = Rows(_row, lambda row: (row.is_key, row.name), lines=2, id="items")
        self._reader = Reader(classes="pane detail")

    def body(self) -> ComposeResult:
        listing = Vertical(self.items, id="listing", classes="pane")
        listing.border_title = _("Settings")
        yield Horizontal(listing, self._reader)

    async def load(self) -> None:
        app = shell(self)
        app.apply_settings()
        now = settings.load(app.home.path)
        rows = [
            Row(name, *about, str(getattr(now, name)), str(getattr(settings.DEFAULTS, name)))
            for name, about in ABOUT.items()
        ]
        how = _("One key or several, with spaces between: x, X, ctrl+e, f2.")
        for id, bindings in keys.remappable(*app.key_tables()).items():
            default = keys.spelled(bindings)
            title = _("Key: {action}").format(action=keys.title(bindings[0]))
            rows.append(Row(id, title, how, now.keys.get(id, default), default, is_key=True))
        self.items.show(rows)
        await self.show_selected()

    async def show_selected(self) -> None:
        app, row = shell(self), self.items.rows[self.items.cursor]
        written = f'[keys]\n"{row.name}"' if row.is_key else row.name
        value = row.value if row.value.isdecimal() and not row.is_key else f'"{row.value}"'
        lines = [
            *(words.plain(mistake.message + "\n", "bad") for mistake in app.mistakes),
            words.plain(row.about),
            words.plain(_("Default: {value}").format(value=row.default or _("none")), "muted"),
            Text(),
            Text(_("In {file} of this home").format(file=settings.FILE), "heading"),
            words.plain(f"{written} = {value}", "markdown.code"),
        ]
        self._reader.border_title = words.line(row.title)
        self._reader.show(map(block, lines))

    def action_change(self) -> None:
        async def change(row: Row) -> None:
            async def typed(text: str) -> bool:
                number = row.default.isdecimal() and not row.is_key and text[:9].isdecimal()
                await self._set(row, int(text) if number and len(text) < 10 else text)
                return True

            app = shell(self)
            if row.name == "learning_agent":  # which says first what the agent will be sent
                await commands.run(app, "learning")
                await self.load()
            elif choices := () if row.is_key else settings.choices(row.name):
                if chosen := await app.ask(Pick(row.title, [(Text(c), c) for c in choices])):
                    await self._set(row, chosen)
            else:
                await app.ask(Form(row.title, [Field(row.about, row.value)], typed))

        shell(self).work(change, self.items.current)

    def action_reset(self) -> None:
        shell(self).work(self._set, self.items.current, None)

    async def _set(self, row: Row, value: Any) -> None:
        app = shell(self)
        if row.is_key:
            chosen = {**settings.load(app.home.path).keys, row.name: value}
            chosen = {id: typed for id, typed in chosen.items() if typed is not None}
            if why := keys.keymap(chosen, app.key_tables())[1].get(row.name):
                raise CircleError("bad_setting", why, _("Nothing was changed."))
        if row.name == "learning_agent":
            await commands.run(app, "learning off")
        else:
            settings.change(app.home.path, ("keys", row.name) if row.is_key else row.name, value)
        await self.load()


def _row(row: Row) -> list[Text]:
    value = words.line(row.value or _("none"), "muted" if row.value == row.default else "key")
    changed = _("changed") * (row.value != row.default)
    return [words.line(row.title), Text("  ") + words.dotted(value, changed, row.name * row.is_key)]
