"""What a fresh session needs in order to go on: the plan, a note of the state, the last words."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.agents import programs
from circle_tui.checks import credentials
from circle_tui.checks.content import text_of
from circle_tui.checks.credentials.masking import masked
from circle_tui.checks.text import printable
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _, english
from circle_tui.services import files
from circle_tui.services.briefing import catalog
from circle_tui.services.briefing.handoff_text import Material, Omission, Plan, fitted, whole
from circle_tui.services.home import Home, reads
from circle_tui.services.knowledge import projects
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

LIMIT = 18_000
MAX_MATERIAL = 20_000_000
MAX_POINTER = 2000
FOLDER = "handoffs"
FILES_KEPT = 200


class State(NamedTuple):
    """The note of whoever hands over."""

    state: str = ""
    goal: str = ""
    failed: Sequence[str] = ()
    next_step: str = ""


NO_STATE = State()


class Handoff(NamedTuple):
    """`text` has at most `LIMIT` characters, and the file `full` has all the material."""

    text: str
    full: Path
    omitted: list[Omission]

    def json(self) -> dict[str, Any]:
        omitted = [each._asdict() for each in self.omitted]
        return {"text": self.text, "full": str(self.full), "omitted": omitted}


async def assemble(
    home: Home,
    project: Path | None,
    note: State = NO_STATE,
    messages: Sequence[tuple[str, str]] = (),
    *,
    pointer: str = "",
    plan: str | None = None,
) -> Handoff:
    """`messages` are `(role, text)`, oldest first; the roles `user` and `assistant` ask and answer.

    `pointer` says where else the session can be found, and stands beside the file's path.
    `plan` names an item to take in place of the project's plan layer.
    """
    fields = [
        ("State", note.state),
        ("Goal", note.goal),
        ("Failed attempts", "\n\n".join(f"- {each}" for each in note.failed if each.strip())),
        ("Next step", note.next_step),
    ]
    fields = [(name, text) for name, text in fields if text.strip()]
    messages = [(role, text) for role, text in messages if text.strip()]
    plans = await _plans(home, project, plan)
    if not (plans or fields or messages):
        raise CircleError(
            "empty",
            _("There is nothing to hand over: no plan, no note and no message."),
            _("Say what the state is, or mark a note as being in the layer `plan`."),
        )
    length = sum(len(text) for *_names, text in [*fields, *messages, *plans])
    if length > MAX_MATERIAL or len(pointer) > MAX_POINTER:
        message = _("A handoff is made from {n:,} characters at most.").format(n=MAX_MATERIAL)
        raise CircleError("too_large", message, _("Leave the earliest messages out."))
    return await asyncio.to_thread(_made, home.path, plans, fields, messages, pointer)


@reads
@english()
def _plans(db: Db, folder: Path | None, ref: str | None) -> list[Plan]:
    """Notes before entries. A plan in conflict comes in each of its versions."""
    if ref:
        found = [items.find_kind(db, ref, "note", "entry")]
    else:
        scopes = catalog.scopes_of(db, projects.find(projects.top_of(folder)) if folder else None)
        unsettled = "i.conflict IS NOT NULL AND +i.live AND i.layer = 'plan'"
        found = catalog.foremost(db, scopes, "plan", MAX_MATERIAL)
        found += [i for i in items.select(db, unsettled) if _holds(i, scopes)]
    plans, statements = [], []
    for item in found:
        for head in filter(lambda head: head.live, map(db.load, item.heads)):
            name = items.address_of(head.id) + f", {_('in conflict')}" * bool(item.conflict)
            text = text_of(head, db.load)
            if item.kind == "entry":
                statements.append(f"{text}\n({name})")
            else:
                plans.append(Plan(f"{item.path} {name}", text[summarise(head, db.load).start :]))
    entries = Plan(_("entries"), "\n\n".join(statements))
    return plans + [entries] * bool(statements)


def _holds(item: Item, scopes: list[str | None]) -> bool:
    return item.scope in scopes and item.lifecycle == "current"


@english()
def _made(
    home: Path,
    plans: list[Plan],
    fields: list[tuple[str, str]],
    messages: Sequence[tuple[str, str]],
    pointer: str,
) -> Handoff:
    refused: list[Omission] = []
    secrets = programs.secrets()

    def clean(name: str, text: str) -> str:
        if (kept := masked(text, secrets)) != text:
            refused.append(Omission(name, 0, "credential"))
        return printable(kept.replace("\r\n", "\n").replace("\r", "\n")).strip()

    material = Material(
        [plan._replace(text=clean(plan.name, plan.text)) for plan in plans],
        [(name, clean(name, text)) for name, text in fields],
        [
            (credentials.redacted_line(role)[:40], clean(_("message {n}").format(n=n), text))
            for n, (role, text) in enumerate(messages, 1)
        ],
    )
    full = _kept(home / FOLDER, whole(material))
    where = _("The full material of this handoff is in {path}").format(path=full)
    where += f"\n{clean(_('the pointer'), pointer)}" * bool(pointer)
    text, omitted = fitted(material, where, refused, LIMIT)
    return Handoff(text, full, omitted)


def _kept(folder: Path, text: str) -> Path:
    """Named for its content, so that a pointer never comes to mean other material."""
    content = text.encode()
    file = folder / f"{sha256(content)[:16]}.md"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        files.replace(file, content, 0o600)
    except OSError as error:
        raise CircleError(
            "unwritable",
            _("Cannot write in {folder}: {cause}.").format(folder=folder, cause=error.strerror),
            _("Check the disk's free space and the folder's permissions."),
        ) from None
    with suppress(OSError):
        for old in sorted(folder.glob("*.md"), key=os.path.getmtime)[:-FILES_KEPT]:
            old.unlink()
    return file
