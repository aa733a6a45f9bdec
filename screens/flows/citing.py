"""Quoting a note, and following what links to it and what it links to."""

from rich.text import Text

from circle_tui.checks.merge import split_lines
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick, PickLines
from circle_tui.screens.flows.common import current_folder, reveal, reveal_any, subject
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.services.knowledge import browse, entries, evidence, links
from circle_tui.services.knowledge.addresses import address
from circle_tui.services.knowledge.browse import Item


@command(
    "knowledge quote", _("[PATH]"), _("Select lines, and add an entry that quotes them"), "item"
)
async def quote(app: Shell, ref: str) -> None:
    async def create(statement: str, folder: str) -> Item | None:
        change = await entries.add(
            app.home,
            statement,
            folder=folder,
            source=address(note.item),
            quote=quoted,
            project=app.project,
            line=chosen.start + 1 if chosen else None,
        )
        return await save(app, change, _("Add this entry?"))

    note = await browse.read(app.home, (await subject(app, ref)).id)
    if note.item.kind != "note" or not note.text.strip():
        raise CircleError("wrong_kind", _("There are no lines to quote."), _("Select a note."))
    lines = split_lines(note.text)
    heading = _("Quote {item}").format(item=note.item.label)
    if not (chosen := await app.ask(PickLines(heading, lines))):
        return
    if not (quoted := "".join(lines[chosen.start : chosen.stop]).strip()):
        raise CircleError("empty", _("Those lines are blank."), _("Select lines with words."))
    fields = [
        Field(_("Statement"), " ".join(quoted.split())[:300]),
        Field(_("In the folder"), current_folder(app), completes="item"),
    ]
    await reveal_any(app, await app.ask(Form(_("New entry"), fields, create)))


@command("knowledge links", _("[PATH]"), _("Follow a link, a backlink or a quotation"), "item")
async def follow(app: Shell, ref: str) -> None:
    item = await subject(app, ref)
    found = await links.of(app.home, item.id)
    sources = await evidence.grounds(app.home, item.id)
    ways: dict[str, list[Item | None]] = {
        _("quotes"): [ground.source for ground in sources],
        _("links to"): [link.item for link in found.outgoing],
        _("linked from"): [*found.backlinks],
        _("quoted by"): [*found.cited_by],
    }
    choices = [
        (
            Text.assemble((f"{way:12}", "muted"), words.dotted(words.titled(other), other.path)),
            other,
        )
        for way, others in ways.items()
        for other in dict.fromkeys(others)
        if other and other.id != item.id
    ]
    if not choices:
        app.say(_("Nothing links here, and it links to nothing."))
    elif chosen := await app.ask(Pick(item.label, choices)):
        app.trail.append(item.id)
        (await reveal(app, chosen)).read()


@command("knowledge back", "", _("Return to where a link was followed from"), needs="row")
async def back(app: Shell, _rest: str) -> None:
    if app.trail:
        await reveal(app, await subject(app, app.trail.pop()))


@command("knowledge address", _("[PATH]"), _("Copy the address of this version"), "item")
async def copy_address(app: Shell, ref: str) -> None:
    app.copy_to_clipboard(address(item := await subject(app, ref)))
    app.say(_("Copied the address of {item}").format(item=item.label))


@command("knowledge copy", _("[PATH]"), _("Copy an item's text"), "item")
async def copy_text(app: Shell, ref: str) -> None:
    read = await browse.read(app.home, (await subject(app, ref)).id)
    if read.item.kind == "folder":
        return app.say(_("A folder has no text to copy."))
    app.copy_to_clipboard(read.text)
    app.say(_("Copied the text of {item}").format(item=read.item.label))
