"""The `circle session` commands."""

from typing import Any

import click

from circle_tui.cli.common import confirm, emit, in_home, tell, yes_option
from circle_tui.cli.display import iso, when
from circle_tui.cli.tables import emit_table
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.talking import sessions
from circle_tui.services.talking.sessions import Message, Session

limit_option = click.option(
    "--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="The most to list."
)
id_argument = click.argument("id", metavar="N", type=int)


@click.group()
def session() -> None:
    """Your sessions with agents, which stay on this machine."""


@session.command("list")
@click.option("--archived", is_flag=True, help="The archived ones instead.")
@limit_option
@in_home
async def list_(home: Home, archived: bool, limit: int) -> None:
    """List sessions, the latest first."""
    found = await _at_most(home, "", archived, limit)
    text = "\n".join(map(_line, found)) or _("There is no session.")
    rows = ([s.id, when(s.at), s.agent, s.title] for s in found)
    emit_table(list(map(_members, found)), text, [_("Id"), _("When"), _("Agent"), _("Title")], rows)


@session.command()
@click.argument("query")
@limit_option
@in_home
async def search(home: Home, query: str, limit: int) -> None:
    """List the sessions, archived ones too, that hold every word of QUERY."""
    found = await _at_most(home, query, None, limit)
    hits = [(each, await sessions.snippet(home, each.id, query)) for each in found]
    emit(
        [_members(each) | {"snippet": snippet} for each, snippet in hits],
        "\n".join(f"{_line(each)}\n    {snippet}".rstrip() for each, snippet in hits)
        or _("No session holds that."),
    )


@session.command()
@id_argument
@in_home
async def show(home: Home, id: int) -> None:
    """Print a whole session."""
    found, said = await sessions.get(home, id), await sessions.messages(home, id)
    members = _members(found) | {"messages": list(map(_members, said))}
    emit(members, "\n\n".join([_line(found), *map(_paragraph, said)]))


@session.command()
@id_argument
@in_home
async def handoff(home: Home, id: int) -> None:
    """Print what a new session needs to take over from this chat."""
    from circle_tui.services.talking import chat

    made = await (await chat.reopen(home, id)).handoff()
    emit(made.json(), made.text.rstrip("\n"))


@session.command()
@id_argument
@click.option("--undo", is_flag=True, help="Bring it back.")
@in_home
async def archive(home: Home, id: int, undo: bool) -> None:
    """Take a session off the list. A search still finds it."""
    await sessions.archive(home, id, not undo)
    found = await sessions.get(home, id)
    emit(_members(found), _line(found))


@session.command()
@id_argument
@yes_option
@in_home
async def rm(home: Home, id: int) -> None:
    """Delete a session for good. The agent's own copy stays with the agent."""
    confirm(_line(await sessions.get(home, id)), _("Delete it for good?"))
    await sessions.delete(home, id)
    emit({"deleted": id}, _("Deleted."))


async def _at_most(home: Home, query: str, archived: bool | None, limit: int) -> list[Session]:
    found = await sessions.listing(home, query, archived, limit + 1)
    if found[limit:]:
        tell(_("There are more than these {n:,}; raise --limit.").format(n=limit))
    return found[:limit]


def _members(record: Session | Message) -> dict[str, Any]:
    return record._asdict() | {"at": iso(record.at)}


def _line(each: Session) -> str:
    archived = f"  ({_('archived')})" * each.archived
    return f"{each.id}  {when(each.at)}  {each.agent}  {each.title}{archived}"


def _paragraph(message: Message) -> str:
    """Only a speaker's name starts a line, so no reply can pass for another's."""
    if message.role in ("tool", "note"):
        return "· " + " ".join(message.text.split())
    speaker = _("You") if message.role == "person" else message.author
    return "\n  ".join([f"{speaker}:", *message.text.strip("\n").splitlines()])
