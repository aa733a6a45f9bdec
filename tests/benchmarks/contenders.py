"""The same jobs for Circle and its peers.

A job takes the number of its round and returns its Cost. `import_` starts afresh each round; the
other jobs use what the last round left.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.corpora import QUERIES
from tests.benchmarks.measure import Cost, Program, cpu_so_far
from tests.benchmarks.sessions import first_reply

CIRCLE = [str(Path(sys.executable).with_name("circle"))]


def installed(name):
    """The command in $QMD or $JOPLIN, or the program on the PATH; None if there is none."""
    command = os.environ.get(name.upper()) or shutil.which(name)
    return command and shlex.split(command)


class Hub:
    def __init__(self, admin, server):
        self.admin, self.server = admin, server
        self.url = server.stdout.readline().strip()
        self.accounts = 0

    def join(self, *homes):
        """Connect the homes to one new account."""
        self.accounts += 1
        self.admin.run("hub", "user", "add", self.accounts, "--data", "data")
        token = self.admin.output.splitlines()[0].encode()
        for home in homes:
            home.run("connect", self.url, "--token-stdin", "--yes", input=token)


@contextmanager
def serving(work):
    admin = Program(CIRCLE, work)
    serve = ["hub", "serve", "--data", "data", "--port", 0]
    with admin.start(*serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Hub(admin, server)
        finally:
            server.terminate()


class Circle:
    def __init__(self, work, corpus, hub):
        self.work, self.corpus, self.hub = work, corpus, hub

    def _fresh(self, name):
        shutil.rmtree(self.work / name, ignore_errors=True)
        return Program(CIRCLE, self.work / name, CIRCLE_HOME=str(self.work / name))

    def import_(self, n):
        self.home = self._fresh("home")
        return self.home.run("import", self.corpus.folder, expect=f"{self.corpus.count:,} added")

    def import_again(self, n):
        unchanged = f"{self.corpus.count:,} unchanged"
        return self.home.run("import", self.corpus.folder, expect=unchanged)

    def search(self, n):
        return self.home.run("search", QUERIES[n % len(QUERIES)], expect=".md")

    def mcp_search(self, n):
        return self.session.call("knowledge_search", query=QUERIES[n % len(QUERIES)], limit=10)

    def first_reply(self, n):
        return first_reply(self.home, "mcp")

    def context(self, n):
        """With memory nearly full, and an instruction file at its limit."""
        project = self.work / "project"
        if not n:
            line = "Run the tests of part {} before a commit.\n"
            rules = "".join(map(line.format, range(540)))
            (project / ".git").mkdir(parents=True)
            (project / ".git/config").write_text('[remote "origin"]\nurl = git@example.com:a/b\n')
            (project / "AGENTS.md").write_text(rules)
            for title in "abcdefghijklmnopqrst":
                self.home.run("memory", "add", title, "--text", f"{title} is preferred. " * 135)
        return self.home.run("context", "--project", project, expect="part 539")

    def context_changed(self, n):
        with (self.work / "project/AGENTS.md").open("a") as file:
            file.write(f"Rule {n}.\n")
        return self.context(1)

    def write(self, n):
        self.newest = f"Statement{n}"
        return self.home.run("add", self.newest)

    def first_screen(self, n):
        return self.home.first_screen(self.newest.encode())

    def first_sync(self, n):
        other = self._fresh("other")
        self.hub.join(self.home, other)
        before = cpu_so_far(self.hub.server)
        cost = self.home.run("sync").then(other.run("sync"))
        cost = cost.then(Cost(0, cpu_so_far(self.hub.server) - before))
        other.run("ls", "-r")
        assert other.output.count(".md\n") == self.corpus.count
        return cost

    def edit(self, n):
        """Leave one edit of a synced note unsent."""
        self.home.run("new", f"/edited{n}.md", "--file", "-", input=b"first")
        self.home.run("sync")
        self.home.run("edit", f"/edited{n}.md", "--file", "-", input=b"second")

    def sync_edit(self, n):
        self.edit(n)
        return self.home.run("sync", expect="Sent 1,")


class Qmd:
    name = "qmd"

    def __init__(self, work, corpus):
        self.work, self.corpus = work, corpus

    def import_(self, n):
        shutil.rmtree(self.work, ignore_errors=True)
        self.home = Program(installed("qmd"), self.work, NODE_LLAMA_CPP_SKIP_DOWNLOAD="true")
        add = ["collection", "add", self.corpus.folder, "--name", "kb"]
        # No count is expected: it leaves out the few files whose names start with a dot.
        return self.home.run(*add, expect="created successfully")

    def search(self, n):
        return self.home.run("search", QUERIES[n % len(QUERIES)], expect="qmd://kb/")

    def mcp_search(self, n):
        searches = [{"type": "lex", "query": QUERIES[n % len(QUERIES)]}]
        return self.session.call("query", searches=searches, rerank=False, limit=10)

    # It has no such command, so the start-up to beat is that of its search.
    context = context_changed = search


class BareServer:
    name = "bare SDK server"

    def __init__(self, work):
        self.home = Program([sys.executable, str(Path(__file__).with_name("bare_server.py"))], work)

    def first_reply(self, n):
        return first_reply(self.home)


class Joplin:
    name = "Joplin"

    def __init__(self, work, corpus):
        self.work, self.corpus = work, corpus

    def _profile(self, name):
        settings = {
            # Without these it calls outside services.
            "trackLocation": False,
            "autoUpdateEnabled": False,
            "autoUploadCrashDumps": False,
            "sync.interval": 0,
            # It syncs with a local folder, so it waits for no server.
            "sync.target": 2,
            "sync.2.path": str(self.work / "target"),
        }
        file = self.work / name / ".config/joplin/settings.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
        return Program(installed("joplin"), self.work / name)

    def import_(self, n):
        shutil.rmtree(self.work, ignore_errors=True)
        (self.work / "target").mkdir(parents=True)
        self.home = self._profile("home")
        self.home.run("mkbook", "kb")
        self.home.run("use", "kb")
        return self.home.run("import", "--format", "md", self.corpus.folder, "kb")

    def write(self, n):
        self.newest = f"Statement{n}"
        return self.home.run("mknote", self.newest)

    def first_screen(self, n):
        return self.home.first_screen(self.newest.encode())

    def first_sync(self, n):
        other = self._profile("other")
        other.run("status")  # makes its database, as connecting does for Circle
        cost = self.home.run("sync").then(other.run("sync"))
        other.run("status", expect=f"Note: {self.corpus.count}/{self.corpus.count}")
        return cost

    def sync_edit(self, n):
        self.home.run("mknote", f"edited{n}")
        self.home.run("sync")
        self.home.run("set", f"edited{n}", "body", "second")
        return self.home.run("sync", expect="Updated remote items: 1")
