"""Marking an entry or a note. Each act is an ordinary revision, so history can undo it."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from circle_tui.checks import front_matter, text
from circle_tui.checks.content import State, text_of, with_text
from circle_tui.checks.marks import CONFIDENCES as CONFIDENCES
from circle_tui.checks.marks import LAYERS as LAYERS
from circle_tui.checks.marks import LIFECYCLES as LIFECYCLES
from circle_tui.checks.marks import Marks
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.kinds import OWN_KEY, Kind
from circle_tui.format.objects import Load, Obj, revision
from circle_tui.i18n import _
from circle_tui.services.home import reads
from circle_tui.services.knowledge import edits, projects
from circle_tui.services.knowledge.labels import marks_in
from circle_tui.store import items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

PROJECT_LAYERS = ("project", "plan")
MAX_TEXT = 2000
MAX_CRITERIA = 20


@reads
def mark(
    db: Db,
    ref: str,
    lifecycle: str | None = None,
    *,
    successor: str | None = None,
    reason: str | None = None,
    correction: str | None = None,
    layer: str | None = None,
    project: Path | None = None,
    everywhere: bool = False,
    here: Path | None = None,
    confidence: str | None = None,
    review: str | None = None,
    criteria: Sequence[str] | None = None,
) -> Change:
    """What is None stays as it is, and what is empty is taken off.

    The item becomes one of the project that `project` is in or, with `everywhere`, of none.
    Without either, one that enters the layer `project` or `plan` gets the project at `here`.
    """
    item = markable(db, ref)
    said = marks_in(db, item.revision)
    if lifecycle or successor or reason or correction:
        heir = items.find_kind(db, successor, "entry", "note").id if successor else None
        said = moved_on(said, lifecycle or ("superseded" if heir else said.lifecycle), heir)
        said = _explained(said, reason, correction)
    said = with_options(said, layer=layer, confidence=confidence, review=review, criteria=criteria)
    if project:
        said = said._replace(scope=projects.require(project).key)
    elif everywhere:
        if item.scope and not said.scope:
            raise CircleError(
                "scoped",
                _("{item} is the project's by its folder, or by the code it quotes.").format(
                    item=item.label
                ),
                _("Move it out of the project's folder, or add the statement without the code."),
            )
        said = said._replace(scope=None)
    elif layer and said.layer in PROJECT_LAYERS and here and not item.scope:
        said = said._replace(scope=projects.require(here).key)
    elif layer and said.layer == "personal":
        said = said._replace(scope=None)
    if criteria and said.criteria:
        check_procedure(db.load(item.revision).body.get("content", {}).get("kind"))
    change = Change(item.id)
    revise(db, change, item, said)
    return change


@reads
def edit_keeping_marks(db: Db, item: Item, content: bytes) -> Change:
    """For a file that was written elsewhere: the note keeps each mark that the file leaves out."""
    edits.check_editable(item)
    state, chunks = edits.rewritten(db, db.load(item.revision), content)
    if item.kind != "note" or (was := marks_in(db, item.revision)) == Marks():
        return edits.changed(db, item, state, chunks)
    new, load = revision(Kind.NOTE, item.id, item.heads, state), _with(chunks, db.load)
    stated = front_matter.names(text_of(new, load))
    stated |= {"successor", "reason", "correction"} if "lifecycle" in stated else set()
    now = summarise(new, load).marks
    said = was._replace(**{name: getattr(now, name) for name in stated & set(Marks._fields)})
    if not (marked := (state, chunks) if said == now else _marked(new, load, now, said)):
        raise _unmarkable(item)
    return edits.changed(db, item, *marked)


def _with(chunks: list[Obj], load: Load) -> Load:
    new = {chunk.id: chunk for chunk in chunks}
    return lambda id: new.get(id) or load(id)


def markable(db: Db, ref: str) -> Item:
    return edits.settled(items.find_kind(db, ref, "entry", "note"))


find = reads(markable)


def moved_on(said: Marks, lifecycle: str, successor: str | None = None) -> Marks:
    """What explained the former lifecycle goes with it."""
    _check_choice(lifecycle, LIFECYCLES)
    if lifecycle != said.lifecycle:
        said = said._replace(lifecycle=lifecycle, successor=None, reason=None, correction=None)
    said = said._replace(successor=successor or said.successor)
    if (lifecycle == "superseded") != bool(said.successor):
        raise _incomplete(_("What is superseded names its successor, and nothing else does."))
    return said


def with_options(
    said: Marks,
    *,
    layer: str | None = None,
    confidence: str | None = None,
    review: str | None = None,
    criteria: Sequence[str] | None = None,
) -> Marks:
    given: dict[str, Any] = {}
    if layer is not None:
        given["layer"] = _check_choice(layer, LAYERS) if layer else None
    if confidence is not None:
        given["confidence"] = _check_choice(confidence, CONFIDENCES) if confidence else None
    if review is not None:
        given["review"] = _day(review) if review else None
    if criteria is not None:
        given["criteria"] = tuple(filter(None, map(_short, criteria)))
        if len(given["criteria"]) > MAX_CRITERIA:
            message = _("There can be at most {n} criteria.").format(n=MAX_CRITERIA)
            raise CircleError("too_large", message, _("Keep those that matter most."))
    return said._replace(**given)


def check_procedure(kind: str | None) -> None:
    if kind != "procedure":
        raise _incomplete(_("Only an entry of the kind `procedure` has criteria."))


def revise(db: Db, change: Change, item: Item, said: Marks) -> None:
    """Add to `change` a revision of `item` with these marks, unless it has them."""
    old, was = db.load(item.revision), marks_in(db, item.revision)
    if said != was:
        if not (marked := _marked(old, db.load, was, said)):
            raise _unmarkable(item)
        change.revise(item, *marked)


def _unmarkable(item: Item) -> CircleError:
    message = _("{item} cannot be marked: it is not Markdown with plain front matter.")
    return CircleError(
        "no_front_matter",
        message.format(item=item.label),
        _("Give it the ending .md, or mend its front matter."),
    )


def carried(base: Obj, ours: Obj, theirs: Obj, load: Load) -> tuple[State, list[Obj]] | None:
    """The note `theirs` with the marks that `ours` was given, where both come from `base`.

    None unless marking is all that happened to `ours`, and `theirs` left those marks alone.
    """
    was, said, now = (summarise(each, load).marks for each in (base, ours, theirs))
    given = _changes(was, said).keys()
    if not given or given & _changes(was, now).keys():
        return None
    blank = dict.fromkeys(Marks._fields)
    before, after = (front_matter.with_fields(text_of(each, load), blank) for each in (base, ours))
    merged = now._replace(**{name: getattr(said, name) for name in given})
    return _marked(theirs, load, now, merged) if before == after else None


def in_entry(state: State, was: Marks, said: Marks) -> State:
    """Whatever else is in the entry's data stays."""
    data = dict(state["content"]["data"])
    own = data.pop(OWN_KEY, None)
    own = (own if isinstance(own, dict) else {}) | _changes(was, said)
    if own := {name: value for name, value in own.items() if value is not None}:
        data[OWN_KEY] = own
    return {**state, "content": {**state["content"], "data": data}}


