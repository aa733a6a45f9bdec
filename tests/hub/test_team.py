"""Sharing, reading, disputes, rulings and inboxes, through the tools."""

import asyncio

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from circle_tui.format import wire
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import revision
from circle_tui.hub import admin, audit
from circle_tui.hub.server import running
from circle_tui.hub.settings import CAPABILITIES, PURGE_CONFIRMATION
from circle_tui.hub.team import browsing, sharing
from circle_tui.hub.team.entries import DAY
from circle_tui.hub.team.names import document_of
from tests.hub.support import (
    Device,
    deleted,
    edited,
    entry,
    folder,
    memory,
    new_id,
    note,
    ok,
    refusal,
)
from tests.hub.team import ACCEPT, MCP, Member, code, done, join, pinned, rpc
from tests.hub.test_modes import impact, switch

SECRET = "export PAY_TOKEN=" + "q7Zr4Lw9Xk2Vb8Nm5Tc1Hy6Jd3Fs0Pg7Ue4Ia9Ow"


@pytest.fixture
async def ann(site):
    site.restart(capabilities=CAPABILITIES - {PURGE_CONFIRMATION})
    return await join(site, "ann")


@pytest.fixture
async def bob(site, ann):
    return await join(site, "bob")


@pytest.fixture
async def boss(site, ann):
    return await join(site, "boss", admin=True)


def actions(site):
    with site.hub.database.reading() as connection:
        return [
            (event.account, event.action) for event in audit.events(connection) if event.account
        ]


def elsewhere(site, member):
    """The same member, calling `site`."""
    http = httpx.AsyncClient(transport=httpx.ASGITransport(site), headers=member.http.headers)
    return Member(Device(http, new_id()))


async def dispute(member, *shares):
    asked = {"entries": [share["id"] for share in shares], "reason": "They disagree."}
    return (await member.write(dispute=asked))["dispute"]


def ruling(dispute, outcome, **more):
    versions = {entry["id"]: entry["version"] for entry in dispute["entries"]}
    return {"dispute": dispute["id"], "outcome": outcome, "versions": versions, **more}


