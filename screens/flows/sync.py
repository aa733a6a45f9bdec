"""Syncing, and going to a conflict."""

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.progress import with_progress
from circle_tui.screens.dialogs.questions import Notice
from circle_tui.screens.flows.common import subject
from circle_tui.screens.pages.conflicts import ConflictsPage
from circle_tui.screens.pages.sync import SyncPage
from circle_tui.screens.shell import Shell
from circle_tui.services.knowledge import conflicts
from circle_tui.services.remote import sync


@command("knowledge conflicts", "", _("See what is in conflict"))
async def conflicts_(app: Shell, _rest: str) -> None:
    await app.go(ConflictsPage)


@command("knowledge resolve", _("[PATH]"), _("Settle a conflict"), "item")
async def resolve(app: Shell, ref: str) -> None:
    item = (
        (await conflicts.get(app.home, (await subject(app, ref)).id)).item if ref else app.selected
    )
    page = await app.go(ConflictsPage)
    if item and await page.items.find(item.id):
        await page.show_selected()
        page.read()


@command("knowledge status", "", _("See how sync stands"))
async def status(app: Shell, _rest: str) -> None:
    await app.go(SyncPage)


@command("knowledge sync", "", _("Sync now"), needs="hub")
async def sync_now(app: Shell, _rest: str) -> None:
    await bound(app)
    outcome = await with_progress(
        app,
        _("Syncing"),
        lambda progress: sync.sync(app.home, lambda _way, done, known: progress(done, known)),
    )
    await app.catch_up()
    if outcome and outcome.status.problem:
        raise CircleError(outcome.status.state, outcome.status.problem, outcome.status.next)
    if outcome:
        app.say(_("{sent:,} sent, {received:,} received").format_map(outcome._asdict()))
    if outcome and outcome.notices:
        await app.ask(Notice(_("Synced"), words.plain("\n".join(outcome.notices))))


async def bound(app: Shell) -> str:
    if url := (await sync.status(app.home)).url:
        return url
    raise CircleError("unbound", _("No Hub is connected."), _("Use /knowledge connect."))
