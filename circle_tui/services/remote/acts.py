"""Something to do on the Hub. As with a change, it is planned, shown, and done only after a yes."""

from typing import Any, NamedTuple

from circle_tui.checks import credentials
from circle_tui.checks.text import printable, revealed
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.store.db import Db


class Act(NamedTuple):
    """`lines` say all that `calls` do, and `done` that they did it. A notice has no calls.

    `pins` are personal items, each with the revision that was shown. An `outcome` stays in
    this home: an entry, a session, and whether it worked there.
    """

    title: str
    question: str
    lines: list[str]
    done: str
    calls: list[dict[str, Any]]
    pins: dict[str, str] = {}  # noqa: RUF012 - never changed
    outcome: tuple[str, str, bool] | None = None

    @property
    def text(self) -> str:
        """Only `quoted` starts a line, so no one's text can pass for Circle's own."""
        lines = (line if line.startswith(("> ", "+ ", "- ")) else flat(line) for line in self.lines)
        return revealed(printable("\n".join(lines)))


def flat(text: str) -> str:
    return " ".join(text.split())


def quoted(text: str) -> list[str]:
    return [f"> {line}" for line in text.splitlines()]


def refuse_credentials(*texts: str | None) -> None:
    """For what the person types for the team, which no change has checked."""
    for text in texts:
        if text and (found := credentials.scan_text(text)):
            message = _("Nothing was sent: it holds {what}.").format(
                what=credentials.describe(found)
            )
            raise CircleError("credential", message, _("Leave the value out."))


async def perform(home: Home, act: Act) -> list[dict[str, Any]]:
    """The Hub's result for each call. One refusal does not stop the others, and is then raised."""
    if act.outcome:
        from circle_tui.services.briefing import uses

        await uses.judge(home, *act.outcome)
    if not act.calls:
        return []
    from circle_tui.services.remote.asking import asking
    from circle_tui.sync import calls

    await home.store.read(_check_pins, act)
    results, refusals = [], []
    async with asking(home, discover=False) as (_binding, hub):
        for arguments in act.calls:
            try:
                results.append(await calls.put(hub, arguments))
            except calls.HubRefusal as refusal:
                refusals.append(refusal)
    if refusals and results:
        first, told = refusals[0], _("{n} of {total} were done.")
        told = told.format(n=len(results), total=len(act.calls))
        raise CircleError(first.code, f"{told} {first.message}", first.next)
    if refusals:
        raise refusals[0]
    return results


def _check_pins(db: Db, act: Act) -> None:
    if any(db.heads(item) != (revision,) for item, revision in act.pins.items()):
        message = _("It has changed since this was planned, so nothing was sent.")
        raise CircleError("stale", message, _("Share it again, as it is now."))