async def test_three_accounts_go_from_a_share_to_an_inbox_on_a_socket(site, ann, bob, boss):
    async with running(site.hub) as url, httpx.AsyncClient() as http:

        async def call(tool, arguments, member):
            headers = ACCEPT | {"Authorization": member.http.headers["Authorization"]}
            reply = await http.post(f"{url}/mcp", json=rpc(tool, arguments), headers=headers)
            return ok(reply)["result"]["structuredContent"]

        for member in (ann, bob, boss):
            member.call = lambda tool, arguments, member=member: call(tool, arguments, member)
        old = await ann.share("Staging listens on 8080", scope="staging", confidence="low")
        new = await bob.share("Staging listens on 8443")
        opened = await dispute(bob, old, new)
        assert await dispute(ann, new, old) == opened

        matches = (await boss.read(search="where is staging listening?"))["matches"]
        assert {(m["owner"]["name"], m["scope"], m["confidence"]) for m in matches} == {
            ("ann", "staging", "low"),
            ("bob", "", "medium"),
        }
        assert [m["disputes"][0]["id"] for m in matches] == [opened["id"]] * 2
        assert (await boss.read(disputes={}))["disputes"] == [opened]

        await boss.write(ruling=ruling(opened, "superseded", superseded=old["id"], note="Moved."))
        [lost], [kept] = await ann.inbox(), await bob.inbox()
        assert await boss.inbox() == []
        assert (lost["kind"], lost["suggests"], kept["suggests"]) == ("ruling", "withdraw", None)
        assert lost["text"].endswith("Moved.") and lost["by"]["name"] == "boss"
        assert [(e["id"], e["status"]) for e in lost["entries"]] == [(old["id"], "superseded")]
        assert (await bob.read(entry=new["id"]))["entry"]["disputes"] == []

        await bob.write(inbox_ack={"ids": [lost["id"]]})
        assert await ann.inbox() == [lost]
        await ann.write(entry_withdraw=pinned(lost["entries"][0]))
        await ann.write(inbox_ack={"ids": [lost["id"]]})
        assert await ann.inbox() == []
        assert await boss.finds("staging") == ["Staging listens on 8443"]
    assert actions(site) == [
        ("ann", "share-entry"),
        ("bob", "share-entry"),
        ("bob", "dispute"),
        ("boss", "ruling"),
        ("ann", "withdraw-entry"),
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_lists_and_calls_the_tools(site, ann, mode):
    await ann.share("Use port 8443")
    headers = {"Authorization": ann.http.headers["Authorization"]}
    async with (
        running(site.hub) as url,
        httpx2.AsyncClient(headers=headers) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        reads, writes, *for_runs = (await client.list_tools()).tools
        result = await client.call_tool("get_nodes", {"search": "8443", "scope": "team"})
    assert (reads.name, writes.name) == ("get_nodes", "upload_file")
    names = ["list_task_packs", "start_run", "resolve_reference", "submit_result"]
    assert [tool.name for tool in for_runs] == names
    assert reads.input_schema["properties"]["search"]["maxLength"] == 200
    assert result.structured_content["matches"][0]["statement"] == "Use port 8443"


async def test_what_is_refused_before_any_tool_runs(site, ann):
    async def post(http=ann.http, headers=None, **how):
        headers = ACCEPT | {"Content-Type": "application/json"} | (headers or {})
        return await http.post(
            MCP, headers=headers, **how or {"json": rpc("get_nodes", {"team": {}})}
        )

    stranger = await post(site.http())
    assert stranger.status_code == 401
    assert stranger.headers["WWW-Authenticate"] == (
        'Bearer resource_metadata="http://127.0.0.1/.well-known/oauth-protected-resource/mcp"'
    )
    assert (await post(headers={"Origin": "http://other.example"})).status_code == 403
    assert (await post(headers={"Host": "other.example"})).status_code == 403
    assert refusal(await post(content=b" " * (2**20 + 1))) == (413, "SYNC_BATCH_LIMIT")
    for body in (b"[" * 100 + b"]" * 100, b"[" * 100_000, b'{"a":1,"a":2}', b'"\\ud800"'):
        assert refusal(await post(content=body)) == (422, "SYNC_OBJECT_INVALID")
    assert (await post(json=rpc("other", {}))).json()["error"]["code"] == -32602
    assert (await post()).headers["Cache-Control"] == "no-store"
    assert ok(await ann.http.get("http://127.0.0.1" + wire.DISCOVERY))["mcp"]["endpoint"] == MCP
    site.restart(requests_per_minute=1)
    site.now += 120
    assert [(await post()).status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"search": "a", "team": {}},
        {"team": {}, "x": 1},
        {"search": ""},
        {"paths": ["a"]},
        {"paths": ["/a\0"]},
        {"reference": "x"},
        {"search": "a", SECRET: 1},
        {"inbox": None},
    ],
    ids=range(9),
)
async def test_bad_arguments_are_named_but_not_echoed(ann, arguments):
    result = await ann.get(**arguments)
    assert code(result) == "INVALID_ARGUMENTS"
    assert SECRET[-10:] not in str(result)


async def test_a_plain_client_shares_by_the_projections_of_its_commit(site, ann, bob):
    inside = folder("a b", ann.root)
    await ann.save(inside)
    made, kept = await ann.fact("Port 8443", inside), memory(inside)
    first = await ann.save(kept)
    moved = await ann.save(edited(inside, name="c@d"))
    found = {each["item_id"]: each for each in moved["projections"]}
    assert found.keys() == {ann.root.item_id, inside.item_id, made.item_id, kept.item_id}
    root = found[ann.root.item_id]["reference"][5:69]
    assert found[made.item_id]["reference"] == f"tree:{root}/c%40d@{made.name}"
    again = ok(await ann.device.get(f"/operations/{first['receipt']['operation_id']}"))
    assert again == first and "/a%20b@" in str(first)

    place = {"root": root, "path": "/c%40d", "entry": made.name, "attribute": [made.source.id]}
    share = (await ann.write(share_entry=place))["share"]
    assert (await bob.read(reference=share["reference"]))["content"]["text"] == "Port 8443"
    named = {name: found[kept.item_id][name] for name in ("document", "version")}
    await ann.write(memory_share=named | {"client_key": "k"})
    assert len((await ann.save(deleted(kept)))["projections"]) == 3


async def test_the_team_copy_outlives_the_personal_one_and_a_purge(site, ann, bob, on_disk):
    hidden = folder("hiddenfolder", ann.root)
    await ann.save(hidden)
    made = await ann.fact("Deploy on Fridays", hidden)
    await ann.fact("Unshared zanzibar", hidden)
    share = done(await ann.offer(made, team_path="/ops"))["share"]
    assert done(await ann.offer(made, team_path="/ops"))["share"] == share
    assert await ann.finds("zanzibar") == ["Unshared zanzibar"]
    await ann.open(hidden, bob)
    assert (await impact(ann.device))["directory_grants"] == 1
    ok(await switch(ann.device, "local"))

    assert await bob.finds("zanzibar") == await ann.finds("zanzibar") == []
    assert b"zanzibar" not in on_disk() and b"hiddenfolder" not in on_disk()
    [copy] = (await bob.read(search="friday"))["matches"]
    [ground] = copy["grounds"]
    assert (copy["path"], copy["status"], ground["name"]) == ("/ops", "verified", made.source.name)
    for reference in (ground["reference"], ground["reference"][:68]):
        assert (await bob.read(reference=reference))["content"][
            "text"
        ] == "Noted: Deploy on Fridays"
    assert code(await ann.offer(made)) == "SYNC_MODE_LOCAL"
    await ann.write(entry_withdraw=pinned(copy))
    assert code(await bob.get(reference=ground["reference"])) == "NOT_FOUND"


