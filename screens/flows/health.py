"""Upkeep: fixing a finding, saying how a procedure went, and promoting it."""

from rich.text import Text

from circle_tui.checks.text import revealed
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.questions import Confirm
from circle_tui.screens.flows.common import subject
from circle_tui.screens.pages.health import HealthPage
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.reader import block
from circle_tui.services.briefing import uses


@command("health", "", _("See how recall stands, and what needs upkeep"))
async def health(app: Shell, _rest: str) -> None:
    await app.go(HealthPage)


@command("health fix", "", _("Fix the selected finding"), needs="row")
async def fix(app: Shell, _rest: str) -> None:
    from circle_tui.services import lint

    if not (isinstance(app.page, HealthPage) and (finding := app.page.finding)):
        raise CircleError("nothing_selected", _("No finding is selected."), _("Open /health."))
    if finding.kind == "promotable":
        await promote(app, finding.item.id)
    else:
        change = await lint.plan(app.home, finding)
        await save(app, change, f"{finding.fix and finding.fix.label}?")


@command("worked", _("[ID]"), _("Record that following an entry worked"), needs="item")
async def worked(app: Shell, ref: str) -> None:
    await _judge(app, ref, worked=True)


@command("failed", _("[ID]"), _("Record that following an entry failed"), needs="item")
async def failed(app: Shell, ref: str) -> None:
    await _judge(app, ref, worked=False)


@command("promote", _("[ID]"), _("Make a skill of a proven procedure"), needs="item")
async def promote(app: Shell, ref: str) -> None:
    from circle_tui.services.skills import promotion

    offer = await promotion.offer(app.home, (await subject(app, ref)).id)
    verdict, *sessions = offer.evidence
    lines = [words.line(verdict), *(words.line(f"  {each}", "muted") for each in sessions)]
    lines += [Text(), Text("SKILL.md", "heading"), words.plain(revealed(offer.text))]
    question = _("Add the skill {name}?").format(name=offer.name)
    if await app.ask(Confirm(question, list(map(block, lines)))):
        await promotion.accept(app.home, offer)
        app.say(_("Added the skill {name}").format(name=offer.name))
        await app.catch_up()


async def _judge(app: Shell, ref: str, *, worked: bool) -> None:
    item = await uses.judge(app.home, (await subject(app, ref)).id, uses.named(), worked)
    app.say(uses.tally(await uses.of(app.home, item.id)))
    await app.catch_up()
