"""Sharing, and tending the team's knowledge. Each act is shown, and done only after a yes."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.progress import asked, sent
from circle_tui.screens.dialogs.questions import Confirm, act_blocks
from circle_tui.screens.flows import hub
from circle_tui.screens.flows.common import subject
from circle_tui.screens.flows.sync import bound
from circle_tui.screens.pages.knowledge import KnowledgePage
from circle_tui.screens.pages.memory import MemoryPage
from circle_tui.screens.pages.review import ReviewPage
from circle_tui.screens.pages.scoped import ScopedPage
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.places import SHARED, TEAM, Place
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.remote import acts
from circle_tui.services.remote.acts import Act

if TYPE_CHECKING:
    from circle_tui.services.remote.team import Dispute, Remote


@command("knowledge team", "", _("Browse the team's knowledge"), needs="hub")
async def team_knowledge(app: Shell, _rest: str) -> None:
    await _go(app, KnowledgePage, TEAM)


@command("knowledge shared", "", _("Browse the folders that others opened to you"), needs="hub")
async def shared_knowledge(app: Shell, _rest: str) -> None:
    await _go(app, KnowledgePage, SHARED)


@command("memory team", "", _("See the memory that the whole team loads"), needs="hub")
async def team_memory(app: Shell, _rest: str) -> None:
    await _go(app, MemoryPage, TEAM)


@command("inbox", "", _("Fetch rulings, policies and advice from the Hub"), needs="hub")
async def inbox_(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import inbox

    await bound(app)
    if (n := await asked(app, inbox.fetch(app.home))) is not None:
        await app.go(ReviewPage)
        await app.catch_up()
        told = ngettext("{n:,} new message", "{n:,} new messages", n).format(n=n)
        app.say(told if n else _("Nothing new."))


@command("knowledge share", _("[PATH]"), _("Share an entry or memory, or open a folder"), "item")
async def share(app: Shell, ref: str) -> None:
    from circle_tui.services.remote import sharing

    await bound(app)
    item = await subject(app, ref)
    try:
        await sharing.ready(app.home, item.id, "entry", "memory", "folder")
        if item.kind == "folder":
            await _open_or_close(app, item)
        else:
            await _plan_and_do(app, sharing.share(app.home, item.id))
    except CircleError as error:
        if error.code not in sharing.LOCAL_ONLY:
            raise
        if await app.ask(Confirm(_("Go to the mode switch?"), words.plain(error.message))):
            await hub.mode(app, "hub")


@command("team edit", "", _("Change the statement of a team entry that you hold"), needs="row")
async def edit(app: Shell, _rest: str) -> None:
    from circle_tui.screens.dialogs.editor import Editor
    from circle_tui.services.knowledge import edits
    from circle_tui.services.remote import tending

    async def save(_name: str, text: str | bytes) -> bool | None:
        return await _do(app, tending.edit(held, statement=edits.as_text(text)))

    if await _holds(app, held := _selected(app)):
        await app.ask(Editor(_("Edit the team's entry"), held.text, save))


@command("team terms", "", _("Change its scope and confidence, or confirm it"), needs="row")
async def terms(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import tending

    async def save(scope: str, confidence: str) -> bool | None:
        return await _do(app, tending.edit(held, scope=scope, confidence=confidence.lower()))

    if await _holds(app, held := _selected(app)) and held.entry:
        fields = [
            Field(_("Scope"), held.entry.scope or "", _("Where it holds")),
            Field(_("Confidence"), held.entry.confidence or "", "low, medium, high"),
        ]
        await app.ask(Form(_("Scope and confidence"), fields, save))


@command("team withdraw", "", _("Take back what you hold in the team"), needs="row")
async def withdraw(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import tending

    if await _holds(app, held := _selected(app)):
        await _do(app, tending.withdraw(held), danger=True)


@command("team mark", "", _("Mark a team entry for a dispute"), needs="row")
async def mark(app: Shell, _rest: str) -> None:
    _selected(app)
    _page(app).remote.mark()


@command("team dispute", "", _("Say that the marked entries disagree"), needs="row")
async def dispute(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import tending

    view = _page(app).remote
    if len(over := list(view.marked.values())) < 2:
        message = _("A dispute is over two or more team entries.")
        how = _("Mark them with {key} first.").format(key=words.key("team mark"))
        raise CircleError("usage", message, how)
    fields = [Field(_("How do they disagree?"))]
    if await app.ask(Form(_("Dispute"), fields, lambda why: _do(app, tending.dispute(over, why)))):
        view.marked.clear()
        view.items.refresh()


async def pick_dispute(app: Shell) -> "Dispute | None":
    """For an admin: that of the selected entry, or else any."""
    from circle_tui.services.remote import team, tending

    async def open_to_ruling() -> list[team.Dispute]:
        await tending.check_admin(app.home)
        return await team.disputes(app.home)

    await bound(app)
    if (found := await asked(app, open_to_ruling())) is None:
        return None
    here = app.page.remote.items.current if isinstance(app.page, ScopedPage) else None
    its = {each.id for each in here.entry.disputes} if here and here.entry else set()
    if not (found := [each for each in found if each.id in its] or found):
        app.say(_("Nothing is disputed."))
        return None
    listed = [(words.dotted(words.line(each.reason), each.by.name), each) for each in found]
    return found[0] if len(its) == len(found) == 1 else await app.ask(Pick(_("Disputes"), listed))


@command("team rule", "", _("As an admin, rule on a dispute"), needs="hub")
async def rule(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import tending

    if not (on := await pick_dispute(app)):
        return
    choices: list[tuple[Text, tuple[str, str | None]]] = [
        (Text(tending.OUTCOMES[outcome]), (outcome, None))
        for outcome in ("both_stand", "unresolved")
    ]
    choices[1:1] = [
        (words.line(_("Superseded: {}").format(entry.statement)), ("superseded", entry.id))
        for entry in on.entries
    ]
    heading = _("Rule on “{reason}”").format(reason=on.reason)
    if chosen := await app.ask(Pick(heading, choices)):
        fields = [Field(_("A note for the holders"), hint=_("optional"))]
        await app.ask(
            Form(_("Your ruling"), fields, lambda note: _do(app, tending.ruling(on, *chosen, note)))
        )


@command("team policy", "", _("As an admin, send a policy to the holders"), needs="hub")
async def policy(app: Shell, _rest: str) -> None:
    from circle_tui.services.remote import tending

    async def send(text: str, folder: str) -> bool | None:
        return await _do(app, tending.policy(app.home, text, folder))

    await bound(app)
    if await _passes(app, tending.check_admin(app.home)):
        fields = [Field(_("The policy")), Field(_("To those who hold entries under"), "/")]
        await app.ask(Form(_("A team policy"), fields, send))


async def _go(app: Shell, page: type[ScopedPage], place: Place) -> None:
    await bound(app)
    await (await app.go(page)).go_to_scope(place)


async def _open_or_close(app: Shell, folder: Item) -> None:
    from circle_tui.services.remote import sharing, team

    if not (now := await asked(app, team.standing(app.home))):
        return
    readers = [grant.to and grant.to.name for grant in now.grants if grant.folder == folder.id]
    choices = []
    for name in [*(member.name for member in now.members if member.id != now.me.id), None]:
        told = _("● Close it to {whom}") if name in readers else _("○ Open it to {whom}")
        choices.append((words.line(told.format(whom=name or _("everyone"))), [name]))
    if chosen := await app.ask(Pick(_("Who can read {path}").format(path=folder.path), choices)):
        [to] = chosen
        await _plan_and_do(app, sharing.grant(app.home, folder.id, to, open=to not in readers))


def _page(app: Shell) -> ScopedPage:
    if isinstance(app.page, ScopedPage) and app.page.remote.scope == "team":
        return app.page
    raise CircleError("usage", _("This works in the Team scope."), _("Use /knowledge team."))


def _selected(app: Shell) -> "Remote":
    if current := _page(app).remote.items.current:
        return current
    raise CircleError("nothing_selected", _("Nothing is selected."))


async def _holds(app: Shell, held: "Remote") -> bool:
    from circle_tui.services.remote import tending

    return await _passes(app, tending.check_holder(app.home, held))


async def _passes(app: Shell, check: Coroutine[Any, Any, None]) -> bool:
    """False if the person would not wait for it."""

    async def passed() -> bool:
        await check
        return True

    return bool(await asked(app, passed()))


async def _plan_and_do(app: Shell, planning: Coroutine[Any, Any, Act]) -> None:
    if act := await asked(app, planning):
        await _do(app, act)


async def _do(app: Shell, act: Act, *, danger: bool = False) -> bool | None:
    """None if the person said no, so that a form keeps what was typed."""
    if not await app.ask(Confirm(act.question, act_blocks(act), danger=danger)):
        return None
    try:
        await sent(app, acts.perform(app.home, act))
    finally:
        await app.page.load()  # also after a refusal, which may be about a newer version
    app.say(act.done)
    return True
