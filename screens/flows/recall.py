"""Marking items, the catalog, and handing work over."""

from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.questions import Notice
from circle_tui.screens.flows.common import reveal_any, subject
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell, shell
from circle_tui.screens.widgets import document
from circle_tui.screens.widgets.reader import block
from circle_tui.services import naming
from circle_tui.services.briefing import catalog, drops, handoff
from circle_tui.services.knowledge import labels, lifecycle, search
from circle_tui.services.knowledge.addresses import is_address
from circle_tui.services.knowledge.browse import Item

CANDIDATES = 30


@command("knowledge mark", _("[PATH]"), _("Set an item's lifecycle, layer or scope"), "item")
async def mark(app: Shell, ref: str) -> None:
    item = await _markable(app, ref)
    acts = [(_("Current again"), current)] * (item.lifecycle != "current") + [
        (_("Stale: it may no longer hold"), stale),
        (_("Superseded: another item replaces it"), supersede),
        (_("Retracted: it was wrong"), retract),
        (_("Its layer"), layer),
        (_("Its scope: this project, or everywhere"), scope),
        (_("Its confidence, date for review and criteria"), terms),
    ]
    choices = [(Text(name), act) for name, act in acts]
    if act := await app.ask(Pick(_("Mark {item}").format(item=item.label), choices)):
        await act(app, item.id)


@command("knowledge current", _("[PATH]"), _("Undo stale, superseded or retracted"), "item")
async def current(app: Shell, ref: str) -> None:
    await reveal_any(app, await _saved(app, await _markable(app, ref), lifecycle="current"))


@command("knowledge stale", _("[PATH]"), _("Mark an item as perhaps out of date"), "item")
async def stale(app: Shell, ref: str) -> None:
    await reveal_any(app, await _saved(app, await _markable(app, ref), lifecycle="stale"))


@command("knowledge supersede", _("[PATH]"), _("Name what replaces an item"), "item")
async def supersede(app: Shell, ref: str) -> None:
    async def chosen(typed: str) -> Item | None:
        if not (typed.startswith("/") or is_address(typed)):
            found = await search.search(app.home, typed, limit=CANDIDATES, wait=False)
            others = [hit.item for hit in found.hits if hit.item.layer and hit.item.id != item.id]
            if not others:
                raise CircleError("not_found", _("Nothing else matches."), _("Try other words."))
            choices = [(words.titled(other), other.id) for other in others]
            typed = await app.ask(Pick(_("Which one replaces it?"), choices)) or ""
        return await _saved(app, item, successor=typed) if typed else None

    item = await _markable(app, ref)
    field = Field(_("Its successor"), "", _("Words to search for, a path or an address"), "item")
    heading = _("Supersede {item}").format(item=item.label)
    await reveal_any(app, await app.ask(Form(heading, [field], chosen)))


@command("knowledge retract", _("[PATH]"), _("Mark an item as wrong, with what holds"), "item")
async def retract(app: Shell, ref: str) -> None:
    async def retracted(reason: str, correction: str) -> Item | None:
        return await _saved(app, item, lifecycle="retracted", reason=reason, correction=correction)

    item = await _markable(app, ref)
    said = await labels.marks_of(app.home, item.revision)
    fields = [
        Field(_("Reason"), said.reason or "", _("Why it was wrong")),
        Field(_("Correction"), said.correction or "", _("What holds instead")),
    ]
    heading = _("Retract {item}").format(item=item.label)
    await reveal_any(app, await app.ask(Form(heading, fields, retracted)))


@command("knowledge layer", _("[PATH]"), _("Put an item in a layer"), "item")
async def layer(app: Shell, ref: str) -> None:
    item = await _markable(app, ref)
    choices = [
        (words.dotted(Text(naming.word(name)), about), name) for name, about in words.LAYERS.items()
    ]
    if chosen := await app.ask(Pick(_("The layer of {item}").format(item=item.label), choices)):
        await reveal_any(app, await _saved(app, item, layer=chosen, here=app.project))


@command("knowledge scope", _("[PATH]"), _("Keep an item to this project, or not"), "item")
async def scope(app: Shell, ref: str) -> None:
    item = await _markable(app, ref)
    choices: list[tuple[Text, dict[str, Any]]] = [
        (Text(_("Only this project")), {"project": app.project}),
        (Text(_("Everywhere")), {"everywhere": True}),
    ]
    if chosen := await app.ask(Pick(_("The scope of {item}").format(item=item.label), choices)):
        await reveal_any(app, await _saved(app, item, **chosen))


@command("knowledge terms", _("[PATH]"), _("Set confidence, review date and criteria"), "item")
async def terms(app: Shell, ref: str) -> None:
    async def set_(confidence: str, review: str, criteria: str = "") -> Item | None:
        listed = None if criteria == "; ".join(said.criteria) else criteria.split(";")
        return await _saved(app, item, confidence=confidence, review=review, criteria=listed)

    item = await _markable(app, ref)
    said = await labels.marks_of(app.home, item.revision)
    fields = [
        Field(_("Confidence"), said.confidence or "", ", ".join(lifecycle.CONFIDENCES)),
        Field(_("Review on"), said.review or "", "2026-03-01"),
        Field(
            _("Has worked when"),
            "; ".join(said.criteria),
            _("A procedure's criteria, with ; between them"),
        ),
    ]
    heading = _("Mark {item}").format(item=item.label)
    await reveal_any(app, await app.ask(Form(heading, fields, set_)))


@command("catalog", "", _("See the catalog that an agent gets, and what it drops"))
async def show_catalog(app: Shell, _rest: str) -> None:
    project, listed = await catalog.here(app.home, app.project)
    blocks = document.blocks(listed.block.text if listed.block else _("Nothing."), "text/plain")
    if trends := drops.trend(app.home.path, project.key if project else ""):
        blocks += [block(), block(Text(_("Dropped in the latest sessions"), "heading"))]
        blocks += [block(words.trend(each)) for each in trends]
    await app.ask(Notice(_("The catalog"), blocks))


class _Handoff(Notice):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,c", "copy", _("Copy"))]

    def __init__(self, text: str) -> None:
        heading = _("Handoff, {n:,} characters").format(n=len(text))
        super().__init__(heading, document.blocks(text, "text/plain"))
        self._text = text

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text)
        shell(self).say(_("Copied the handoff"))
        self.close(True)


async def ask_state(
    app: Shell, state: str, assemble: Callable[[handoff.State], Awaitable[handoff.Handoff]]
) -> handoff.Handoff | None:
    async def submit(state: str, goal: str, failed: str, next_step: str) -> handoff.Handoff:
        return await assemble(handoff.State(state, goal, [failed], next_step))

    fields = [
        Field(_("State"), state, _("Where the work stands")),
        Field(_("Goal")),
        Field(_("Failed attempts"), "", _("What not to try again")),
        Field(_("Next step")),
    ]
    return await app.ask(Form(_("Hand over"), fields, submit))


async def show_handoff(app: Shell, text: str) -> None:
    await app.ask(_Handoff(text))


async def _markable(app: Shell, ref: str) -> Item:
    return await lifecycle.find(app.home, (await subject(app, ref)).id)


async def _saved(app: Shell, item: Item, **marks: Any) -> Item | None:
    return await save(app, await lifecycle.mark(app.home, item.id, **marks), _("Mark it so?"))
