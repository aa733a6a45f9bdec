"""Memory: short standing preferences, capped so that they stay worth loading."""

from pathlib import Path
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.kinds import Kind
from circle_tui.format.memory import MAX_ENABLED, MAX_SPACE_BYTES
from circle_tui.format.objects import revision
from circle_tui.i18n import _
from circle_tui.services import files
from circle_tui.services.briefing.instructions import unsaid
from circle_tui.services.home import Home, reads
from circle_tui.services.knowledge import projects
from circle_tui.services.knowledge.edits import as_text, edit, memory_of, settled
from circle_tui.services.knowledge.filing import Filing as Filing
from circle_tui.services.knowledge.filing import all_memories as all_memories
from circle_tui.services.knowledge.filing import belongs, folder_for
from circle_tui.services.knowledge.filing import filed_under as filed_under
from circle_tui.services.knowledge.projects import Project
from circle_tui.store import items, rules
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item


class Memories(NamedTuple):
    """`weights` has what each enabled memory takes of the byte limit, by id."""

    items: list[Item]
    weights: dict[str, int]
    max_enabled: int = MAX_ENABLED
    max_bytes: int = MAX_SPACE_BYTES

    @property
    def usage(self) -> str:
        return _("{n} of {most} enabled · {size:,} of {limit:,} bytes").format(
            n=len(self.weights),
            most=self.max_enabled,
            size=sum(self.weights.values()),
            limit=self.max_bytes,
        )


@reads
def personal(db: Db) -> Memories:
    return Memories(all_memories(db), rules.memory_weights(db))


@reads
def get(db: Db, ref: str) -> Item:
    return find(db, ref)


@reads
def add(
    db: Db, title: str, content: str | bytes, *, enabled: bool = True, project: Path | None = None
) -> Change:
    """With `project`, any folder in it, the memory loads only there.

    Text that is already remembered adds nothing. Past a limit, applying is refused as
    `memory_full`; `disabled(change)` can still be saved.
    """
    under = projects.require(project) if project else None
    return _added(db, title, memory_of(as_text(content)), enabled, under)


@reads
def import_file(
    db: Db,
    path: Path,
    *,
    enabled: bool = True,
    project: Path | None = None,
    everywhere: bool = False,
) -> Change:
    """A copy of the file, named as it is, and filed under the project that it lies in.

    Importing it again brings that memory up to date, and its history keeps the earlier text.
    """
    file = files.read(path)
    if file.content is None:
        message = _("There is no file at {path}.").format(path=path)
        raise CircleError("not_found", message, _("Check the path."))
    markdown, title = memory_of(file.text), normal_text(path.name)
    if project:
        under: Project | None = projects.require(project)
    else:
        under = None if everywhere else projects.find(path.parent)
        # A repository of dotfiles does not make the files in one's home a project's.
        under = None if under and under.root == Path.home().resolve() else under
    change = _added(db, title, markdown, enabled, under)
    is_new = items.by_id(db, change.subject) is None
    for item in all_memories(db) if is_new else ():
        if item.name == title and bool(filed_under(item)) == bool(under) and belongs(item, under):
            return _updated(db, item, markdown, enabled)
    return change


@reads
def switch(db: Db, ref: str, *, enabled: bool) -> Change:
    return _switched(db, find(db, ref), "enabled" if enabled else "disabled")


def disabled(change: Change) -> Change | None:
    """The same change with the memory it is about left disabled; None if it is about no memory."""
    if not any(edit.revision.kind is Kind.MEMORY for edit in change.edits[-1:]):
        return None
    other = Change(change.subject)
    for new, expected in change.edits:
        if new.kind is Kind.MEMORY and new.item_id == change.subject:
            new = revision(new.kind, new.item_id, new.parents, {**new.state, "state": "disabled"})
        other.add(new, expected, change.blobs.values())
    return other


def find(db: Db, ref: str) -> Item:
    """A memory also goes by its exact title, when only one has it."""
    titled = [item for item in all_memories(db) if item.name == normal_text(ref)]
    return titled[0] if len(titled) == 1 else items.find_kind(db, ref, "memory")


def _added(db: Db, title: str, markdown: str, enabled: bool, under: Project | None) -> Change:
    rules.check_name(title, Kind.MEMORY)
    for item in all_memories(db):
        same = db.load(item.revision).body["markdown"].split() == markdown.split()
        # Enabling a general memory for one project's sake would load it in all the others.
        serves = not under or filed_under(item) or item.status == "enabled"
        if same and serves and belongs(item, under):
            return _switched(db, item, "enabled") if enabled else Change(item.id)
    change = Change()
    state = {
        "directory_id": change.folder(db, folder_for(under)),
        "title": title.strip(),
        "markdown": markdown,
        "state": "enabled" if enabled else "disabled",
    }
    change.subject = change.create(Kind.MEMORY, state).item_id
    return change


async def write(home: Home, title: str, content: str, *, project: Path | None = None) -> Change:
    """Like `add`, but a memory that has this title already gets this text instead."""
    folder = folder_for(projects.require(project) if project else None)
    for item in (await personal(home)).items:
        if item.path == f"{folder}/{normal_text(title.strip())}":
            return await edit(home, item, content)
    return await add(home, title, content, project=project)


def _updated(db: Db, item: Item, markdown: str, enabled: bool) -> Change:
    old = db.load(settled(item).revision).state
    if unsaid(item.name, markdown, [(item.name, old["markdown"])]) == markdown:
        raise CircleError(
            "exists",
            _("{item} already exists, and holds another text.").format(item=item.label),
            _("Rename it with `circle mv`, or replace its text with `circle edit --file`."),
        )
    change = Change(item.id)
    change.revise(
        item, {**old, "markdown": markdown, "state": old["state"] if enabled else "disabled"}
    )
    return change


def _switched(db: Db, item: Item, state: str) -> Change:
    change = Change(item.id)
    old = db.load(settled(item).revision).state
    if old["state"] != state:
        change.revise(item, {**old, "state": state})
    return change
