"""Every route and every action of every tool, against every kind of caller.

Ann has a closed folder, a folder opened to Gus, and things in the team. Each row aims at those.
A caller who may not have them must get just what they would get if Ann's things had never been.
"""

import json
import re
from types import SimpleNamespace

import pytest

from circle_tui.format import wire
from circle_tui.format.canonical import sha256
from circle_tui.hub import accounts, admin
from circle_tui.hub.purge_page import PAGE as PURGE_PAGE
from circle_tui.hub.settings import CAPABILITIES
from circle_tui.hub.team.names import document_of, root_of
from circle_tui.hub.team.tools import TOOLS
from tests.hub import purging
from tests.hub.packs import publish, skill, start, workflow
from tests.hub.support import folder, memory, new_id, note, ok
from tests.hub.team import ACCEPT, MCP, code, done, join, pinned, rpc
from tests.hub.test_modes import request, send

ORIGIN = "http://127.0.0.1"
CLOSED, OPENED = "closedword", "openedword"
MEMBERS = {"ann", "gus", "bob", "boss"}
SHUT_OUT = ["nobody", "forged", "revoked", "disabled", "removed"]
# Who may have what a row aims at. A purge or a closed folder takes some of that away.
OWNER, READERS, HOLDER, ADMIN, ALL = "owner", "readers", "holder", "admin", "all"
TENDER = "the publisher or an admin"
READERS_OF_RUN = "its starter and reviewers"
NOT_ANN = "nobody, and Ann does not try"
KEEPER = "the holder or, once they have left, an admin"


def tool_rows(t):
    """For each action, pairs of who may, and its arguments. `t` names the targets."""

    def personal(may, place):
        return {
            "search": [(may, {"search": place.word})],
            "paths": [(may, {"space": t.ann, "paths": [place.path]})],
            "reference": [
                (may, {"reference": f"tree:{root_of(t.ann)}{place.path}@{place.digest}"}),
                (may, {"reference": f"rec:{place.note}"}),
                (may, {"reference": f"rec:{place.entry}"}),
            ],
            "memory": [(may, {"memory": {"document": place.document}})],
        }

    closed, opened = personal(OWNER, t.closed), personal(READERS, t.opened)
    rows = {name: closed[name] + opened[name] for name in closed}
    rows["paths"] += [
        (READERS, {"space": t.ann, "paths": ["/"], "depth": 6}),
        (ALL, {"paths": ["/"]}),
    ]
    rows["reference"].append((None, {"reference": f"src:{t.closed.raw}"}))
    rows["memory"].append((ALL, {"memory": {}}))
    rows["entry"] = [(ALL, {"entry": t.held["id"]}), (None, {"entry": t.closed.entry})]
    rows |= {name: [(ALL, {name: {}})] for name in ("team", "disputes", "inbox", "packs")}

    rows["run"] = [
        (READERS_OF_RUN, {"run": t.run}),
        (READERS_OF_RUN, {"run": t.run, "report": True}),
    ]
    first = {"pack": "anns-flow", "client_key": "first", "inputs": {"list": t.input}}
    run_tools = {
        ("list_task_packs", ""): [(ALL, {})],
        ("start_run", ""): [(OWNER, first | {"reviewers": [t.gus]})],
        ("resolve_reference", ""): [(READERS_OF_RUN, {"run": t.run, "reference": "item:1"})],
        ("submit_result", ""): [(READERS_OF_RUN, {"run": t.run})],
    }

    place = t.opened  # being able to read it is no leave to pass it on
    shared_memory = {"document": place.document, "version": place.memory, "client_key": "k"}
    writes = {
        "share_entry": (OWNER, {"object": place.entry, "attribute": []}),
        "memory_share": (OWNER, shared_memory | {"check_only": True}),
        "grant": (OWNER, {"folder": t.closed.folder, "to": t.spare, "open": True}),
        # At versions that never were, so that the rightful caller changes nothing either.
        "memory_withdraw": (KEEPER, {"document": t.team_memory, "version": "0" * 64}),
        "entry_change": (HOLDER, t.held | {"version": 9}),
        "entry_withdraw": (HOLDER, t.held | {"version": 9}),
        "dispute": (ALL, {"entries": [t.held["id"], t.other], "reason": "Which?"}),
        "ruling": (ADMIN, {"dispute": t.dispute, "outcome": "both_stand", "versions": {}}),
        "policy": (ADMIN, {"text": "Look.", "client_key": "again", "path": "/empty"}),
        "inbox_ack": (ALL, {"ids": ["0" * 64]}),
        "pack_assign": (TENDER, {"pack": "anns-flow", "to": t.spare}),
        "input": (ALL, {"text": "Anyone's."}),
        "run_delete": (NOT_ANN, {"run": t.run}),
        "pack_withdraw": (None, {"pack": "anns-flow", "audience": "own"}),
    }
    return (
        run_tools
        | {("get_nodes", name): cases for name, cases in rows.items()}
        | {
            ("upload_file", name): [(may, {name: arguments})]
            for name, (may, arguments) in writes.items()
        }
    )


