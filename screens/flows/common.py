"""Finding what a command is about, and showing what it made."""

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens.pages.base import ItemsPage
from circle_tui.screens.pages.knowledge import KnowledgePage
from circle_tui.screens.pages.memory import MemoryPage
from circle_tui.screens.shell import Shell
from circle_tui.services.knowledge import browse
from circle_tui.services.knowledge.browse import Item


async def subject(app: Shell, ref: str) -> Item:
    """The item that `ref` names or, with no `ref`, the selected one as it now stands."""
    if not (ref or app.selected):
        raise CircleError(
            "nothing_selected", _("Nothing is selected."), _("Select an item, or name its path.")
        )
    return await browse.get(app.home, ref or (app.selected.id if app.selected else ""), trash=True)


async def subject_and_rest(app: Shell, typed: str) -> tuple[Item, str]:
    """Paths hold spaces, so the item is the longest start of `typed` that names one."""
    words = typed.split(" ")
    for length in range(min(len(words), 40), 1, -1):
        try:
            return await subject(app, " ".join(words[:length])), " ".join(words[length:]).strip()
        except CircleError:
            continue
    return await subject(app, words[0]), " ".join(words[1:]).strip()


async def reveal(app: Shell, item: Item) -> ItemsPage:
    """Put the cursor on `item`, on the page that is open if that one lists it."""
    in_memory = item.kind == "memory" and item.live and not isinstance(app.page, KnowledgePage)
    page = await app.go(MemoryPage) if in_memory else await app.go(KnowledgePage)
    await page.reveal(item)
    return page


async def reveal_any(app: Shell, item: Item | None) -> None:
    if item:
        await reveal(app, item)


def current_folder(app: Shell) -> str:
    return app.page.folder if isinstance(app.page, KnowledgePage) else "/"