async def test_the_hub_verifies_for_itself(site, ann, bob, monkeypatch):
    base = await ann.fact("Port 8443")
    blob = note(ann.root, "8443\n" + "\x01" * 50, "b.md")
    cases = {
        "SHARE_UNVERIFIED": entry(ann.root, "No grounds"),
        "SHARE_QUOTE_MISMATCH": entry(ann.root, "Wrong", base.source, "8444"),
        "SHARE_GROUND_UNRESOLVED": entry(ann.root, "Far", reference="src:" + "0" * 64),
        "SHARE_GROUND_UNREADABLE": entry(ann.root, "Binary", blob),
        "SHARE_PERSONAL_SOURCE": entry(ann.root, "Second hand", base),
    }
    await ann.save(blob, *cases.values())
    for expected, made in cases.items():
        result = await ann.offer(made)
        assert (code(result), result["acceptance"]) == (expected, "not_accepted")
        assert (result["share"]["status"], result["share"]["reference"]) == ("rejected", None)
        assert result["share"]["fix"] == result["errors"][0]["fix"] != ""
    assert code(await ann.offer(base, attribute=[])) == "SHARE_UPLOAD_UNSIGNED"
    assert code(await ann.offer(base, scope=SECRET)) == "SHARE_CREDENTIALS"
    with monkeypatch.context() as patch:  # as when the scanner has learnt more since the sync
        patch.setattr(sharing, "scan_object", lambda obj, load: obj.id == base.source.id)
        assert code(await ann.offer(base)) == "SHARE_CREDENTIALS"
    with site.hub.database.writing() as connection:
        admin.set_quota(connection, "ann", 100, site.now)
    assert code(await ann.offer(base)) == "TEAM_LIMIT"
    assert site.sql("SELECT id FROM team_entries") == site.sql("SELECT id FROM team_sources") == []
    with site.hub.database.writing() as connection:
        admin.set_quota(connection, "ann", None, site.now)

    first = done(await ann.offer(base))["share"]
    second = done(await ann.offer(cases["SHARE_PERSONAL_SOURCE"]))["share"]
    assert code(await bob.offer(await bob.fact("Port 8443"))) == "SHARE_DUPLICATE"
    await ann.write(entry_withdraw=pinned(first))
    assert (await bob.read(entry=second["id"]))["entry"]["status"] == "unverified"
    await ann.save(edited(base.source, name="moved.md"))
    assert code(await ann.offer(base)) == "SHARE_UNVERIFIED"


async def test_an_opened_folder_shows_what_is_in_it_now_and_nothing_else(site, ann, bob, boss):
    top, twin = folder("pub", ann.root), folder("public", ann.root)
    below = folder("below", top)
    await ann.save(top, twin, below)
    closed = await ann.fact("Kiwi closed", twin)
    await ann.open(top, bob)
    inner = await ann.fact("Kiwi open", below)
    await ann.save(entry(top, "Kiwi quoting", closed.source, "Kiwi"), memory(below), memory(twin))

    assert sorted(await bob.finds("kiwi", "shared")) == ["Kiwi open", "Kiwi quoting"]
    assert await bob.finds("kiwi", "team") == await boss.finds("kiwi") == []
    assert (await bob.read(team={}))["team"]["shared"] == [
        {"space": ann.id, "name": "ann", "path": "/pub"}
    ]
    root, first, second = (await bob.read(space=ann.id, paths=["/"], depth=6))["nodes"]
    assert [root["path"], first["path"], second["path"]] == ["/", "/pub", "/pub/below"]
    assert (
        code(await bob.get(reference=first["entries"][0]["grounds"][0]["reference"])) == "NOT_FOUND"
    )
    assert (await bob.read(reference=second["sources"][0]["reference"]))["content"][
        "text"
    ] == "Noted: Kiwi open"
    [listed] = (await bob.read(memory={"scope": "shared"}))["memory_page"]["items"]
    assert (listed["path"], listed["auto_load_allowed"]) == ("/pub/below", False)
    assert (await bob.read(memory={"for_session": True}))["memory_page"]["items"] == []
    named = {"document": listed["document"], "version": listed["version"]}
    assert (await bob.read(memory=named))["memory_document"]["markdown"] == "Use pnpm."
    assert code(await bob.get(memory=named | {"for_session": True})) == "NOT_FOUND"

    await ann.save(edited(below, parent_directory=twin.item_id))
    assert await bob.finds("kiwi") == ["Kiwi quoting"]
    assert code(await bob.get(reference=f"rec:{inner.id}")) == "NOT_FOUND"
    await ann.open(twin)
    assert sorted(await boss.finds("kiwi")) == ["Kiwi closed", "Kiwi open"]
    await ann.save(
        edited(inner, grounds=[]), edited(inner, directory_id=twin.item_id), deleted(closed)
    )
    assert await boss.finds("kiwi") == []  # in conflict, and deleted
    await ann.open(twin, open=False)
    assert await ann.open(top, bob, open=False) == []
    assert await bob.finds("kiwi") == []
    assert [action for _who, action in actions(site)] == ["grant"] * 2 + ["close-grant"] * 2


