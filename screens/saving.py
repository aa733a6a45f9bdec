"""The one way from a planned change to a stored one: show it, ask, apply."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.questions import Confirm, Notice, change_blocks
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import block
from circle_tui.services import changes
from circle_tui.services.changes import Change
from circle_tui.services.knowledge import browse, memory
from circle_tui.services.knowledge.browse import Item

Store = Callable[[Change], Awaitable[Item]]


async def save(
    app: Shell,
    change: Change,
    question: str,
    *,
    before: str | None = None,
    store: Store | None = None,
    remarks: Sequence[str] = (),
) -> Item | None:
    """The item as it now stands, or None if the person said no.

    `before` is the text to show a settled conflict against, since it has more than one.
    """
    if not change.edits:
        app.say(_("Nothing changed."))
        return await browse.get(app.home, change.subject, trash=True)
    if not await _agreed(app, [change], question, before, remarks):
        return None
    return await apply(app, change, store or partial(changes.apply, app.home))


async def apply(app: Shell, change: Change, store: Store) -> Item | None:
    """For a change that the person has seen and agreed to."""
    try:
        item = await store(change)
    except CircleError as error:
        smaller = memory.disabled(change) if error.code == "memory_full" else None
        if not smaller:
            raise
        if not await app.ask(Confirm(_("Save it disabled?"), words.plain(error.message))):
            return None
        item = await store(smaller)
    told = _("Saved {item}") if item.live else _("{item} is in the trash")
    app.say(told.format(item=item.label))
    await app.catch_up()
    return item


async def save_all(app: Shell, planned: list[Change], question: str) -> None:
    """One question for all; one refusal does not stop the rest."""
    if await _agreed(app, planned, question):
        outcomes = await changes.apply_each(app.home, planned)
        refusals = [words.refusal(o) for o in outcomes if isinstance(o, CircleError)]
        app.say(_("{n:,} saved").format(n=len(outcomes) - len(refusals)))
        await app.catch_up()
        if refusals:
            await app.ask(Notice(_("Some were not saved"), map(block, refusals), danger=True))


async def _agreed(
    app: Shell,
    planned: list[Change],
    question: str,
    before: str | None = None,
    remarks: Sequence[str] = (),
) -> bool:
    previews = [await changes.preview(app.home, change) for change in planned]
    if before is not None:
        effects = previews[0].effects
        effects[:] = [e._replace(before=before) if e.action == "resolved" else e for e in effects]
    deletes = any(effect.action == "deleted" for p in previews for effect in p.effects)
    blocks = await asyncio.to_thread(change_blocks, *previews)
    if remarks:
        blocks += [block(), *(block(words.plain(remark, "muted")) for remark in remarks)]
    return bool(await app.ask(Confirm(question, blocks, danger=deletes)))
