"""Backing the home up, repairing it, and erasing for good."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.progress import asked, with_progress
from circle_tui.screens.dialogs.questions import Danger, Notice
from circle_tui.screens.flows.common import subject
from circle_tui.screens.shell import Shell

if TYPE_CHECKING:
    from circle_tui.services.upkeep.erasing import Plan

T = TypeVar("T")


@command("backup", _("[FILE]"), _("Write this home to one new file"), "file")
async def backup(app: Shell, typed: str) -> None:
    from circle_tui.services.upkeep import backups

    async def write(name: str) -> Path | None:
        file = Path(name).expanduser().absolute()
        done = await _working(app, _("Backing up"), backups.back_up(app.home, file))
        return None if done is None else file

    field = Field(_("A new file"), "~/circle-backup.zip", completes="file")
    if file := await (write(typed) if typed else app.ask(Form(_("Back up"), [field], write))):
        told = [
            _("Backed up to {path}, which only you can read. It is not encrypted.").format(
                path=file
            ),
            _("To restore it, quit and run `circle backup FILE --restore`."),
        ]
        await app.ask(Notice(_("Backed up"), words.plain("\n".join(told))))


@command("repair", "", _("Check the store, and repair any damage"))
async def repair(app: Shell, _rest: str) -> None:
    from circle_tui.services.upkeep import repairing

    if not (mended := await _working(app, _("Checking the store"), repairing.mend(app.home))):
        return
    if mended.left:
        told = "\n".join([*mended.done, *mended.left, mended.advice])
        if await app.ask(Danger(_("Give up what is damaged?"), words.plain(told))):
            await repairing.give_up(app.home)
    elif mended.done:
        await app.ask(Notice(_("Repaired"), words.plain("\n".join(mended.done))))
    else:
        app.say(_("The store is sound."))
    await app.catch_up()


@command("erase item", _("[PATH]"), _("Erase an item for good, history included"), "item")
async def erase_item(app: Shell, ref: str) -> None:
    from circle_tui.services.upkeep import erasing

    if not await _resumed(app):
        id = (await subject(app, ref)).id
        await _erase(app, await _working(app, _("Looking for it"), erasing.plan(app.home, ref=id)))


@command("erase text", "", _("Erase a passage for good, wherever it stands"))
async def erase_text(app: Shell, _rest: str) -> None:
    from circle_tui.services.upkeep import erasing

    async def look(text: str) -> "Plan | None":
        return await _working(app, _("Looking for it"), erasing.plan(app.home, text=text))

    if not await _resumed(app):
        # A secret field keeps no draft.
        await _erase(
            app, await app.ask(Form(_("Erase"), [Field(_("The text"), secret=True)], look))
        )


async def _erase(app: Shell, planned: "Plan | None") -> None:
    from circle_tui.services.remote import purging
    from circle_tui.services.upkeep import erasing

    if not planned:
        return
    if await app.ask(Danger(_("Erase it for good?"), words.plain(planned.description))):
        await app.drafts.flush()
        if planned.purges:
            await purging.begin(app.home, planned)
            await _through_the_hub(app)
        else:
            await _tell(app, await erasing.here(app.home, planned))


async def _resumed(app: Shell) -> bool:
    from circle_tui.services.remote import purging

    if unfinished := await purging.is_unfinished(app.home):
        told = _("Another erasure is unfinished.") + " " + _("`circle erase --cancel` gives it up.")
        if await app.ask(Danger(_("Go on erasing?"), words.plain(told))):
            await _through_the_hub(app)
    return unfinished


async def _through_the_hub(app: Shell) -> None:
    from circle_tui.screens.flows.hub import purge
    from circle_tui.services.remote import purging
    from circle_tui.services.upkeep import erasing

    async def purged() -> bool:
        return not await purging.needs_purge(app.home) or bool(await purge(app, purging.impact))

    try:
        remains = await asked(app, purging.finish(app.home)) if await purged() else None
    except CircleError as error:
        raise erasing.interrupted(error) from None
    if remains:
        await _tell(app, remains)
    else:
        app.say(_("The erasure is unfinished. /erase text goes on with it."))


async def _tell(app: Shell, remains: str) -> None:
    await app.catch_up()
    await app.ask(Notice(_("Erased."), words.plain(remains)))


async def _working(app: Shell, heading: str, work: Coroutine[Any, Any, T]) -> T | None:
    return await with_progress(app, heading, lambda _progress: work)
