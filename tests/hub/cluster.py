"""A throw-away PostgreSQL cluster on loopback, from the programs that Debian installs."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path


def programs():
    """The folder that holds `initdb`, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self._password = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        user = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **user)

    def create(self):
        secret = self.folder / "password"
        secret.write_text(self._password)
        if os.geteuid() == 0:
            for path in (self.folder, secret):
                shutil.chown(path, "postgres")
        options = "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"
        self.run("initdb", *options, "--username=postgres", f"--pwfile={secret}")

    def start(self, durable):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}" + ("" if durable else " -F")
        self.run("pg_ctl", "start", "-l", self.folder / "log", "-o", options)

    def sql(self, statement):
        from pg8000.native import Connection

        address = {"host": "127.0.0.1", "port": self.port, "password": self._password}
        with closing(Connection("postgres", **address)) as connection:
            return connection.run(statement)

    @contextmanager
    def database(self):
        """The URL of an empty database that sorts as English, and whose owner is no superuser."""
        name = f"hub_{secrets.token_hex(6)}"
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{self._password}'")
        english = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"
        self.sql(f"CREATE DATABASE {name} OWNER {name} {english}")
        try:
            yield f"postgresql://{name}:{self._password}@127.0.0.1:{self.port}/{name}"
        finally:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def files(self, url):
        """All that a database's own files hold, once memory is written out to them."""
        self.sql("CHECKPOINT")
        name = url.rpartition("/")[2]
        [[oid]] = self.sql(f"SELECT oid FROM pg_database WHERE datname = '{name}'")
        return list((self.folder / "data" / "base" / str(oid)).iterdir())


@contextmanager
def running_cluster(durable=False):
    assert programs(), "PostgreSQL 15 or later is not installed: apt-get install postgresql"
    with tempfile.TemporaryDirectory(prefix="circle-postgres-") as folder:
        cluster = Cluster(Path(folder))
        cluster.create()
        cluster.start(durable)
        try:
            yield cluster
        finally:
            cluster.run("pg_ctl", "stop", "-m", "immediate")
