"""Taking back the last change."""

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell


@command("undo", "", _("Take back the last change"))
async def undo(app: Shell, _rest: str) -> None:
    from circle_tui.services.knowledge import undo

    planned = await undo.plan(app.home)
    question = _("Undo the change of {time}?").format(time=words.when(planned.at))
    if await save(app, planned.change, question, remarks=planned.remarks):
        app.say(_("Undone. Undoing again brings it back."))
