"""Adding an entry: one statement, with the quotation that grounds it."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from circle_tui.checks import excerpts, marks, quotations
from circle_tui.checks.anchors import Ground, quoted
from circle_tui.checks.content import text_of
from circle_tui.checks.marks import Marks
from circle_tui.checks.parsers import MAX_PARSED_BYTES, TEXT_PARSER
from circle_tui.errors import CircleError
from circle_tui.format.kinds import CONTENT_KINDS as CONTENT_KINDS
from circle_tui.format.kinds import MIB, Kind
from circle_tui.format.objects import Load, Obj, blob, note_bytes, revision
from circle_tui.i18n import _
from circle_tui.search import spans
from circle_tui.services.home import reads
from circle_tui.services.knowledge import labels, lifecycle, projects
from circle_tui.services.knowledge.code import WorkingFiles, excerpt
from circle_tui.services.knowledge.edits import settled, statement_of
from circle_tui.store import index, items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import OWN_KEY, title_of


def add_in(
    db: Db,
    statement: str,
    *,
    folder: str = "/",
    source: str | None = None,
    quote: str | None = None,
    line: int | None = None,
    file: Path | None = None,
    project: Path | None = None,
    kind: str | None = None,
    tags: Sequence[str] = (),
    applies: Mapping[str, str] | None = None,
    layer: str | None = None,
    everywhere: bool = False,
    confidence: str | None = None,
    review: str | None = None,
    criteria: Sequence[str] | None = None,
    supersedes: str | None = None,
    new_source: Change | None = None,
) -> Change:
    """`quote` is from the note or entry at `source`, or from `file` of the project at `project`.

    It may instead be from the note that `new_source` makes, which is then part of the result.

    Where a note holds it several times, the place closest to `line` is cited.

    A quotation that is not in its source is kept, and the entry is then unverified. One that is
    not in its file is refused, since there is no passage to save as the source.

    Adding a statement that the folder already holds adds only its new quotation, if any. That
    takes the place of those that the same source, or the project, no longer holds.

    It is for the project that `project` is in, unless it is personal or for `everywhere`.
    """
    if source and file:
        raise CircleError(
            "two_sources", _("A quotation has one source."), _("Give a source or a file, not both.")
        )
    if bool(source or file or new_source) != bool(quote):
        raise CircleError(
            "incomplete", _("A quotation and its source go together."), _("Give both, or neither.")
        )
    kind = kind or ("procedure" if criteria else "observation")
    if criteria:
        lifecycle.check_procedure(kind)
    content = {
        "kind": kind,
        "statement": statement_of(statement),
        "data": {OWN_KEY: {"tags": list(tags)}} if tags else {},
        "applicability": dict(applies) if applies else None,
    }
    change, files, grounds = new_source or Change(), WorkingFiles(project if file else None), []
    if quote and file:
        note = excerpt(db, change, files, file, quote)
        grounds = [_ground(db, change, [note], quote, excerpts.HEADER_LINES + 1)]
    elif quote and new_source:
        grounds = [_ground(db, change, [new_source.edits[-1].revision], quote, line)]
    elif quote and source:
        if not line and (span := spans.in_address(source)):
            line = (span.first_line + span.last_line) // 2
        grounds = [_ground(db, change, _versions(db, source), quote, line)]
    state = {"directory_id": change.folder(db, folder), "content": content, "grounds": grounds}
    options = partial(
        lifecycle.with_options, layer=layer, confidence=confidence, review=review, criteria=criteria
    )
    said, old = options(Marks()), lifecycle.markable(db, supersedes) if supersedes else None
    if not (everywhere or file or marks.filing_of(folder)):  # those two say the project themselves
        said = said._replace(scope=_scope(db, said.layer, project, old or source))
    if old and not layer:  # it takes the other's place
        said = said._replace(layer=labels.marks_in(db, old.revision).layer)
    new = revision(Kind.ENTRY, str(uuid.uuid4()), (), lifecycle.in_entry(state, Marks(), said))
    if twin := _twin(db, new, said):
        change = _joined(db, change, twin, grounds, files, options)
    else:
        change.subject = change.add(new, ()).item_id
    if old and old.id == change.subject:
        message = _("That is what {item} says already.").format(item=old.label)
        raise CircleError("cycle", message, _("Word what holds now, or supersede nothing."))
    if old:
        replaced = lifecycle.moved_on(
            labels.marks_in(db, old.revision), "superseded", change.subject
        )
        lifecycle.revise(db, change, old, replaced)
    return change


add = reads(add_in)


def _scope(db: Db, layer: str | None, project: Path | None, like: Item | str | None) -> str | None:
    """`like` is the item that it supersedes or else quotes, whose project comes first."""
    if layer == "personal":
        return None
    other = items.find(db, like) if isinstance(like, str) else like
    if other and (other.scope or (other is like and not layer)):
        return other.scope
    found = projects.find(project) if project else None
    if not found and layer in lifecycle.PROJECT_LAYERS:
        raise CircleError(
            "no_project",
            _("The layer `{layer}` is a project's, and this is no git repository.").format(
                layer=layer
            ),
            _("Work in the project's folder, or choose another layer."),
        )
    return found.key if found else None


def _twin(db: Db, new: Obj, said: Marks) -> Item | None:
    """The folder's entry that says the same, whatever its marks, unless it is another project's."""

    def bare(entry: Obj, its: Marks) -> object:
        return lifecycle.in_entry(entry.state, its, Marks())["content"]

    named = "i.folder = ? AND i.live AND i.name = ? COLLATE NOCASE AND i.kind = 'entry'"
    for item in items.select(db, named, new.folder, title_of(new.body["content"]["statement"])):
        its = labels.marks_in(db, item.revision)
        if its.scope in (None, said.scope) and bare(db.load(item.revision), its) == bare(new, said):
            if item.lifecycle != "current":
                raise CircleError(
                    "not_current",
                    _("Circle holds this already, as {why}").format(why=labels.caveat(db, item)),
                    _("If it holds again, the user can mark {id} as current.").format(id=item.id),
                )
            return item
    return None


def _joined(
    db: Db,
    change: Change,
    twin: Item,
    grounds: list[Ground],
    files: WorkingFiles,
    options: Callable[[Marks], Marks],
) -> Change:
    """`change`, giving `twin` what is new to it."""
    old, load, was = db.load(twin.revision), change.loader(db), labels.marks_in(db, twin.revision)
    state = lifecycle.in_entry(old.state, was, options(was))
    if grounds and not _cites(grounds[0], twin.id, load):
        kept = _still_needed(db, old, grounds[0], load, files)
        is_new = quoted(grounds[0], load) not in {quoted(ground, load) for ground in kept}
        state["grounds"] = kept + grounds * is_new
    if state["grounds"] == old.body["grounds"]:
        change = Change()  # it needs no excerpt
    if state != old.state:
        change.revise(settled(twin), state)
    change.subject = twin.id
    return change


def _versions(db: Db, source: str) -> list[Obj]:
    """Today's version of the source and, if an address names another, that one."""
    today = db.load(settled(items.find_kind(db, source, "note", "entry")).revision)
    return [today, then] if (then := items.addressed(db, source)) else [today]


