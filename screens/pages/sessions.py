"""Chats and groups: the list, what was said, and where the next message is typed."""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import ListPage, key
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import transcript
from circle_tui.screens.widgets.bars import SubTabs
from circle_tui.screens.widgets.composer import Composer
from circle_tui.screens.widgets.reader import Block, Reader
from circle_tui.screens.widgets.remote import SearchBox
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services.talking import sessions
from circle_tui.services.talking.sessions import Message, Session

if TYPE_CHECKING:  # these load when a session is first opened, and not with the app
    from circle_tui.screens.conversation import Conversation
    from circle_tui.services.talking.chat import Chat
    from circle_tui.services.talking.groups import Report

STREAM_SECONDS = 0.1
SESSION_TABS = {"session list": _("Sessions"), "activity": _("Activity"), "agents": _("Agents")}


class Row(NamedTuple):
    """A new chat has no `session` until its first message. A group has a `report`."""

    session: Session | None
    report: "Report | None" = None

    @property
    def id(self) -> int | None:
        return self.session.id if self.session else None


class SessionsPage(ListPage):
    NAME = "session list"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+g", "session cancel", _("Stop")),
        key("n", "session new", _("New chat")),
        key("N", "session group", _("New group")),
        key("s", "session search", _("Search")),
        key("t", "activity", _("Activity")),
        key("r", "recap", _("Recap")),
        key("H", "handoff", _("Handoff")),
        key("l", "session trace"),
        key("y", "session copy"),
        key("a", "session archive"),
        key("d,delete", "session delete"),
        Binding("pageup", "leaf(-1)", _("A page up"), show=False, priority=True),
        Binding("pagedown", "leaf(1)", _("A page down"), show=False, priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.items: Rows[Row] = Rows(self._row, lambda row: row.id or 0, lines=2, id="items")
        self.query_box = SearchBox(placeholder=_("Search, the archive too"))
        self.composer = Composer()
        self.conversations = shell(self).conversations
        self.messages: list[Message] = []
        self._reader = Reader()
        self._status = Static(id="turn")
        self._pane = Vertical(self._reader, self._status, self.composer, classes="pane detail")
        self._shown: int | None = 0  # no session's id, and not a new chat's either
        self._drawn: dict[Message, list[Block]] = {}
        self._drawing = asyncio.Lock()

    def body(self) -> ComposeResult:
        tabs = SubTabs(SESSION_TABS, self.NAME)
        listing = Vertical(tabs, self.query_box, self.items, id="listing", classes="pane")
        yield Horizontal(listing, self._pane)

    def on_mount(self) -> None:
        self.set_interval(STREAM_SECONDS, self._stream)

    async def on_unmount(self) -> None:
        await asyncio.gather(*(each.chat.close() for each in self.conversations.values()))

    @property
    def row(self) -> Row:
        return self.items.current or Row(None)

    @property
    def conversation(self) -> "Conversation | None":
        return self.conversations.get(self.row.id) if self.items.rows else None

    @property
    def at_work(self) -> bool:
        if report := self.row.report:
            return report.status in ("waiting", "running")
        return bool(self.conversation and self.conversation.working)

    def offers(self, command: str) -> bool:
        if command == "session cancel":
            return self.at_work or bool(self.row.report and self.row.report.question)
        own = command in ("recap", "handoff") or command.startswith("session ")
        anywhere = command.split()[-1] in ("list", "new", "group", "search", "asking")
        return not own or anywhere or bool(self.row.session)

    def hold(self, chat: "Chat") -> "Conversation":
        from circle_tui.screens.conversation import Conversation

        held = Conversation(chat, lambda: self.call_later(self._changed))
        self.conversations[held.id] = held
        return held

    async def reveal(self, id: int | None) -> None:
        with self.query_box.prevent(Input.Changed):
            self.query_box.value = ""
        await self.load()
        await self.items.find(id or 0)
        await self.show_selected()
        self.read()

    async def load(self) -> None:
        new = self.conversations.get(None)
        if new and new.id:
            self.conversations[new.id] = self.conversations.pop(None)
            if self.row.id is None:
                self._shown = new.id
                self.composer.carry_to(new.chat.session)
                self.items.show([Row(new.chat.session)], keep=False)
        searching = bool(self.query_box.value.strip())
        self.items.empty = _("Nothing matches.") if searching else _purpose()
        await self.items.fill(self._listed)
        await self.show_selected()

    async def _listed(self, limit: int, offset: int) -> Sequence[Row]:
        from circle_tui.services.talking import groups

        home, query = shell(self).home, self.query_box.value.strip()
        new = [Row(None)] * (None in self.conversations)
        start = max(offset - len(new), 0)
        found = await sessions.listing(home, query, None if query else False, limit, start)
        rows = [Row(s, await groups.report(home, s.id) if s.job else None) for s in found]
        return rows if offset else new + rows

    def _row(self, row: Row) -> list[Text]:
        held = self.conversations.get(row.id)
        if not (session := row.session):
            return [
                Text(_("New chat")),
                words.line(f"  {held.chat.agent if held else ''}", "muted"),
            ]
        if row.report:
            state = transcript.state(row.report.status, row.report.label)
        elif held and held.asked:
            state = transcript.state("asking", _("Needs you"))
        elif held and held.working:
            state = transcript.state("working", _("Working"))
        else:
            state = Text(_("Archived") * session.archived, "muted")
        facts = words.dotted(state, session.agent, words.when(session.at))
        return [words.line(session.title), Text("  ") + facts]

    async def show_selected(self) -> None:
        async with self._drawing:
            row, same = self.row, self.row.id == self._shown
            if not same:
                await self.composer.turn_to(row.session)
                self._shown, self.messages, self._drawn = row.id, [], {}
            if row.id:
                # Only the latest turn can still change.
                kept = max((m.n for m in self.messages if m.role == "person"), default=0)
                try:
                    later = await sessions.messages(shell(self).home, row.id, kept)
                except CircleError:  # deleted elsewhere just now; the list follows in a moment
                    later = []
                self.messages[kept:] = later
            self._reader.follow(self._blocks(row), to_end=not same)
            self._frame(row)

    def _blocks(self, row: Row) -> list[Block]:
        from circle_tui.services.talking import groups

        if not self.items.rows:
            return []
        self._drawn = {m: self._drawn.get(m) or transcript.blocks(m) for m in self.messages}
        beside = row.report and row.report.plan.mode == "side-by-side"
        found = []
        for role, run in groupby(self.messages, lambda message: message.role):
            if beside and role == "agent":
                replies = sorted(run, key=lambda message: message.author)
                found += transcript.side_by_side([self._drawn[each] for each in replies])
            else:
                found += [each for message in run for each in self._drawn[message]]
        if row.report:
            arriving = groups.streaming(row.report).items()
            found += transcript.side_by_side([transcript.reply(*each) for each in arriving])
            found += transcript.standing(row.report)
        return found

    def _frame(self, row: Row) -> None:
        held, question = self.conversation, row.report and row.report.question
        agent = held.chat.agent if held else row.session.agent if row.session else ""
        self._pane.border_title = words.line(agent or _("Sessions"))
        full = held.chat.fullness if held else None
        self._pane.border_subtitle = words.gauge(_("context"), full) if full else ""
        self.composer.display = bool(self.items.rows and (question or not row.report))
        self.composer.placeholder = _("Your answer") if question else _("A message, or /command")
        status = _turn(held) if held else Text()
        self._status.update(status)
        self._status.display = bool(status)
        if self.focused is self.composer and not self.composer.display:
            self.set_focus(self._reader)
        self.refresh_bindings()

    async def _stream(self) -> None:
        if self.is_active and self.at_work:
            await self.show_selected()

    async def _changed(self) -> None:
        shell(self).permissions = sum(len(each.asked) for each in self.conversations.values())
        await self.load()

    def read(self) -> None:
        if self.items.rows:
            self.enter(self.composer if self.composer.display else self._reader)

    def action_leaf(self, direction: int) -> None:
        if self.focused is self.items:
            self.items.action_leaf(direction)
        else:
            self._reader.scroll_relative(y=direction * self._reader.size.height, animate=False)

    def action_back(self) -> None:
        if not self.reading:
            self.query_box.value = ""
        super().action_back()

    @on(Input.Changed)
    def _typed(self) -> None:
        shell(self).work(self.load)

    @on(Input.Submitted)
    def _to_results(self) -> None:
        self.set_focus(self.items)

    @on(Composer.Sent)
    def _sent(self) -> None:
        from circle_tui.screens.flows.chatting import send

        shell(self).work(send, shell(self), self)


def _turn(held: "Conversation") -> Text:
    if held.asked:
        asks = _("? It asks for permission: {what}").format(what=held.asked[0].request.title)
        return Text.assemble(words.line(asks, "warn"), "\n", (_("Press Enter to decide."), "key"))
    if held.working:
        return words.dotted(transcript.state("working", _("Working")), held.thought)
    if held.failure:
        return words.refusal(held.failure)
    if held.chat.offer_handoff:
        return Text.styled(_("! Its context is nearly full. /handoff starts a fresh chat."), "warn")
    return Text()


def _purpose() -> Text:
    about = _(
        "Talk to the agents that you already have. They start with your memory, can search"
        " Circle, and only ever propose what it should keep."
    )
    keys = [("session new", _("Chat with one")), ("session group", _("Give several the same task"))]
    return words.vacant(_("No sessions yet."), about, *keys)
