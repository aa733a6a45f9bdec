"""The vectors through a real home, which syncs with the real Hub."""

import base64
import json

import httpx
import pytest

from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.format.codes import ERRORS
from circle_tui.services.knowledge import browse, conflicts
from circle_tui.services.remote import modes, signin, sync
from tests.conformance.test_hub import pull, push
from tests.hub.support import new_id, ok
from tests.support import HUB_URL, all_heads, connect, do, edit, note, settle, text_of


class Line(httpx.AsyncBaseTransport):
    """`before[route]` runs once, ahead of that route's next request, and may answer instead."""

    def __init__(self, site):
        self.site, self.before, self.asked, self.codes = site, {}, [], []

    async def handle_async_request(self, request):
        route = request.url.path.rsplit("/")[-1]
        self.asked.append(request)
        response = route in self.before and await self.before.pop(route)(request)
        if not isinstance(response, httpx.Response):
            response = await httpx.ASGITransport(self.site).handle_async_request(request)
        if response.status_code != 200:
            self.codes.append(json.loads(await response.aread())["code"])
        return response

    def answer(self, route, status, body):
        async def canned(request):
            return httpx.Response(status, json=body)

        self.before[route] = canned


async def bound(home, site, user="ann"):
    site.http(user)
    line = Line(site)
    await connect(home, site.hub, site.tokens[user], line)
    return line


async def commit(device, objects, name):
    return ok(await push(device, objects, name))


async def test_merges(site, vectors, objects, open_machine):
    """The home holds one side, and is then bound to an account that holds the other."""
    for case in vectors["scenarios"]["merges"]:
        for order in (("left", "right"), ("right", "left")):
            home = await open_machine(f"{case['name']}-{order[0]}")
            for side in order:
                user = f"{home.path.name}-{side}"
                heads = [objects[id] for id in case[side]]
                history = [objects[each["id"]] for each in vectors["scenarios"]["objects"]]
                device = await site.device(user)
                ok(await device.save(objects["directory"], *heads, history=history))
                await bound(home, site, user)
                [state] = await settle(home)
            held = {head for heads in (await all_heads(home)).values() for head in heads.split()}
            assert sorted(held - {objects["directory"].id}) == case["expected_heads"]
            assert state == ("conflicts" if case["conflicted"] else "synced")
            assert held <= (await pull(device)).keys()


async def test_transfers(site, vectors, objects, open_machine):
    """A home that holds `offered` uploads just those of them that the Hub lacks."""
    for case in vectors["scenarios"]["transfers"]:
        home, offered = await open_machine(case["name"]), [objects[id] for id in case["offered"]]
        parents = {id for obj in offered for id in obj.parents}
        heads = [obj for obj in offered if obj.id not in parents]
        ok(await (await site.device(new_id())).save(objects["directory"], *heads, history=offered))
        await bound(home, site, list(site.tokens)[-1])
        await settle(home)

        own, foreign = await site.device(case["name"]), await site.device(new_id())
        await own.send(*(objects[id] for id in case["owned"]))
        await foreign.send(*(objects[id] for id in case.get("foreign_owned", [])))
        line = await bound(home, site, case["name"])
        await settle(home)
        uploads = [json.loads(r.content) for r in line.asked if r.url.path.endswith("upload")]
        sent = {blob["id"] for upload in uploads for blob in upload["objects"]}
        assert [id for id in case["offered"] if id in sent] == case["expected_missing"]


async def test_refusals(site, vectors, objects, open_machine):
    """Each is staged in the middle of a sync, and loses nothing."""

    async def overtake(request):
        await commit(other, objects, "memory-base")

    async def corrupt(request):
        body = json.loads(request.content)
        body["objects"][0]["id"] = case["claimed"]
        return await other.http.post(request.url, json=body)

    async def expire(request):
        site.now += site.hub.settings.limits.session_seconds

    async def clear(request):
        site.sql(f"update spaces set epoch = '{new_id()}'")

    staging = {
        "stale-cas": ("commit", overtake, "synced"),
        "wrong-object-hash": ("upload", corrupt, "synced"),
        "expired-session": ("upload", expire, "synced"),
        "cleared-epoch": ("upload", clear, "paused"),
    }
    for case in vectors["scenarios"]["refusals"]:
        home, other = await open_machine(case["name"]), await site.device(case["name"])
        line = await bound(home, site, case["name"])
        await note(home, "/a.md", "kept\n")
        route, fault, ends = staging[case["name"]]
        line.before[route] = fault
        await sync.sync(home)
        assert case["code"] in line.codes
        assert await settle(home) == [ends] and await text_of(home, "/a.md") == "kept\n"