async def test_search_splits_words_as_a_home_does_and_ranks_rare_ones_first(ann):
    texts = [
        "每天晚上备份数据库",
        "Crème in lib/io.py",
        "Set max_retries in C++",
        "Set the port",
        "Set it",
        "สำรองฐานข้อมูลทุกคืน",
    ]
    for text in texts:
        await ann.share(text)
    for scope in ("team", "personal"):
        for query, best in [
            ("备份", 0),
            ("creme", 1),
            ("lib/io.py", 1),
            ("c++", 2),
            ("ข้อมูล", 5),
            ("set which ports?", 3),
        ]:
            assert (await ann.finds(query, scope))[0] == texts[best]
    assert await ann.finds("%'\"\0") == []


async def test_pages_give_everything_once(ann, monkeypatch):
    monkeypatch.setattr(browsing, "PAGE", 7)
    places = [folder(name, ann.root) for name in "ab"]
    made = [entry(places[n % 2], f"Fact {n}") for n in range(40)]
    await ann.save(*places, *made)
    for n in range(9):
        await ann.share(f"Shared {n}", team_path=f"/x/{n % 2}")

    async def every(member, **arguments):
        pages = [await ann.read(**arguments)]
        while pages[-1]["next"]:
            pages.append(await ann.read(**arguments, cursor=pages[-1]["next"]))
        assert len(pages) > 1
        return [each for page in pages for each in page[member]]

    facts = sorted(f"Fact {n}" for n in range(40))
    assert sorted(match["statement"] for match in await every("matches", search="fact")) == facts
    nodes = await every("nodes", space=ann.id, paths=["/a", "/b"])
    assert sorted(each["statement"] for node in nodes for each in node["entries"]) == facts
    nodes = await every("nodes", paths=["/"], depth=2)
    assert sorted(e["statement"] for node in nodes for e in node["entries"]) == [
        f"Shared {n}" for n in range(9)
    ]


async def test_team_memory_is_read_at_the_version_that_was_listed(site, ann, bob, boss):
    first = memory(ann.root, "界" * 7000)
    await ann.save(first)
    checked = done(await ann.offer_memory(first, check_only=True))["memory_share"]
    assert (checked["ok"], checked["effect"]) == (True, "create")
    assert (await bob.read(memory={}))["memory_page"]["items"] == []
    shared = done(await ann.offer_memory(first, client_key="k"))["memory_share"]
    [listed] = (await bob.read(memory={"for_session": True}))["memory_page"]["items"]
    pin = {"document": listed["document"], "version": listed["version"]}

    second = edited(first, markdown="Short.")
    await ann.save(second)
    assert code(await ann.offer_memory(first)) == "VERSION_CONFLICT"
    assert code(await ann.offer_memory(second, client_key="k")) == "IDEMPOTENCY_MISMATCH"
    assert done(await ann.offer_memory(second))["memory_share"]["effect"] == "replace"
    assert done(await ann.offer_memory(first, client_key="k"))["memory_share"] == shared
    page = (await bob.read(memory=pin | {"for_session": True}))["memory_document"]
    rest = (await bob.read(memory=pin | {"cursor": page["next"]}))["memory_document"]
    assert (page["markdown"] + rest["markdown"], rest["offset"], rest["next"]) == (
        "界" * 7000,
        15_999,
        None,
    )
    unpinned = {"document": pin["document"], "cursor": page["next"]}
    assert code(await bob.get(memory=unpinned)) == "MEMORY_CURSOR_STALE"

    current = pin | {"version": page["current_version"]}
    assert code(await ann.put(memory_withdraw=pin)) == "VERSION_CONFLICT"
    assert code(await boss.put(memory_withdraw=current)) == "NOT_FOUND"
    admin.remove(site.hub.database, "ann", site.now)
    assert code(await bob.put(memory_withdraw=current)) == "NOT_FOUND"
    await boss.write(memory_withdraw=current)
    assert code(await bob.get(memory=pin)) == "NOT_FOUND"


