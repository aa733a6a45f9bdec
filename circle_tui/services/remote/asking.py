"""Asking the bound Hub something, outside a sync."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.sync import ledger
from circle_tui.sync.cycle import client_for
from circle_tui.sync.http import HubClient
from circle_tui.sync.ledger import Binding


def unbound() -> CircleError:
    message = _("This home is not connected to a Hub.")
    return CircleError("unbound", message, _("Run `circle connect URL`."))


@asynccontextmanager
async def asking(home: Home, *, discover: bool = True) -> AsyncIterator[tuple[Binding, HubClient]]:
    binding = await home.store.read(ledger.binding)
    if binding is None:
        raise unbound()
    async with aclosing(await client_for(home.store, home.tokens, binding, home.world)) as hub:
        if hub.identity != binding.credential:  # or a purge could hit another account
            message = _("This is not the token that this home was connected with.")
            raise CircleError(
                "other_token", message, _("Unset CIRCLE_TOKEN, or run `circle login`.")
            )
        if discover:
            await hub.discover()
        yield binding, hub
