"""Placing a pack in an agent's skill folder: planned, shown, and done only after a yes."""

import asyncio
import os
import time
from difflib import unified_diff
from pathlib import Path
from typing import Literal, NamedTuple

from circle_tui.checks import credentials, packs, text
from circle_tui.checks.packs import Blobs, File, Tree
from circle_tui.errors import CircleError, changed_meanwhile
from circle_tui.i18n import _
from circle_tui.services.briefing import known_agents
from circle_tui.services.home import Home
from circle_tui.services.paths import real
from circle_tui.services.skills import pack_folders, pack_publishing
from circle_tui.services.skills.pack_status import Pack, find, numbered, unavailable
from circle_tui.store import packs as kept
from circle_tui.store.db import Db
from circle_tui.store.packs import Placed, Version

MAX_DIFF_BYTES = 200_000


class SkillFolder(NamedTuple):
    """`present`: the agent seems to be on this machine."""

    agent: str
    title: str
    path: Path
    present: bool


class FileChange(NamedTuple):
    path: str
    old: File | None
    new: File | None

    @property
    def action(self) -> Literal["added", "removed", "changed", "same"]:
        if self.old is None or self.new is None:
            return "added" if self.new else "removed"
        return "same" if self.old == self.new else "changed"

    @property
    def before(self) -> str:
        """What was there is the person's own, so a line with a key is not repeated."""
        lines = _shown(self.path, self.old).split("\n")
        return "\n".join(credentials.redacted_line(line) for line in lines)

    @property
    def after(self) -> str:
        return _shown(self.path, self.new)

    def diff(self) -> str:
        sides = self.before.splitlines(), self.after.splitlines()
        return "\n".join(unified_diff(*sides, self.path, self.path, lineterm=""))


class Install(NamedTuple):
    """`folder` is the pack's own, and `previous` the version that Circle last placed there.

    `replaces`: it holds something that Circle did not put there, which would move to `backup`.
    """

    id: str
    chosen: Version
    folder: Path
    files: list[FileChange]
    previous: str | None
    replaces: bool
    backup: Path | None
    pins: bool
    blobs: Blobs
    stamp: str | None

    @property
    def version(self) -> str:
        return self.chosen.number

    @property
    def changes(self) -> list[FileChange]:
        return [file for file in self.files if file.action != "same"]


def skill_folders() -> list[SkillFolder]:
    return [
        SkillFolder(agent.name, agent.title, agent.skills, agent.folder.is_dir())
        for agent in known_agents.known()
    ]


async def plan_install(home: Home, id: str, to: Path, *, version: str | None = None) -> Install:
    """The plan to place it at `to/<id>`. Any `version` but the one in use is pinned as well."""
    pack, chosen, blobs = await home.store.read(_choose, id, version)
    try:
        tree = await asyncio.to_thread(packs.unpack, chosen.manifest, blobs)
    except CircleError:
        if chosen.held and not chosen.audience:
            raise
        blobs = await pack_publishing.fetch(home, chosen)
        tree = await asyncio.to_thread(packs.unpack, chosen.manifest, blobs)
    folder = real(to) / id
    ours = await home.store.read(_placed_there, id, folder)
    with pack_folders.explained(_("Cannot read {path}: {cause}."), folder):
        stamp = await asyncio.to_thread(_stamp, folder)
        there = await asyncio.to_thread(pack_folders.present, folder)
        has_history = os.path.lexists(folder / ".git")
    files = [FileChange(path, there.get(path), tree.get(path)) for path in sorted(there | tree)]
    differs = stamp is not None and not pack_folders.alike(there, tree)
    is_ours = pack_folders.alike(there, ours) and bool(ours) and not folder.is_symlink()
    replaces = differs and (has_history or not is_ours)
    name = f"{id}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    return Install(
        *(id, chosen, folder, files, pack.installed.get(folder), replaces),
        backup=home.path / "replaced" / name if replaces else None,
        pins=chosen.digest != pack.digest,
        blobs=blobs,
        stamp=stamp,
    )


async def install(home: Home, plan: Install) -> Pack:
    """Refused if the folder is no longer what the plan showed."""
    stamp = await asyncio.to_thread(_place, plan)
    return await home.store.write(_record, plan, stamp)


def _choose(db: Db, id: str, number: str | None) -> tuple[Pack, Version, Blobs]:
    pack = find(db, id)
    if pack.status == "conflict":
        raise unavailable(pack)
    chosen = numbered(db, id, number) if number else pack.chosen
    return pack, chosen, kept.blobs(db, chosen.manifest)


def _placed_there(db: Db, id: str, folder: Path) -> Tree:
    for placed in kept.placed(db, id):
        if placed.folder == folder and (version := kept.version(db, placed.digest)):
            try:
                return packs.unpack(version.manifest, kept.blobs(db, version.manifest))
            except CircleError:  # the damage that this install may be about to mend
                break
    return {}


def _stamp(folder: Path) -> str | None:
    return pack_folders.stamp(folder) if os.path.lexists(folder) else None


def _place(plan: Install) -> str:
    tree = packs.unpack(plan.chosen.manifest, plan.blobs)
    with pack_folders.explained(_("Cannot write {path}: {cause}."), plan.folder):
        if _stamp(plan.folder) != plan.stamp:
            raise changed_meanwhile(plan.folder)
        if pack_folders.differences(plan.folder, tree):
            pack_folders.place(tree, plan.folder, plan.backup)
        return pack_folders.stamp(plan.folder)


def _record(db: Db, plan: Install, stamp: str) -> Pack:
    kept.keep(db, plan.chosen.manifest, plan.blobs)
    kept.set_placed(db, plan.id, Placed(plan.folder, plan.chosen.digest, stamp))
    if plan.pins:
        kept.choose(db, plan.id, plan.chosen.digest, kept.choices(db, plan.id)[1])
    return find(db, plan.id)


def _shown(path: str, file: File | None) -> str:
    if file is None:
        return ""
    mode = _("(executable)") + "\n" if file.executable else ""
    if len(file.data) <= MAX_DIFF_BYTES and (read := text.read(file.data)) is not None:
        return mode + text.revealed(read)
    return mode + _("({size:,} bytes, not shown)").format(size=len(file.data))
