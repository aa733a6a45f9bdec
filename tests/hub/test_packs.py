"""Published packs, and runs as the Hub records them."""

import asyncio
import base64
import random
from contextlib import closing

import pytest

from circle_tui.format.canonical import sha256
from circle_tui.hub import admin, backup
from circle_tui.hub.database import Database
from circle_tui.hub.packs import schema
from tests.hub.packs import bundled, publish, send, skill, start, workflow
from tests.hub.support import ok
from tests.hub.team import Member, code, done, join

KEY = "export PAY_TOKEN=" + "".join(random.Random(1).choices("abcdefXYZ0123456789", k=40))
LINES = "Ship the parser\nFix the login\n"


@pytest.fixture
async def ann(site):
    return await join(site, "ann")


@pytest.fixture
async def bob(site, ann):
    """Ann has assigned him `flow`."""
    bob = await join(site, "bob")
    await offer(ann, bob, workflow("flow"))
    return bob


async def offer(ann, to, tree, version="0.1.0"):
    ok(await publish(ann, tree, "team", version))
    await ann.write(pack_assign={"pack": "flow", "to": to.id})


async def listed(member):
    return sorted((p["pack"], p["version"]) for p in (await member.read(packs={}))["packs"])


async def used(member):
    return (await member.device.state())["used_bytes"]


def answer(item, word, quote=None):
    quotes = [{"address": f"item:{item}", "text": quote or word}]
    return {"item": str(item), "answer": {"word": word}, "quotes": quotes}


async def submit(member, run, *items, **more):
    return await member.call("submit_result", {"run": run, "items": [*items], **more})


def rows(database, table):
    with database.reading() as connection:
        return connection.execute(table.select()).all()


async def test_a_version_never_changes_even_once_withdrawn(ann):
    before = await used(ann)
    ok(await publish(ann, skill("tidy"), "own"))
    charged = await used(ann)
    ok(await publish(ann, skill("tidy"), "own"))
    assert await used(ann) == charged > before
    await ann.write(pack_withdraw={"pack": "tidy", "audience": "own"})
    assert (await used(ann), await listed(ann)) == (before, [])
    refused = await publish(ann, skill("tidy", **{"a.md": "new"}), "own")
    assert "Raise its version" in refused.json()["detail"]
    ok(await publish(ann, skill("tidy"), "own"))
    assert await listed(ann) == [("tidy", "0.1.0")]


async def test_a_team_pack_is_its_publishers(ann, bob):
    ok(await publish(ann, skill("mine"), "own"))
    assert await listed(bob) == [("flow", "0.1.0")]
    assert "by ann" in (await publish(bob, skill("flow"), "team", "9.0.0")).json()["detail"]
    assert code(await bob.put(pack_withdraw={"pack": "flow", "audience": "team"})) == "NOT_FOUND"
    await ann.write(pack_withdraw={"pack": "flow", "audience": "team"})
    assert await listed(bob) == []
    assert done(await bob.call("list_task_packs", {}))["packs"] == []


@pytest.mark.parametrize(
    "bundle",
    [
        lambda: bundled(skill("tidy", **{"run.sh": KEY})),
        lambda: bundled(skill("tidy", **{"../up.md": "x"})),
        lambda: bundled(skill("tidy", **{"hooks/hooks.json": "{}"})),
        lambda: bundled(skill("tidy"))[:-1] + b"!",
        lambda: bundled(skill("tidy")) + b"!",
        lambda: bundled(skill("tidy")).replace(b'"id":"tidy"', b'"id":"other"'),
        lambda: b"",
    ],
)
async def test_a_bad_bundle_leaves_nothing(site, ann, bundle):
    reply = await send(ann, bundle(), "team")
    assert reply.status_code == 422 and KEY[-20:] not in reply.text
    assert rows(site.hub.database, schema.parts) == []


