"""Making, changing, moving, deleting and restoring items."""

from functools import partial

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.questions import Confirm
from circle_tui.screens.flows.common import current_folder, reveal_any, subject, subject_and_rest
from circle_tui.screens.pages.base import ItemsPage
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.services import changes
from circle_tui.services.knowledge import browse, edits, entries, trash
from circle_tui.services.knowledge.browse import Item


@command("knowledge new", _("[PATH]"), _("Write a new note"), "item")
async def new_note(app: Shell, path: str) -> None:
    from circle_tui.screens.dialogs.editor import Editor

    async def create(path: str, text: str | bytes) -> Item | None:
        return await save(app, await edits.new_note(app.home, path, text), _("Create this note?"))

    name = Field("", path or current_folder(app), _("/Folder/Name"))
    await reveal_any(app, await app.ask(Editor(_("New note"), "", create, name, "knowledge new")))


@command("knowledge add", _("[STATEMENT]"), _("Add an entry, with the words that back it"))
async def add(app: Shell, statement: str) -> None:
    async def create(statement: str, quote: str, source: str, folder: str) -> Item | None:
        source = note.id if note and source == note.path else source  # two may share a path
        change = await entries.add(
            app.home,
            statement,
            folder=folder,
            source=source if quote and source else None,
            quote=quote or None,
            project=app.project,
        )
        return await save(app, change, _("Add this entry?"))

    note = app.selected if app.selected and app.selected.kind == "note" else None
    fields = [
        Field(_("Statement"), statement, _("One thing an agent should know")),
        Field(_("Quotation"), "", _("The source's own words; without them it is unverified")),
        Field(_("From the note"), note.path if note else "", completes="item"),
        Field(_("In the folder"), current_folder(app), completes="item"),
    ]
    await reveal_any(app, await app.ask(Form(_("New entry"), fields, create, "knowledge add")))


@command("knowledge folder", _("[PATH]"), _("Make a folder"), "item")
async def folder(app: Shell, path: str) -> None:
    async def create(path: str) -> Item | None:
        return await save(app, await edits.make_folder(app.home, path), _("Make this folder?"))

    field = Field(_("Path"), current_folder(app), completes="item")
    made = await (create(path) if path else app.ask(Form(_("New folder"), [field], create)))
    await reveal_any(app, made)


@command("knowledge edit", _("[PATH]"), _("Edit an item's text"), "item")
async def edit(app: Shell, ref: str) -> None:
    from circle_tui.screens.dialogs.editor import edit_text

    read = await browse.read(app.home, _editable(await subject(app, ref)).id)
    heading = _("Edit {item}").format(item=read.item.label)
    rewrite, again = partial(_rewrite, app, read.item), f"knowledge edit {read.item.id}"
    await reveal_any(app, await edit_text(app, heading, read.text, rewrite, again))


@command("knowledge open", _("[PATH]"), _("Edit an item in $EDITOR"), "item")
async def open_(app: Shell, ref: str) -> None:
    from circle_tui.screens.dialogs.editor import edit_outside

    item = _editable(await subject(app, ref))
    content = await browse.raw(app.home, item.id, item.revision)
    await reveal_any(app, await edit_outside(app, item.name, content, partial(_rewrite, app, item)))


def _editable(item: Item) -> Item:
    edits.check_editable(item)
    if not item.live:
        message = _("{item} is in the trash.").format(item=item.label)
        raise CircleError(
            "deleted",
            message,
            _("Press {key} to restore it.").format(key=words.key("knowledge restore")),
        )
    return item


async def _rewrite(app: Shell, item: Item, _name: str, content: str | bytes) -> Item | None:
    try:
        return await save(app, await edits.edit(app.home, item, content), _("Save this change?"))
    except CircleError as error:
        if error.code != "stale":
            raise
        offer = _("Yours can be saved beside it as a second version, to merge under Conflicts.")
        if not await app.ask(Confirm(_("Keep both?"), words.plain(f"{error.message} {offer}"))):
            return None
        return await changes.apply(app.home, await edits.keep_both(app.home, item, content))


@command("knowledge rename", _("[PATH] [NAME]"), _("Rename an item"), "item")
async def rename(app: Shell, typed: str) -> None:
    async def renamed(name: str) -> Item | None:
        return await save(app, await edits.rename(app.home, item.id, name), _("Rename it?"))

    item, name = await subject_and_rest(app, typed)
    if item.kind == "entry":  # its statement is all the name it has
        return await edit(app, item.id)
    form = Form(_("Rename {item}").format(item=item.label), [Field(_("Name"), item.name)], renamed)
    await reveal_any(app, await (renamed(name) if name else app.ask(form)))


@command("knowledge move", _("[PATH] [FOLDER]"), _("Move an item to another folder"), "item")
async def move(app: Shell, typed: str) -> None:
    async def moved(to: str) -> Item | None:
        change = await edits.move(app.home, item.id, to.rstrip("/") + "/")
        return await save(app, change, _("Move it?"))

    item, to = await subject_and_rest(app, typed)
    field = Field(_("To the folder"), "/", completes="item")
    form = Form(_("Move {item}").format(item=item.label), [field], moved)
    await reveal_any(app, await (moved(to) if to else app.ask(form)))


@command("knowledge delete", _("[PATH]"), _("Move an item to the trash"), "item")
async def delete(app: Shell, ref: str) -> None:
    item = await subject(app, ref)
    await save(app, await trash.delete(app.home, item.id), _("Move it to the trash?"))


@command("knowledge restore", _("[PATH]"), _("Bring back a deleted item or a revision"), "item")
async def restore(app: Shell, ref: str) -> None:
    item, page = await subject(app, ref), app.page
    in_history = not ref and isinstance(page, ItemsPage) and page.detail.in_history
    revision = page.detail.history.current if isinstance(page, ItemsPage) and in_history else None
    change = await trash.restore(app.home, item.id, revision.id if revision else None)
    await reveal_any(app, await save(app, change, _("Restore it?")))
