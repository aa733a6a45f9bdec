"""Connecting, syncing, and going to a conflict."""

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.progress import with_progress
from circle_tui.screens.dialogs.questions import Confirm, Notice
from circle_tui.screens.flows.common import subject
from circle_tui.screens.pages.conflicts import ConflictsPage
from circle_tui.screens.pages.sync import SyncPage
from circle_tui.screens.shell import Shell
from circle_tui.services import conflicts, sync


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


@command("knowledge status", "", _("See how sync stands"))
async def status(app: Shell, _rest: str) -> None:
    await app.go(SyncPage)


@command("knowledge sync", "", _("Sync now"))
async def sync_now(app: Shell, _rest: str) -> None:
    await _bound(app)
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


@command("knowledge connect", _("[URL]"), _("Connect this home to a Hub"))
async def connect(app: Shell, url: str) -> None:
    async def bind(url: str, token: str, device: str) -> str | None:
        offer = await with_progress(
            app, _("Asking the Hub"), lambda _progress: sync.probe(app.home, url, token, device)
        )
        if offer is None:
            return None
        if await app.ask(Confirm(_("Connect?"), words.plain(offer.description))):
            return await sync.connect(app.home, offer)
        return None

    now = await sync.status(app.home)
    fields = [
        Field(_("The Hub's address"), url or now.url or "", "https://hub.example.com"),
        Field(_("Token"), hint=_("From `circle hub user add`"), secret=True),
        Field(_("Name of this device"), now.device or "", _("Its host name")),
    ]
    notice = await app.ask(Form(_("Connect to a Hub"), fields, bind))
    if notice is not None:
        await app.catch_up()
        await app.go(SyncPage)
    if notice:
        await app.ask(Notice(_("Connected"), words.plain(notice)))


@command("knowledge disconnect", "", _("Stop syncing; both copies stay"))
async def disconnect(app: Shell, _rest: str) -> None:
    told = _("This home stops syncing with {url} and forgets its token. Both copies stay.")
    if await app.ask(Confirm(_("Disconnect?"), words.plain(told.format(url=await _bound(app))))):
        await sync.disconnect(app.home)
        await app.catch_up()


async def _bound(app: Shell) -> str:
    if url := (await sync.status(app.home)).url:
        return url
    raise CircleError("unbound", _("No Hub is connected."), _("Use /knowledge connect."))
