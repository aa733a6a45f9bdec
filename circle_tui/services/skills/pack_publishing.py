"""A pack's files on the Hub: putting them there, learning what is there, and fetching them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from circle_tui.checks import packs
from circle_tui.checks.packs import Blobs
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.skills.pack_status import Pack, find, usable
from circle_tui.store import packs as kept
from circle_tui.store.db import Db
from circle_tui.store.packs import Version
from circle_tui.sync import ledger

if TYPE_CHECKING:
    from circle_tui.sync.http import HubClient
    from circle_tui.sync.packs import Offer

REFRESH_SECONDS = 5


async def publish(home: Home, id: str, *, team: bool = False) -> Pack:
    """Send the version in use, for the person's own devices or for the whole team."""
    from circle_tui.sync import packs as remote

    version, bundle = await home.store.read(_bundled, id)
    async with _hub(home) as hub:
        await remote.publish(hub, bundle, "team" if team else "own")
    audience = "team" if team else version.audience or "own"
    await home.store.write(kept.note, version.manifest, audience=audience)
    return await home.store.read(find, id)


async def unpublish(home: Home, id: str, *, team: bool = False) -> None:
    """Take every version off the Hub. Copies that were installed stay."""
    from circle_tui.sync import calls

    async with _hub(home) as hub:
        await calls.put(hub, {"pack_withdraw": {"pack": id, "audience": "team" if team else "own"}})
    await refresh(home)


async def assign(home: Home, id: str, member: str, *, assigned: bool = True) -> list[str]:
    """Let a member run a team workflow on the Hub, or stop that. Returns all who now may."""
    from circle_tui.services.remote.sharing import member_named
    from circle_tui.sync import calls
    from circle_tui.sync import packs as remote
    from circle_tui.sync.team_replies import Team

    async with _hub(home) as hub:
        person = member_named((await calls.get(hub, Team, "team", team={})).members, member)
        return await remote.assign(hub, id, person.id, assigned)


async def refresh(home: Home) -> CircleError | None:
    """Learn what is published. Returns why that failed, if it did: what was known then stands."""
    offers: list[Offer] = []
    if await home.store.read(ledger.binding):
        from circle_tui.sync import packs as remote

        known = await home.store.read(kept.published)
        try:
            async with asyncio.timeout(REFRESH_SECONDS), _hub(home) as hub:
                offers = await remote.offers(hub, list(known))
        except TimeoutError:
            return CircleError("offline", _("The Hub did not say in time what is published."))
        except CircleError as error:
            if error.code != "no_packs":
                return error
    await home.store.write(_remember, offers)
    return None


async def fetch(home: Home, version: Version) -> Blobs:
    """The files, checked as if they were being added. Nothing is stored."""
    from circle_tui.sync import packs as remote

    async with _hub(home) as hub:
        bundle = await remote.fetch(hub, version.digest)
    if bundle is None:
        message = _("{id} {version} is manifest only: its files are not on the Hub.")
        raise CircleError(
            "manifest_only",
            message.format(id=version.manifest["id"], version=version.number),
            _("Run `circle pack publish` on the device that has them."),
        )
    return (await asyncio.to_thread(packs.accept, bundle, version.digest))[1]


@asynccontextmanager
async def _hub(home: Home) -> "AsyncIterator[HubClient]":
    from circle_tui.format.wire import PACK_FILES
    from circle_tui.services.remote.asking import asking

    async with asking(home) as (_binding, hub):
        if PACK_FILES not in hub.capabilities:
            message = _("This Hub syncs a pack's manifest only, and stores no files.")
            raise CircleError("no_packs", message, _("Add the folder on each device."))
        yield hub


def _bundled(db: Db, id: str) -> tuple[Version, bytes]:
    version = usable(find(db, id), "available", "disabled").chosen
    blobs = kept.blobs(db, version.manifest)
    packs.unpack(version.manifest, blobs)
    return version, packs.bundle(version.manifest, blobs)


def _remember(db: Db, offers: "list[Offer]") -> None:
    before = kept.published(db)
    for offer in offers:
        old = before.pop(offer.digest, None)
        facts: dict[str, Any] = {
            "audience": offer.audience,
            "owner": None if offer.mine else offer.owner.name,
        }
        if old is None:
            with suppress(CircleError):  # one bad manifest does not hide the others
                manifest = packs.checked_manifest(offer.manifest)
                if packs.digest_of(manifest) == offer.digest:
                    kept.note(db, manifest, **facts)
        elif old._replace(**facts) != old:
            kept.note(db, old.manifest, **facts)
    for gone in before.values():
        kept.note(db, gone.manifest, audience=None, owner=gone.owner if gone.held else None)
