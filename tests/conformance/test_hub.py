import base64
import json

import pytest

from circle_tui.format import wire
from circle_tui.format.graph import bottom_up
from circle_tui.format.objects import note_bytes
from tests.hub.support import new_id, ok, refusal
from tests.hub.test_modes import switch


async def push(device, objects, name, **members):
    closure = bottom_up([objects[name].id], lambda id: objects[id].edges)
    absent = await device.missing(*(objects[id] for id in closure))
    await device.send(*(objects[id] for id in absent))
    return await device.commit(objects[name].id, **members)


async def pull(device):
    ok(await device.open())
    reply = ok(await device.post("download", objects=await device.inventory()))
    assert reply["missing"] == []
    return {blob["id"]: wire.Blob(**blob).open() for blob in reply["objects"]}


async def test_transfers(site, vectors, objects):
    for case in vectors["scenarios"]["transfers"]:
        own, foreign = await site.device(case["name"]), await site.device(case["name"] + " foreign")
        await own.send(*(objects[id] for id in case["owned"]))
        await foreign.send(*(objects[id] for id in case.get("foreign_owned", [])))
        offered = [objects[id] for id in case["offered"]]
        assert await own.missing(*offered) == case["expected_missing"]


async def test_refusals(site, vectors, objects):
    for case in vectors["scenarios"]["refusals"]:
        device = await site.device(case["name"])
        match case["name"]:
            case "stale-cas":
                stale = case["expected_state"]
                response = await push(device, objects, "memory-base", expected_state=stale)
            case "wrong-object-hash":
                blob = wire.Blob.of(objects[case["actual"]]).model_dump()
                response = await device.upload(objects=[blob | {"id": case["claimed"]}])
            case "expired-session":
                site.now += site.hub.settings.limits.session_seconds
                response = await device.upload(objects["directory"])
            case "cleared-epoch":
                site.sql(f"update spaces set epoch = '{new_id()}'")
                response = await device.upload(objects["directory"])
            case unknown:
                pytest.fail(f"no staging for {unknown}")
        assert refusal(response)[1] == case["code"]


async def test_memory_exchange(site, vectors, objects):
    expected = vectors["exchange"]["memory"]
    left, right = [await site.device(client_id=id) for id in vectors["exchange"]["clients"]]
    base = ok(await push(left, objects, "memory-base"))["state"]
    for device in (left, right):
        ok(await device.open(base_snapshot=base["snapshot"]))
    old = {"expected_state": base["state_version"], "base_snapshot": base["snapshot"]}
    ok(await push(left, objects, "memory-left", **old))
    assert refusal(await push(right, objects, "memory-right", **old)) == (
        409,
        expected["stale_code"],
    )

    result = ok(await push(right, objects, "memory-conflict", base_snapshot=base["snapshot"]))
    assert [conflict["heads"] for conflict in result["conflicts"]] == [expected["expected_heads"]]
    assert ok(await push(right, objects, "memory-resolved"))["conflicts"] == []
    held = await pull(left)
    assert held[expected["resolved"]].body["markdown"] == expected["expected_markdown"]


async def test_knowledge_exchange(site, vectors, objects):
    expected = vectors["exchange"]["knowledge"]
    device = await site.device()
    [verdict] = ok(await push(device, objects, "knowledge-verified"))["verification"]
    assert verdict["status"] == expected["verified_status"]
    held = await pull(await site.device())
    raw = note_bytes(held[objects["source"].id], held.__getitem__)
    assert base64.b64encode(raw).decode() == expected["raw_base64"]
    assert held[verdict["object"]].body["content"]["statement"] == expected["statement"]

    [verdict] = ok(await push(device, objects, "knowledge-unverified"))["verification"]
    assert verdict["status"] == expected["wrong_quote_status"]
    assert verdict["codes"] == [expected["wrong_quote_code"]]


async def test_errors_have_the_form_of_those_a_hub_may_emit(site, vectors):
    cases = {case["name"]: case for case in vectors["errors"]["errors"]}
    device = await site.device()

    site.restart(capabilities=frozenset())
    response, case = await device.upload(), cases["v1-without-detail"]
    assert (response.status_code, response.json()) == (case["status"], case["body"])

    case = cases["detail"]
    site.restart(capabilities=frozenset([case["capability"]]))
    response = await device.publish([], expected_state="0" * 64)
    assert refusal(response) == (case["status"], case["body"]["code"])
    assert response.json().keys() - {"state"} == case["body"].keys()
    assert 1 <= len(response.json()["detail"]) <= 2000

    case = cases["purge-confirmation-required"]
    site.restart()
    response = await switch(device, "local")
    assert refusal(response) == (case["status"], case["body"]["code"])
    assert response.json().keys() == case["body"].keys()
    assert response.json()["confirmation"].keys() == case["body"]["confirmation"].keys()


async def test_discovery(site, vectors):
    origin = "http://127.0.0.1"
    published = vectors["discovery"]
    expected = json.loads(json.dumps(published).replace(published["issuer"], origin))
    expected["mcp"]["capabilities"] |= {  # ours
        "team": {"tool": "get_nodes", "argument": "team"},
        "task-packs": {"tool": "start_run", "argument": "pack"},
    }
    document = ok(await site.http().get(origin + wire.DISCOVERY))
    for each in (expected, document):
        del each["sync"]["versions"][0]["capabilities"]
    assert document == expected
