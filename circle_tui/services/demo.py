"""The demo's content: two machines that share notes, and have both edited two of them."""

from importlib.resources import as_file, files

from circle_tui.services import changes
from circle_tui.services.home import Home
from circle_tui.services.knowledge import browse, edits, entries, memory
from circle_tui.services.remote import signin, sync
from circle_tui.services.review import proposals
from circle_tui.services.transfer import importing

ENTRIES = [
    ("Staging is on port 8443", "/Runbooks/Staging.md", "Staging listens on port 8443"),
    (
        "Never use floats for money",
        "/Decisions/Money is whole cents.md",
        "Amounts are integers in the currency's smallest unit",
    ),
    ("The timetable cache seems to last an hour", None, None),
]
MEMORIES = [
    ("Tools", "Use pnpm, not npm. Run `pnpm test` before saying that anything is done.", True),
    ("Commits", "Keep commits small, with an imperative subject and a body that says why.", True),
    ("Answer in Chinese", "请用简体中文回答，代码和命令保持原样。", False),
]
PROPOSED_ENTRIES = [
    (
        "Migrations must work with the previous release",
        "/Runbooks/Rollback.md",
        "Each one must work with the release before it.",
    ),
    ("Staging is rebuilt every week", "/Runbooks/Staging.md", "is rebuilt every week"),
]
PROPOSED_MEMORY = ("Tools", MEMORIES[0][1] + "\nRun `pnpm lint` too.")
# A note, then what each machine replaces in it.
RIVAL_EDITS = [
    ("/Runbooks/Deploy.md", ("30 seconds", "60 seconds"), ("30 seconds", "45 seconds")),
    ("/Runbooks/Deploy.md", ("16:00", "15:00"), ("one canary instance", "two canary instances")),
    ("/Team/On call.md", ("Monday", "Tuesday"), ("two days", "three working days")),
]


async def stage(home: Home, other: Home, url: str, token: str) -> None:
    with as_file(files("circle_tui.demo_data")) as data:
        await importing.import_paths(home, [data / "notes"], into="/")
    for statement, source, quote in ENTRIES:
        change = await entries.add(home, statement, folder="/Facts", source=source, quote=quote)
        await changes.apply(home, change)
    for title, text, enabled in MEMORIES:
        await changes.apply(home, await memory.add(home, title, text, enabled=enabled))

    for statement, source, quote in PROPOSED_ENTRIES:
        change = await entries.add(home, statement, folder="/Facts", source=source, quote=quote)
        await proposals.propose(home, "demo agent", change)
    await proposals.propose(home, "demo agent", await memory.write(home, *PROPOSED_MEMORY))

    for machine in (home, other):
        offer = await signin.probe(machine, url, token, machine.path.name)
        machine.tokens.throw_away = True
        await signin.connect(machine, offer)
        await sync.sync(machine)
    for path, *replacements in RIVAL_EDITS:
        for machine, (old, new) in zip((home, other), replacements, strict=True):
            note = await browse.read(machine, path)
            change = await edits.edit(machine, note.item, note.text.replace(old, new))
            await changes.apply(machine, change)
    await sync.sync(other)
    await sync.sync(home)
