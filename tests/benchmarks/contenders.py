"""The same jobs for Circle and its peers. Each function returns its figures by name."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.measure import Program, mebibytes, median

QUERIES = ["compress", "docker image", "ssh key", "file", "zebra", "git branch", "network"]
REPEATS = range(5)
CIRCLE = [str(Path(sys.executable).with_name("circle"))]


def peer(name):
    """The command in $QMD or $JOPLIN, or the program on the PATH; None if there is none."""
    command = os.environ.get(name.upper()) or shutil.which(name)
    return command and shlex.split(command)


def circle(work, notes, tenth):
    home = Program(CIRCLE, work / "large")
    figures = circle_locally(home, notes)
    with hub(work / "hub") as join:
        a, b = (join(Program(CIRCLE, work / name), "tenth") for name in "ab")
        a.run("import", tenth)
        figures["first sync of a tenth"] = a.run("sync").seconds + b.run("sync").seconds
        figures["sync one edit"] = sync_edits(a)
        up, down = (join(one, "all").run("sync") for one in (home, Program(CIRCLE, work / "c")))
        figures["first sync"] = up.seconds + down.seconds
        figures["first sync memory"] = max(up.megabytes, down.megabytes)
        figures["sync one edit of all"] = sync_edits(home)
    return figures


def circle_locally(home, notes):
    imported = home.run("import", notes)
    disk = mebibytes(home.user)
    write = [home.run("add", f"Statement {n}").seconds for n in REPEATS]
    return {
        "import": imported.seconds,
        "import memory": imported.megabytes,
        "disk": disk,
        "import again": home.run("import", notes).seconds,
        "search": median(home.run("search", query).seconds for query in QUERIES),
        "write": median(write),
        "first screen": median(home.first_screen(b"Statement 4") for _ in REPEATS),
    }


def sync_edits(home):
    def once(n):
        home.run("new", f"/bench {n}.md", "--file", "-", input=b"first")
        home.run("sync")
        home.run("edit", f"/bench {n}.md", "--file", "-", input=b"second")
        return home.run("sync").seconds

    return median(map(once, REPEATS))


@contextmanager
def hub(data):
    """Serves a Hub, and yields a function that connects a home to one of its accounts."""
    admin, tokens = Program(CIRCLE, data), {}
    serve = ["hub", "serve", "--data", data, "--port", 0]
    with admin.start(
        *serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        url = server.stdout.readline().strip()

        def join(home, account):
            if account not in tokens:
                added = admin.run("hub", "user", "add", account, "--data", data, "--json")
                [line] = [line for line in added.output.splitlines() if line.startswith("{")]
                tokens[account] = json.loads(line)["token"]
            home.run("connect", url, "--token-stdin", "--yes", input=tokens[account].encode())
            return home

        try:
            yield join
        finally:
            server.terminate()


def qmd(work, notes, tenth):
    program = Program(peer("qmd"), work, NODE_LLAMA_CPP_SKIP_DOWNLOAD="true")
    imported = program.run("collection", "add", notes, "--name", "kb")
    search = median(program.run("search", query).seconds for query in QUERIES)
    return {"import": imported.seconds, "search": search}


def joplin(work, notes, tenth):
    def profile(name):
        # Without these settings it calls outside services.
        settings = {"trackLocation": False, "autoUpdateEnabled": False, "sync.interval": 0}
        settings |= {
            "autoUploadCrashDumps": False,
            "sync.target": 2,
            "sync.2.path": str(work / "target"),
        }
        file = work / name / ".config/joplin/settings.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
        return Program(peer("joplin"), work / name)

    def fill(program, folder):
        program.run("mkbook", "kb")
        program.run("import", "--format", "md", folder, "kb")
        program.run("use", "kb")
        return program

    def sync_edit(n):
        a.run("mknote", f"bench{n}")
        a.run("sync")
        a.run("set", f"bench{n}", "body", "second")
        return a.run("sync").seconds

    large, a, b = fill(profile("large"), notes), fill(profile("a"), tenth), profile("b")
    (work / "target").mkdir(exist_ok=True)
    return {
        "write": median(large.run("mknote", f"Statement {n}").seconds for n in REPEATS),
        "first screen": median(large.first_screen(b"Statement 4") for _ in REPEATS),
        "first sync of a tenth": a.run("sync").seconds + b.run("sync").seconds,
        "sync one edit": median(map(sync_edit, REPEATS)),
    }
