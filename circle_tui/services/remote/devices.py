"""The account's devices, from a Hub that lists them."""

from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.services.home import Home, reads
from circle_tui.store.db import Db
from circle_tui.sync import ledger


class Device(NamedTuple):
    """`last_seen` is when it last sent or fetched a change, by the Hub's clock."""

    name: str
    last_seen: float
    is_this: bool


class Devices(NamedTuple):
    """`listed` is newest first, or None if no Hub has told. Unless `fresh`, it is an old answer."""

    listed: list[Device] | None
    fresh: bool = False


@reads
def last_known(db: Db) -> Devices:
    """From the store alone: it asks the Hub nothing."""
    binding, kept = ledger.binding(db), db.fact("devices")
    if not (binding and kept and kept["client_id"] == binding.client_id):
        return Devices(None)
    return Devices([Device(name, at, name == binding.device) for name, at in kept["seen"]])


async def devices(home: Home) -> Devices:
    """When the Hub cannot be asked, its last answer. `Devices(None, True)`: it lists none."""
    from circle_tui.format import wire
    from circle_tui.services.remote.asking import asking

    try:
        async with asking(home) as (binding, hub):
            if "devices" not in hub.capabilities:
                return Devices(None, fresh=True)
            told = await hub.call(wire.Devices, "devices")
    except CircleError:  # the sync status says what is wrong
        return await last_known(home)
    seen = [[device.name, device.last_seen_at.timestamp()] for device in told.devices]
    answer = {"client_id": binding.client_id, "seen": seen}
    if await home.store.read(Db.fact, "devices") != answer:
        await home.store.write(Db.set_fact, "devices", answer)
    return (await last_known(home))._replace(fresh=True)