async def test_memory_exchange(site, vectors, objects, open_machine):
    """The homes' own edits are the published revisions, byte for byte."""
    expected, device = vectors["exchange"]["memory"], await site.device()
    await commit(device, objects, "memory-base")
    item = objects[expected["base"]].item_id
    left, right = await open_machine("left"), await open_machine("right")
    lines = [await bound(home, site) for home in (left, right)]
    await settle(left, right)
    for home in (left, right):
        await edit(home, item, objects[expected[home.path.name]].body["markdown"])
        assert (await all_heads(home))[item] == expected[home.path.name]

    lines[1].before["commit"] = lambda request: sync.sync(left)
    await sync.sync(right)
    assert expected["stale_code"] in lines[1].codes
    assert await settle(left, right) == ["conflicts"] * 2
    assert (await all_heads(left))[item].split() == expected["expected_heads"]

    await do(left, conflicts.keep, await browse.get(left, item), 1)
    assert await settle(left, right) == ["synced"] * 2
    assert (await all_heads(right))[item] == expected["resolved"]
    assert await text_of(right, item) == expected["expected_markdown"]


async def test_knowledge_exchange(site, vectors, objects, home):
    expected, device = vectors["exchange"]["knowledge"], await site.device()
    [verdict] = (await commit(device, objects, "knowledge-verified"))["verification"]
    await bound(home, site)
    assert await settle(home) == ["synced"]
    entry = objects[verdict["object"]].item_id
    assert (await browse.get(home, entry)).status == expected["verified_status"]
    assert await text_of(home, entry) == expected["statement"]
    source = await browse.raw(home, objects["source"].item_id)
    assert base64.b64encode(source).decode() == expected["raw_base64"]

    [verdict] = (await commit(device, objects, "knowledge-unverified"))["verification"]
    await settle(home)
    entry = objects[verdict["object"]].item_id
    assert (await browse.get(home, entry)).status == expected["wrong_quote_status"]


async def test_every_error_fails_its_request_and_shows_its_detail(site, vectors, home):
    line = await bound(home, site)
    await note(home, "/a.md")
    for case in vectors["errors"]["errors"]:
        body = case["body"]
        line.answer("state", case["status"], body)
        status = (await sync.sync(home)).status
        told = body.get("detail") or ERRORS[body["code"]][1]
        assert status.state == "paused" and told in status.problem
    assert await settle(home) == ["synced"]


async def test_a_purge_confirmation_is_passed_on(site, vectors, home):
    [case] = [case for case in vectors["errors"]["errors"] if "confirmation" in case["body"]]
    body = json.loads(json.dumps(case["body"]).replace(vectors["discovery"]["issuer"], HUB_URL))
    line = await bound(home, site)
    line.answer("mode", case["status"], body)
    purge = await modes.go_local(home, await modes.impact(home))
    assert (purge.stage, purge.url) == ("confirm", body["confirmation"]["url"])


async def test_discovery(site, vectors, home):
    published, route = vectors["discovery"], wire.DISCOVERY.rsplit("/")[-1]
    line = await bound(home, site)
    line.answer(route, 200, json.loads(json.dumps(published).replace(published["issuer"], HUB_URL)))
    binding = (await signin.probe(home, HUB_URL, site.tokens["ann"])).binding
    assert binding.base_url == HUB_URL + wire.BASE
    assert binding.capabilities == published["sync"]["versions"][0]["capabilities"]

    line.asked.clear()
    line.answer(route, 200, published)  # names another origin
    with pytest.raises(CircleError):
        await signin.probe(home, HUB_URL, site.tokens["ann"])
    assert [request.url.path for request in line.asked] == [wire.DISCOVERY]