def sync_rows(t):
    """For each route that needs a token: who may, the id in its path, and its body or query."""
    epoch, ids = {"epoch": t.epoch}, {"objects": [t.closed.entry]}
    operation = epoch | {"operation_id": "probe"}
    stale = {"expected_state": "0" * 64}
    blobs = [wire.Blob.of(t.blob).model_dump()]
    commit = {"schema": "personal-sync-commit@1", "base_snapshot": None, "snapshot": t.snapshot}
    opening = {"client_id": t.client, "known_state": None, "base_snapshot": t.snapshot}
    return {
        "state": (ALL, "", {}),
        "devices": (ALL, "", {}),
        "client": (ALL, "", {"client_id": t.spare_client, "name": "probe"}),
        "modeCheck": (ALL, "", {"mode": "local"}),
        "mode": (
            ALL,
            "",
            operation | stale | {"mode": "hub", "check": None, "confirm_purge": False},
        ),
        "session": (OWNER, "", epoch | opening),
        "inventory": (OWNER, t.session, epoch),
        "missing": (OWNER, t.session, epoch | ids),
        "download": (OWNER, t.session, epoch | ids),
        "upload": (
            OWNER,
            t.session,
            epoch | {"operation_id": "up", "schema": "personal-sync-upload@1", "objects": blobs},
        ),
        "commit": (OWNER, t.session, operation | stale | commit),
        "operation": (OWNER, t.operation, epoch),
        "abort": (OWNER, t.session, operation),
    }


# What each other route answers to an empty request by a member, an admin and the shut out. Those
# that take a password know no token; test_oauth and test_modes try them with their own secrets.
OTHER_ROUTES = {
    "/health": (200, 200, 200),
    "/metrics": (404, 200, 401),
    wire.DISCOVERY: (200, 200, 200),
    "/.well-known/oauth-protected-resource/mcp": (200, 200, 200),
    "/.well-known/oauth-authorization-server": (200, 200, 200),
    "/oauth/register": (400, 400, 400),
    "/oauth/authorize": (400, 400, 400),
    "/oauth/token": (400, 400, 400),
    "/oauth/revoke": (400, 400, 400),
    PURGE_PAGE: (404, 404, 404),
    wire.PACKS: (422, 422, 401),
}


