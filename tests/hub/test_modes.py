import random
from contextlib import closing

import pytest

from circle_tui.format import wire
from circle_tui.format.objects import blob
from circle_tui.hub import database, purge, schema
from circle_tui.hub.settings import CAPABILITIES, PURGE_CONFIRMATION
from tests.hub.purging import browser, confirm, set_password
from tests.hub.support import entry, folder, memory, new_id, note, ok, refusal

STALE = 409, "SYNC_VERSION_CONFLICT"
LOCAL = 409, "SYNC_MODE_LOCAL"
ABSENT = 404, "SOURCE_UNAVAILABLE"
INVALID = 422, "SYNC_OBJECT_INVALID"
BUSY = 503, "SOURCE_RETRYABLE"
UNCONFIRMED = 403, "SYNC_PURGE_CONFIRMATION_REQUIRED"


@pytest.fixture
def unasked(site):
    site.restart(capabilities=CAPABILITIES - {PURGE_CONFIRMATION})


async def impact(device, mode="local"):
    return ok(await device.http.post("/mode/check", json={"mode": mode}))


async def request(device, mode):
    told = await impact(device, mode)
    return {
        "epoch": (await device.state())["epoch"],
        "operation_id": new_id(),
        "mode": mode,
        "expected_state": told["expected_state"],
        "check": told["check"] if mode == "local" else None,
        "confirm_purge": mode == "local",
    }


def send(device, body):
    return device.http.post("/mode", json=body)


async def switch(device, mode):
    return await send(device, await request(device, mode))


async def test_the_impact_is_what_would_be_erased(device, root):
    state, told = await device.state(), await impact(device)
    assert told == {
        "check": told["check"],
        "expected_state": state["state_version"],
        "mode": "local",
        "personal_bytes": state["used_bytes"],
        "directory_grants": 0,
        "pending_shares": 0,
        "team_copies_preserved": True,
    }
    assert (await impact(device, "hub"))["personal_bytes"] == 0
    assert refusal(await device.http.post("/mode/check", json={"mode": "off"})) == INVALID


async def test_local_keeps_the_epoch_and_serves_only_state_and_modes(site, unasked, device, root):
    ok(await device.upload(blob(b"a"), operation_id="upload"))
    before, body = await device.state(), await request(device, "local")
    reply = ok(await send(device, body))
    state, receipt = reply["state"], reply["receipt"]
    assert state == await device.state()
    empty = {"snapshot": None, "last_synced_at": None, "used_bytes": 0, "status": "idle"}
    assert state == before | empty | {"mode": "local", "state_version": receipt["state_version"]}
    assert receipt["previous_state"] == before["state_version"] != receipt["state_version"]
    assert receipt["request"] == wire.request_hash("mode", None, body)

    registering = device.http.post("/clients", json={"client_id": new_id(), "name": "n"})
    listing = device.get(f"/sessions/{device.session}/inventory")
    for asked in [registering, listing, device.open(), device.download(root), device.abort()]:
        assert refusal(await asked) == LOCAL
    assert refusal(await device.upload(root)) == refusal(await device.commit(root.id)) == LOCAL
    assert refusal(await device.get("/operations/upload")) == ABSENT
    assert ok(await device.get(f"/operations/{body['operation_id']}")) == reply
    assert ok(await send(device, body)) == reply
    assert refusal(await send(device, body | {"mode": "hub"})) == (422, "IDEMPOTENCY_MISMATCH")


async def test_going_back_begins_an_empty_epoch(site, unasked, device, root):
    going_local = await request(device, "local")
    ok(await send(device, going_local))
    body = await request(device, "hub")
    assert refusal(await device.get(f"/operations/{body['operation_id']}")) == ABSENT
    assert refusal(await send(device, body | {"confirm_purge": True})) == INVALID
    reply = ok(await send(device, body))
    state = reply["state"]
    assert reply["receipt"]["epoch"] == device.epoch != state["epoch"]
    assert (state["mode"], state["snapshot"], state["used_bytes"]) == ("hub", None, 0)
    assert ok(await device.get(f"/operations/{body['operation_id']}")) == reply
    assert ok(await send(device, body)) == reply
    for asked in [device.open(), send(device, body | {"operation_id": "another"})]:
        assert refusal(await asked) == (409, "SYNC_EPOCH_CHANGED")
    device.epoch = state["epoch"]
    assert refusal(await device.open()) == refusal(await device.download(root)) == ABSENT

    again = await site.device()
    assert await again.missing(root) == [root.id]
    ok(await again.save(root))
    ok(await send(device, going_local))  # a late repeat, which erases nothing
    assert (await again.state())["snapshot"] == again.snapshot


async def test_the_current_mode_gives_only_a_receipt(site):
    device = await site.device()
    before = await device.state()
    after = ok(await switch(device, "hub"))["state"]
    assert before["never_synced"] and not after["never_synced"]
    assert after["state_version"] == before["state_version"]
    ok(await device.upload(blob(b"a")))


async def test_a_purge_needs_a_fresh_check_and_a_yes(unasked, device, root):
    for meanwhile in [device.open, lambda: device.upload(blob(b"a")), lambda: device.save(root)]:
        body = await request(device, "local")
        ok(await meanwhile())
        response = await send(device, body)
        assert refusal(response) == STALE and response.json()["state"]["mode"] == "hub"
    body = await request(device, "local")
    for wrong in [{"confirm_purge": False}, {"check": None}, {"confirm_purge": 1}]:
        assert refusal(await send(device, body | wrong)) == INVALID
    assert ok(await device.download(root))["missing"] == []


