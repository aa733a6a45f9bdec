"""Starting a chat or a group, and what the person says in it."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.checks.text import revealed
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import commands, literal, words
from circle_tui.screens.commands import command
from circle_tui.screens.completion import local_path
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.questions import Confirm, Reading
from circle_tui.screens.flows.queue import answer
from circle_tui.screens.pages.agents import AgentsPage
from circle_tui.screens.pages.sessions import SessionsPage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import block
from circle_tui.services.background import jobs

if TYPE_CHECKING:
    from circle_tui.screens.conversation import Asked, Conversation
    from circle_tui.services.talking.agents import Request
    from circle_tui.services.talking.sessions import Session


@command("session new", _("[AGENT]"), _("Start a chat with an agent"))
async def new(app: Shell, name: str) -> None:
    if not name and isinstance(app.page, AgentsPage) and app.page.items.current:
        name = app.page.items.current.name
    if not name and len(offered := await _offered(app)) > 1:
        choices = [(words.line(each), each) for each in offered]
        if not (name := await app.ask(Pick(_("Chat with"), choices)) or ""):
            return
    await begin(app, name.strip() or None)


async def begin(app: Shell, agent: str | None, draft: str = "", folder: Path | None = None) -> None:
    from circle_tui.services.talking import chat

    started = await chat.start(app.home, agent, folder or app.project)
    page = await app.go(SessionsPage)
    page.hold(started)
    await page.reveal(None)
    page.composer.insert(literal.lines(draft))


@command("session group", _("[TASK]"), _("Give several agents one task"))
async def group(app: Shell, task: str) -> None:
    from circle_tui.services.talking import groups

    async def start(task: str, members: str, folder: str, rounds: str = "1") -> "Session | None":
        named = members.replace(",", " ").split()
        count = int(rounds) if rounds.isdecimal() and len(rounds) < 9 else 0
        where = local_path(folder) if folder else None
        plan = way._replace(task=task, members=named, rounds=count, folder=where)
        plan = groups.checked(app.home, plan)
        if plan.folder:
            told = _("{writer} may change any file in {folder}, without asking you each time.")
            shown = words.plain(told.format(writer=plan.writer, folder=plan.folder))
            if not await app.ask(Confirm(_("Let it write?"), shown, danger=True)):
                return None
        return await groups.start(app.home, plan, app.project)

    offered, blank = await _offered(app), groups.Plan("", [])
    ways = [
        (Text(_("Answer side by side")), blank._replace(mode="side-by-side")),
        (Text(_("Discuss it, speaking in order")), blank),
        (Text(_("Discuss it, speaking as they request")), blank._replace(order="as-requested")),
    ]
    if not (chosen := await app.ask(Pick(_("How should they work?"), ways))):
        return
    way = chosen
    fields = [
        Field(_("Task"), task),
        Field(_("Members"), ", ".join(offered[: groups.MAX_MEMBERS])),
        Field(_("A folder that the first may write in"), "", _("None: all only read"), "file"),
        *[Field(_("Rounds, at most"), str(groups.ROUNDS))] * (way.mode == "discuss"),
    ]
    if session := await app.ask(Form(_("New group"), fields, start)):
        await (await app.go(SessionsPage)).reveal(session.id)


async def send(app: Shell, page: SessionsPage) -> None:
    """What Enter does in the composer. The text stays there until it has been taken."""
    text, held, report = page.composer.text, page.conversation, page.row.report
    if text.startswith("/") and commands.parse(text):
        page.composer.clear()
        await commands.run(app, text)
    elif held and held.asked:
        await _decide(app, held.chat.agent, held.asked[0])
    elif report:
        if await answer(app, report.job, text):
            page.composer.clear()
    elif held and held.working:
        app.say(_("It is still answering. {key} stops it.").format(key=words.key("session cancel")))
    elif text.strip():
        held = await opened(app, page)
        held.chat.check(text)
        page.composer.clear()
        held.working = True
        page.run_worker(held.say(text))
        await page.show_selected()


async def opened(app: Shell, page: SessionsPage) -> "Conversation":
    from circle_tui.services.talking import chat

    return page.conversation or page.hold(await chat.reopen(app.home, page.row.id or 0))


@command("session cancel", "", _("Stop the agent's turn, or the group"), needs="row")
async def cancel(app: Shell, _rest: str) -> None:
    page = await app.go(SessionsPage)
    if page.row.report:
        shown = words.plain(page.row.report.job.title)
        if await app.ask(Confirm(_("Stop this group for good?"), shown, danger=True)):
            await jobs.cancel(app.home, page.row.report.job.id)
            await app.catch_up()
    elif page.conversation:
        page.conversation.chat.cancel()


class _Permission(Reading[str]):
    """Gives the kind of the chosen option. Enter opened it, so Enter chooses nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "choose('allow_once')", _("Allow")),
        Binding("A", "choose('allow_always')", _("Always allow")),
        Binding("n", "choose('reject_once')", _("Refuse")),
        Binding("escape", "cancel", _("Later")),
    ]

    def __init__(self, agent: str, request: "Request") -> None:
        lines = [(request.title, "bold"), (request.places, ""), (request.detail, "")]
        shown = [block(words.plain(revealed(text), style)) for text, style in lines if text]
        super().__init__(_("{agent} asks for permission").format(agent=agent), shown)
        self._kinds = {"reject_once", *(option.kind for option in request.options)}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or parameters[0] in self._kinds

    def action_choose(self, kind: str) -> None:
        self.close(kind)


async def _decide(app: Shell, agent: str, asked: "Asked") -> None:
    kind = await app.ask(_Permission(agent, asked.request))
    if kind and not asked.answer.done():
        asked.answer.set_result(next((o for o in asked.request.options if o.kind == kind), None))


async def _offered(app: Shell) -> list[str]:
    from circle_tui.services.talking import agents

    if found := [a.name for a in await agents.listing(app.home) if a.offered]:
        return found
    advice = _("/agents shows which ones Circle looks for, and adds any other.")
    raise CircleError("no_agent", _("No agent was found."), advice)