@pytest.fixture
async def world(site):
    people = {name: await join(site, name, admin=name == "boss") for name in sorted(MEMBERS)}
    ann, bob = people["ann"], people["bob"]
    spare = await join(site, "spare")

    async def place(word):
        inside = folder(f"{word}-folder", ann.root)
        await ann.save(inside)
        fact, kept = await ann.fact(f"About {word}", inside), memory(inside, word)
        result = await ann.save(kept)
        return (
            inside,
            result,
            SimpleNamespace(
                word=word,
                folder=inside.item_id,
                path=f"/{inside.name}",
                entry=fact.id,
                digest=fact.name,
                note=fact.source.id,
                raw=fact.source.body["raw_sha256"],
                memory=kept.id,
                document=document_of(kept.item_id),
            ),
        )

    closed_folder, _result, closed = await place(CLOSED)
    opened_folder, result, opened = await place(OPENED)
    await ann.open(opened_folder, people["gus"])
    held, other = await ann.share("Held by Ann"), await bob.share("Held by Bob")
    given = memory(ann.root)
    await ann.save(given)
    team_memory = done(await ann.offer_memory(given))["memory_share"]["share"]["team_document"]
    dispute = await bob.write(dispute={"entries": [held["id"], other["id"]], "reason": "Which?"})
    own_pack = ok(await publish(ann, skill(CLOSED), "own"))["digest"]
    ok(await publish(ann, workflow("anns-flow"), "team"))
    await ann.write(pack_assign={"pack": "anns-flow", "to": ann.id})
    run = done(await start(ann, "A line", "first", pack="anns-flow", reviewers=[people["gus"].id]))
    done(await ann.call("submit_result", {"run": run["run"], "end": True}))

    clients = {name: member.http for name, member in people.items()}
    for name in ("revoked", "disabled", "removed"):  # admins, and trusted with the closed folder
        member = await join(site, name, admin=True)
        await ann.open(closed_folder, member)
        assert await member.finds(CLOSED)
        clients[name] = member.http
    with site.hub.database.writing() as connection:
        accounts.revoke(connection, "revoked", None)
        admin.set_disabled(connection, "disabled", True, site.now)
    admin.remove(site.hub.database, "removed", site.now)
    clients |= {"nobody": site.http(), "forged": site.http()}
    clients["forged"].headers["Authorization"] = f"Bearer {site.tokens['ann']}x"

    targets = SimpleNamespace(
        ann=ann.id,
        spare=spare.id,
        closed=closed,
        opened=opened,
        held=pinned(held),
        own_pack=own_pack,
        run=run["run"],
        input=sha256(b"A line"),
        gus=people["gus"].id,
        other=other["id"],
        team_memory=team_memory,
        dispute=dispute["dispute"]["id"],
        epoch=ann.device.epoch,
        client=ann.device.id,
        spare_client=new_id(),
        session=ann.device.session,
        snapshot=ann.device.snapshot,
        operation=result["receipt"]["operation_id"],
        blob=note(ann.root).attached[0],
    )
    return SimpleNamespace(people=people, clients=clients, targets=targets, opened=opened_folder)


def absent(value, keep):
    """The same request, aimed at things that never were."""
    text = json.dumps(value).replace(CLOSED, "neverword").replace(OPENED, "neverword")
    text = re.sub(r"usr_\w{26}", "usr_" + "0" * 26, text)
    text = re.sub("[0-9a-f]{64}", lambda id: id[0] if id[0] in keep else id[0][::-1], text)
    uuids = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    return json.loads(re.sub(uuids, lambda id: id[0] if id[0] in keep else new_id(), text))


async def call_tool(http, tool, arguments):
    reply = await http.post(MCP, json=rpc(tool, arguments), headers=ACCEPT)
    body = reply.json()
    if reply.status_code == 200:
        body = body["result"]["structuredContent"] | {"trace": None}
    return reply.status_code, body


async def call_route(http, name, aim):
    id, members = aim
    method, path = (wire.ROUTES | wire.EXTRA_ROUTES)[name]
    how = {"json" if method == "POST" else "params": members}
    reply = await http.request(method, path.format(id=id), **how)
    return reply.status_code, reply.json()


async def call_pack(http, _what, digest):
    reply = await http.get(f"{ORIGIN}{wire.PACKS}/{digest}")
    return reply.status_code, reply.json()


