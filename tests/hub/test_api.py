import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from circle_tui.format import wire
from circle_tui.format.objects import blob
from circle_tui.hub import database
from circle_tui.hub.settings import CAPABILITIES
from tests.hub.support import BRIEF, edited, folder, memory, new_id, ok, refusal, waiting

INVALID = 422, "SYNC_OBJECT_INVALID"
JSON = {"Content-Type": "application/json"}
DISCOVERY = "http://127.0.0.1" + wire.DISCOVERY


async def test_every_route_needs_a_token(site, device):
    token = site.tokens["ann"]
    for method, path in (wire.ROUTES | wire.EXTRA_ROUTES).values():
        for header in ["", "Bearer", f"Bearer {token}x", f"Basic {token}"]:
            response = await site.http().request(
                method, path.format(id=device.session), headers={"Authorization": header}
            )
            assert (response.status_code, response.json()) == (401, {"code": "SOURCE_UNAVAILABLE"})
            assert response.headers["WWW-Authenticate"] == "Bearer"


async def test_origins_routes_and_methods(device):
    http = device.http
    own = await http.get("/state", headers={"Origin": "http://127.0.0.1"})
    foreign = await http.get("/state", headers={"Origin": "https://other.example"})
    assert own.status_code == 200
    assert refusal(foreign) == (403, "SOURCE_UNAVAILABLE")
    assert own.headers["Cache-Control"] == foreign.headers["Cache-Control"] == "no-store"
    for path in ["/nothing", "/state/"]:
        assert refusal(await http.get(path)) == (404, "SOURCE_UNAVAILABLE")
    assert refusal(await http.get("/clients")) == (405, "SYNC_OBJECT_INVALID")


async def test_a_body_is_one_strict_json_object(device):
    good = json.dumps({"client_id": new_id(), "name": "n"}).encode()

    def post(body, headers=JSON, path="/clients"):
        return device.http.post(path, content=body, headers=headers)

    for body in [
        b"",
        b"[]",
        b"null",
        b"\xef\xbb\xbf" + good,
        good.replace(b'"n"', b'"\xff"'),
        good.replace(b'"n"', rb'"\ud800"'),
        good.replace(b'"n"', b"1"),
        good.replace(b"}", b', "name": "n"}'),
        good.replace(b"}", b', "more": 1}'),
        b"[" * 50_000,
    ]:
        assert refusal(await post(body)) == INVALID
    assert refusal(await post(good, path="/clients?a=1")) == INVALID
    assert refusal(await post(good + b" " * 70_000)) == (413, "SYNC_BATCH_LIMIT")
    for headers in [
        {},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/json; charset=utf-16"},
        JSON | {"Content-Encoding": "gzip"},
    ]:
        assert refusal(await post(good, headers)) == (415, "SYNC_OBJECT_INVALID")
    ok(await post(good, {"Content-Type": "application/json; charset=UTF-8"}))


async def test_unknown_repeated_and_absent_parameters_are_refused(device):
    epoch, after = f"epoch={device.epoch}", "after=" + "0" * 64
    for query in ["", f"{epoch}&{epoch}", f"{epoch}&more=1", "epoch=1"]:
        assert refusal(await device.http.get(f"/operations/x?{query}")) == INVALID
    for query in ["more=1", "wait=1", f"{after}&wait=61", f"{after}&wait=-1", f"{after}&wait=nan"]:
        assert refusal(await device.http.get(f"/state?{query}")) == INVALID


async def test_the_rate_limit_is_for_each_account(site):
    site.restart(requests_per_minute=2)
    ann = site.http("ann")
    ok(await ann.get("/state"))
    ok(await ann.get("/state"))
    limited = await ann.get("/state")
    assert refusal(limited) == (429, "SYNC_RATE_LIMITED")
    assert (limited.headers["Retry-After"], limited.json()["retry_after_seconds"]) == ("60", 60)
    ok(await site.http("bob").get("/state"))
    site.now += 60
    ok(await ann.get("/state"))


@pytest.mark.sqlite_only
async def test_a_locked_database_asks_for_the_same_request_again(site, device, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    site.restart()
    with closing(sqlite3.connect(site.data / database.FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        response = await device.upload(blob(b"a"), operation_id="key")
        await device.state()
    assert refusal(response) == (503, "SOURCE_RETRYABLE")
    assert response.headers["Retry-After"] == "5"
    ok(await device.upload(blob(b"a"), operation_id="key"))


async def test_discovery_needs_no_token_and_names_the_asked_origin(site):
    site.restart(names=frozenset({"hub.example"}))
    document = ok(await site.http().get(DISCOVERY, headers={"Host": "hub.example:8443"}))
    assert document["issuer"] == "http://hub.example:8443"
    assert document["sync"]["versions"] == [
        {
            "version": "v1",
            "base_url": "http://hub.example:8443/api/sync/v1",
            "capabilities": sorted(CAPABILITIES),
        }
    ]


async def test_a_plain_hub_offers_nothing_beyond_v1(site, device, root):
    assert "detail" in (await device.get("/operations/x")).json()
    site.restart(capabilities=frozenset())
    assert (await device.http.get(DISCOVERY)).status_code == 404
    assert "detail" not in (await device.get("/operations/x")).json()
    assert "never_synced" not in await device.state()
    assert "origins" not in ok(await device.download(root))
    assert refusal(await device.upload(root, times={})) == INVALID
    assert refusal(await device.http.get("/state", params={"after": "0" * 64})) == INVALID
    base = memory(root)
    forks = edited(base, title="a"), edited(base, title="b")
    assert ok(await device.save(*forks, history=[base], headers=BRIEF))["conflicts"]


async def test_a_wait_ends_at_once_if_the_state_differs_and_else_when_time_is_up(device):
    state = await device.state()
    for after, wait in [("0" * 64, 60), (state["state_version"], 0.01)]:
        assert ok(await device.http.get("/state", params={"after": after, "wait": wait})) == state


async def test_a_wait_ends_when_another_process_commits(site, device):
    elsewhere = site.twin()
    with closing(elsewhere.hub):
        query = {"after": (await device.state())["state_version"], "wait": 60}
        wait = asyncio.create_task(elsewhere.http("ann").get("/state", params=query))
        await waiting(elsewhere.hub)
        ok(await device.save(folder()))
        assert ok(await wait)["snapshot"] == device.snapshot
