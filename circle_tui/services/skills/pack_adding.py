"""Making a pack of a folder, which is only ever read."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks import packs
from circle_tui.checks.packs import Blobs, Manifest, Tree
from circle_tui.checks.skills import Skill
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.i18n import _
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.paths import real
from circle_tui.services.skills import pack_folders
from circle_tui.services.skills.pack_status import Pack, find
from circle_tui.store import packs as kept
from circle_tui.store.changes import Change, commit
from circle_tui.store.db import Db

FIRST_VERSION = "0.1.0"


class Plan(NamedTuple):
    """`change` is empty when the pack is already so. `left_out` gives each path's reason."""

    change: Change
    folder: Path
    manifest: Manifest
    blobs: Blobs
    files: Tree
    left_out: dict[str, str]
    previous: str | None

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def version(self) -> str:
        return str(self.manifest["version"])

    @property
    def is_workflow(self) -> bool:
        return bool(self.manifest["kind"] == "workflow")


async def add(home: Home, folder: Path) -> Plan:
    folder = real(folder)
    tree, left_out = await asyncio.to_thread(pack_folders.read, folder)
    skill = await asyncio.to_thread(packs.check, tree)
    return await home.store.read(_plan, folder, tree, left_out, skill)


@reads
def of_files(db: Db, tree: Tree) -> Plan:
    """For a pack that Circle wrote itself, which is in no folder."""
    return _plan(db, Path(), tree, {}, packs.check(tree))


def save_in(db: Db, plan: Plan) -> Pack:
    if plan.change.edits:
        commit(db, plan.change)
    kept.keep(db, plan.manifest, plan.blobs)
    for placed in kept.placed(db, plan.id):
        if placed.folder == plan.folder:  # edited where it is installed
            with pack_folders.explained(_("Cannot read {path}: {cause}."), plan.folder):
                stamp = pack_folders.stamp(plan.folder)
                stamp = "" if pack_folders.differences(plan.folder, plan.files) else stamp
            digest = packs.digest_of(plan.manifest)
            kept.set_placed(db, plan.id, placed._replace(digest=digest, stamp=stamp))
    return find(db, plan.id)


save = writes(save_in)


def _plan(db: Db, folder: Path, tree: Tree, left_out: dict[str, str], skill: Skill) -> Plan:
    manifest, blobs = packs.pack(tree, skill, skill.version or FIRST_VERSION)
    live, deleted = kept.items_of(db, skill.id), kept.items_of(db, skill.id, live=False)
    heads = [db.load(head) for item in live for head in item.heads]
    current = [head.body["manifest"] for head in heads if head.live]
    # A deleted pack's numbers stay taken: the Hub may still have those versions.
    past = db.ancestry(head for item in live + deleted for head in item.heads)
    earlier = [each.body["manifest"] for each in past if each.live]
    manifest["version"] = _number(manifest, skill, current, earlier)

    change = Change()
    if not (items := live or deleted[:1]):
        change.subject = change.create(Kind.PACK, {"manifest": manifest}).item_id
    else:
        change.subject = items[0].id
        if not heads or any(head.body.get("manifest") != manifest for head in heads):
            change.revise(items[0], {"manifest": manifest})
            for twin in items[1:]:
                change.delete(twin)
    previous = current[0]["version"] if current else None
    return Plan(change, folder, manifest, blobs, tree, left_out, previous)


def _number(new: Manifest, skill: Skill, current: list[Manifest], earlier: list[Manifest]) -> str:
    def is_free(number: str) -> bool:
        return all(old["files"] == new["files"] for old in earlier if old["version"] == number)

    if skill.version:
        if is_free(skill.version):
            return skill.version
        message = _("{id} {version} already exists with other files, and a version never changes.")
        raise CircleError(
            "version_exists",
            message.format(id=skill.id, version=skill.version),
            _("Raise `version` in SKILL.md, or remove it and let Circle count."),
        )
    for old in current:
        if old["files"] == new["files"] and is_free(old["version"]):
            return str(old["version"])
    if not earlier:
        return FIRST_VERSION
    highest: str = max((old["version"] for old in earlier), key=packs.order)
    if is_free(highest):
        return highest
    start, _dot, patch = highest.rpartition(".")
    return f"{start}.{int(patch) + 1}"
