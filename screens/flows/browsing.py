"""Listing, searching and reading."""

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.flows.common import current_folder, reveal, subject
from circle_tui.screens.pages.knowledge import KnowledgePage
from circle_tui.screens.shell import Shell
from circle_tui.services.knowledge import browse, search

KINDS = ("note", "entry", "memory")
STATUSES = ("verified", "unverified", "enabled", "disabled")


@command("knowledge list", _("[FOLDER]"), _("Browse folders, notes and entries"), "item")
async def list_(app: Shell, ref: str) -> None:
    page = await app.go(KnowledgePage)
    if ref:
        await page.reveal(await subject(app, ref))


@command("knowledge search", _("[WORDS]"), _("Find by words or a whole question"))
async def search_(app: Shell, text: str) -> None:
    page = await app.go(KnowledgePage)
    if text:
        await page.search(text)
    else:
        page.remove_class("-reading")
        page.set_focus(page.remote.query_box if page.remote.scope else page.query_box)


@command(
    "knowledge filter",
    "",
    _("Narrow the search by folder, kind, status, tag or layer"),
    needs="row",
)
async def filter_(app: Shell, _rest: str) -> None:
    async def chosen(
        folder: str, kind: str, status: str, tag: str, applies: str, layer: str
    ) -> search.Filters:
        for value, allowed in [(kind, KINDS), (status, STATUSES), (layer, search.LAYERS)]:
            if value and value.lower() not in allowed:
                message = _("“{value}” is not one of: {allowed}.")
                raise CircleError("usage", message.format(value=value, allowed=", ".join(allowed)))
        if folder:
            await browse.get(app.home, folder)
        return search.Filters(
            *(folder or None, kind.lower() or None, status.lower() or None),
            *(tag.lstrip("#") or None, pairs(applies), layer.lower() or None),
        )

    page = await app.go(KnowledgePage)
    if page.remote.scope:
        raise CircleError("usage", _("Filters work only on your own knowledge."))
    now = page.filters
    fields = [
        Field(_("In the folder"), now.folder or current_folder(app).rstrip("/"), _("any"), "item"),
        Field(_("Kind"), now.kind or "", ", ".join(KINDS)),
        Field(_("Status"), now.status or "", ", ".join(STATUSES)),
        Field(_("Tag"), now.tag or "", _("any")),
        Field(_("Applies to"), " ".join(map("=".join, now.applies.items())), _("NAME=VALUE")),
        Field(_("Layer"), now.layer or "", ", ".join(search.LAYERS)),
    ]
    if filters := await app.ask(Form(_("Search only"), fields, chosen)):
        page.filters = filters
        await search_(app, page.query_box.value)


@command("knowledge group", "", _("Group what a search finds by layer, or stop"), needs="row")
async def group(app: Shell, _rest: str) -> None:
    page = await app.go(KnowledgePage)
    if page.remote.scope:
        raise CircleError("usage", _("Only your own knowledge has layers."))
    page.by_layer = not page.by_layer
    await search_(app, page.query_box.value)


@command("knowledge read", _("[PATH]"), _("Read an item"), "item")
async def read(app: Shell, ref: str) -> None:
    page = await reveal(app, await subject(app, ref))
    await page.detail.show(page.selected)
    page.read()


@command("knowledge history", _("[PATH]"), _("See each revision and what it changed"), "item")
async def history(app: Shell, ref: str) -> None:
    page = await reveal(app, item := await subject(app, ref))
    if page.detail.in_history and not ref:
        page.action_back()
    else:
        await page.detail.show(item, history=True)
        page.read()


def pairs(typed: str) -> dict[str, str]:
    if not all("=" in pair for pair in typed.split()):
        raise CircleError("usage", _("Write each as NAME=VALUE, with spaces between them."))
    return dict(pair.split("=", 1) for pair in typed.split())