def _ground(db: Db, change: Change, versions: list[Obj], quote: str, near: int | None) -> Ground:
    """Cites the first version that holds `quote` or, if none does, the first."""
    load, quotation = change.loader(db), blob(quote.encode(errors="replace"))
    if all(version.body.get("size", 0) > MAX_PARSED_BYTES for version in versions):
        message = _("A note of more than {n} MiB cannot be quoted.")
        raise CircleError(
            "too_large", message.format(n=MAX_PARSED_BYTES // MIB), _("Shorten it, or split it up.")
        )
    cited, place = versions[0], quotations.Location(TEXT_PARSER, "l/1", quote, None)
    for version in versions:
        if version.kind is Kind.ENTRY:
            if quotations.is_quoted(quotation.data, text_of(version, load)):
                cited = version
                break
        elif found := quotations.locate(
            note_bytes(version, load),
            version.body["media_type"],
            quotations.with_own_spaces(text_of(version, load), quote),
            near,
        ):
            cited, place, quotation = version, found, blob(found.quotation.encode())
            break
    change.blobs[quotation.id] = quotation
    if cited.kind is Kind.ENTRY:
        return {"entry": cited.id, "quotation": quotation.id}
    return place.ground(cited.id, quotation.id)


def _cites(ground: Ground, item: str, load: Load) -> bool:
    return bool((id := quotations.cited_by(ground)) and load(id).item_id == item)


def _still_needed(db: Db, entry: Obj, new: Ground, load: Load, files: WorkingFiles) -> list[Ground]:
    """The entry's grounds, less those that fail and that the sound ground `new` repairs."""

    def standing(cited: Obj) -> quotations.Standing:
        return index.standing(db, cited) if db.depth(cited.id) else "current"

    def fails(ground: Ground) -> bool:
        alone = revision(Kind.ENTRY, entry.item_id, (), entry.state | {"grounds": [ground]})
        return not quotations.verify(alone, load, standing).verified

    def repaired(ground: Ground) -> bool:
        if not (id := quotations.cited_by(ground)):
            return False
        source, words = quoted(ground, load)
        origin = excerpts.provenance(text_of(load(id), load))
        if origin and files.holds(origin, words) is False:
            return True
        stored = items.by_id(db, source)
        return (_cites(new, source, load) or not (stored and stored.live)) and fails(ground)

    grounds: list[Ground] = entry.body["grounds"]
    return grounds if fails(new) else [ground for ground in grounds if not repaired(ground)]