async def test_every_route_and_action_has_a_row(site, world):
    assert site.hub.settings.capabilities == CAPABILITIES
    paths = wire.ROUTES | wire.EXTRA_ROUTES
    covered = [wire.BASE + paths[name][1] for name in sync_rows(world.targets)]
    assert sorted(route.path for route in site.hub.app.routes) == sorted(
        [*covered, *OTHER_ROUTES, "/mcp", wire.PACKS + "/{id}"]
    )
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    served = ok(await world.clients["bob"].post(MCP, json=listing, headers=ACCEPT))["result"][
        "tools"
    ]
    offered = {(tool["name"], action) for tool in served for action in TOOLS[tool["name"]].actions}
    assert tool_rows(world.targets).keys() == offered


@pytest.mark.parametrize("stage", ["opened", "closed again", "purged", "owner disabled"])
async def test_what_is_forbidden_looks_absent(site, world, stage):
    t, ann, clients = world.targets, world.people["ann"], world.clients
    allowed = {
        OWNER: {"ann"},
        READERS: {"ann", "gus"},
        HOLDER: {"ann"},
        KEEPER: {"boss"} if stage == "owner disabled" else {"ann"},
        TENDER: {"ann", "boss"},
        READERS_OF_RUN: {"opened": {"ann", "gus"}, "closed again": {"ann", "gus"}}.get(stage, ()),
        NOT_ANN: set(),
        ADMIN: {"boss"},
        ALL: MEMBERS,
        None: set(),
    }
    shut_out = set(SHUT_OUT)
    if stage == "closed again":
        await ann.open(world.opened, world.people["gus"], open=False)
    elif stage == "purged":
        purging.set_password(site.hub, "ann")
        asked = await request(ann.device, "local")
        url = (await send(ann.device, asked)).json()["confirmation"]["url"]
        await purging.confirm(site.hub, url, "ann")
        ok(await send(ann.device, asked))
        ok(await send(ann.device, await request(ann.device, "hub")))
        t.epoch = (await ann.device.state())["epoch"]
        allowed[OWNER] = set()
    elif stage == "owner disabled":
        with site.hub.database.writing() as connection:
            admin.set_disabled(connection, "ann", True, site.now)
        shut_out.add("ann")
    if stage != "opened":
        allowed[READERS] = allowed[OWNER]

    async def judge(caller, may, call, what, aim, keep=()):
        where = (caller, what, aim)
        if may == NOT_ANN and caller == "ann":
            return
        seen = await call(clients[caller], what, aim)
        if caller in shut_out:
            assert seen == (401, {"code": "SOURCE_UNAVAILABLE"}), where
            return
        assert CLOSED not in str(seen) or caller in allowed[OWNER], where
        assert OPENED not in str(seen) or caller in allowed[READERS], where
        if may == ALL:
            assert seen[0] in (200, 409) and not seen[1].get("errors"), where
        elif may in (ADMIN, TENDER):
            assert (code(seen[1]) == "NOT_FOUND") == (caller not in allowed[may]), where
        elif caller == "ann" and aim == {"space": t.ann, "paths": ["/"], "depth": 6}:
            assert not code(seen[1]), where  # her own space is there, if empty
        else:
            unseen = await call(clients[caller], what, absent(aim, keep))
            assert (seen == unseen) == (caller not in allowed[may]), where

    for caller in clients:
        for (tool, _action), cases in tool_rows(t).items():
            for may, arguments in cases:
                await judge(caller, may, call_tool, tool, arguments)
        for name, (may, *aim) in sync_rows(t).items():
            await judge(caller, may, call_route, name, aim, keep=(t.epoch, t.blob.id))
        await judge(caller, OWNER, call_pack, "pack", t.own_pack)
        for route in site.hub.app.routes:
            if route.path in OTHER_ROUTES:
                url, method = ORIGIN + route.path.format(id=new_id()), min(route.methods)
                reply = await clients[caller].request(method, url)
                column = 2 if caller in shut_out else caller == "boss"
                assert reply.status_code == OTHER_ROUTES[route.path][column], (caller, route.path)
                assert not re.search(f"{CLOSED}|{OPENED}|{t.ann}", reply.text)
