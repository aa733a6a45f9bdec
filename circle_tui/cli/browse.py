"""Commands that only read."""

import sys

import click

from circle_tui.checks.text import printable
from circle_tui.cli.common import emit, in_home, tell, wants_json
from circle_tui.cli.display import emit_items, iso, line, pairs, when
from circle_tui.i18n import _, ngettext
from circle_tui.services import browse
from circle_tui.services import search as searching
from circle_tui.services.home import Home

STATUSES = ["current", "verified", "unverified", "enabled", "disabled"]
COUNT = click.IntRange(0, 1_000_000)


@click.command()
@click.argument("folder", default="/")
@click.option("--recursive", "-r", is_flag=True, help="Everything below it, too.")
@click.option("--trash", is_flag=True, help="What was deleted instead, the latest first.")
@in_home
async def ls(home: Home, folder: str, recursive: bool, trash: bool) -> None:
    """List a folder."""
    if not trash:
        return emit_items(await browse.ls(home, folder, recursive=recursive))
    # Several may have had one path, and then the time and the id tell them apart.
    found = await browse.trash(home)
    lines = [f"{item.id}  {when(item.at):16}  {item.label}" for item in found]
    emit([item.json() for item in found], "\n".join(lines))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=COUNT, default=10, show_default=True)
@click.option("--offset", type=COUNT, default=0, help="Skip this many of the best.")
@click.option("--in", "folder", metavar="FOLDER", help="Only in this folder, at any depth.")
@click.option("--kind", type=click.Choice(["note", "entry", "memory"]))
@click.option("--status", type=click.Choice(STATUSES))
@click.option("--tag")
@click.option(
    "--applies",
    multiple=True,
    callback=pairs,
    metavar="NAME=VALUE",
    help="Only entries that apply there.",
)
@in_home
async def search(
    home: Home,
    query: tuple[str, ...],
    limit: int,
    offset: int,
    folder: str | None,
    kind: str | None,
    status: str | None,
    tag: str | None,
    applies: dict[str, str],
) -> None:
    """Search notes, entries and memories, best first. QUERY is plain text, or a whole question."""
    filters = searching.Filters(folder, kind, status, tag, applies)
    results = await searching.search(home, " ".join(query), filters, limit=limit, offset=offset)
    if wants_json():
        members = [
            item.json() | {"snippet": snippet.text, "marks": snippet.marks, "line": snippet.line}
            for item, snippet, _marks in results.hits
        ]
        emit(members, "")
    else:
        for hit in results.hits:
            click.echo(
                click.style(printable(line(hit.item)), fg="cyan") + f"\n  {_marked(hit.snippet)}"
            )
        if results.more:
            tell(_("For more, add --offset {offset}").format(offset=offset + limit))
        if not results.hits:
            tell(_("Nothing matches."))
    if n := results.left_out:
        told = ngettext(
            "{n:,} match is left out because it is in conflict; see `circle conflicts`.",
            "{n:,} matches are left out because they are in conflict; see `circle conflicts`.",
            n,
        )
        tell(told.format(n=n))


@click.command()
@click.argument("ref")
@click.option("--raw", is_flag=True, help="The exact bytes.")
@click.option("--revision", help="As it was then; see `circle history`.")
@in_home
async def show(home: Home, ref: str, raw: bool, revision: str | None) -> None:
    """Print an item. REF is its path or its id."""
    if raw and wants_json():
        raise click.UsageError(_("--raw and --json do not go together."))
    item = await browse.get(home, ref, trash=revision is not None)
    if len(item.heads) > 1 and not revision:
        tell(_("It has several versions, and this is one of them; see `circle conflicts`."))
    if raw:
        sys.stdout.buffer.write(await browse.raw(home, item.id, revision))
        return
    document = await browse.read(home, item.id, revision)
    lines, quoted = [document.text.removesuffix("\n").removesuffix("\r")], []
    for text, source in document.quotations:
        quoted.append({"text": text, "source": source and source.json()})
        lines += ["", "> " + text.replace("\n", "\n> "), f"— {source.label}" if source else ""]
    members = {"text": document.text, "revision": document.revision}
    emit(item.json() | members | ({"quotations": quoted} if quoted else {}), "\n".join(lines))


@click.command()
@click.argument("ref")
@in_home
async def history(home: Home, ref: str) -> None:
    """List an item's revisions, newest first."""
    members, lines = [], []
    for id, parents, origin, action, path in await browse.history(home, ref):
        more = {"action": action, "path": path, "device": origin.device}
        members.append({"revision": id, "parents": parents, "at": iso(origin.at)} | more)
        lines.append(f"{id[:12]}  {when(origin.at):16}  {action:8}  {origin.author}")
    emit(members, "\n".join(lines))


def _marked(snippet: searching.Snippet) -> str:
    text, parts, at = printable(snippet.text), [], 0
    for start, end in snippet.marks:
        parts += [text[at:start], click.style(text[start:end], fg="yellow", bold=True)]
        at = end
    return "".join([*parts, text[at:]])
