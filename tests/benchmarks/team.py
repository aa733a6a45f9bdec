"""The CPU time of a tool call over a socket, caller and Hub together, in a small and a large team.

python -m tests.benchmarks.team
"""

import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from circle_tui.hub.requests import Call
from circle_tui.hub.server import running
from circle_tui.hub.team import tools
from tests.hub.support import BRIEF, Site, entry, folder, note
from tests.hub.team import ACCEPT, done, join, rpc

SIZES = (100, 5000)
PER_FOLDER = 50
ROUNDS = 21


async def grow(site, member, start, end, words):
    """Entries of twelve words, synced and then shared. Entry n alone has the word `only{n}x`."""
    made = []
    for first in range(start, end, PER_FOLDER):
        inside = folder(f"f{first}", member.root)
        made.append(inside)
        for n in range(first, first + PER_FOLDER):
            text = " ".join([f"only{n}x common", *(f"w{words.randrange(5000)}" for _ in range(10))])
            source = note(inside, text, f"{n}.md")
            made += [source, entry(inside, text, source, text)]
    await member.save(*made, headers=BRIEF)
    hub, [(space,)] = site.hub, site.sql("SELECT space FROM accounts WHERE name = 'ann'")
    shared = [each for each in made if "grounds" in each.body]
    for n, each in enumerate(shared[:-ROUNDS]):
        share = offer(each) | {"team_path": f"/f{(start + n) // PER_FOLDER}"}
        caller = hub.database, hub.settings, time.time, space, ""
        done(tools.answer(Call(*caller, "upload_file", "", {"share_entry": share}, False), ""))
    return shared[-ROUNDS:]


def offer(made):
    return {"object": made.id, "attribute": [made.body["grounds"][0]["source"]]}


async def main(data):
    site, words = Site(data), random.Random(1)
    ann, _bob = await join(site, "ann"), await join(site, "bob")
    await ann.open(ann.root)
    async with running(site.hub) as url, httpx.AsyncClient(base_url=url) as http:

        async def timed(label, user, tool, calls):
            headers, times = ACCEPT | {"Authorization": f"Bearer {site.tokens[user]}"}, []
            for arguments in calls:
                began = time.process_time()
                reply = await http.post("/mcp", json=rpc(tool, arguments), headers=headers)
                times.append(time.process_time() - began)
                done(reply.json()["result"]["structuredContent"])
            print(f"{size:>6} {label:<32} {statistics.median(times) * 1000:7.1f} ms")

        for start, size in zip((0, *SIZES), SIZES, strict=False):
            unshared = await grow(site, ann, start, size, words)
            await timed(
                "share", "ann", "upload_file", [{"share_entry": offer(e)} for e in unshared]
            )
            for label, arguments in {
                "search the team, rare word": {"search": "only7x", "scope": "team"},
                "search the team, word in all": {"search": "common", "scope": "team"},
                "search opened, rare word": {"search": "only7x", "scope": "shared"},
                "search opened, word in all": {"search": "common", "scope": "shared"},
                "list a team folder of 50": {"paths": ["/f0"]},
                "empty inbox": {"inbox": {}},
            }.items():
                await timed(label, "bob", "get_nodes", [arguments] * ROUNDS)
    site.hub.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary) / "hub"))
