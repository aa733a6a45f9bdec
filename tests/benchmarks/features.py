"""Every feature through every face that offers it, in homes of three sizes.

A face yields a feature's name with milliseconds. `{n}` in a table is the round.
"""

import asyncio
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from functools import partial

import httpx

from tests.benchmarks import homes, keys
from tests.benchmarks.contenders import CIRCLE
from tests.benchmarks.homes import FERRY
from tests.benchmarks.measure import Program, cpu_so_far
from tests.benchmarks.sessions import session
from tests.hub.team import ACCEPT, rpc

ROUNDS = 3
# A command that takes this many seconds is not run again.
LONG = 2

# The feature, its command, and what that must print.
COMMANDS = [
    ("Status", "status", "conflict"),
    ("List a folder", "ls /Areas/a0/b0", "n0.md"),
    ("List the huge folder", "ls /Inbox", "n999.md"),
    ("Search, rare word", "search Zanzibar", "ferry.md"),
    ("Search, common word", "search flow", ".md"),
    ("Search, Chinese", "search 中国", ".md"),
    ("Read a note", "show /ferry.md", FERRY),
    ("Read the most linked note", "show /Inbox/n1.md", "#"),
    ("Deep history", "history /deep.md", "created"),
    ("Write a note", "new /Inbox/new{n}.md --file -", "new{n}.md"),
    ("Edit, deep history", "edit /deep.md --file -", "deep.md"),
    ("Add an entry", "add 'Ferry {n}' --source /ferry.md --quote 'north pier'", "verified"),
    ("Mark", "mark /Inbox/n1{n}1.md stale", "stale"),
    ("Move a note", "mv /Inbox/new{n}.md /Areas/", "/Areas/new{n}.md"),
    ("Rename the huge folder", "mv /Inbox{was} /Inbox{now}", "/Inbox{now}"),
    ("Delete", "rm /Areas/new{n}.md --yes", "new{n}.md"),
    ("Restore", "restore /Areas/new{n}.md", "new{n}.md"),
    ("Undo", "undo --yes", "new"),
    ("Memory", "memory list", "Habit 9"),
    ("Add a memory", "memory add 'Tea {n}' --text 'Green, cup {n}.'", "Tea {n}"),
    ("Session context", "context --project shop", "Habit 9"),
    ("Catalog", "catalog --project shop", "rev:"),
    ("Handoff", "handoff --project shop --goal Sail", "Sail"),
    ("Review", "review list", "Wish 9"),
    ("Reject a proposal", "review reject {m}", "eject"),
    ("Conflicts", "conflicts", "r9.md"),
    ("Settle a conflict", "resolve /Rivals/r{n}.md --keep 1 --yes", "r{n}.md"),
    ("Sessions", "session list", "agent"),
    ("Search sessions", "session search painting", "painting"),
    ("Sync", "sync", "Sent"),
    ("Search the team", "search flow --scope team", "flow"),
]
# These read the whole store, so they run side by side, to keep the benchmark short.
SWEEPS = [
    ("Lint", "lint", "circle fix"),
    ("Doctor", "doctor", "Keywords"),
    ("Export", "export out{n}", "out{n}"),
]
# The feature, its tool, the arguments, and what the reply must hold.
TOOLS = [
    ("List a folder", "knowledge_read", {"address": "/Areas/a0/b0"}, "n0.md"),
    ("List the huge folder", "knowledge_read", {"address": "/Inbox"}, "n1.md"),
    ("Search, rare word", "knowledge_search", {"query": "Zanzibar"}, "ferry.md"),
    ("Search, common word", "knowledge_search", {"query": "flow"}, ".md"),
    ("Search, Chinese", "knowledge_search", {"query": "中国"}, ".md"),
    ("Read a note", "knowledge_read", {"address": "/ferry.md"}, FERRY),
    ("Read the most linked note", "knowledge_read", {"address": "/Inbox/n1.md"}, "n1.md"),
    (
        "Add an entry",
        "knowledge_write",
        {"statement": "Pier {n}", "source": "/ferry.md", "quote": "pier"},
        "pending",
    ),
    ("Add a memory", "memory_write", {"title": "Coffee {n}", "text": "Black, cup {n}."}, "pending"),
    ("Session context", "session_context", {"refresh": True}, "Habit 9"),
]
# As a teammate asks the Hub's `get_nodes`.
QUESTIONS = [
    ("List a folder", {"paths": ["/Facts/f0"]}, "statement"),
    ("Search the team", {"search": "flow", "scope": "team"}, "flow"),
    ("Search opened folders", {"search": "flow", "scope": "shared"}, "flow"),
    ("Review", {"inbox": {}}, "messages"),
]


