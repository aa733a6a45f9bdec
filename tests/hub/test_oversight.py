"""Host and Origin checks, the call log, health and metrics."""

import json

import pytest

from circle_tui.format import wire
from tests.hub.support import folder, note, ok, refusal
from tests.hub.team import join
from tests.hub.test_server import bearer, mode

HUB = "http://127.0.0.1"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PATHS = [wire.BASE + "/state", wire.DISCOVERY, "/mcp", "/oauth/authorize", "/purge/x", "/health"]


@pytest.fixture
def calls(site, tmp_path):
    file = tmp_path / "calls.jsonl"
    site.restart(call_log=file)
    return file


def lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


async def test_no_route_answers_to_a_foreign_host_or_origin(site):
    site.restart(names=frozenset({"hub.example"}))
    http = site.http("ann")
    for headers in [
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "hub.example.other.example"},
        {"Host": "hub.example/x"},
        {"Host": ""},
        {"Origin": "http://127.0.0.1:81"},
        {"Origin": "null"},
    ]:
        for path in PATHS:
            assert refusal(await http.get(HUB + path, headers=headers)) == (
                403,
                "SOURCE_UNAVAILABLE",
            )
    assert "--name" in (await http.get("/state", headers={"Host": "a.example"})).json()["detail"]
    for host in ["HUB.example:8443", "hub.example.", "localhost:1", "[::1]:8470", "127.0.0.2"]:
        ok(await http.get("/state", headers={"Host": host, "Origin": f"http://{host}"}))


async def test_each_call_is_one_line_without_content(site, calls):
    device, root = await site.device(name="private-name"), folder()
    ok(await device.save(root, note(root, "private-text")))
    await device.http.get("/private-path?private-query")
    await device.get("/operations/private-id")
    assert "private" not in calls.read_text() and site.tokens["ann"] not in calls.read_text()
    assert mode(calls) == 0o600
    calls.unlink()  # as a rotation does

    parent = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
    sent = await device.post("missing", parent, objects=[root.id])
    await device.post("missing", {"traceparent": "private"}, objects=[root.id])
    await site.http().get("/state")
    first, again, stranger = lines(calls)
    assert first == first | {
        "trace": TRACE,
        "account": "ann",
        "route": wire.BASE + "/sessions/{id}/missing",
        "bytes": len(sent.request.content),
        "status": 200,
        "outcome": "ok",
    }
    assert sent.headers["Trace-Id"] == TRACE != again["trace"] and len(again["trace"]) == 32
    assert first["digest"] == again["digest"] != stranger["digest"] and first["ms"] > 0
    assert (stranger["account"], stranger["outcome"]) == (None, "SOURCE_UNAVAILABLE")


async def test_a_tool_is_logged_with_its_outcome_and_trace(site, calls):
    ann = await join(site, "ann")
    results = [await ann.get(search="private-query"), await ann.put(private_member=1)]
    assert [(c["account"], c["tool"], c["outcome"], c["trace"]) for c in lines(calls)[-2:]] == [
        ("ann", "get_nodes", "ok", results[0]["trace"]),
        ("ann", "upload_file", "INVALID_ARGUMENTS", results[1]["trace"]),
    ]
    assert "private" not in calls.read_text()


async def test_a_log_that_cannot_be_written_stops_no_call(site, calls, caplog):
    calls.mkdir()
    await site.device()
    assert caplog.text.count("not being logged") == 1


async def test_metrics_are_for_admins_and_name_no_one(site, device):
    admin = bearer(site.hub.add_user("root", admin=True))
    text = (await site.http().get(HUB + "/metrics", headers=admin)).text
    [line] = [line for line in text.splitlines() if "calls_total" in line and "/clients" in line]
    assert 'outcome="ok"' in line and line.endswith(" 1.0") and "ann" not in text
    forbidden, absent = [await device.http.get(HUB + path) for path in ("/metrics", "/none")]
    assert (forbidden.status_code, forbidden.json()) == (404, absent.json())
    assert (await site.http().get(HUB + "/metrics")).status_code == 401


async def test_health_needs_no_token(site):
    assert ok(await site.http().get(HUB + "/health")) == {"status": "ok"}
