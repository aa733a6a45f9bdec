"""Sharing, reading what others share, and tending the team's knowledge.

The services are imported by the commands that use them, so that `--help` stays quick.
"""

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import click

from circle_tui.cli.common import confirm, emit, in_home, tell, yes_option
from circle_tui.i18n import _, ngettext
from circle_tui.services.home import Home
from circle_tui.services.remote.acts import Act, flat, perform

if TYPE_CHECKING:
    from circle_tui.services.remote.team import Remote, Scope

scope_option = click.option("--scope", metavar="WORDS", help="Where the entry holds.")
confidence_option = click.option(
    "--confidence", type=click.Choice(["low", "medium", "high"]), help="How sure you are."
)
shared_option = click.option("--shared", is_flag=True, help="What others opened to you instead.")
to_option = click.option("--to", metavar="NAME", help="One member.")
everyone_option = click.option("--everyone", is_flag=True, help="Every account on the Hub.")


@click.command()
@click.argument("ref")
@click.option("--into", default="/", metavar="FOLDER", help="A folder of the team's.")
@scope_option
@confidence_option
@yes_option
@in_home
async def share(home: Home, ref: str, into: str, scope: str | None, confidence: str | None) -> None:
    """Give the team a copy of a verified entry, with its sources, or of a memory."""
    from circle_tui.services.remote import sharing

    terms = {"into": into, "scope": scope or "", "confidence": confidence or ""}
    await _do(home, await sharing.share(home, ref, **terms))


@click.command("inbox")
@in_home
async def inbox_(home: Home) -> None:
    """Fetch rulings, policies and advice from the Hub, for `circle review`."""
    from circle_tui.services.remote import inbox

    n = await inbox.fetch(home)
    told = ngettext(
        "{n:,} new message waits in `circle review list`.",
        "{n:,} new messages wait in `circle review list`.",
        n,
    )
    emit({"new": n}, told.format(n=n) if n else _("Nothing new."))


@click.group("team")
def team_() -> None:
    """The team's knowledge, and folders opened between members."""


@team_.command()
@click.argument("folder", default="/")
@shared_option
@in_home
async def ls(home: Home, folder: str, shared: bool) -> None:
    """List the team's entries and notes, at any depth. `circle show` reads one."""
    from circle_tui.services.remote import team

    pages = team.browse(home, "shared" if shared else "team", folder)
    _list([each async for page in pages for each in page])


@team_.command()
@shared_option
@in_home
async def memory(home: Home, shared: bool) -> None:
    """List the team's memory."""
    from circle_tui.services.remote import team

    _list(await team.memories(home, "shared" if shared else "team"))


@team_.command()
@in_home
async def members(home: Home) -> None:
    """List the members, and the folders opened by you and to you."""
    from circle_tui.services.remote import team

    now = await team.standing(home)
    lines = [f"{m.name}  {m.role}" + _("  (you)") * (m.id == now.me.id) for m in now.members]
    for grant in now.grants:
        whom = grant.to.name if grant.to else _("everyone")
        lines.append(_("You opened {path} to {whom}").format(path=unquote(grant.path), whom=whom))
    told = _("{name} opened {path} to you")
    lines += [told.format(name=each.name, path=unquote(each.path)) for each in now.shared]
    emit(now.model_dump(mode="json", exclude_unset=True), "\n".join(lines))


@team_.command("open")
@click.argument("folder")
@to_option
@everyone_option
@yes_option
@in_home
async def open_(home: Home, folder: str, to: str | None, everyone: bool) -> None:
    """Let others read a folder of yours."""
    await _grant(home, folder, to, everyone, open=True)


@team_.command()
@click.argument("folder")
@to_option
@everyone_option
@in_home
async def close(home: Home, folder: str, to: str | None, everyone: bool) -> None:
    """Close a folder that you opened."""
    await _grant(home, folder, to, everyone, open=False)


@team_.command()
@click.argument("address")
@click.option("--statement", help="Its new wording.")
@scope_option
@confidence_option
@yes_option
@in_home
async def edit(home: Home, /, address: str, **changed: str | None) -> None:
    """Change a team entry that you hold. With no option, confirm that it still holds."""
    from circle_tui.services.remote import tending

    await _do(home, tending.edit(await _held(home, address), **changed))


@team_.command()
@click.argument("address")
@yes_option
@in_home
async def withdraw(home: Home, address: str) -> None:
    """Take back a team entry or memory that you hold."""
    from circle_tui.services.remote import tending

    await _do(home, tending.withdraw(await _held(home, address)))


