"""The `circle review` commands."""

from typing import Any

import click

from circle_tui.cli.common import ask, at_terminal, emit, in_home, tell
from circle_tui.cli.display import emit_item, iso, when
from circle_tui.cli.tables import emit_table
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge import memory
from circle_tui.services.review import proposals
from circle_tui.services.review.telling import proposal_text

ID = click.IntRange(1, 2**62)


@click.group()
def review() -> None:
    """What agents have proposed."""


@review.command("list")
@in_home
async def list_(home: Home) -> None:
    """List what waits for your decision."""
    found = await proposals.waiting(home)
    lines = [f"{w.id}  {when(w.at)}  {w.author}  {' '.join(w.title.split())}" for w in found]
    text = "\n".join(lines) or _("Nothing is waiting.")
    rows = ([w.id, when(w.at), w.author, w.title] for w in found)
    emit_table(list(map(_members, found)), text, [_("Id"), _("When"), _("By"), _("Title")], rows)


@review.command()
@click.argument("id", type=ID)
@in_home
async def show(home: Home, id: int) -> None:
    """Show exactly what a proposal would change, and its evidence."""
    proposal = await proposals.get(home, id)
    text = proposal_text(proposal)
    emit(_members(proposal.waiting) | {"text": text}, text)


@review.command()
@click.argument("id", type=ID)
@in_home
async def approve(home: Home, id: int) -> None:
    """Show a proposal, ask, and apply it. This needs a terminal, and has no --yes."""
    if not at_terminal():
        raise CircleError(
            "needs_person",
            _("Only a person approves, and there is no terminal to ask on."),
            _("Ask them to open Circle, or to run this themselves."),
        )
    proposal = await proposals.get(home, id)
    tell(proposal_text(proposal))
    if not ask(_("Approve it?")):
        raise CircleError("declined", _("It still waits."), _("`circle review reject` drops it."))
    if proposal.act:
        done = await proposals.approve_act(home, proposal)
        return emit({"done": done}, done)
    try:
        emit_item(await proposals.approve(home, proposal))
    except CircleError as error:
        smaller = memory.disabled(proposal.change) if error.code == "memory_full" else None
        if not (smaller and ask(_("{cause} Save it disabled?").format(cause=error.message))):
            raise
        emit_item(await proposals.approve(home, proposal, smaller))


@review.command()
@click.argument("ids", metavar="ID...", type=ID, nargs=-1, required=True)
@in_home
async def reject(home: Home, ids: tuple[int, ...]) -> None:
    """Drop proposals. Nothing of them is kept."""
    await proposals.reject(home, *set(ids))
    emit({"rejected": sorted(set(ids))}, _("Rejected."))


def _members(waiting: proposals.Waiting) -> dict[str, Any]:
    return waiting._asdict() | {"at": iso(waiting.at)}