def table(work, kept, retrieval, sizes, faces):
    found = defaultdict(lambda: defaultdict(list))
    for size in sizes:
        folder = kept / str(size)
        if not (folder / "team.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            asyncio.run(homes.build(folder, size, retrieval))
            asyncio.run(homes.join_team(folder))
        for face in faces:
            with _copied(folder, work / "copy") as site:
                site.size, site.retrieval = size, retrieval
                for feature, ms in FACES[face](site):
                    print(f"{size:>7} {face:8} {feature:40}{ms:8.0f} ms", file=sys.stderr)
                    found[feature][face].append(f"{ms:,.0f}")
    yield f"| ms at {' / '.join(f'{size:,}' for size in sizes)} | {' | '.join(faces)} |"
    yield "|---" * (len(faces) + 1) + "|"
    for feature, cells in found.items():
        yield f"| {feature} | {' | '.join(' / '.join(cells[face]) for face in faces)} |"
    yield f"\nLoad average: {os.getloadavg()[1]:.1f}"


@contextmanager
def _copied(folder, place):
    """A copy to change, with its Hub running at the address that the home is bound to."""
    shutil.copytree(folder, place)
    site = Program(CIRCLE, place, CIRCLE_HOME=str(place / "home"))
    site.team = json.loads((place / "team.json").read_text())
    serve = ["hub", "serve", "--data", "hub", "--port", httpx.URL(site.team["url"]).port]
    with site.start(*serve, stdout=subprocess.PIPE, text=True) as site.hub:
        try:
            assert site.hub.stdout.readline().strip() == site.team["url"]
            yield site
        finally:
            site.hub.terminate()
    shutil.rmtree(place)


def _median(job):
    """In milliseconds, of the seconds that `job` returns for each round."""
    seconds = [job(0)]
    seconds += map(job, range(1, ROUNDS if seconds[0] < LONG else 1))
    return 1000 * statistics.median(seconds)


def _spent(server, call, *args):
    before = cpu_so_far(server)
    call(*args)
    return cpu_so_far(server) - before


def _edit(site, n):
    site.run("edit", "/deep.md", "--file", "-", input=f"Before sync {n}.".encode())


def command_line(site):
    def run(line, expect, n):
        if line == "sync":
            _edit(site, n)
        words = shlex.split(line.format(n=n, m=n + 1, was="s" * n, now="s" * (n + 1)))
        expect = expect.format(n=n, now="s" * (n + 1))
        return copy(site).run(*words, input=f"Text {n}.".encode(), expect=expect).cpu

    for feature, line, expect in COMMANDS:
        yield feature, _median(partial(run, line, expect))
    with ThreadPoolExecutor() as pool:
        yield from pool.map(lambda row: (row[0], _median(partial(run, *row[1:]))), SWEEPS)


def mcp(site):
    def call(tool, arguments, expect, n):
        arguments = json.loads(json.dumps(arguments).replace("{n}", str(n)))
        params = {"name": tool, "arguments": arguments}
        return _spent(opened.server, opened.ask, "tools/call", params, expect)

    site.run("pack", "add", "meeting-actions")
    with session(site, "mcp", "--project", "shop") as opened:
        for feature, *row in TOOLS:
            yield feature, _median(partial(call, *row))
        runs = [
            [(step, call(*row, n)) for step, *row in _run(site.size // 20, n)]
            for n in range(ROUNDS)
        ]
    for same in zip(*runs, strict=True):
        yield same[0][0], 1000 * statistics.median(seconds for _step, seconds in same)


def _run(count, round_):
    """The calls of a checked run of `count` items."""
    notes = "".join(f"## {round_}.{n}\n- [ ] Ann ships part {n}\n" for n in range(1, count + 1))
    action = {"task": "Ship it", "owner": "Ann", "due": None}
    *most, last = (
        {"item": n, "answer": {"actions": [action | {"said": f"ships part {n}"}]}}
        for n in range(1, count + 1)
    )
    start = {"workflow": "meeting-actions", "texts": {"notes": notes}}
    yield "Run: start", "workflow_start", start, "Ann ships"
    yield "Run: submit all but one", "workflow_submit", {"items": most}, f'"delivered":{count - 1}'
    yield "Run: read a page", "workflow_read", {}, "ships part 1"
    yield "Run: submit one", "workflow_submit", {"items": [last]}, f'"delivered":{count}'


def hub(site):
    def ask(arguments, expect):
        result = http.post("/mcp", json=rpc("get_nodes", arguments)).json()["result"]
        assert not result["isError"] and expect in str(result), result

    def sync(n):
        _edit(site, n)
        return _spent(site.hub, partial(site.run, "sync", expect="Sent 1,"))

    def share(n):
        site.run("add", f"Ferry {n}", "--source", "/ferry.md", "--quote", "north pier", "--json")
        entry = json.loads(site.output)["id"]
        site.run("sync")
        return _spent(site.hub, partial(site.run, "share", entry, "--yes", expect="team"))

    headers = ACCEPT | {"Authorization": f"Bearer {site.team['token']}"}
    with httpx.Client(base_url=site.team["url"], headers=headers, timeout=60) as http:
        for feature, *row in QUESTIONS:
            yield feature, _median(lambda _n, row=row: _spent(site.hub, ask, *row))
    yield "Sync", _median(sync)
    yield "Share an entry", _median(share)


FACES = {"Command": command_line, "MCP": mcp, "App": keys.app, "Hub": hub}
