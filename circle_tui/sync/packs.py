"""A Hub's `pack-files` capability."""

from typing import Any, Literal

from circle_tui.checks.packs import MAX_BUNDLE_BYTES
from circle_tui.format import wire
from circle_tui.format.objects import decode_base64
from circle_tui.i18n import _
from circle_tui.sync import calls
from circle_tui.sync.http import HubClient, Refused
from circle_tui.sync.team_replies import Person

MAX_KNOWN = 10_000  # digests that fit in one call
MAX_PARTS = 100


class Offer(wire.Reply):
    digest: str
    audience: Literal["own", "team"]
    owner: Person
    mine: bool
    manifest: dict[str, Any] | None = None


class _Offers(wire.Reply):
    packs: list[Offer]
    next: str | None = None


class _Part(wire.Reply):
    bytes_base64: str
    more: bool


class _Assigned(wire.Reply):
    members: list[Person]


async def publish(hub: HubClient, bundle: bytes, audience: str) -> None:
    url, headers = hub.url + wire.PACKS, {"Content-Type": "application/octet-stream"}
    await hub.signed(
        wire.Reply, "POST", url, headers, content=bundle, params={"audience": audience}
    )


async def fetch(hub: HubClient, digest: str) -> bytes | None:
    """None when the Hub has no such version for this account."""
    bundle, url = bytearray(), f"{hub.url}{wire.PACKS}/{digest}"
    for n in range(MAX_PARTS):
        try:
            part = await hub.signed(_Part, "GET", url, {}, params={"part": n})
        except Refused as refused:
            if refused.status == 404:
                return None
            raise
        bundle += decode_base64(part.bytes_base64)
        if len(bundle) > MAX_BUNDLE_BYTES:
            break
        if not part.more:
            return bytes(bundle)
    raise hub.unreachable(_("it sends more than a pack can hold"))


async def offers(hub: HubClient, known: list[str]) -> list[Offer]:
    found: list[Offer] = []
    asked: dict[str, Any] = {"known": known[:MAX_KNOWN]}
    while True:
        page = await calls.get(hub, _Offers, None, packs=asked)
        found += page.packs
        if not page.next:
            return found
        asked["cursor"] = page.next


async def assign(hub: HubClient, pack: str, to: str, assigned: bool) -> list[str]:
    result = await calls.put(hub, {"pack_assign": {"pack": pack, "to": to, "assigned": assigned}})
    return [each.name for each in calls.shaped(hub, _Assigned, result.get("pack_assign")).members]
