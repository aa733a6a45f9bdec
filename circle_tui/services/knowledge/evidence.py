"""What an entry rests on, and what a reader must be told with it."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from circle_tui.checks import excerpts
from circle_tui.checks.content import text_of
from circle_tui.checks.excerpts import Provenance
from circle_tui.checks.parsers.lines import with_lf
from circle_tui.checks.quotations import Reason as Reason
from circle_tui.checks.quotations import Standing, cited_by, explain, lines_of, verify
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.services.knowledge.labels import caveat as lifecycle_caveat
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

if TYPE_CHECKING:  # every search loads this module, and few meet an entry that needs these
    from circle_tui.checks.passages import Passage
    from circle_tui.services.knowledge.code import WorkingFiles
    from circle_tui.store.changes import Change

# The excerpts among these items and among what they rest on, each with the item that quotes it.
_CITED_CODE = """WITH RECURSIVE below (top, id, citer) AS (
        SELECT value, value, NULL FROM json_each(?)
        UNION SELECT top, cited, entry FROM below JOIN citations ON entry = below.id
    ) SELECT top, note, citer, path, project FROM below JOIN excerpts ON note = below.id"""


class Ground(NamedTuple):
    """One quotation. `reason` is None when it verifies.

    `source` is None for a Hub's reference and for an excerpt that is not stored yet; `label`
    names the source in any case, and `file` is set for code. `address` is the cited version's,
    and `passage` the lines that hold the quotation there. When the source changed, `now` is the
    most similar passage of today's version, if there is one.
    """

    quotation: str
    source: Item | None
    label: str
    address: str | None
    file: Provenance | None
    reason: Reason | None
    passage: "Passage | None"
    now: "Passage | None"

    @property
    def verified(self) -> bool:
        return self.reason is None

    @property
    def lines(self) -> tuple[int, int] | None:
        """In the cited version. None for code, whose excerpt does not keep the file's numbering."""
        return self.passage.lines if self.passage and not self.file else None

    @property
    def explanation(self) -> str:
        return explain(self.reason) if self.reason else ""


class Observation(NamedTuple):
    """Which version of the rule, and which parsers, gave an entry's revision its status."""

    revision: str
    rule: str
    parsers: list[str]


def caveats_in(db: Db, found: Sequence[Item], project: Path | None) -> dict[str, str]:
    """A short label for each item that must not be taken at its word, by id.

    Cited code is looked for again in the working files of the project that `project` is in.
    For an earlier version of an item, pass the item with that `revision`.
    """
    own = {item.id: [lifecycle_caveat(db, item), _own_label(item)] for item in found}
    labels = {id: list(filter(None, parts)) for id, parts in own.items() if any(parts)}
    cited = db.run(_CITED_CODE, json.dumps([item.id for item in found])).fetchall()
    if cited and project:
        from circle_tui.services.knowledge.code import WorkingFiles

        files = WorkingFiles(project)
        for top, note, citer, *origin in cited:
            if label := _looked_up(files, Provenance(*origin), _quoted(db, note, citer)):
                labels.setdefault(top, []).append(label)
    return {id: "; ".join(dict.fromkeys(parts)) for id, parts in labels.items()}


caveats = reads(caveats_in)


def grounds_in(db: Db, ref: str, project: Path | None = None) -> list[Ground]:
    """Of the entry at `ref`. With `project`, code that is gone counts as a changed source."""
    entry = db.load(items.find_version(db, ref).revision)
    return _in_project(project, _grounds(db, entry, db.load, {}))


grounds = reads(grounds_in)


def of_change(db: Db, change: "Change", project: Path | None = None) -> list[Ground]:
    """The grounds of the entries in `change`, as they would stand once it is applied."""
    from circle_tui.store.changes import completed

    whole = completed(db, change)
    planned = {new.item_id: new for new, _expected in whole.edits}
    own = {edit.revision.item_id for edit in change.edits}
    own |= set(map(db.successor, own))
    load = whole.loader(db)
    found = [g for id in planned if id in own for g in _grounds(db, planned[id], load, planned)]
    return _in_project(project, found)


@reads
def observation(db: Db, item: Item) -> Observation | None:
    sql = "SELECT revision, rule, parsers FROM observations WHERE entry = ? AND revision = ?"
    row = db.run(sql, item.id, item.revision).fetchone()
    return Observation(row[0], row[1], row[2].split()) if row else None


