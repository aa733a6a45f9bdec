"""Commands that only read."""

import sys
from typing import Any, Literal

import click

from circle_tui.checks.text import printable
from circle_tui.cli.common import emit, in_home, tell, wants_json
from circle_tui.cli.display import current_folder, iso, line, pairs, row, when
from circle_tui.cli.tables import emit_table
from circle_tui.i18n import _, ngettext
from circle_tui.search import spans
from circle_tui.services import naming
from circle_tui.services.home import Home
from circle_tui.services.knowledge import browse, evidence, labels, links
from circle_tui.services.knowledge import search as searching
from circle_tui.services.knowledge.addresses import HUB_ADDRESS, is_address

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
        found = await browse.ls(home, folder, recursive=recursive)
        entries = [item for item in found if item.kind == "entry"]
        caveats = await evidence.caveats(home, entries, current_folder())
        members = [item.json() | _given(caveat=caveats.get(item.id)) for item in found]
        text = "\n".join(line(item, caveats.get(item.id)) for item in found)
        rows = (row(item, caveats.get(item.id)) for item in found)
        return emit_table(members, text, [_("Path"), _("Statement"), _("Status")], rows)
    # Several may have had one path, and then the time and the id tell them apart.
    found = await browse.trash(home)
    lines = [f"{item.id}  {when(item.at):16}  {item.label}" for item in found]
    deleted = ([item.id, when(item.at), item.label] for item in found)
    headings = [_("Id"), _("Deleted"), _("Name")]
    emit_table([item.json() for item in found], "\n".join(lines), headings, deleted)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=COUNT, default=10, show_default=True, help="The most to list.")
@click.option("--offset", type=COUNT, default=0, help="Skip this many of the best.")
@click.option("--in", "folder", metavar="FOLDER", help="Only in this folder, at any depth.")
@click.option("--kind", type=click.Choice(["note", "entry", "memory"]), help="Only of this kind.")
@click.option("--status", type=click.Choice(STATUSES), help="Only with this status.")
@click.option("--tag", help="Only with this tag.")
@click.option(
    "--applies",
    multiple=True,
    callback=pairs,
    metavar="NAME=VALUE",
    help="Only entries that apply there.",
)
@click.option("--layer", type=click.Choice(searching.LAYERS), help="Only in this layer.")
@click.option("--by-layer", is_flag=True, help="Group the results by layer.")
@click.option("--words", is_flag=True, help="By the words alone, without loading a model.")
@click.option(
    "--scope",
    type=click.Choice(["mine", "team", "shared"]),
    default="mine",
    help="Whose knowledge; all but yours needs the Hub.",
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
    layer: str | None,
    by_layer: bool,
    words: bool,
    scope: Literal["mine", "team", "shared"],
) -> None:
    """Search notes, entries and memories, best first. QUERY is plain text, or a whole question."""
    filters = searching.Filters(folder, kind, status, tag, applies, layer)
    if scope != "mine":
        from circle_tui.cli.team import search_hub

        searching.refuse_filters(filters)
        return await search_hub(home, " ".join(query), scope, limit, offset)
    results = await searching.search(
        home,
        " ".join(query),
        filters,
        limit=limit,
        offset=offset,
        by_layer=by_layer,
        by_meaning=not words,
    )
    for remark in results.remarks:
        tell(remark)
    caveats = await evidence.caveats(home, [hit.item for hit in results.hits], current_folder())
    if wants_json():
        members = [
            hit.json()
            | {"marks": hit.snippet.marks, "line": hit.snippet.line}
            | _given(caveat=caveats.get(hit.item.id))
            for hit in results.hits
        ]
        emit(members, "")
    else:
        for n, hit in enumerate(results.hits):
            if by_layer and (not n or hit.item.layer != results.hits[n - 1].item.layer):
                click.secho(
                    "\n" * bool(n) + f"{naming.word(hit.item.layer or 'other')}:", bold=True
                )
            part = f"  § {hit.part.label}  {hit.address}" if hit.part else ""
            heading = printable(line(hit.item, caveats.get(hit.item.id)) + part)
            click.echo(click.style(heading, fg="cyan") + f"\n  {_marked(hit.snippet)}")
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
    """Print an item, with its evidence and links. REF is its path, its id or an address."""
    if raw and wants_json():
        raise click.UsageError(_("--raw and --json do not go together."))
    if HUB_ADDRESS.fullmatch(ref):
        from circle_tui.cli.team import show_remote

        if raw or revision:
            raise click.UsageError(_("--raw and --revision are only for this home's items."))
        return await show_remote(home, ref)
    pinned = revision is not None or is_address(ref)
    item = await browse.get(home, ref, trash=pinned)
    if len(item.heads) > 1 and not pinned:
        tell(_("It has several versions, and this is one of them; see `circle conflicts`."))
    span = spans.in_address(ref)
    if span and (raw or revision):
        raise click.UsageError(_("--raw and --revision are for a whole item; leave out the `#`."))
    if raw:
        sys.stdout.buffer.write(await browse.raw(home, ref, revision))
        return
    document, here = await browse.read(home, ref, revision), current_folder()
    if span:
        document = document._replace(text=span.of(document.text))
    shown = item._replace(revision=document.revision)
    caveat = (await evidence.caveats(home, [shown], here)).get(item.id)
    grounds = await evidence.grounds(home, document.address, here)
    linked = await links.of(home, document.address)
    observed = await evidence.observation(home, shown)
    members = {"text": document.text, "revision": document.revision, "address": document.address}
    more = _given(
        passage=span and ref,
        caveat=caveat,
        quotations=list(map(_ground_json, grounds)),
        checked_with=observed and {"rule": observed.rule, "parsers": observed.parsers},
        links=[
            link._asdict() | {"item": link.item and link.item.json()} for link in linked.outgoing
        ],
        backlinks=[other.json() for other in linked.backlinks],
        cited_by=[entry.json() for entry in linked.cited_by],
    )
    lines = [f"[{caveat}]"] if caveat and item.kind == "entry" else []
    lines.append(document.text.removesuffix("\n").removesuffix("\r"))
    lines += [line for ground in grounds for line in _ground_lines(ground)]
    if item.kind == "entry":
        lines += await labels.facts(home, shown)
    more |= await labels.members(home, shown)
    emit(item.json() | members | more, "\n".join(lines))
    # What surrounds a note's text goes to standard error, so that the text can be piped.
    around = [f"[{caveat}]"] if caveat and item.kind != "entry" else []
    whole = _("This is one passage. For the whole: circle show {address}")
    around += [whole.format(address=document.address)] if span else _link_lines(linked)
    if not wants_json() and around:
        tell("\n".join(["", *around]))


