"""The app: its pages, the keys that work everywhere, and keeping up with the store."""

import asyncio
import time
from dataclasses import replace
from importlib.resources import files
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import commands, flows, keys, words
from circle_tui.screens.dialogs.command_line import CommandLine
from circle_tui.screens.dialogs.progress import Progress
from circle_tui.screens.dialogs.questions import Notice
from circle_tui.screens.flows import drafts
from circle_tui.screens.pages.activity import ActivityPage
from circle_tui.screens.pages.agents import AgentsPage
from circle_tui.screens.pages.base import Page, key
from circle_tui.screens.pages.conflicts import ConflictsPage
from circle_tui.screens.pages.health import HealthPage
from circle_tui.screens.pages.knowledge import KnowledgePage
from circle_tui.screens.pages.memory import MemoryPage
from circle_tui.screens.pages.review import ReviewPage
from circle_tui.screens.pages.sessions import SessionsPage
from circle_tui.screens.pages.settings import SettingsPage
from circle_tui.screens.pages.sync import SyncPage
from circle_tui.screens.pages.welcome import WelcomePage
from circle_tui.screens.pages.workflows import WorkflowsPage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.bars import TABS
from circle_tui.screens.widgets.reader import Reader
from circle_tui.services import home, meaning, settings
from circle_tui.services.background import job_running, jobs, learning
from circle_tui.services.knowledge import browse
from circle_tui.services.remote import sync
from circle_tui.services.review import proposals
from circle_tui.styles import theme
from circle_tui.styles.sheet import Sheet

__all__ = ["CircleApp", "flows"]

LOOK_SECONDS = 0.2
PAGES: list[type[Page]] = [
    KnowledgePage,
    MemoryPage,
    ConflictsPage,
    ReviewPage,
    SyncPage,
    WorkflowsPage,
    SessionsPage,
    ActivityPage,
    AgentsPage,
    HealthPage,
    SettingsPage,
    WelcomePage,
]


class CircleApp(Shell):
    TITLE = "Circle"
    CSS = files("circle_tui.styles").joinpath("app.tcss").read_text(encoding="utf-8")
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    MODES: ClassVar = {page.NAME: page for page in PAGES}
    BINDINGS: ClassVar[list[BindingType]] = [
        *(key(str(n), command) for n, command in enumerate(TABS, 1)),
        replace(key("ctrl+f", "find", _("Find")), priority=True),
        Binding("slash,ctrl+p", "command_line", _("Command"), id="palette"),
        key("question_mark", "help", _("Help")),
        Binding("f1", "app.do('help')", show=False, tooltip="help", priority=True),
        key("comma", "settings"),
        key("U,ctrl+z", "undo"),
        key("q,ctrl+c", "quit"),
    ]

    def __init__(self, home: home.Home, *, demo: bool = False) -> None:
        super().__init__(home, demo=demo)
        for each in theme.THEMES.values():
            self.register_theme(each)
        self._pages: set[Page] = set()
        self.apply_settings()
        self.stylesheet = Sheet(variables=self.get_css_variables())
        self._worker = sync.worker(home)
        self._generation: int | None = None

    def apply_settings(self) -> None:
        chosen, self.mistakes = settings.read(self.home.path)
        keymap, wrong = keys.keymap(chosen.keys, self.key_tables()) if chosen.keys else ({}, {})
        self.mistakes += [settings.mistake_in(self.home.path, *each) for each in wrong.items()]
        self.set_keymap(keymap)
        self._moved_keys = keymap
        if self.theme != (colours := theme.THEMES[chosen.theme]).name:
            self.theme = colours.name
            self.console.push_theme(theme.text_styles(colours))
            if self.no_color:
                self.console.push_theme(theme.WITHOUT_COLOUR)
        self._redraw()

    def _redraw(self) -> None:
        """Text that is already laid out holds the colours and keys it was given."""
        for screen in self._pages:
            for reader in screen.query(Reader):
                reader.lay_out_again()
            for static in screen.query(Static):
                static.update(static.content)

    def key_of(self, action: str) -> str:
        every = (each for table in self.key_tables() for each in table if isinstance(each, Binding))
        default = next((each.key for each in every if each.id == action), action)
        first = self._moved_keys.get(action, default).partition(",")[0]
        return self.get_key_display(Binding(first, ""))

    @classmethod
    def key_tables(cls) -> list[list[BindingType]]:
        return [
            [
                *(b for kind in page.__mro__ if issubclass(kind, Page) for b in kind.BINDINGS),
                *cls.BINDINGS,
            ]
            for page in PAGES
        ]

    def on_mount(self) -> None:
        self.mode_change_signal.subscribe(self, lambda _mode: self._pages.add(self.page))
        self.work(self._start)

    async def _start(self) -> None:
        self._generation = await home.generation(self.home)
        self.status = await sync.status(self.home)
        await self._count_waiting()
        await self.go(WelcomePage if await browse.is_empty(self.home) else KnowledgePage)
        if self.mistakes:
            self.say(_("The settings file has a mistake; /settings shows it."))
        self.run_worker(self._worker.run())
        self.run_worker(self._follow_store())
        self.run_worker(job_running.serve(self.home))
        self.run_worker(learning.watch(self.home))
        if not self.demo:  # a look around should download nothing
            self.run_worker(meaning.keep_embedded(self.home))
        self.run_worker(self.drafts.run())
        await drafts.offer(self)

    async def _count_waiting(self) -> None:
        self.proposals = await proposals.count(self.home)
        self.questions = len(await jobs.questions(self.home))

    async def _follow_store(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            self.transfer = self._worker.transfer
            # A reload holds the next key up, so it waits for a pause in the typing.
            if self.at_rest and time.monotonic() - self.last_key > LOOK_SECONDS:
                self.busy += 1  # or a key could act on a list that is being replaced
                try:
                    await self.catch_up()
                except CircleError as error:
                    self.say(str(error))
                finally:
                    self.busy -= 1

    async def catch_up(self) -> None:
        seen = await home.generation(self.home), await sync.status_with(self.home, self._worker)
        rebound = self.status is not None and seen[1].url != self.status.url
        changed = (
            seen[0] != self._generation
            or rebound
            or (seen[1] != self.status and isinstance(self.page, SyncPage))
        )
        self._generation, self.status = seen
        if changed:
            await self._count_waiting()
        if isinstance(self.page, WelcomePage):
            if len(self.screen_stack) == 1 and not await browse.is_empty(self.home):
                await self.go(KnowledgePage)
        elif changed:
            await self.page.load()

    async def explain(self, error: CircleError) -> None:
        await self.ask(Notice(_("Not done"), words.refusal(error), danger=True))

    def interrupts(self, key: str) -> bool:
        return key in ("escape", "ctrl+c", "ctrl+q") and isinstance(self.screen, Progress)

    async def action_quit(self) -> None:
        if isinstance(self.screen, Progress):
            await self.drafts.flush()
            self.exit()
        else:
            self.action_do("quit")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        page = self.page
        if action == "do" and parameters[0] == "find":  # a priority key reaches into dialogs
            return len(self.screen_stack) == 1
        return action != "do" or not isinstance(page, Page) or page.offers(str(parameters[0]))

    def action_do(self, line: str) -> None:
        self.work(commands.run, self, line)

    def action_command_line(self) -> None:
        async def ask() -> None:
            chosen = await self.ask(CommandLine(self))
            if isinstance(chosen, keys.Offer):
                await self.run_action(chosen.action, chosen.node)
            elif chosen:
                await commands.run(self, chosen)

        self.work(ask)
