import asyncio
import json
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner

from circle_tui.cli import main
from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.hub import schema
from circle_tui.hub.database import FILE_NAME
from circle_tui.hub.server import Hub, running
from tests.hub.support import ok, waiting


def circle(*arguments):
    result = CliRunner().invoke(main, ["hub", *map(str, arguments), "--json"])
    return result.exit_code, json.loads(result.stdout)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_migrations_build_the_schema(site):
    with site.hub.database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []


@pytest.mark.sqlite_only
def test_the_database_is_durable_private_and_holds_no_token(site):
    token = site.hub.add_user("ann")
    assert site.sql("pragma journal_mode") + site.sql("pragma synchronous") == [("wal",), (2,)]
    assert mode(site.data) == 0o700
    for file in site.data.iterdir():
        assert mode(file) == 0o600
        assert token.encode() not in file.read_bytes()


def test_a_folder_with_other_things_in_it_keeps_its_mode(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "other").touch()
    Hub(tmp_path).close()
    assert (mode(tmp_path), mode(tmp_path / FILE_NAME)) == (0o755, 0o600)


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("create table theirs (a)", "HUB_DATABASE_FOREIGN"),
        (f"create table {schema.VERSION_TABLE} as select '9999' version_num", "HUB_DATABASE_NEWER"),
        (None, "HUB_DATABASE_UNUSABLE"),
    ],
)
def test_a_database_that_is_not_ours_is_refused_untouched(tmp_path, script, code):
    path = tmp_path / FILE_NAME
    if script:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("not a database at all")
    before = path.read_bytes(), mode(path), [path]
    with pytest.raises(CircleError) as refused:
        Hub(tmp_path)
    assert refused.value.code == code
    assert (path.read_bytes(), mode(path), list(tmp_path.iterdir())) == before


async def test_users_and_tokens_are_added_beside_a_running_hub(site):
    data = site.options
    for command in ["add", "token"]:
        status, printed = circle("user", command, "ann", *data)
        assert status == 0
        ok(await site.http().get("/state", headers=bearer(printed["token"])))
    for arguments, code in [
        (["add", "ann"], "HUB_USER_EXISTS"),
        (["add", " \n"], "HUB_USER_NAME_INVALID"),
        (["token", "bob"], "HUB_USER_UNKNOWN"),
        (["add", "bob", "--database", "mysql://u:hunter2@/db"], "HUB_DATABASE_UNSUPPORTED"),
    ]:
        status, printed = circle("user", arguments[0], *data, *arguments[1:])
        assert (status, printed["error"]["code"]) == (1, code)
        assert printed["error"]["next"]
        assert "hunter2" not in str(printed)
    assert site.sql("select count(*) from spaces") == [(1,)]


def test_a_database_url_names_another_file(tmp_path):
    url = f"sqlite:///{tmp_path}/other.db"
    assert circle("user", "add", "ann", "--data", tmp_path / "data", "--database", url)[0] == 0
    assert mode(tmp_path / "other.db") == 0o600
    assert not (tmp_path / "data" / FILE_NAME).exists()


def test_a_busy_port_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        status, printed = circle("serve", "--data", tmp_path, "--port", port)
    assert (status, printed["error"]["code"]) == (1, "HUB_CANNOT_LISTEN")
    assert str(port) in printed["error"]["message"]


async def test_running_is_silent_and_answers_waiting_requests_as_it_stops(site, capfd, caplog):
    handler = signal.getsignal(signal.SIGTERM)
    async with httpx.AsyncClient(headers=bearer(site.hub.add_user("ann"))) as http:
        async with running(site.hub) as url:
            state = ok(await http.get(f"{url}{wire.BASE}/state"))
            query = {"after": state["state_version"], "wait": 60}
            wait = asyncio.create_task(http.get(f"{url}{wire.BASE}/state", params=query))
            await waiting(site.hub)
            assert signal.getsignal(signal.SIGTERM) is handler
        assert ok(await wait) == state
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_serve_prints_its_url_and_stops_all_its_workers_on_a_signal(site):
    command = [sys.executable, "-m", "circle_tui", "hub", "serve", *site.options]
    with subprocess.Popen(
        [*command, "--port", "0", "--workers", "2"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            ok(httpx.get(f"{url}{wire.BASE}/state", headers=bearer(site.hub.add_user("ann"))))
        finally:
            server.terminate()
        # The pipes close only when every worker has gone.
        assert (*server.communicate(), server.returncode) == ("", "", 0)