def _own_label(item: Item) -> str | None:
    if not item.live:
        return _("deleted")
    if item.revision not in item.heads:
        return _("an earlier version")
    if item.conflict:
        return _("in conflict")
    labels = {
        Reason.NO_SOURCE: _("unverified: no source"),
        Reason.QUOTATION_NOT_FOUND: _("unverified: quotation not found in its source"),
        Reason.UNKNOWN_PARSER: _("unverified: unknown parser"),
        Reason.SOURCE_CHANGED: _("source changed: may be out of date"),
        Reason.CONFLICT: _("unverified: its source is in conflict"),
        Reason.ENTRY_UNVERIFIED: _("unverified: rests on an unverified entry"),
        Reason.NEEDS_HUB: _("unverified: only a Hub can check its source"),
        Reason.CHECK_NOT_FINISHED: _("check not finished"),
    }
    return labels[Reason(item.reason)] if item.reason else None


def _quoted(db: Db, note: str, citer: str | None) -> Iterator[str]:
    """What `citer` quotes of an excerpt; with none, its whole passage."""
    revision = db.load(items.find(db, citer or note).revision)
    if not citer:
        yield excerpts.passage_of(text_of(revision, db.load))
    for ground in revision.body.get("grounds", ()):
        if "source" in ground and db.load(ground["source"]).item_id == note:
            yield db.load(ground["quotation"]).data.decode(errors="replace")


def _looked_up(files: "WorkingFiles", origin: Provenance, quoted: Iterator[str]) -> str | None:
    try:
        gone = any(files.holds(origin, quotation) is False for quotation in quoted)
    except CircleError:
        return _("check not finished: cannot read {path}").format(path=origin.path)
    return _("cited code is gone from {path}").format(path=origin.path) if gone else None


def _in_project(project: Path | None, found: list[Ground]) -> list[Ground]:
    if not (project and any(ground.file for ground in found)):
        return found
    from circle_tui.services.knowledge.code import WorkingFiles

    return list(map(partial(_in_working_file, WorkingFiles(project)), found))


def _in_working_file(files: "WorkingFiles", ground: Ground) -> Ground:
    from circle_tui.checks.passages import nearest

    if ground.reason or not (ground.file and ground.passage):
        return ground
    try:
        if files.holds(ground.file, ground.quotation) is not False:
            return ground
    except CircleError:
        return ground._replace(reason=Reason.CHECK_NOT_FINISHED)
    try:
        now = nearest(ground.passage, files.text(ground.file.path))
    except CircleError:  # the file itself is gone
        now = None
    return ground._replace(reason=Reason.SOURCE_CHANGED, now=now)


def _grounds(db: Db, entry: Obj, load: Load, planned: dict[str, Obj]) -> list[Ground]:
    """`planned` has the heads that a change would give its items."""
    from circle_tui.checks.passages import at_lines, nearest
    from circle_tui.store import index

    def standing(cited: Obj) -> Standing:
        if head := planned.get(cited.item_id):
            return "current" if head.id == cited.id else "changed"
        return index.standing(db, cited)

    if entry.kind is not Kind.ENTRY:
        return []
    reasons, found = dict(verify(entry, load, standing).reasons), []
    for n, ground in enumerate(entry.body["grounds"]):
        reason = reasons.get(n)
        quotation = load(ground["quotation"]).data.decode(errors="replace")
        if not (id := cited_by(ground)):
            label = ground["reference"]
            found.append(Ground(quotation, None, label, None, None, reason, None, None))
            continue
        cited = load(id)
        source = items.by_id(db, db.successor(cited.item_id))
        text = with_lf(text_of(cited, load))
        lines = lines_of(ground, quotation, text)
        passage, now = at_lines(text, *lines) if lines else None, None
        if passage and reason is Reason.SOURCE_CHANGED and source:
            head = planned.get(source.id) or load(source.heads[0])
            now = nearest(passage, with_lf(text_of(head, load)))
        file = excerpts.provenance(text) if cited.kind is Kind.NOTE else None
        label = file.path if file else source.label if source else cited.name
        address = items.address_of(id)
        found.append(Ground(quotation, source, label, address, file, reason, passage, now))
    return found
