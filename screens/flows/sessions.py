"""Finding a session, and what is done with one afterwards."""

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.completion import local_path
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.questions import Danger
from circle_tui.screens.flows.chatting import begin, opened
from circle_tui.screens.flows.common import reveal_any
from circle_tui.screens.flows.learning import switched_on
from circle_tui.screens.flows.recall import ask_state, show_handoff
from circle_tui.screens.pages.activity import ActivityPage
from circle_tui.screens.pages.sessions import SessionsPage
from circle_tui.screens.shell import Shell
from circle_tui.services.background import jobs, learning
from circle_tui.services.talking import sessions
from circle_tui.services.talking.sessions import Session


@command("session list", "", _("See your chats and groups"))
async def list_(app: Shell, _rest: str) -> None:
    await app.go(SessionsPage)


@command("session asking", "", _("Go to the session or job that needs you"))
async def asking(app: Shell, _rest: str) -> None:
    # A permission comes first, since an agent is kept waiting for it.
    ids = [held.id for held in app.conversations.values() if held.asked]
    questions = await jobs.questions(app.home)
    ids += [job.given["session"] for job in questions if job.kind == "group"]
    if ids and (id := ids[0]):
        await sessions.archive(app.home, id, False)
        await (await app.go(SessionsPage)).reveal(id)
    elif questions:
        page = await app.go(ActivityPage)
        await page.items.find(questions[0].id)
        await page.show_selected()
    else:
        app.say(_("Nothing needs you."))


@command("session search", _("[WORDS]"), _("Find a session by what was said in it"))
async def search(app: Shell, query: str) -> None:
    page = await app.go(SessionsPage)
    page.action_back()
    page.query_box.value = query
    page.set_focus(page.items if query else page.query_box)


@command("recap", _("[FILE]"), _("Propose entries from a session or a transcript"), "file")
async def recap_(app: Shell, file: str) -> None:
    from circle_tui.services.background import recap

    session = None if file else _selected(app)[1]
    if await switched_on(app):
        if session:
            await recap.request(app.home, session.id)
        else:
            await recap.request_file(app.home, local_path(file))
        app.say(_("Recapping in the background. What it finds will wait in Review."))


@command("handoff", _("[STATE]"), _("Assemble what a fresh session needs"))
async def hand_off(app: Shell, state: str) -> None:
    from circle_tui.services.briefing import handoff

    page = app.page
    if not (isinstance(page, SessionsPage) and page.row.session and not page.row.report):
        made = await ask_state(app, state, lambda s: handoff.assemble(app.home, app.project, s))
        return await show_handoff(app, made.text) if made else None
    chat = (await opened(app, page)).chat
    if made := await ask_state(app, state, chat.handoff):
        await begin(app, chat.agent, made.text, chat.folder)
        app.say(_("Enter sends the handoff to a fresh chat."))


@command("session trace", "", _("See the entries that a session used and produced"), needs="row")
async def trace(app: Shell, _rest: str) -> None:
    found = await learning.trace(app.home, _selected(app)[1].id)
    choices = [
        (words.dotted(how, words.titled(item)), item)
        for how, items in [(_("used"), found.used), (_("produced"), found.produced)]
        for item in items
    ]
    waiting = _("{n:,} more were proposed and are not approved.").format(n=found.unapproved)
    app.say(waiting if found.unapproved else _("It used no entry.") * (not choices))
    if choices:
        await reveal_any(app, await app.ask(Pick(_("Entries of this session"), choices)))


@command("session copy", "", _("Copy the latest reply"), needs="row")
async def copy(app: Shell, _rest: str) -> None:
    replies = [each.text for each in _selected(app)[0].messages if each.role == "agent"]
    if replies:
        app.copy_to_clipboard(replies[-1])
    app.say(_("Copied the latest reply") if replies else _("There is no reply yet."))


@command("session archive", "", _("Put a session away, or take it out again"), needs="row")
async def archive(app: Shell, _rest: str) -> None:
    page, session = _selected(app)
    await _let_go(page, session)
    await sessions.archive(app.home, session.id, not session.archived)
    if not session.archived:
        app.say(_("Archived. A search still finds it."))
    await app.catch_up()


@command("session delete", "", _("Delete a session for good"), needs="row")
async def delete(app: Shell, _rest: str) -> None:
    page, session = _selected(app)
    shown = words.plain(session.title) + Text("\n\n" + _("Its approved entries stay."), "muted")
    if await app.ask(Danger(_("Delete this session?"), shown)):
        await _let_go(page, session)
        await sessions.delete(app.home, session.id)
        page.composer.clear()
        await app.catch_up()


def _selected(app: Shell) -> tuple[SessionsPage, Session]:
    if isinstance(app.page, SessionsPage) and app.page.row.session:
        return app.page, app.page.row.session
    raise CircleError(
        "nothing_selected", _("No session is selected."), _("Choose one in Sessions.")
    )


async def _let_go(page: SessionsPage, session: Session) -> None:
    from circle_tui.services.talking import agents

    if held := page.conversations.get(session.id):
        if held.working:
            raise agents.still_answering()
        await page.conversations.pop(session.id).chat.close()