@pytest.mark.parametrize("audience", ["own", "team"])
async def test_packs_count_against_the_quota(site, ann, audience):
    with site.hub.database.writing() as connection:
        admin.set_quota(connection, "ann", 50_000, site.now)
    ok(await publish(ann, skill("one", **{"a.md": "word " * 6000}), audience))
    refused = await publish(ann, skill("two", **{"a.md": "word " * 6000}), audience)
    assert refused.json()["code"] == "SPACE_CAPACITY_EXCEEDED"
    assert await listed(ann) == [("one", "0.1.0")]


async def test_a_purge_takes_own_packs_and_runs_and_a_backup_has_them(site, bob, on_disk, tmp_path):
    ok(await publish(bob, skill("tidy", **{"a.md": "packword"}), "own"))
    done(await start(bob, "inputword", "k"))
    backup.back_up(site.hub.database, tmp_path / "backup", site.now)
    with closing(Database(tmp_path / "restored")) as restored:
        backup.restore(restored, tmp_path / "backup", tmp_path, site.now)
        for table in (schema.versions, schema.parts, schema.assignments, schema.runs):
            assert rows(restored, table) == rows(site.hub.database, table) != []
    assert b"packword" in on_disk() and b"inputword" in on_disk()
    admin.remove(site.hub.database, "bob", site.now)
    assert b"packword" not in on_disk() and b"inputword" not in on_disk()
    assert [row.pack for row in rows(site.hub.database, schema.versions)] == ["flow"]


async def test_from_a_rejected_submission_through_repair_to_delivery(site, bob):
    [pack] = done(await bob.call("list_task_packs", {}))["packs"]
    assert (pack["pack"], list(pack["inputs"])) == ("flow", ["list"])
    run = done(await start(bob, LINES, "k"))["run"]
    assert [i["text"].strip() for i in (await bob.read(run=run))["items"]] == LINES.splitlines()
    read = await bob.call("resolve_reference", {"run": run, "reference": "input:list"})
    assert read["text"] == LINES

    refused = await submit(bob, run, answer(1, "parser"), answer(2, "login", "Fix the logon"))
    assert (refused["call_result"], refused["acceptance"]) == ("error", "not_accepted")
    assert [e["path"] for e in refused["errors"]] == ["$.items[1].quotes[0].text"]
    assert (await bob.read(run=run))["counts"]["incomplete"] == 2

    wrong = answer(2, "logout", "Fix the login")
    first = done(await submit(bob, run, answer(1, "parser"), wrong))
    [problem] = first["problems"]
    assert (problem["item"], problem["outcome"], first["status"]) == ("2", "violation", "open")
    again = done(await submit(bob, run, wrong))
    assert again["problems"][0]["rounds_left"] == problem["rounds_left"]

    last = done(await submit(bob, run, answer(2, "login")))
    assert (last["status"], last["counts"]["delivered"]) == ("finished", 2)
    report = await bob.read(run=run, report=True)
    assert report["label"] == "recorded acceptance"
    assert [item["judgment"]["word"] for item in report["items"]] == ["parser", "login"]

    later = done(await start(bob, LINES + "Write the docs\n", "later"))
    assert (later["counts"]["delivered"], later["unanswered"]) == (2, ["3"])


async def test_a_run_is_frozen_and_its_key_gives_it_again(ann, bob):
    shared = await ann.share("Staging is on port 8443")
    arguments = {"pack": "flow", "client_key": "k", "knowledge": [shared["reference"]]}
    pieces = [base64.b64encode(part).decode() for part in (b"Ship the ", b"parser\n")]
    files = [(await bob.write(input={"base64": each}))["input"]["file"] for each in pieces]
    arguments["inputs"] = {"list": files}
    first = done(await bob.call("start_run", arguments))
    change = {"id": shared["id"], "version": 1, "statement": "Staging is on port 9443"}
    await ann.write(entry_change=change)
    ok(await publish(ann, workflow("flow", review=True), "team", "0.2.0"))

    again = done(await bob.call("start_run", arguments))
    assert again | {"trace": None} == first | {"trace": None}
    read = {"run": first["run"], "reference": shared["reference"]}
    assert (await bob.call("resolve_reference", read))["text"] == "Staging is on port 8443"
    other = arguments | {"inputs": {"list": files[0]}}
    assert code(await bob.call("start_run", other)) == "IDEMPOTENCY_MISMATCH"
    assert done(await submit(bob, first["run"], answer(1, "parser")))["status"] == "finished"


