"""How each part of recall stands, so that none of them fails in silence."""

import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal, NamedTuple

from circle_tui.i18n import _, ngettext
from circle_tui.services import failures, meaning, settings
from circle_tui.services.briefing import context, drops, instructions
from circle_tui.services.home import Home
from circle_tui.services.knowledge import projects
from circle_tui.services.knowledge.filing import all_memories, belongs
from circle_tui.services.upkeep.erasing import UNFINISHED
from circle_tui.store.db import Db
from circle_tui.store.words import PASSAGE_BITS
from circle_tui.sync import ledger

State = Literal["active", "without_input", "degraded", "disabled", "unknown"]
Standing = tuple[State, str]

STATES: dict[State, str] = {
    "active": _("active"),
    "without_input": _("without input"),
    "degraded": _("degraded"),
    "disabled": _("disabled"),
    "unknown": _("unknown"),
}


class Part(NamedTuple):
    name: str
    title: str
    state: State
    detail: str


class Health(NamedTuple):
    parts: list[Part]
    log: failures.Log
    trend: list[drops.Trend]

    @property
    def trend_lines(self) -> list[str]:
        if not any(any(layer.dropped) for layer in self.trend):
            return []
        last = _("{n:,} of {total:,} in the latest")
        return [_("Dropped from the catalog, session by session:")] + [
            f"  {each.layer:11}{each.sparkline}  "
            + last.format(n=each.dropped[-1], total=each.dropped[-1] + each.shown[-1])
            for each in self.trend
        ]


async def check(home: Home, project: Path | None) -> Health:
    """`project` is where an agent would start. It asks the Hub as the start of a session does."""
    parts = []
    for name, (title, standing) in PARTS.items():
        try:
            parts.append(Part(name, title, *await standing(home, project)))
        except Exception as error:  # noqa: BLE001 - the other parts still report
            failures.record(home.path, name, error)
            parts.append(Part(name, title, "unknown", failures.describe(error)))
    if await home.store.read(Db.fact, UNFINISHED):
        told = _("The erasure is unfinished. `circle erase` goes on with it.")
        parts.insert(0, Part("erasure", _("Erase"), "degraded", told))
    log, trend = failures.Log([], {}), []
    with failures.survived(home.path, "catalog"):
        trend = drops.trend(home.path)
    try:
        log = failures.read(home.path)
    except (sqlite3.Error, OSError) as error:
        told = _("It cannot be read: {why}. `circle doctor --clear` starts it again.")
        parts.append(Part("failure_log", _("Failure log"), "unknown", told.format(why=error)))
    return Health(parts, log, trend)


async def _keywords(home: Home, _project: Path | None) -> Standing:
    def counts(db: Db) -> tuple[int, int, int]:
        db.value("SELECT rowid FROM words WHERE words MATCH 'circle'")
        sql = f"""SELECT count(*), count(conflict),
                count(*) FILTER (WHERE n NOT IN (SELECT id >> {PASSAGE_BITS} FROM words_docsize))
            FROM items WHERE live AND kind IN ('note', 'entry', 'memory')"""
        total, in_conflict, missing = db.run(sql).fetchone()
        return total, missing, in_conflict

    total, missing, in_conflict = await home.store.read(counts)
    if missing:
        told = _(
            "The index lacks {n:,} of {total:,} items; `circle doctor --rebuild` repairs that."
        )
        return "degraded", told.format(n=missing, total=total)
    if in_conflict:
        told = _("Search leaves out what is in conflict: {n:,} of {total:,} items.")
        return "degraded", told.format(n=in_conflict, total=total)
    if not total:
        return "without_input", _("There is nothing to search yet.")
    told = ngettext("{n:,} item is indexed.", "{n:,} items are indexed.", total)
    return "active", told.format(n=total)


async def _meaning(home: Home, _project: Path | None) -> Standing:
    found = await meaning.state(home)
    told = ngettext("{n:,} item is embedded.", "{n:,} items are embedded.", found.embedded)
    return found.state, found.detail or told.format(n=found.embedded)


async def _memory(home: Home, project: Path | None) -> Standing:
    loaded = await context.session(home, project, team=context.TeamMemory())
    own = [m for m in await home.store.read(all_memories) if belongs(m, loaded.project)]
    enabled = {item.name for item in own if item.status == "enabled"}
    lost = [
        _lost(each) for each in loaded.left_out if each.reason == "budget" and each.name in enabled
    ]
    if loaded.conflicts:
        lost.append(_("In conflict, and not loaded: {n}.").format(n=loaded.conflicts))
    if lost:
        return "degraded", " ".join(lost)
    if not own:
        return "without_input", _("There is no memory for this folder.")
    if not enabled:
        return "disabled", _("Every memory for this folder is disabled.")
    told = _("{n} loaded, in {used:,} of {limit:,} bytes.")
    return "active", told.format(n=len(enabled), used=loaded.used, limit=loaded.limit)


async def _catalog(home: Home, project: Path | None) -> Standing:
    if not settings.load(home.path).catalog_tokens:
        return "disabled", _("`catalog_tokens` is 0.")
    layers = (await context.session(home, project, team=context.TeamMemory())).layers
    shown, dropped = (sum(tally[n] for tally in layers.values()) for n in (0, 1))
    if not shown + dropped:
        return "without_input", _("There is nothing to list for this folder.")
    told = _("It lists {n:,} of {total:,} items.").format(n=shown, total=shown + dropped)
    # Dropping is its job; listing nothing of a layer that has a guaranteed share is not.
    starved = any(
        layers[layer].dropped and not layers[layer].shown
        for layer in layers.keys() & {"plan", "personal"}
    )
    return "degraded" if starved or not shown else "active", told


async def _team_memory(home: Home, _project: Path | None) -> Standing:
    if not await home.store.read(ledger.binding):
        return "disabled", _("No Hub is connected.")
    team = await context.team_memory(home)
    if team.missing:
        return "degraded", " ".join(dict.fromkeys(why for _name, why in team.missing))
    if not team.blocks:
        return "without_input", _("The Hub has no team memory.")
    return "active", _("{n} loaded.").format(n=len(team.blocks))


async def _instructions(home: Home, project: Path | None) -> Standing:
    root = project and projects.top_of(project)
    names = [name for name in instructions.NAMES if root and (root / name).exists()]
    loaded = await context.session(home, project, team=context.TeamMemory())
    cut = (each for each in loaded.left_out if each.reason in ("too_long", "refused"))
    if lost := [_lost(each) for each in cut if each.name in instructions.NAMES]:
        return "degraded", " ".join(lost)
    if not names:
        return "without_input", _("This folder has none of {names}.").format(
            names=", ".join(instructions.NAMES)
        )
    return "active", ", ".join(names)


async def _settings(home: Home, _project: Path | None) -> Standing:
    if mistakes := settings.read(home.path)[1]:
        return "degraded", " ".join(map(str, mistakes))
    if not (home.path / settings.FILE).exists():
        return "without_input", _("The defaults hold.")
    return "active", settings.FILE


def _lost(left_out: context.LeftOut) -> str:
    return f"{left_out.name}: {left_out.why.rstrip('.')}."


PARTS: dict[str, tuple[str, Callable[[Home, Path | None], Awaitable[Standing]]]] = {
    "keywords": (_("Keywords"), _keywords),
    "meaning": (_("Meaning"), _meaning),
    "memory": (_("Memory"), _memory),
    "catalog": (_("Catalog"), _catalog),
    "team_memory": (_("Team memory"), _team_memory),
    "instructions": (_("Instruction files"), _instructions),
    "settings": (_("Settings"), _settings),
}
