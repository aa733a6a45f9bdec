"""What Circle needs of SQLite and PostgreSQL."""

import sqlite3
import ssl

import certifi
import pytest
import sqlalchemy as sa

from circle_tui import sqlite
from circle_tui.errors import CircleError
from circle_tui.hub import postgres
from circle_tui.hub.database import Database


async def test_an_old_sqlite_is_refused_before_any_write(open_machine, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    told = "needs SQLite 3.35 or later, and this Python has 3.34.1"
    with pytest.raises(CircleError, match=told):
        await open_machine("home")
    with pytest.raises(CircleError, match=told):
        Database(tmp_path / "hub")
    assert list(tmp_path.iterdir()) == []


async def test_a_missing_part_of_sqlite_is_named(open_machine, monkeypatch):
    monkeypatch.setitem(sqlite.OPTIONAL, "FTS5", "SELECT not_built_in()")
    with pytest.raises(CircleError, match="built without FTS5"):
        await open_machine("home")


def test_an_old_postgresql_is_refused():
    server = postgres.Postgres(sa.make_url("postgresql://me@127.0.0.1/hub"), 1, 1)  # never reached
    server.engine.dialect.server_version_info = (13, 0)
    server.adopt()
    server.engine.dialect.server_version_info = (12, 22)
    with pytest.raises(CircleError, match="PostgreSQL 13 or later"):
        server.adopt()


@pytest.mark.parametrize("mode", ["require", "verify-full"])
def test_an_authority_in_the_url_is_checked_as_libpq_would(mode):
    url = sa.make_url("postgresql://me@127.0.0.1/hub")
    url = url.set(query={"sslmode": mode, "sslrootcert": certifi.where()})
    tls = postgres._way_in(url)["ssl_context"]
    assert (tls.verify_mode, tls.check_hostname) == (ssl.CERT_REQUIRED, mode == "verify-full")
