"""Several Hubs on one database."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.format.inventory import make_snapshot, paginate
from circle_tui.hub import database
from circle_tui.hub.database import Database
from circle_tui.hub.schema import spaces
from circle_tui.hub.space import lock_named
from tests.hub.support import folder, note, ok, refusal, rows_for
from tests.hub.test_modes import switch

BUSY = 503, "SOURCE_RETRYABLE"


def test_hubs_that_start_at_once_migrate_once(tmp_path, database_url):
    command = [sys.executable, "-m", "circle_tui", "hub", "user", "add", "--data", tmp_path]
    command += ["--database", database_url] if database_url else []
    started = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in "abc"]
    assert [process.wait() for process in started] == [0, 0, 0]


def test_a_named_lock_lets_one_writer_in_at_a_time(site):
    def add_one(hub):
        with hub.database.writing() as connection:
            team = spaces.c.id == lock_named(connection, "counted")
            seen = connection.execute(spaces.select().where(team)).one().transfers
            connection.execute(spaces.update().where(team).values(transfers=seen + 1))

    with closing(site.twin().hub) as twin, ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, [site.hub, twin] * 20))
    assert site.sql("SELECT transfers FROM spaces WHERE name = 'counted'") == [(40,)]


async def test_of_rival_commits_to_two_hubs_one_wins(site, device, root):
    twin, state = site.twin(), await device.state()
    with closing(twin.hub):
        rivals = []
        for where in [site, twin] * 3:
            rival, added = await where.device(), note(root)
            [page] = paginate(rows_for(root, added))
            snapshot = make_snapshot([device.snapshot], [page.id])
            await rival.send(added, *added.attached, page, snapshot)
            rivals.append(rival.commit(snapshot.id, expected_state=state["state_version"]))
        replies = await asyncio.gather(*rivals)
    assert sorted(reply.status_code for reply in replies) == [200, *[409] * 5]


@pytest.mark.parametrize(("limit", "most"), [(5, 5), (150, 156)])
async def test_the_rate_limit_is_for_all_hubs_together(site, limit, most):
    site.restart(requests_per_minute=limit)
    twin = site.twin(requests_per_minute=limit)
    with closing(twin.hub):
        both = [site.http("ann"), twin.http("ann")]
        statuses = [(await both[n % 2].get("/state")).status_code for n in range(limit + 20)]
        assert limit <= statuses.count(200) <= most and statuses[-2:] == [429, 429]
        site.now += 60
        ok(await both[1].get("/state"))


@pytest.mark.postgresql_only
async def test_a_locked_space_holds_up_no_other(site, device, monkeypatch):
    bob = await site.device("bob")
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    site.restart()
    with site.hub.database.writing() as connection:
        connection.execute(spaces.select().order_by(spaces.c.id).limit(1).with_for_update())
        assert refusal(await device.open()) == BUSY
        ok(await bob.save(folder()))
    ok(await device.open())


@pytest.mark.postgresql_only
async def test_health_follows_the_database_through_a_restart(site, device, cluster):
    cluster.run("pg_ctl", "stop", "-m", "fast")
    try:
        assert refusal(await site.http().get("http://127.0.0.1/health")) == BUSY
        assert refusal(await device.open()) == BUSY
    finally:
        cluster.start(durable=False)
    ok(await site.http().get("http://127.0.0.1/health"))
    ok(await device.open())


@pytest.mark.postgresql_only
def test_a_passing_transaction_does_not_put_a_purge_off(site):
    with site.hub.database.reading() as reader:
        reader.execute(spaces.select()).all()

        @sa.event.listens_for(site.hub.database.engine, "after_cursor_execute")
        def end_once_seen(connection, cursor, statement, *rest):
            if "pg_stat_activity" in statement:
                reader.rollback()

        assert site.hub.database.scrub(patient=False)


@pytest.mark.postgresql_only
async def test_the_planner_keeps_no_sample_of_purged_content(site, device, root, on_disk):
    ok(await device.save(*(folder(f"erased-{n}", root) for n in range(9))))
    site.sql("ANALYZE objects, folders, clients")
    site.restart(capabilities=frozenset())
    ok(await switch(device, "local"))
    assert b"erased-" not in on_disk()


@pytest.mark.postgresql_only
@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda url: url.replace("@", "wrong@"), "HUB_DATABASE_UNUSABLE"),
        (lambda url: url + "_absent", "HUB_DATABASE_UNUSABLE"),
        (lambda url: url + "?sslmode=require", "HUB_DATABASE_UNUSABLE"),
        (lambda url: url + "?sslmod=require", "HUB_DATABASE_UNSUPPORTED"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(tmp_path, database_url, change, code):
    with pytest.raises(CircleError) as refused:
        Database(tmp_path, change(database_url))
    assert refused.value.code == code
    assert database_url.split(":")[2].split("@")[0] not in refused.value.message


@pytest.mark.postgresql_only
def test_a_socket_folder_may_stand_for_the_host(tmp_path, database_url, cluster):
    with (
        closing(Database(tmp_path, f"{database_url}?host={cluster.folder}")) as opened,
        opened.reading() as connection,
    ):
        assert connection.exec_driver_sql("SELECT inet_client_addr()").scalar() is None