def _marked(old: Obj, load: Load, was: Marks, said: Marks) -> tuple[State, list[Obj]] | None:
    """None for a note that has no place for marks."""
    if old.kind is Kind.ENTRY:
        return in_entry(old.state, was, said), []
    if text.essence(old.body["media_type"]) == text.MARKDOWN:
        before = text_of(old, load)
        after = front_matter.with_fields(before, _changes(was, said))
        front, new = front_matter.read(before), front_matter.read(after)
        if not front.broken and (new.marks, new.title, new.tags) == (said, front.title, front.tags):
            return with_text(old, after, load)
    return None


def _changes(was: Marks, said: Marks) -> dict[str, Any]:
    """None for a mark that is taken off."""
    old, new = was.json(), said.json()
    return {name: new.get(name) for name in Marks._fields if old.get(name) != new.get(name)}


def _explained(said: Marks, reason: str | None, correction: str | None) -> Marks:
    said = said._replace(
        reason=said.reason if reason is None else _short(reason) or None,
        correction=said.correction if correction is None else _short(correction) or None,
    )
    if said.lifecycle == "retracted" and not (said.reason and said.correction):
        raise _incomplete(_("A retraction has a reason, and a correction that says what holds."))
    if said.correction and said.lifecycle != "retracted":
        raise _incomplete(_("Only a retraction has a correction."))
    if said.reason and said.lifecycle == "current":
        raise _incomplete(_("A reason says why something is stale, superseded or retracted."))
    return said


def _incomplete(message: str) -> CircleError:
    return CircleError("incomplete", message, _("Nothing was changed; give what goes together."))


def _check_choice(word: str, choices: Sequence[str]) -> str:
    if (word := word.strip().lower()) not in choices:
        message = _("That is none of these: {choices}.").format(choices=", ".join(choices))
        raise CircleError("bad_mark", message, _("Choose one of them."))
    return word


def _day(typed: str) -> str:
    try:
        return str(date.fromisoformat(typed.strip()))
    except ValueError:
        message = _("The date for review is not a day of the calendar.")
        raise CircleError("bad_mark", message, _("Write it as 2026-03-01.")) from None


def _short(typed: str) -> str:
    if len(typed) > MAX_TEXT:
        message = _("A reason, correction or criterion has at most {n:,} characters.")
        raise CircleError("too_large", message.format(n=MAX_TEXT), _("Put the rest in a note."))
    return normal_text(" ".join(typed.split()))