async def test_within_a_run_only_what_it_pins_is_read(site, ann, bob):
    shared = await ann.share("Staging is on port 8443")
    run = done(await start(bob, LINES, "k"))["run"]
    outside = {"run": run, "reference": shared["reference"]}
    assert code(await bob.call("resolve_reference", outside)) == "outside_run"
    for reading in ({"search": "staging"}, {"memory": {}}, {"reference": shared["reference"]}):
        assert code(await bob.get(**reading)) == "WITHIN_RUN"
    assert code(await bob.put(inbox_ack={"ids": []})) == "WITHIN_RUN"

    site.tokens["bob"] = site.hub.add_token("bob")
    assert await Member(await site.device("bob")).finds("staging")  # his other sign-in is free
    assert done(await submit(bob, run, end=True))["status"] == "ended"
    assert await bob.finds("staging")
    done(await start(bob, LINES, "abandoned"))
    site.now += 3601
    assert await bob.finds("staging")


async def test_only_another_sign_in_reviews(site, ann, bob):
    await offer(ann, bob, workflow("flow", review=True), "0.2.0")
    run = done(await start(bob, "Ship the parser", "k", reviewers=[ann.id]))["run"]
    assert done(await submit(bob, run, answer(1, "parser")))["counts"]["quarantined"] == 1
    [item] = (await ann.read(run=run))["items"]
    reviews = [{"item": "1", "requirement": "true", "seen": item["version"], "agree": True}]
    assert code(await submit(bob, run, reviews=reviews)) == "not_independent"
    assert code(await submit(ann, run, answer(1, "Ship"))) == "REVIEW_ONLY"
    assert done(await submit(ann, run, reviews=reviews))["counts"]["delivered"] == 1


async def test_submissions_at_once_are_all_kept(bob):
    run = done(await start(bob, "\n".join(f"word{n}" for n in range(1, 5)), "k"))["run"]
    for reply in await asyncio.gather(
        *(submit(bob, run, answer(n, f"word{n}")) for n in range(1, 5))
    ):
        done(reply)
    assert (await bob.read(run=run))["counts"]["delivered"] == 4


async def test_a_run_needs_an_assignment_and_every_byte_of_the_pack(site, ann, bob):
    assert code(await start(ann, LINES, "k")) == "NOT_FOUND"
    [part] = rows(site.hub.database, schema.parts)
    with site.hub.database.writing() as connection:
        connection.execute(schema.parts.update().values(data=part.data.replace(b"Do it", b"Do It")))
    assert code(await start(bob, LINES, "k")) == "pack_damaged"
    assert done(await bob.call("list_task_packs", {}))["packs"] == []

    ok(await publish(ann, workflow("flow"), "team"))  # which mends it
    run = done(await start(bob, LINES, "k"))["run"]
    await ann.write(pack_assign={"pack": "flow", "to": bob.id, "assigned": False})
    assert code(await submit(bob, run, answer(1, "parser"))) == "NOT_ASSIGNED"


async def test_inputs_are_scanned_and_room_is_given_back(site, bob):
    assert code(await bob.put(input={"text": KEY})) == "SPACE_CREDENTIALS_DETECTED"
    await bob.write(input={"text": "x"})
    before = await used(bob)
    run = done(await start(bob, LINES, "k"))["run"]
    done(await submit(bob, run, answer(1, "parser"), end=True))
    await bob.write(run_delete={"run": run})
    site.now += 86_401
    await bob.write(input={"text": "y"})
    assert await used(bob) == before
    assert [row.digest for row in rows(site.hub.database, schema.inputs)] == [sha256(b"y")]
