"""The job queue, and the log of what Circle did on its own."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from circle_tui.i18n import _, ngettext
from circle_tui.screens import words
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.pages.sessions import SESSION_TABS
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import pictures, transcript
from circle_tui.screens.widgets.bars import SubTabs
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services import activity
from circle_tui.services.background import jobs, learning
from circle_tui.services.background.jobs import Job


class ActivityPage(ReaderPage[Job | None]):
    """Its first row, None, stands for the log."""

    NAME = "activity"
    TAB = "session list"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "job answer", _("Answer")),
        key("r", "job retry", _("Try again")),
        key("x", "job cancel", _("Cancel")),
        key("L", "learning", _("Learning")),
        key("D", "dream", _("Dream")),
        key("t", "agents", _("Agents")),
    ]

    def __init__(self) -> None:
        super().__init__(_row, lambda job: job and job.id, SubTabs(SESSION_TABS, self.NAME))
        self.items.counted = False

    def offers(self, command: str) -> bool:
        states = {
            "job answer": ["asking"],
            "job retry": ["failed", "waiting"],
            "job cancel": ["waiting", "running", "asking", "failed"],
        }
        job = self.items.current
        return command not in states or bool(job and job.state in states[command])

    async def load(self) -> None:
        async def listed(limit: int, offset: int) -> Sequence[Job | None]:
            found = await jobs.latest(shell(self).home, limit, max(offset - 1, 0))
            return found if offset else [None, *found]

        await self.items.fill(listed)
        await self.show_selected()

    async def show_selected(self) -> None:
        job = self.items.current
        blocks = _about(job) if job else await self._log()
        self.draw(_("Job {n}").format(n=job.id) if job else _("Lately"), blocks, job and job.id)

    async def _log(self) -> list[Block]:
        home = shell(self).home
        days = await activity.by_day(home)
        span = _("Changes in {days} days: {n:,}").format(n=sum(days), days=len(days))
        lines = [
            Text(span, "heading"),
            *pictures.columns([n for n in days for _twice in range(2)]),
            Text(_("today").rjust(2 * len(days)), "muted"),
            words.plain(learning.standing(home)),
            Text(),
        ]
        return [*map(block, lines), *map(block, map(words.logged, await activity.latest(home)))]


def _row(job: Job | None) -> list[Text]:
    if not job:
        return [Text(_("Lately"), "bold"), Text("  " + _("What Circle did on its own"), "muted")]
    state = transcript.state(job.state, jobs.label(job))
    return [words.line(job.title), Text("  ") + words.dotted(state, words.when(job.at))]


def _about(job: Job) -> list[Block]:
    calls = ngettext("{n:,} call to an agent", "{n:,} calls to agents", job.calls)
    attempts = _("attempt {n}").format(n=job.attempts) * (job.attempts > 1)
    state = transcript.state(job.state, jobs.label(job))
    lines = [
        words.plain(job.title, "bold"),
        words.dotted(state, words.when(job.at), calls.format(n=job.calls), attempts),
        Text(),
        words.plain(job.note),
    ]
    return list(map(block, lines))
