"""The rest of the demo: what some weeks of work with agents leave in a home.

The conversations are written straight into the record, so no agent is started.
"""

from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from circle_tui.agents.discussion import Discussion
from circle_tui.agents.receipts import Receipt
from circle_tui.services import changes
from circle_tui.services.briefing import uses
from circle_tui.services.home import Home
from circle_tui.services.knowledge import browse, edits, entries, lifecycle
from circle_tui.services.remote import acts, sharing, sync
from circle_tui.services.skills import packs, runs, workflows
from circle_tui.services.talking import group_plans, groups
from circle_tui.store import items, jobs, sessions
from circle_tui.store.db import Db

HOUR = 3600
DAYS_AGO = [26, 26, 25, 22, 19, 19, 19, 18, 15, 12, 12, 11, 8, 7, 7, 7, 5, 4, 4, 1]
REPLY = """\
The discount is rounded for each passenger. Your decision **Money is whole cents** says to round
once, half to even:

```python
total = round_half_even(sum(fares) * rate)
```

Shall I change it, and add a test with seven passengers?
"""
CHAT: list[tuple[sessions.Role, str]] = [
    ("person", "Why is a group booking sometimes a cent off?"),
    ("tool", "Searched Circle for “rounding group booking”"),
    ("tool", "Read pricing/discount.py"),
    ("agent", REPLY),
]
PLAN = groups.Plan("Plan a cache for the timetable", ["claude", "codex"])
CONCLUSION = "Cache by port and day, and drop a day when one of its sailings changes."
TURNS = [
    ("Cache each port's day for an hour.", Receipt("continue")),
    ("A cancelled sailing would stay on sale for that hour.", Receipt("continue")),
    ("Agreed. A change should drop the day at once.", Receipt("completed", "", CONCLUSION)),
]
ANSWERS = [
    ("1", "Payments", "retry failed refunds", "by Friday"),
    ("2", "Operations", "send the winter sailings", "by Tuesday"),  # which the notes do not say
]


async def furnish(home: Home) -> None:
    """After `demo.stage`."""
    with as_file(files("circle_tui.demo_data")) as data:
        await _packs(home, data)
    for_the_team = await _knowledge(home)
    await home.store.write(_sessions, home.world.now(), str(home.path))
    await sync.sync(home)
    await acts.perform(home, await sharing.share(home, for_the_team, confidence="high"))
    await home.store.write(_age, home.world.now())


async def _knowledge(home: Home) -> str:
    """Gives the id of an entry that is worth sharing."""

    async def add(statement: str, **options: Any) -> str:
        change = await entries.add(home, statement, folder="/Facts", everywhere=True, **options)
        return (await changes.apply(home, change)).id

    await add("Move refunds to the new payment API before the summer", layer="plan")
    await add("Test a clock change with the first sailing of the day", layer="reflection")
    await add("Release 4.18.3 was rolled back after nine minutes", layer="log")
    await add("The certificate for staging is valid", review="2026-01-01")
    drain = await add("Drain the queue, then restart its worker", criteria=["No booking is lost"])
    for session in ("first", "second"):
        await uses.judge(home, drain, session, True)
    old = await add("Staging sends real mail")
    caught = {"source": "/Runbooks/Staging.md", "quote": "Mail sent from staging is caught"}
    new = await add("Staging never delivers mail", supersedes=old, layer="project", **caught)
    wrong = await add("Migrations can be rolled back")
    why, instead = "The rollback runbook says otherwise.", "Migrations only go forward."
    retraction = await lifecycle.mark(home, wrong, "retracted", reason=why, correction=instead)
    await changes.apply(home, retraction)
    for path, more in [
        ("/Team/Code review.md", "\nBefore a release, read [[Rollbak]].\n"),
        ("/Runbooks/Staging.md", "\nA release reaches it first; see [[Deploy]].\n"),
        ("/Start here.md", "- Press the digits to see each tab. The conversations are made up.\n"),
    ]:
        note = await browse.read(home, path)
        await changes.apply(home, await edits.edit(home, note.item, note.text + more))
    return new


async def _packs(home: Home, data: Path) -> None:
    for folder in (data / "skills" / "release-notes", workflows.shipped()["meeting-actions"]):
        await packs.save(home, await packs.add(home, folder))
    run = await runs.start(home, "meeting-actions", {"notes": data / "meeting.md"})
    answers: list[dict[str, Any]] = [{"item": "3", "answer": {"actions": []}}]
    for item, owner, task, due in ANSWERS:
        said = f"{owner} will {task}"
        action = {"task": task.capitalize(), "said": said, "owner": owner, "due": due}
        quotes = [{"address": f"item:{item}", "text": said}]
        answers.append({"item": item, "answer": {"actions": [action]}, "quotes": quotes})
    await runs.submit(home, run.id, {"items": answers}, "demo")


def _age(db: Db, now: float) -> None:
    """Spread what was never edited over a month, so that the chart of activity has a shape."""
    unedited = [i for i in items.select(db, "1 ORDER BY i.n") if not db.load(i.revision).parents]
    for item, days in zip(unedited, DAYS_AGO, strict=False):
        at = now - days * 24 * HOUR
        db.run("UPDATE objects SET at = ? WHERE id = ?", at, bytes.fromhex(item.revision))
        db.run("UPDATE items SET at = ? WHERE id = ?", at, item.id)


def _sessions(db: Db, now: float, place: str) -> None:
    then = now - 2 * HOUR
    group = sessions.create(db, then, PLAN.task, ", ".join(PLAN.members), place)
    given = {"plan": group_plans.stored(PLAN), "session": group.id, "marks": {}}
    job = jobs.add(db, then, groups.KIND, str(group.id), group.title, given)
    sessions.change(db, group.id, job=job.id)
    sessions.append(db, then, group.id, "person", "", PLAN.task)
    for text, receipt in TURNS:
        turn = Discussion(PLAN.rules, jobs.outcomes(db, job.id)).due[0]
        said = sessions.append(db, then, group.id, "agent", turn.member, text)
        jobs.charge(db, job.id, turn.step)
        jobs.settle(db, job.id, turn.step, {"receipt": receipt, "n": said.n})
    verdict = groups.verdict(Discussion(PLAN.rules, jobs.outcomes(db, job.id)))
    jobs.move(db, then, job, "done", f"{verdict}.")

    chat = sessions.create(db, now - HOUR, CHAT[0][1], "claude", place)
    for role, text in CHAT:
        sessions.append(db, now - HOUR, chat.id, role, "claude" * (role != "person"), text)
