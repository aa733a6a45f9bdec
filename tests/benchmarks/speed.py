"""Circle against its targets. Each function yields the rows of a Markdown table."""

import asyncio
from contextlib import ExitStack

from tests.benchmarks import corpora
from tests.benchmarks.contenders import BareServer, Circle, Joplin, Qmd, installed
from tests.benchmarks.measure import mebibytes, race
from tests.benchmarks.sessions import session

# Rounds of a job that takes many seconds, and of one that takes about one.
FEW, MANY = 3, len(corpora.QUERIES)


def against_peers(work, notes, hub):
    def pair(name, peer, files):
        corpus = corpora.write(work / name / "notes", files)
        ours = Circle(work / name / "circle", corpus, hub)
        return ours, _if_installed(peer, work / name, corpus)

    yield "| Path | Circle | Peer | Ratio | Target | |\n|---|---|---|---|---|---|"
    circle, qmd = pair("all", Qmd, notes)
    imported = yield from _compare("Import 10,000 notes", "import_", FEW, circle, qmd, 0.5)
    yield _limit("Peak memory of that import", imported.megabytes, "MB", 100)
    yield _limit("Disk after it", mebibytes(circle.home.user), "MiB", 26)
    yield from _compare("`circle search`", "search", 2 * MANY, circle, qmd, 0.4)
    yield from _compare("`circle context`", "context", 2 * MANY, circle, qmd, 0.4)
    label = "The same, once after an instruction file changed"
    yield from _compare(label, "context_changed", MANY, circle, qmd, 0.4)
    yield from over_mcp(work, circle, qmd)

    long = pair("long", Qmd, corpora.long_notes(notes))
    yield from _compare("Import 100 long notes", "import_", FEW, *long, 0.5)
    yield from _compare("`circle search` in them", "search", 2 * MANY, *long, 0.4)

    tenth = pair("tenth", Joplin, notes[::10])
    race(1, *(one.import_ for one in tenth if one))
    label = "First sync of 1,000, up and then down, CPU"
    yield from _compare(label, "first_sync", 1, *tenth, 0.2, "cpu")
    yield from _compare("Sync one edit", "sync_edit", MANY, *tenth, 0.5)

    if joplin := _if_installed(Joplin, work / "all", circle.corpus):
        joplin.import_(0)
    yield from _compare("Write one item", "write", MANY, circle, joplin, 0.4)
    yield from _compare("The app's first screen", "first_screen", MANY, circle, joplin, 0.5)


def over_mcp(work, circle, qmd):
    with ExitStack() as sessions:
        for one in filter(None, (circle, qmd)):
            one.session = sessions.enter_context(session(one.home, "mcp"))
            race(MANY, one.mcp_search)  # warms it
        yield from _compare("MCP search, warm", "mcp_search", 20 * MANY, circle, qmd, 0.5)
        yield _limit("MCP tool schemas", circle.session.schema_size(), "characters", 6000)
    bare = BareServer(work / "bare")
    yield from _compare("MCP first reply", "first_reply", 2 * MANY, circle, bare, 1.2)


def at_ten_times(work, notes, hub):
    small, large = (
        Circle(work / name / "circle", corpora.write(work / name / "notes", files), hub)
        for name, files in [("once", notes), ("tenfold", corpora.ten_times(notes))]
    )
    small.name = ""

    def compare(label, job, rounds, target):
        return _compare(label, job, rounds, large, small, target)

    yield "| Path | 100,000 | 10,000 | Ratio | Target | |\n|---|---|---|---|---|---|"
    imported = yield from compare("Import", "import_", 1, 12)
    yield _limit("Peak memory of that import", imported.megabytes, "MB", 250)
    yield from compare("Import again, nothing changed", "import_again", FEW, 12)
    synced = yield from compare("First sync, up and then down", "first_sync", 1, 12)
    yield _limit("Peak memory of that sync", synced.megabytes, "MB", 250)
    yield from compare("Sync one edit", "sync_edit", MANY, 1.5)

    # Only now: a child's peak memory is never reported below this process's own.
    from tests.benchmarks import inside

    large.edit(MANY)
    requests, kilobytes = asyncio.run(inside.traffic(large.home.user))
    yield _limit("Its requests", requests, "", 8)
    yield _limit("Their bodies", kilobytes, "kB", 300)
    p95 = asyncio.run(inside.search_p95(large.home.user))
    yield _limit("Search while typing, p95", p95, "ms", 50)
    yield from compare("`circle context`", "context", MANY, 1.5)
    yield from compare("Write one item", "write", MANY, 1.5)
    yield from compare("The app's first screen", "first_screen", MANY, 1.5)


def _if_installed(peer, work, corpus):
    return installed(peer.name.lower()) and peer(work / peer.name, corpus)


def _compare(label, job, rounds, ours, theirs, target, figure="seconds"):
    """Yields the row, and returns our cost."""
    costs = race(rounds, *(getattr(one, job) for one in (ours, theirs) if one))
    mine, other = getattr(costs[0], figure), getattr(costs[-1], figure)
    if theirs:
        peer = f"{theirs.name} {_time(other)}".strip()
        yield _row(label, _time(mine), peer, f"{mine / other:.2f}", mine / other, target)
    else:
        yield f"| {label} | {_time(mine)} | not installed | | ≤ {target} | not measured |"
    return costs[0]


def _time(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def _limit(label, value, unit, target):
    return _row(label, f"{value:,.0f} {unit}".strip(), "", "", value, target)


def _row(label, ours, theirs, ratio, judged, target):
    verdict = "met" if judged <= target else "**missed**"
    return f"| {label} | {ours} | {theirs} | {ratio} | ≤ {target:,} | {verdict} |"
