"""Skills and workflows. Circle copies a pack's files and checks them, and never runs one."""

from itertools import pairwise

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import reads, writes
from circle_tui.services.skills.pack_adding import Plan as Plan
from circle_tui.services.skills.pack_adding import add as add
from circle_tui.services.skills.pack_adding import save as save
from circle_tui.services.skills.pack_installing import FileChange as FileChange
from circle_tui.services.skills.pack_installing import Install as Install
from circle_tui.services.skills.pack_installing import SkillFolder as SkillFolder
from circle_tui.services.skills.pack_installing import install as install
from circle_tui.services.skills.pack_installing import plan_install as plan_install
from circle_tui.services.skills.pack_installing import skill_folders as skill_folders
from circle_tui.services.skills.pack_publishing import assign as assign
from circle_tui.services.skills.pack_publishing import publish as publish
from circle_tui.services.skills.pack_publishing import refresh as refresh
from circle_tui.services.skills.pack_publishing import unpublish as unpublish
from circle_tui.services.skills.pack_status import Pack as Pack
from circle_tui.services.skills.pack_status import (
    change_in,
    find,
    history,
    numbered,
    tree_of,
    unavailable,
    usable,
)
from circle_tui.store import packs as kept
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.packs import Version as Version

get = reads(find)


@reads
def listing(db: Db) -> list[Pack]:
    """Installed folders are checked each time. This never asks the Hub; `refresh` does."""
    return [find(db, id) for id in kept.ids(db)]


@reads
def contents(db: Db, id: str) -> tuple[Pack, dict[str, bytes]]:
    """An Available pack's files by their original paths, with every byte checked."""
    pack = usable(find(db, id), "available")
    tree = tree_of(db, pack.chosen)
    for placed in kept.placed(db, id):
        if placed.folder in pack.installed and (why := change_in(db, placed, trust_stamp=False)):
            raise unavailable(pack._replace(status="files_changed", why=why))
    return pack, {path: file.data for path, file in tree.items()}


@reads
def paths(db: Db, id: str) -> list[str]:
    """Whatever the status. Only the files tell their original paths, so there may be none."""
    chosen = find(db, id).chosen
    return list(tree_of(db, chosen)) if chosen.held else []


@reads
def versions(db: Db, id: str) -> list[Version]:
    """Highest first."""
    return history(db, find(db, id).id)


@writes
def pin(db: Db, id: str, version: str | None) -> Pack:
    """Stay at `version` on this device; with None, follow the latest again."""
    return _pin(db, id, numbered(db, id, version) if version else None)


@writes
def rollback(db: Db, id: str) -> Pack:
    """Pin the version before the one in use."""
    now, known = find(db, id).digest, history(db, id)
    for later, earlier in pairwise(known):
        if later.digest == now:
            return _pin(db, id, earlier)
    raise CircleError("not_found", _("{id} has no earlier version.").format(id=id))


@writes
def switch(db: Db, id: str, *, enabled: bool) -> Pack:
    kept.choose(db, find(db, id).id, kept.choices(db, id)[0], not enabled)
    return find(db, id)


@reads
def remove(db: Db, id: str) -> Change:
    """To the trash, on every device. Installed folders and published versions stay."""
    pack, items = find(db, id), kept.items_of(db, id)
    if not items:
        message = _("{id} is published by {owner}.").format(id=id, owner=pack.chosen.owner)
        raise CircleError("not_yours", message, _("Disable it instead."))
    change = Change(items[0].id)
    for item in items:
        change.delete(item)
    return change


def _pin(db: Db, id: str, version: Version | None) -> Pack:
    if version:
        kept.note(db, version.manifest)
    kept.choose(db, id, version.digest if version else None, kept.choices(db, id)[1])
    return find(db, id)
