"""A dream proposes merging duplicates, retiring one-off entries and flagging contradictions."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.services.background import consulting, dream_batches, dream_changes, dream_text
from circle_tui.services.background.dream_text import Finding, Seen
from circle_tui.services.background.job_running import Run
from circle_tui.services.home import Home
from circle_tui.services.review import proposals
from circle_tui.store import items, jobs
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.jobs import Job

CALLS = 24
WRAP_UP_CALLS = 3
WRAP_UP_CHARACTERS = 60_000
# After this many bad answers about one batch, the others have their turn.
_SENDS = 2


class _Found(NamedTuple):
    finding: Finding
    entries: list[Seen]


async def request(home: Home, *, again: bool = False) -> Job:
    """With `again`, every entry counts as changed."""
    consulting.agent(home)

    def queued(db: Db) -> Job:
        if again:
            db.run("DELETE FROM dreamt")
        return consulting.queued(db, home, "dream", "", _("Dream"), None)

    return await home.store.write(queued)


async def work(run: Run) -> None:
    seen: list[Seen] = []
    found: list[_Found] = []
    for n, batch in enumerate(await _batches(run)):
        check = partial(dream_text.findings, batch)
        answer = await _within(run, "survey", n, CALLS, dream_text.survey(batch), check)
        if answer is not None:
            seen += batch
            found += [_Found(f, f.entries(batch)) for f in map(Finding.model_validate, answer)]
    found = _apart(found)
    faults = {n: dream_text.fault(*f) for n, f in enumerate(found) if f.finding.type == "merge"}
    verdicts = await _audited(run, {n: found[n] for n, fault in faults.items() if not fault})

    def end(db: Db) -> tuple[str, Any]:
        proposed, refused, put_off = [], Counter[str](), set[str]()
        for n, each in enumerate(found):
            if fault := faults.get(n):
                refused[fault] += 1
            elif verdicts.get(n) is False:
                refused[_("a second reading found something lost")] += 1
            elif (n in faults and n not in verdicts) or not _unchanged(db, each.entries):
                put_off.update(entry.id for entry in each.entries)
            else:
                try:
                    with db.attempt():
                        proposed += _proposed(db, each)
                except StoreFailure:
                    raise
                except CircleError as error:
                    refused[error.message.rstrip(".")] += 1
                    if error.code == "queue_full":
                        put_off.update(entry.id for entry in each.entries)
        dream_batches.settle(db, (entry for entry in seen if entry.id not in put_off))
        result = {"proposals": proposed, "read": len({entry.id for entry in seen})}
        result |= {"left": dream_batches.changed(db), "refused": dict(refused)}
        return _report(result), result

    await run.finish(end)


async def _batches(run: Run) -> list[list[Seen]]:
    """Planned in a read, which holds up no writer, and the same at every attempt."""
    recorded = (await run.home.store.read(jobs.step, run.job.id, "plan"))[1]
    fresh = None if recorded else await run.home.store.read(dream_batches.plan, CALLS)
    return [
        list(map(Seen._make, batch)) for batch in await run.once("plan", lambda _db: fresh) or ()
    ]


async def _within(
    run: Run, phase: str, n: int, limit: int, prompt: str, check: Callable[[str], Any]
) -> Any:
    """None if there is no good answer within the `limit` of calls that the phase has."""
    name = f"{phase}:{n}"
    spent = "SELECT total(sends) FROM steps WHERE job = ? AND name LIKE ?"
    while True:
        sends, outcome = await run.home.store.read(jobs.step, run.job.id, name)
        if outcome is not None:
            return json.loads(outcome)
        if await run.home.store.read(Db.value, spent, run.job.id, f"{phase}:%") >= limit:
            return None
        with suppress(consulting.BadAnswer):
            return await consulting.ask(run, name, prompt, check, second=phase == "audit")
        if sends + 1 >= _SENDS:  # recorded, so that a later attempt finds what this one did
            return await run.once(name, lambda _db: None)


async def _audited(run: Run, merges: dict[int, _Found]) -> dict[int, bool]:
    """Whether each merge is sound, for as many as the wrap-up reaches."""
    chunks: list[dict[int, str]] = []
    for n, merge in merges.items():
        text = dream_text.merge_text(n, *merge)
        if not chunks or sum(map(len, chunks[-1].values())) + len(text) > WRAP_UP_CHARACTERS:
            chunks.append({})
        chunks[-1][n] = text
    verdicts: dict[int, bool] = {}
    for n, chunk in enumerate(chunks):
        check = partial(dream_text.sound, chunk)
        sound = await _within(run, "audit", n, WRAP_UP_CALLS, dream_text.audit(chunk), check)
        if sound is not None:
            verdicts |= {merge: merge in sound for merge in chunk}
    return verdicts


def _apart(found: list[_Found]) -> list[_Found]:
    """An entry can be in two batches, and only the first finding about it counts."""
    kept, taken = [], set[str]()
    for each in found:
        if taken.isdisjoint(ids := [entry.id for entry in each.entries]):
            taken.update(ids)
            kept.append(each)
    return kept


def _unchanged(db: Db, entries: list[Seen]) -> bool:
    return all(db.heads(entry.id) == (entry.revision,) for entry in entries)


def _proposed(db: Db, found: _Found) -> list[int]:
    entries = [items.find(db, entry.id) for entry in found.entries]
    change = dream_changes.planned(db, found.finding, entries)
    proposal = proposals.keep(db, "Dream", change, pins=[item.revision for item in entries])
    return [proposal.waiting.id] if proposal else []


def _report(result: dict[str, Any]) -> str:
    read, n, left = result["read"], len(result["proposals"]), result["left"]
    if not (read or left):
        return _("No entry has changed since the last dream.")
    told = [
        ngettext("Read {:,} entry.", "Read {:,} entries.", read).format(read),
        consulting.waiting(n),
        *(_("Dropped {n}: {why}.").format(n=n, why=why) for why, n in result["refused"].items()),
    ]
    more = ngettext("{:,} is left for the next dream.", "{:,} are left for the next dream.", left)
    return " ".join(told + [more.format(left)] * bool(left))