@click.command()
@click.argument("ref")
@in_home
async def history(home: Home, ref: str) -> None:
    """List an item's revisions, newest first."""
    members, lines, changes = [], [], []
    for id, parents, origin, action, path in await browse.history(home, ref):
        more = {"action": action, "path": path, "device": origin.device}
        members.append({"revision": id, "parents": parents, "at": iso(origin.at)} | more)
        lines.append(f"{id[:12]}  {when(origin.at):16}  {action:8}  {origin.author}")
        changes.append([id[:12], when(origin.at), naming.ACTIONS[action], origin.author])
    emit_table(members, "\n".join(lines), [_("Revision"), _("When"), _("Change"), _("By")], changes)


def _given(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value}


def _ground_json(ground: evidence.Ground) -> dict[str, Any]:
    changed = ground.reason is evidence.Reason.SOURCE_CHANGED
    members = {"text": ground.quotation, "source": ground.source and ground.source.json()}
    return (members | {"verified": ground.verified}) | _given(
        address=ground.address,
        file=ground.file and ground.file.path,
        lines=ground.lines,
        reason=ground.reason,
        was=changed and ground.passage and ground.passage.text,
        now=ground.now and ground.now.text,
    )


def _ground_lines(ground: evidence.Ground) -> list[str]:
    def quoted(text: str) -> str:
        return "> " + text.replace("\n", "\n> ")

    place = ":" + "-".join(map(str, dict.fromkeys(ground.lines))) if ground.lines else ""
    is_note = ground.source and ground.source.kind == "note"
    lines = ["", quoted(ground.quotation), f"— {ground.label}{place if is_note else ''}"]
    if ground.reason:
        lines.append(ground.explanation)
    if ground.now:
        lines += [_("Line {n} now reads:").format(n=ground.now.lines[0]), quoted(ground.now.text)]
    return lines


def _link_lines(linked: links.Links) -> list[str]:
    targets = (
        line(link.item)
        if link.item
        else _("[[{target}]]  [no such note]").format(target=link.target)
        for link in linked.outgoing
        if link.target
    )
    sections = {
        _("Links to:"): list(dict.fromkeys(targets)),
        _("Linked from:"): list(map(line, linked.backlinks)),
        _("Cited by:"): list(map(line, linked.cited_by)),
    }
    return ["\n  ".join([heading, *rows]) for heading, rows in sections.items() if rows]


def _marked(snippet: searching.Snippet) -> str:
    text, parts, at = printable(snippet.text), [], 0
    for start, end in snippet.marks:
        parts += [text[at:start], click.style(text[start:end], fg="yellow", bold=True)]
        at = end
    return "".join([*parts, text[at:]])
