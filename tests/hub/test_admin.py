import asyncio
from contextlib import closing

import pytest
import sqlalchemy as sa

from circle_tui.format.objects import blob
from circle_tui.hub import backup, passwords
from circle_tui.hub.database import Database
from tests.hub.purging import PASSWORD, set_password
from tests.hub.support import Site, entry, folder, note, ok, refusal, waiting
from tests.hub.team import join
from tests.hub.test_modes import switch
from tests.hub.test_server import circle, mode

SHUT_OUT = 401, "SOURCE_UNAVAILABLE"


def run(site, *arguments):
    status, printed = circle(*arguments, *site.options)
    assert status == 0, printed
    return printed


def failure(site, *arguments):
    status, printed = circle(*arguments, *site.options)
    assert status != 0
    return printed["error"]["code"]


def events(site):
    return [(e["account"], e["action"], e["subject"]) for e in run(site, "audit")["events"]]


def contents(database):
    with database.reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in backup.tables(connection)
            if table.name != "audit"
        }


def test_roles_are_set_listed_and_recorded(site):
    run(site, "user", "add", "ann", "--admin")
    run(site, "user", "add", "bob")
    assert [user["role"] for user in run(site, "user", "list")["users"]] == ["admin", "member"]
    run(site, "user", "role", "ann", "member")
    assert run(site, "user", "list")["users"][0]["role"] == "member"
    assert events(site)[0] == (None, "add-admin", "ann")
    assert [e["action"] for e in run(site, "audit", "--last", 1)["events"]] == ["make-member"]
    assert failure(site, "user", "role", "cy", "admin") == "HUB_USER_UNKNOWN"


async def test_a_disabled_account_is_shut_out_until_it_is_enabled(site, device, root):
    set_password(site.hub, "ann")
    state = await device.state()
    query = {"after": state["state_version"], "wait": 60}
    wait = asyncio.create_task(device.http.get("/state", params=query))
    await waiting(site.hub)
    run(site, "user", "disable", "ann")
    with site.hub.watcher.dismissing():
        assert refusal(await wait) == SHUT_OUT
    assert refusal(await device.download(root)) == SHUT_OUT
    assert not passwords.check(site.hub.database, "ann", PASSWORD, "", site.now)
    run(site, "user", "enable", "ann")
    assert await device.state() == state
    assert passwords.check(site.hub.database, "ann", PASSWORD, "", site.now)


async def test_a_quota_holds_for_one_account(site, device):
    large = blob(b"a " * 450_000)
    run(site, "user", "quota", "ann", 1)
    assert (await device.state())["capacity_bytes"] == 2**20
    assert refusal(await device.upload(large))[1] == "SPACE_CAPACITY_EXCEEDED"
    ok(await (await site.device("bob")).upload(large))
    run(site, "user", "quota", "ann", "--default")
    ok(await device.upload(large))


async def test_removal_leaves_no_content_and_frees_the_name(site, device, root, on_disk):
    ok(await device.save(note(root, "erased-text")))
    bob, his = await site.device("bob"), folder()
    ok(await bob.save(his, note(his, "kept-text")))
    failure(site, "user", "remove", "ann")  # nobody said yes
    assert b"erased-text" in on_disk()
    assert run(site, "user", "remove", "ann", "--yes")["purged"]
    assert b"erased-text" not in on_disk() and b"kept-text" in on_disk()
    assert refusal(await device.http.get("/state")) == SHUT_OUT
    assert [user["name"] for user in run(site, "user", "list")["users"]] == ["bob"]
    assert events(site)[-1] == (None, "remove", "ann")
    del site.tokens["ann"]
    assert await (await site.device("ann")).missing(root) == [root.id]


async def test_a_removed_member_leaves_only_what_they_gave_the_team(site):
    ann, bob = await join(site, "ann", admin=True), await join(site, "bob", admin=True)
    await ann.share("Staging is on port 8443.")
    await ann.fact("Backups run at night.")
    await ann.open(ann.root)
    await bob.open(bob.root, ann)
    await ann.write(policy={"text": "Check the ports.", "client_key": "key"})
    assert await ann.inbox() and await bob.finds("backups")
    run(site, "user", "remove", "ann", "--yes")
    naming = {name for name, rows in contents(site.hub.database).items() if ann.id in str(rows)}
    assert naming == {"accounts", "team_entries", "team_sources"}
    assert await bob.finds("backups staging") == ["Staging is on port 8443."]
    team = (await bob.read(team={}))["team"]
    assert ([one["name"] for one in team["members"]], team["grants"], team["shared"]) == (
        ["bob"],
        [],
        [],
    )


async def test_a_purge_is_recorded_and_the_record_cannot_be_changed(site, device, root):
    site.restart(capabilities=frozenset())
    ok(await switch(device, "local"))
    for statement in ["DELETE FROM audit", "UPDATE audit SET account = 'bob'"]:
        with pytest.raises(sa.exc.DBAPIError, match="append-only"):
            site.sql(statement)
    assert events(site)[-1] == ("ann", "purge", "ann")


@pytest.mark.parametrize("leaving", [True, False])
async def test_a_backup_moves_a_hub_to_and_from_sqlite(site, tmp_path, leaving):
    other, file = Site(tmp_path / "other"), tmp_path / "hub.backup"
    old, new = (site, other) if leaving else (other, site)
    with closing(other.hub):
        device, root = await old.device(name="a\0b\1c"), folder()
        source = note(root)
        ok(
            await device.save(
                root, source, entry(root, cites=source), *(note(root) for _ in range(70))
            )
        )
        cy = await join(old, "cy", admin=True)
        await cy.share("Staging is on port 8443.")
        await cy.write(policy={"text": "Check the ports.", "client_key": "key"})
        run(old, "backup", file)
        assert mode(file) == 0o600
        run(new, "restore", file)
        assert contents(new.hub.database) == contents(old.hub.database)
        assert events(new) == [*events(old)[:-1], (None, "restore", "hub.backup")]

        new.tokens = old.tokens
        device.http = new.http("ann")
        assert ok(await device.http.get("/devices"))["devices"][0]["name"] == "a\0b\1c"
        ok(await device.save(note(root)))
        assert (await (await new.device("bob")).state())["snapshot"] is None
        cy.http = cy.device.http = new.http("cy")
        await cy.share("Production is on port 443.")
        assert len(await cy.finds("port", "team")) == 2 and await cy.inbox()
        assert failure(new, "restore", file) == "HUB_NOT_EMPTY"
        assert failure(old, "backup", file) == "HUB_BACKUP_EXISTS"


def test_a_bad_backup_restores_nothing(site, tmp_path):
    file = tmp_path / "hub.backup"
    with closing(Database(tmp_path / "other")) as other:
        backup.back_up(other, file, 0)
    whole = file.read_bytes()
    for data in [b"", b"no database", whole[: len(whole) // 2]]:
        file.write_bytes(data)
        assert failure(site, "restore", file) == "HUB_BACKUP_UNUSABLE"
    assert failure(site, "restore", tmp_path / "absent") == "HUB_COPY_FAILED"
    assert failure(site, "backup", tmp_path / "absent" / "file") == "HUB_COPY_FAILED"
    assert events(site) == []


def test_a_mistyped_folder_is_not_backed_up_as_an_empty_hub(tmp_path):
    _, printed = circle("backup", tmp_path / "file", "--data", tmp_path / "typo")
    assert printed["error"]["code"] == "HUB_NOT_FOUND"
    assert list(tmp_path.iterdir()) == []
