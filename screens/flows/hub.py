"""Connecting to a Hub, signing in, and choosing whether it keeps a copy."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.browser import InBrowser
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.progress import asked
from circle_tui.screens.dialogs.questions import Confirm, Danger, Notice
from circle_tui.screens.flows.sync import bound
from circle_tui.screens.pages.sync import SyncPage
from circle_tui.screens.shell import Shell
from circle_tui.services.home import Home
from circle_tui.services.remote import signin, sync

if TYPE_CHECKING:
    from circle_tui.services.remote.modes import Impact, Offer, Purge


@command("knowledge connect", _("[URL]"), _("Connect this home to a Hub"))
async def connect(app: Shell, url: str) -> None:
    async def bind(url: str, token: str, device: str) -> str | None:
        if token:
            return await _agree(app, await asked(app, signin.probe(app.home, url, token, device)))
        return await _agree(app, await _in_browser(app, signin.begin(app.home, url, device)))

    now = await sync.status(app.home)
    fields = [
        Field(_("The Hub's address"), url or now.url or "", "https://hub.example.com"),
        _token_field(),
        Field(_("Name of this device"), now.device or "", _("Its host name")),
    ]
    await _sign_in(app, _("Connect to a Hub"), fields, bind)


@command("knowledge login", "", _("Sign in to the Hub again"), needs="hub")
async def login(app: Shell, _rest: str) -> None:
    async def again(token: str) -> str | None:
        if token:
            return await _agree(app, await asked(app, signin.probe_again(app.home, token)))
        return await _agree(app, await _in_browser(app, signin.begin_again(app.home)))

    heading = _("Sign in to {url}").format(url=await bound(app))
    await _sign_in(app, heading, [_token_field()], again)


@command("knowledge disconnect", "", _("Stop syncing; both copies stay"), needs="hub")
async def disconnect(app: Shell, _rest: str) -> None:
    told = _("This home stops syncing with {url} and forgets its sign-in. Both copies stay.")
    if await app.ask(Confirm(_("Disconnect?"), words.plain(told.format(url=await bound(app))))):
        notice = await asked(app, signin.disconnect(app.home))
        await app.catch_up()
        if notice:
            await app.ask(Notice(_("Disconnected"), words.plain(notice)))


@command("knowledge mode", "[hub|local]", _("Choose whether the Hub keeps a copy"), needs="hub")
async def mode(app: Shell, wanted: str) -> None:
    from circle_tui.services.remote import modes

    if wanted not in ("", "hub", "local"):
        raise CircleError("usage", _("The modes are `hub` and `local`."))
    await bound(app)
    if not (standing := await asked(app, modes.current(app.home))):
        return
    wanted = wanted or ("local" if standing.agreed else "hub")
    if wanted == "local" and standing.mode == "hub":
        if purged := await purge(app, modes.impact):
            await app.ask(Notice(_("Local only"), words.plain(purged.description)))
    elif wanted == "hub" and not standing.agreed:
        if offer := await asked(app, modes.offer(app.home)):
            await _go_hub(app, offer)
    else:
        app.say(standing.label)
    await app.catch_up()


async def _go_hub(app: Shell, offer: "Offer") -> None:
    from circle_tui.services.remote import adopting, modes

    async def compared() -> list[adopting.Adoption | None]:
        return [await adopting.plan(app.home, offer)]

    if not (found := await asked(app, compared())):
        return
    if adoption := found[0]:
        keep = _("To upload them again instead, run `circle sync mode hub --keep`.")
        told = words.plain(f"{adoption.description}\n{keep}")
        if await app.ask(Danger(_("Adopt the Hub's copy?"), told)):
            await app.drafts.flush()
            remains = await adopting.adopt(app.home, adoption)
            await app.catch_up()
            await app.ask(Notice(_("Erased."), words.plain(remains)))
    elif await app.ask(Confirm(_("Upload this home?"), words.plain(offer.description))):
        await asked(app, modes.go_hub(app.home, offer))


async def purge(
    app: Shell, look: "Callable[[Home], Coroutine[Any, Any, Impact]]"
) -> "Purge | None":
    """Have the Hub erase its copy, once the person has agreed to what `look` finds."""
    from circle_tui.services.remote import modes

    purge, changed = None, ""
    while not purge:
        if not (impact := await asked(app, look(app.home))):
            return None
        told = Text.assemble((changed, "warn"), words.plain(impact.description))
        if not await app.ask(Danger(_("Erase the Hub's copy?"), told)):
            return None
        try:
            purge = await modes.go_local(app.home, impact)
        except CircleError as error:
            if error.code != "stale":
                raise
            changed = _("The Hub has changed since you looked, so nothing was erased yet.\n")
    waiting = purge
    if waiting.url:
        how = _("Nothing is erased yet. Confirm it within ten minutes, on the Hub's own page:")
        dialog = InBrowser(
            _("Confirm on the Hub"), how, waiting.url, lambda: modes.wait(app.home, waiting)
        )
        purge = await dialog.result(app)
    await app.catch_up()
    return purge


def _token_field() -> Field:
    return Field(_("Token"), hint=_("Leave it empty to sign in through the browser"), secret=True)


async def _sign_in(
    app: Shell, heading: str, fields: list[Field], bind: Callable[..., Awaitable[str | None]]
) -> None:
    notice = await app.ask(Form(heading, fields, bind))
    if notice is not None:
        await app.go(SyncPage)
        await app.catch_up()
    if notice:
        await app.ask(Notice(_("Connected"), words.plain(notice)))


async def _in_browser(
    app: Shell, beginning: Coroutine[Any, Any, signin.SignIn]
) -> signin.Offer | None:
    if not (begun := await asked(app, beginning)):
        return None
    try:
        told = _("Go on in your browser, at:") if begun.open_browser() else _("Open this address:")
        return await InBrowser(_("Sign in"), told, begun.address, begun.wait, begun.paste).result(
            app
        )
    finally:
        await begun.close()


async def _agree(app: Shell, offer: signin.Offer | None) -> str | None:
    """Connects after a yes, and gives its notice."""
    if offer is None:
        return None
    if offer.resumes or await app.ask(Confirm(_("Connect?"), words.plain(offer.description))):
        return await signin.connect(app.home, offer)
    await asked(app, signin.decline(app.home, offer))
    return None
