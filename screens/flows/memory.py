"""Writing and switching memories."""

from pathlib import Path

from circle_tui.i18n import _
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.form import Field
from circle_tui.screens.flows import writing
from circle_tui.screens.flows.common import reveal_any, subject
from circle_tui.screens.pages.memory import MemoryPage
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets.places import MINE
from circle_tui.services.knowledge import memory, projects
from circle_tui.services.knowledge.browse import Item


@command("memory personal", "", _("See what your agents remember"))
async def personal(app: Shell, _rest: str) -> None:
    page = await app.go(MemoryPage)
    if page.remote.scope:
        await page.go_to_scope(MINE)


@command("memory write", _("[TITLE]"), _("Write a new memory"))
async def write(app: Shell, title: str) -> None:
    await _write(app, _("New memory"), title, None)


@command("memory project", _("[TITLE]"), _("Write a memory that loads only in this project"))
async def write_for_project(app: Shell, title: str) -> None:
    heading = _("New memory for {project}").format(project=projects.require(app.project).name)
    await _write(app, heading, title, app.project)


async def _write(app: Shell, heading: str, title: str, project: Path | None) -> None:
    from circle_tui.screens.dialogs.editor import Editor

    async def create(title: str, text: str | bytes) -> Item | None:
        change = await memory.add(app.home, title, text, project=project)
        return await save(app, change, _("Remember this?"))

    await app.go(MemoryPage)
    again = "" if project else "memory write"  # the next start may be in another project
    editor = Editor(heading, "", create, Field("", title, _("Title")), again)
    await reveal_any(app, await app.ask(editor))


@command("memory edit", _("[TITLE]"), _("Edit a memory"), "memory")
async def edit(app: Shell, ref: str) -> None:
    await writing.edit(app, (await _memory(app, ref)).id)


@command("memory enable", _("[TITLE]"), _("Let agents load a memory"), "memory")
async def enable(app: Shell, ref: str) -> None:
    await _switch(app, await _memory(app, ref), enabled=True)


@command("memory disable", _("[TITLE]"), _("Keep a memory, but from agents"), "memory")
async def disable(app: Shell, ref: str) -> None:
    await _switch(app, await _memory(app, ref), enabled=False)


@command("memory toggle", _("[TITLE]"), _("Enable a memory, or disable it"), "memory")
async def toggle(app: Shell, ref: str) -> None:
    item = await _memory(app, ref)
    await _switch(app, item, enabled=item.status != "enabled")


@command("memory delete", _("[TITLE]"), _("Move a memory to the trash"), "memory")
async def delete(app: Shell, ref: str) -> None:
    await writing.delete(app, (await _memory(app, ref)).id)


async def _memory(app: Shell, ref: str) -> Item:
    return await memory.get(app.home, ref or (await subject(app, "")).id)


async def _switch(app: Shell, item: Item, *, enabled: bool) -> None:
    change = await memory.switch(app.home, item.id, enabled=enabled)
    await save(app, change, _("Enable it?") if enabled else _("Disable it?"))