@team_.command()
@click.argument("addresses", metavar="ADDRESS...", nargs=-1, required=True)
@click.option("--reason", required=True, help="How they disagree.")
@yes_option
@in_home
async def dispute(home: Home, addresses: tuple[str, ...], reason: str) -> None:
    """Say that two or more team entries disagree."""
    from circle_tui.services.remote import team, tending

    await _do(home, tending.dispute([await team.read(home, each) for each in addresses], reason))


@team_.command()
@in_home
async def disputes(home: Home) -> None:
    """List the disputes that are open or unresolved."""
    from circle_tui.services.remote import team

    found, lines = await team.disputes(home), []
    for each in found:
        lines.append(f"{each.id}  [{each.state}]  {each.by.name}: {flat(each.reason)}")
        lines += [f"  hub:{e.id}  {e.owner.name}  “{flat(e.statement)}”" for e in each.entries]
    members = [each.model_dump(mode="json", exclude_unset=True) for each in found]
    emit(members, "\n".join(lines) or _("Nothing is disputed."))


@team_.command()
@click.argument("dispute")
@click.option("--both-stand", is_flag=True, help="All of the entries hold.")
@click.option("--superseded", metavar="ADDRESS", help="This entry gives way to the others.")
@click.option("--unresolved", is_flag=True, help="Leave it undecided.")
@click.option("--note", default="", help="A note for the holders.")
@yes_option
@in_home
async def rule(home: Home, /, dispute: str, note: str, **outcomes: Any) -> None:
    """As an admin, rule on a dispute."""
    from circle_tui.services.remote import tending

    chosen = [outcome for outcome, given in outcomes.items() if given]
    if len(chosen) != 1:
        raise click.UsageError(_("Give one of --both-stand, --superseded and --unresolved."))
    await tending.check_admin(home)
    on = await tending.find_dispute(home, dispute)
    await _do(home, tending.ruling(on, chosen[0], outcomes["superseded"], note))


@team_.command()
@click.argument("text")
@click.option("--in", "folder", default="/", metavar="FOLDER", help="Only to holders there.")
@click.option(
    "--suggests",
    type=click.Choice(["withdraw", "confirm"]),
    help="What the holders are asked to do.",
)
@yes_option
@in_home
async def policy(home: Home, text: str, folder: str, suggests: str | None) -> None:
    """As an admin, send a policy to those who hold team entries."""
    from circle_tui.services.remote import tending

    await tending.check_admin(home)
    await _do(home, tending.policy(home, text, folder, suggests))


async def search_hub(home: Home, query: str, scope: "Scope", limit: int, offset: int) -> None:
    from circle_tui.services.remote import team

    found, more = await team.search(home, query, scope, limit=limit, offset=offset)
    emit([each.json() | {"snippet": each.text} for each in found], "\n".join(map(_line, found)))
    if more:
        tell(_("For more, add --offset {offset}").format(offset=offset + limit))
    if not found:
        tell(_("Nothing matches."))


async def show_remote(home: Home, address: str) -> None:
    from circle_tui.services.remote import team

    found = await team.read(home, address)
    grounds = found.entry.grounds if found.entry else ()
    cited = [{"text": each.quotation, "address": f"hub:{each.reference}"} for each in grounds]
    text = f"[{found.caveat}]\n{found.whole}" if found.caveat else found.whole
    emit(found.json() | {"text": found.text, "quotations": cited}, text.removesuffix("\n"))


async def _held(home: Home, address: str) -> "Remote":
    from circle_tui.services.remote import team, tending

    held = await team.read(home, address)
    await tending.check_holder(home, held)
    return held


async def _grant(home: Home, folder: str, to: str | None, everyone: bool, *, open: bool) -> None:
    from circle_tui.services.remote import sharing

    if (to is not None) == everyone:
        raise click.UsageError(_("Give either --to NAME or --everyone."))
    await _do(home, await sharing.grant(home, folder, to, open=open), ask=open)


async def _do(home: Home, act: Act, *, ask: bool = True) -> None:
    if ask:
        confirm(act.text, act.question)
    [result] = await perform(home, act)
    emit(result, act.done)


def _list(found: "list[Remote]") -> None:
    emit([each.json() for each in found], "\n".join(map(_line, found)) or _("Nothing here."))


def _line(each: "Remote") -> str:
    parts = [each.path, f"“{each.title}”", f"[{each.caveat or each.status}]", each.owner]
    return "  ".join(map(flat, filter(None, [*parts, each.address])))
