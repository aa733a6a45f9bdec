"""What needs upkeep. Lint only reads; a fix is planned here and applied like any other change."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import failures
from circle_tui.services.home import Home, open_home, reads
from circle_tui.services.lint import aging, broken, kinship, mentions
from circle_tui.services.lint.findings import KINDS as KINDS
from circle_tui.services.lint.findings import Finding as Finding
from circle_tui.services.lint.survey import Survey
from circle_tui.store.changes import Change
from circle_tui.store.db import Db


class Report(NamedTuple):
    """`collections` were passed over by some checks, and `failed` says which could not finish."""

    findings: list[Finding]
    collections: dict[str, int]
    failed: list[str]

    @property
    def counts(self) -> Counter[str]:
        return Counter(finding.kind for finding in self.findings)

    def of(self, kind: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]

    @property
    def passed_over(self) -> str:
        if not self.collections:
            return ""
        told = _(
            "Few notes have links in {folders}, so no missing links or notes were sought there."
        )
        folders = sorted(self.collections)
        return told.format(folders=", ".join(folders[:10] + ["…"] * (len(folders) > 10)))


async def run(home: Home, project: Path | None = None, *, everywhere: bool = False) -> Report:
    """Cited code is looked for in `project`. With `everywhere`, no folder is a collection."""
    unwanted = Event()

    # It reads every note, so it takes a connection of its own and holds up no other read.
    async def read() -> Report:
        async with open_home(home.path) as own:
            return await own.store.read(_run, home.path, project, everywhere, unwanted)

    try:
        # In a loop of its own, since an app that quits cancels again, and would cut closing short.
        return await asyncio.to_thread(lambda: asyncio.run(read()))
    finally:
        unwanted.set()  # or quitting would wait for all of it


async def find(home: Home, project: Path | None, id: str) -> Finding:
    for everywhere in (False, True):
        report = await run(home, project, everywhere=everywhere)
        if found := next((each for each in report.findings if each.id == id.lower()), None):
            return found
    message = _("There is no finding {id}; it may have been settled.").format(id=id[:40])
    raise CircleError("not_found", message, _("`circle lint` lists them with their ids."))


@reads
def plan(db: Db, finding: Finding) -> Change:
    if not (finding.fix and finding.fix.plan):
        message = _("This one has no fix that Circle can plan.")
        raise CircleError("no_fix", message, _("Open {item}.").format(item=finding.item.label))
    return finding.fix.plan(db)


def _run(db: Db, home: Path, project: Path | None, everywhere: bool, unwanted: Event) -> Report:
    survey = Survey(db, everywhere, unwanted)
    checks: dict[str, Callable[[Survey], Iterator[Finding]]] = {
        _("changed sources"): partial(aging.changed, project=project),
        _("review dates"): aging.overdue,
        _("links"): broken.find,
        _("duplicates, related notes and orphans"): kinship.find,
        _("mentions"): mentions.missing,
        _("procedures and lessons"): aging.proven,
    }
    found: list[Finding] = []
    failed = []
    for name, check in checks.items():
        try:
            found += survey.each(check(survey))
        except Exception as error:  # noqa: BLE001 - the other checks still report
            failures.record(home, "lint", error)
            told = _("The check of {name} failed: {why}")
            failed.append(told.format(name=name, why=failures.describe(error)))
    order = list(KINDS)
    found.sort(key=lambda each: (order.index(each.kind), -len(each.others[1:])))
    return Report(found, survey.collections, failed)
