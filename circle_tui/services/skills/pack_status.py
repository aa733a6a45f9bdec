"""Which version of a pack is in use, and whether agents may have it."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from circle_tui.checks import packs
from circle_tui.checks.packs import Tree
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.skills import pack_folders
from circle_tui.store import packs as kept
from circle_tui.store.db import Db
from circle_tui.store.packs import Placed, Version

Status = Literal[
    "available", "manifest_only", "not_installed", "disabled", "files_changed", "conflict"
]
LABELS: dict[Status, str] = {
    "available": _("Available"),
    "manifest_only": _("Manifest only"),
    "not_installed": _("Not installed"),
    "disabled": _("Disabled"),
    "files_changed": _("Files changed"),
    "conflict": _("Conflict"),
}


class Pack(NamedTuple):
    """`chosen` is the pinned version, or else the latest. `installed` has each folder's version."""

    id: str
    status: Status
    why: str
    chosen: Version
    pinned: bool
    installed: dict[Path, str]

    @property
    def version(self) -> str:
        return self.chosen.number

    @property
    def digest(self) -> str:
        return self.chosen.digest

    @property
    def title(self) -> str:
        return str(self.chosen.manifest["title"])

    @property
    def description(self) -> str:
        return str(self.chosen.manifest["description"])

    @property
    def is_workflow(self) -> bool:
        return bool(self.chosen.manifest["kind"] == "workflow")

    @property
    def label(self) -> str:
        return LABELS[self.status]

    def json(self) -> dict[str, Any]:
        names = ("id", "status", "why", "version", "title", "description", "pinned")
        return {name: getattr(self, name) for name in names} | {
            "kind": self.chosen.manifest["kind"],
            "published": self.chosen.audience,
            "owner": self.chosen.owner,
            "installed": {str(folder): number for folder, number in self.installed.items()},
        }


def history(db: Db, id: str) -> list[Version]:
    """Highest first. The person's own pack hides a teammate's of the same id."""
    heads = [head for item in kept.items_of(db, id) for head in item.heads]
    own = [kept.version_of(db, each.body["manifest"]) for each in db.ancestry(heads) if each.live]
    return _highest_first(own or kept.of_teammates(db, id))


def find(db: Db, id: str) -> Pack:
    heads = [db.load(head) for item in kept.items_of(db, id) for head in item.heads]
    own = _highest_first([kept.version_of(db, h.body["manifest"]) for h in heads if h.live])
    latest = own or history(db, id)
    if not latest:
        message = _("There is no pack {id}.").format(id=id)
        raise CircleError("not_found", message, _("`circle pack list` shows the ids."))
    pinned, disabled = kept.choices(db, id)
    chosen = (pinned and kept.version(db, pinned)) or latest[0]
    placed = [each for each in kept.placed(db, id) if each.folder.is_dir()]
    installed = {each.folder: held(db, each.digest).number for each in placed}

    status: Status
    if len(own) > 1 or not all(head.live for head in heads):
        status = "conflict"
        why = _("Two devices changed it differently. Add the right folder again to settle that.")
    elif disabled:
        status, why = "disabled", _("Circle does not offer it to agents until it is enabled.")
    elif changed := next(filter(None, (change_in(db, each) for each in placed)), None):
        status, why = "files_changed", changed
    elif damage := _damage(db, chosen):
        status, why = "files_changed", damage
    elif chosen.held:
        status, why = "available", _availability(chosen, installed)
    elif chosen.audience:
        status, why = "not_installed", _("Its files are on the Hub. Install it to use it here.")
    else:
        status = "manifest_only"
        why = _("Sync carries only the manifest. Publish it on the device that has its files.")
    if status in ("not_installed", "manifest_only") and installed:
        why += " " + _("Or pin {number}, which is installed.").format(
            number=next(iter(installed.values()))
        )
    return Pack(id, status, why, chosen, bool(pinned), installed)


def usable(pack: Pack, *statuses: Status) -> Pack:
    if pack.status not in statuses or not pack.chosen.held:
        raise unavailable(pack)
    return pack


def unavailable(pack: Pack) -> CircleError:
    message = _("{id} cannot be used: {status}.").format(id=pack.id, status=pack.label.lower())
    return CircleError("pack_unavailable", message, pack.why)


def numbered(db: Db, id: str, number: str) -> Version:
    known = history(db, find(db, id).id)
    # Two devices may have given one number to different files; the one in use comes first.
    for version in [find(db, id).chosen, *known]:
        if version.number == number:
            return version
    raise CircleError(
        "not_found",
        _("{id} has no version {number}.").format(id=id, number=number),
        _("It has {numbers}.").format(numbers=", ".join(each.number for each in known)),
    )


def held(db: Db, digest: str) -> Version:
    version = kept.version(db, digest)
    assert version, "a version is noted before it is placed, and never forgotten"
    return version


def tree_of(db: Db, version: Version) -> Tree:
    return packs.unpack(version.manifest, kept.blobs(db, version.manifest))


def change_in(db: Db, placed: Placed, *, trust_stamp: bool = True) -> str | None:
    """How an installed folder differs from what was placed there, as a sentence."""
    try:
        with pack_folders.explained(_("Cannot read {path}: {cause}."), placed.folder):
            if trust_stamp and pack_folders.stamp(placed.folder) == placed.stamp:
                return None
            paths = pack_folders.differences(placed.folder, tree_of(db, held(db, placed.digest)))
    except CircleError as error:
        return str(error)
    if not paths:
        return None
    message = _("{path} is not as installed. Add that folder to keep the change, or install again.")
    return message.format(path=placed.folder / paths[0])


def _damage(db: Db, version: Version) -> str | None:
    """Agents get a workflow from the store itself, so that copy is checked too."""
    try:
        if version.held and version.manifest["kind"] == "workflow":
            tree_of(db, version)
    except CircleError as error:
        return str(error)
    return None


def _availability(chosen: Version, installed: dict[Path, str]) -> str:
    for folder, number in installed.items():
        if number != chosen.number:
            message = _("Its files are here, but {folder} has version {number}: install it again.")
            return message.format(folder=folder, number=number)
    if chosen.audience:
        return _("Its files are here, and on the Hub.")
    return _("Its files are here. Other devices get only its manifest until it is published.")


def _highest_first(versions: list[Version]) -> list[Version]:
    distinct = {version.digest: version for version in versions}.values()
    return sorted(distinct, key=lambda each: (packs.order(each.number), each.digest), reverse=True)