async def test_team_memory_has_limits(ann, bob):
    large = [
        revision(
            Kind.MEMORY, new_id(), [], memory(who.root, "x " * 11_000).state | {"title": title}
        )
        for who, title in [(ann, "A"), (ann, "B"), (bob, "C")]
    ]
    same_title, off = edited(large[2], title="A", markdown="x"), memory(bob.root, state="disabled")
    await ann.save(*large[:2])
    await bob.save(large[2], off)
    for each in large[:2]:
        done(await ann.offer_memory(each))
    assert not done(await bob.offer_memory(large[2], check_only=True))["memory_share"]["ok"]
    assert code(await bob.offer_memory(large[2])) == "MEMORY_SPACE_LIMIT"
    assert code(await bob.offer_memory(off)) == "MEMORY_DISABLED"
    assert code(await bob.offer_memory(off, document=document_of(new_id()))) == "NOT_FOUND"
    await bob.save(same_title)
    assert code(await bob.offer_memory(same_title)) == "SHARE_DUPLICATE"


async def test_a_change_needs_the_version_and_voids_a_ruling_in_hand(ann, bob, boss):
    one, two = await ann.share("Port 8080"), await bob.share("Port 8443")
    opened = await dispute(bob, one, two)
    assert (
        code(await ann.put(entry_change=pinned(one) | {"statement": SECRET})) == "SHARE_CREDENTIALS"
    )
    edit = pinned(one) | {"statement": "Once it was so", "confidence": "high"}
    results = await asyncio.gather(*(ann.put(entry_change=edit) for _ in range(4)))
    assert sorted(code(result) or "" for result in results) == ["", *["VERSION_CONFLICT"] * 3]
    assert await bob.finds("once", "team") == ["Once it was so"]
    assert code(await boss.put(ruling=ruling(opened, "both_stand"))) == "VERSION_CONFLICT"
    assert await ann.inbox() == []

    [opened] = (await boss.read(disputes={}))["disputes"]
    assert code(await boss.put(ruling=ruling(opened, "superseded"))) == "INVALID_ARGUMENTS"
    for _ in range(2):
        await boss.write(ruling=ruling(opened, "unresolved"))
    assert (await bob.read(entry=one["id"]))["entry"]["disputes"][0]["state"] == "unresolved"
    await boss.write(ruling=ruling(opened, "both_stand"))
    assert code(await boss.put(ruling=ruling(opened, "unresolved"))) == "VERSION_CONFLICT"
    assert (len(await ann.inbox()), (await ann.read(disputes={}))["disputes"]) == (2, [])


async def test_a_policy_reaches_the_holders_under_its_path_once(ann, bob, boss):
    held = await ann.share("One", team_path="/ops/db")
    await bob.share("Two", team_path="/opsx")
    policy = {"text": "Review these.", "client_key": "k", "path": "/ops", "suggests": "confirm"}
    for _ in range(2):
        assert (await boss.write(policy=policy))["policy"] == {"holders": 1}
    [message] = await ann.inbox()
    assert (message["text"], [e["id"] for e in message["entries"]]) == (
        "Review these.",
        [held["id"]],
    )
    assert await bob.inbox() == await boss.inbox() == []


async def test_the_sweep_advises_once_however_many_processes_run_it(site, ann, bob):
    idle, tended = await ann.share("Idle"), await bob.share("Tended")
    twin = site.twin()

    async def advice(days):
        site.now = twin.now = site.now + days * DAY
        await asyncio.gather(*(elsewhere(hub, ann).inbox() for hub in (site, twin) * 3))
        return [[message["kind"] for message in await who.inbox()] for who in (ann, bob)]

    try:
        assert await advice(29) == [[], []]
        await bob.write(entry_change=pinned(tended))
        assert await advice(1) == [["stale"], []]
        assert await advice(28) == [["stale"], []]
        assert await advice(32) == [["stale", "retire"], ["stale"]]
        assert await advice(200) == [["stale", "retire"], ["stale", "retire"]]
    finally:
        twin.hub.close()
    assert (await bob.read(entry=idle["id"]))["entry"]["status"] == "verified"
