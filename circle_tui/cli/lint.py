"""Upkeep: listing what needs it, fixing one thing, and promoting a procedure."""

import click

from circle_tui.checks.text import revealed
from circle_tui.cli import guard
from circle_tui.cli.common import confirm, emit, in_home, yes_option
from circle_tui.cli.display import current_folder, emit_item, iso
from circle_tui.i18n import _
from circle_tui.services import changes, lint
from circle_tui.services.briefing import uses
from circle_tui.services.home import Home
from circle_tui.services.review import telling
from circle_tui.services.skills import promotion


@click.command("lint")
@click.option(
    "--kind", "kinds", type=click.Choice(list(lint.KINDS)), multiple=True, help="Only of this kind."
)
@click.option(
    "--limit", type=click.IntRange(0), default=20, help="The most listed of each kind; 0 for all."
)
@click.option("--everywhere", is_flag=True, help="Look in folders where few notes have links too.")
@in_home
async def lint_(home: Home, kinds: tuple[str, ...], limit: int, everywhere: bool) -> None:
    """List what needs upkeep. It changes nothing; `circle fix ID` settles one finding."""
    report = await lint.run(home, current_folder(), everywhere=everywhere)
    groups = {kind: report.of(kind) for kind in lint.KINDS if kind in (kinds or lint.KINDS)}
    shown = {kind: found[: limit or None] for kind, found in groups.items()}
    left_out = {k: more for k in groups if (more := len(groups[k]) - len(shown[k]))}
    sections = [
        _section(kind, found, left_out.get(kind, 0)) for kind, found in shown.items() if found
    ]
    if any(finding.fix for found in shown.values() for finding in found):
        sections.append(_("`circle fix ID` shows a fix, and asks before it is made."))
    if not (sections or report.failed):
        sections.append(_("Nothing needs upkeep."))
    if report.collections:
        sections.append(f"{report.passed_over} " + _("--everywhere looks there too."))
    emit(
        {
            "findings": [finding.json() for found in shown.values() for finding in found],
            "counts": {kind: len(found) for kind, found in groups.items()},
            "left_out": left_out,
            "collections": report.collections,
            "failed": report.failed,
        },
        "\n\n".join(sections + report.failed),
    )


@click.command()
@click.argument("id")
@yes_option
@in_home
async def fix(home: Home, id: str) -> None:
    """Show the fix for one of lint's findings, ask, and apply it."""
    finding = await lint.find(home, current_folder(), id)
    if finding.kind == "promotable":
        return await _promote(home, finding.item.id)
    change = await lint.plan(home, finding)
    effects, more = await changes.preview(home, change)
    shown = [line for effect in effects for line in telling.effect_lines(effect)]
    shown += [_("… and {n:,} more").format(n=more)] * bool(more)
    what = "\n".join([f"{finding.subject}: {finding.message}", *shown])
    confirm(revealed(what), f"{finding.fix and finding.fix.label}?")
    emit_item(await changes.apply(home, change))


@click.command()
@click.argument("ref")
@click.argument("verdict", type=click.Choice(["worked", "failed"]))
@click.option(
    "--session",
    metavar="NAME",
    help="By default CIRCLE_SESSION, or the latest session that used it, or today.",
)
@in_home
async def outcome(home: Home, ref: str, verdict: str, session: str | None) -> None:
    """Record whether following an entry worked. A session has one verdict: the last."""
    if agent := guard.agent():
        from circle_tui.cli.write import emit_proposed
        from circle_tui.services.review import proposals

        act = await uses.reported(home, ref, uses.Session(home).name, verdict == "worked", "")
        proposal = await proposals.propose_act(home, agent, act, str(act.outcome))
        return emit_proposed(proposal.waiting.id)
    item = await uses.judge(home, ref, session or uses.named(), verdict == "worked")
    found = await uses.of(home, item.id)
    emit(
        item.json() | {"uses": [use._asdict() | {"at": iso(use.at)} for use in found]},
        "\n".join([uses.tally(found), *(f"  {use.session}: {use.verdict}" for use in found[-10:])]),
    )


@click.command()
@click.argument("ref")
@yes_option
@in_home
async def promote(home: Home, ref: str) -> None:
    """Make a skill of a procedure that has proved itself."""
    await _promote(home, ref)


async def _promote(home: Home, ref: str) -> None:
    offer = await promotion.offer(home, ref)
    lines = [*offer.evidence, "", "SKILL.md", *telling.differences("", offer.text)]
    confirm(revealed("\n".join(lines)), _("Add the skill {name}?").format(name=offer.name))
    pack = await promotion.accept(home, offer)
    told = _("Added the skill {name}. `circle pack install` gives it to an agent.")
    emit(pack.json(), told.format(name=offer.name))


def _section(kind: str, found: list[lint.Finding], more: int) -> str:
    lines = [f"{lint.KINDS[kind]} ({len(found) + more:,})"]
    for finding in found:
        lines += [f"  {finding.id}  {finding.subject}", f"{'':12}{finding.message}"]
        if finding.fix:
            lines.append(" " * 12 + _("Fix: {fix}").format(fix=finding.fix.label))
    if more:
        told = _("  and {n:,} more; `--kind {kind} --limit 0` lists them all")
        lines.append(told.format(n=more, kind=kind))
    return "\n".join(lines)
