"""Commands for the Hub: connect, disconnect, sync and status."""

import sys
from typing import Any

import click

from circle_tui.cli.common import (
    emit,
    home_options,
    in_home,
    json_option,
    tell,
    yes_option,
)
from circle_tui.cli.display import iso, when
from circle_tui.cli.mode import adopt, mode
from circle_tui.cli.progress import progress_bar
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.remote import sync as syncing


@click.group(invoke_without_command=True)
@click.option("--watch", is_flag=True, help="Keep syncing, as the app does, until Ctrl+C.")
@yes_option
@json_option
@home_options
@click.pass_context
def sync(ctx: click.Context, watch: bool) -> None:
    """Sync with the Hub until both agree. Exits with 1 if something is left."""
    if ctx.invoked_subcommand is None:
        in_home(_watch if watch else _sync_once)()
    elif watch:
        raise click.UsageError(_("--watch goes with no subcommand."))


sync.add_command(mode)
sync.add_command(adopt)


async def _watch(home: Home) -> None:
    async for status, news in syncing.watch(home):
        for activity in news:
            tell(activity.text)
        if status.state == "pending" and not status.set_aside:
            status = status._replace(next=_("This syncs by itself."))
        await print_status(home, status)


async def _sync_once(home: Home) -> None:
    labels = {"sending": _("Sending"), "receiving": _("Receiving")}
    with progress_bar() as bar:
        outcome = await syncing.sync(home, lambda way, done, known: bar(labels[way], done, known))
    for notice in outcome.notices:
        tell(notice)
    status = outcome.status
    counts = {"sent": outcome.sent, "received": outcome.received}
    if status.state in ("synced", "conflicts"):
        return await print_status(home, status, counts)
    message = status.problem or f"{status.label}."
    error = {"code": status.state, "message": message, "next": _next(status)}
    await print_status(home, status, counts | {"error": error})
    sys.exit(1)


@click.command()
@in_home
async def status(home: Home) -> None:
    """Say how sync stands, without asking the Hub."""
    await print_status(home, await syncing.status(home))


def members(status: syncing.Status) -> dict[str, Any]:
    plain = status._asdict() | {"last_synced": iso(status.last_synced)}
    return plain | {"problem": status.problem or None, "next": _next(status) or None}


def _next(status: syncing.Status) -> str:
    if status.next:
        return status.next
    if status.conflicts:
        return _("`circle conflicts` lists what there is to settle.")
    if status.set_aside:
        return _("Mend what was set aside, then sync again.")
    advice = {"unbound": _("Run `circle connect URL`."), "pending": _("Run `circle sync`.")}
    return advice.get(status.state, "")


async def print_status(
    home: Home, status: syncing.Status, more: dict[str, Any] | None = None
) -> None:
    lines = [status.label + (f" · {status.url}" if status.url else "")]
    if more and (more["sent"] or more["received"]):
        lines.append(_("Sent {sent:,}, received {received:,}").format_map(more))
    elif status.last_synced:
        lines.append(_("Last synced: {time}").format(time=when(status.last_synced)))
    if status.pending:
        lines.append(_("Items waiting: {n:,}").format(n=status.pending))
    refused = []
    for item, reason in (await syncing.details(home)).set_aside if status.set_aside else ():
        refused.append({"item": item and item.json(), "reason": reason})
        name = item.label if item else _("an item on the Hub")
        lines.append(_("Set aside: {item}. {reason}").format(item=name, reason=reason))
    text = "\n".join(filter(None, [*lines, status.problem, _next(status)]))
    emit(members(status) | {"refused": refused} | (more or {}), text)
