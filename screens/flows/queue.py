"""Steering the jobs in the queue."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.questions import Confirm, Reading
from circle_tui.screens.pages.activity import ActivityPage
from circle_tui.screens.shell import Shell
from circle_tui.services.background import jobs
from circle_tui.services.background.jobs import Job


@command("activity", "", _("See the background jobs, and what Circle did lately"))
async def activity(app: Shell, _rest: str) -> None:
    await app.go(ActivityPage)


@command("job answer", "", _("Answer a job's question"), needs="row")
async def answer_selected(app: Shell, _rest: str) -> None:
    job = _selected(app)
    if jobs.takes_yes(job):
        await answer(app, job, "")
    else:
        await app.ask(Form(job.title, [Field(job.note)], lambda text: answer(app, job, text)))


@command("job retry", "", _("Try a failed job again"), needs="row")
async def retry(app: Shell, _rest: str) -> None:
    await jobs.retry(app.home, _selected(app).id)
    await app.catch_up()


@command("job cancel", "", _("Cancel a job"), needs="row")
async def cancel(app: Shell, _rest: str) -> None:
    job = _selected(app)
    if await app.ask(Confirm(_("Cancel this job?"), words.plain(job.title), danger=True)):
        await jobs.cancel(app.home, job.id)
        await app.catch_up()


class _YesOrNo(Reading[bool]):
    """Both answers have an effect, so Enter gives neither and Escape leaves it open."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "choose(True)", _("Yes")),
        Binding("n", "choose(False)", _("No")),
        Binding("escape", "cancel", _("Later")),
    ]

    def action_choose(self, yes: bool) -> None:
        self.close(yes)


async def answer(app: Shell, job: Job, text: str) -> bool:
    """Whether `text` is dealt with. A question of yes or no is asked in a dialog instead."""
    reply: str | bool | None = text
    if jobs.takes_yes(job):
        reply = await app.ask(_YesOrNo(job.title, words.plain(job.note), danger=True))
    if reply is not None and not await jobs.answer(app.home, job, reply):
        app.say(_("That question is no longer open."))
    await app.catch_up()
    return reply is text


def _selected(app: Shell) -> Job:
    if isinstance(app.page, ActivityPage) and app.page.items.current:
        return app.page.items.current
    raise CircleError("nothing_selected", _("No job is selected."), _("Choose one in /activity."))