async def test_a_full_space_can_be_purged(site, device, root):
    site.restart(capacity_bytes=1, capabilities=frozenset())
    assert ok(await switch(device, "local"))["state"]["used_bytes"] == 0


async def test_no_byte_of_a_purged_space_stays_in_the_data_folder(site, unasked, on_disk):
    """Two accounts' rows share pages, so that erasing moves the one's about among the other's."""
    chance, saved = random.Random(1), {}
    devices = {name: await site.device(name, f"{name}-laptop") for name in ("erased", "kept")}
    roots = {name: folder() for name in devices}
    for n in range(25):
        for name, device in devices.items():
            place = folder(f"{name}-folder-{n}", roots[name])
            lengths = chance.choices([1, 5, 20, 60, 900], k=12)
            notes = [note(place, f"{name}-text {n} " * k, f"{name}-name-{k}") for k in lengths]
            said = entry(place, f"{name}-statement", notes[0], f"{name}-text")
            kept = memory(place, f"{name}-memory", "disabled")
            ok(await device.save(roots[name], place, said, kept, *notes))
            ok(await device.upload(blob(f"{name}-staged {n}".encode())))
            saved[name] = [place, said, *notes]
    assert b"erased-text" in on_disk()

    ok(await switch(devices["erased"], "local"))
    left = on_disk()
    assert b"erased-" not in left and b"kept-text" in left
    for obj in saved["erased"]:
        assert bytes.fromhex(obj.id) not in left and obj.item_id.encode() not in left
    assert ok(await devices["kept"].download(*saved["kept"]))["missing"] == []


def test_every_table_of_a_space_is_purged():
    keyed = {table for table in schema.metadata.tables.values() if "space" in table.primary_key.c}
    assert keyed == {*purge.PERSONAL, schema.operations}


@pytest.mark.parametrize("then", ["repeat", "state", "restart"])
async def test_a_purge_that_is_held_up_says_so_and_is_finished_later(
    site, unasked, device, root, monkeypatch, on_disk, then
):
    monkeypatch.setattr(database, "SCRUB_SECONDS", 0)
    ok(await device.save(note(root, "erased-text")))
    body = await request(device, "local")
    with closing(database.Database(site.data, site.database)) as other:
        with other.reading() as backup:
            backup.exec_driver_sql("SELECT * FROM objects").first()
            assert refusal(await send(device, body)) == BUSY
            assert (await device.state())["status"] == "purging"
            assert refusal(await device.get(f"/operations/{body['operation_id']}")) == BUSY
            assert refusal(await switch(device, "hub")) == BUSY
        assert b"erased-text" in on_disk()
        if then == "repeat":
            assert ok(await send(device, body))["state"]["status"] == "idle"
        elif then == "state":
            assert (await device.state())["status"] == "idle"
        else:
            site.restart()
        assert b"erased-text" not in on_disk()


async def test_only_the_owners_password_confirms_and_only_that_request(site, device, root):
    site.http("bob")
    for name in ("ann", "bob"):
        set_password(site.hub, name)
    body = await request(device, "local")
    asked = await send(device, body)
    pending = asked.json()["confirmation"]
    assert refusal(asked) == UNCONFIRMED and pending["expires_at"] == "2027-01-15T08:10:00.000Z"
    url = pending["url"]
    shown = await browser(site.hub).get(url)
    assert f"{(await device.state())['used_bytes']:,} bytes" in shown.text

    assert (await device.http.post(url)).status_code == 403  # with the token
    assert (await confirm(site.hub, url, "ann", site.tokens["ann"])).status_code == 403
    assert (await confirm(site.hub, url, "bob")).status_code == 403
    assert (await send(device, body)).json()["confirmation"] == pending

    elsewhere = site.twin()  # any process can take the confirmation
    with closing(elsewhere.hub):
        assert "Confirmed" in (await confirm(elsewhere.hub, url, "ann")).text
    assert refusal(await send(device, body | {"operation_id": "another"})) == UNCONFIRMED
    assert (await device.state())["snapshot"] == device.snapshot
    assert ok(await send(device, body))["state"]["mode"] == "local"
    assert (await browser(site.hub).get(url)).status_code == 404


async def test_a_confirmation_lapses_with_time_or_a_sync(site, device, root):
    body = await request(device, "local")
    url = (await send(device, body)).json()["confirmation"]["url"]
    assert "no password" in (await browser(site.hub).get(url)).text
    set_password(site.hub, "ann")
    await confirm(site.hub, url, "ann")
    site.now += 600
    assert (await browser(site.hub).get(url)).status_code == 404
    anew = (await send(device, body)).json()["confirmation"]["url"]
    assert anew != url
    ok(await device.open())
    assert (await browser(site.hub).get(anew)).status_code == 409
    assert refusal(await send(device, body)) == STALE


async def test_devices_are_listed_by_name_newest_first(site, device):
    await site.device("bob", "his")
    for name in ("desk", "desk"):
        site.now += 60
        await site.device(name=name)
    site.now += 60
    ok(await device.open())
    assert ok(await device.http.get("/devices"))["devices"] == [
        {"name": "laptop", "last_seen_at": "2027-01-15T08:03:00.000Z"},
        {"name": "desk", "last_seen_at": "2027-01-15T08:02:00.000Z"},
    ]
    site.restart(capabilities=frozenset())
    assert refusal(await device.http.get("/devices")) == ABSENT
