"""What agents get and propose, the project's MEMORY.md, and setting an agent up."""

import asyncio
from collections.abc import Sequence

from rich.text import Text

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.completion import local_path
from circle_tui.screens.dialogs.form import Field, Form
from circle_tui.screens.dialogs.pick import Pick
from circle_tui.screens.dialogs.progress import asked
from circle_tui.screens.dialogs.questions import Confirm, Notice
from circle_tui.screens.flows.common import reveal_any
from circle_tui.screens.pages.review import ReviewPage
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets import document
from circle_tui.screens.widgets.reader import block
from circle_tui.services import files
from circle_tui.services.briefing import context, recall
from circle_tui.services.knowledge import memory
from circle_tui.services.knowledge.browse import Item


@command("review", "", _("Decide on what agents have proposed"))
async def review(app: Shell, _rest: str) -> None:
    await app.go(ReviewPage)


@command("memory loaded", "", _("See the exact text that an agent gets here"))
async def loaded(app: Shell, _rest: str) -> None:
    if not (given := await asked(app, context.session(app.home, app.project))):
        return
    missing = [block(words.line(f"{lost.name}: {lost.why}", "warn")) for lost in given.left_out]
    text = document.blocks(given.text or _("Nothing."), "text/plain")
    await app.ask(Notice(_("What an agent gets"), [*missing, *text]))


@command("memory refresh", "", _("Let running agents load today's memory"))
async def refresh(app: Shell, _rest: str) -> None:
    await recall.refresh(app.home)
    app.say(_("Agents get today's memory the next time they ask for it."))


@command("memory import", _("[FILE]"), _("Copy a file into memory"), "file")
async def import_(app: Shell, path: str) -> None:
    async def copy(path: str) -> Item | None:
        change = await memory.import_file(app.home, app.project / local_path(path))
        return await save(app, change, _("Remember this?"))

    form = Form(_("Copy into memory"), [Field(_("File"), hint="AGENTS.md", completes="file")], copy)
    await reveal_any(app, await (copy(path) if path else app.ask(form)))


@command("memory list", "", _("List the project's MEMORY.md"))
async def list_(app: Shell, _rest: str) -> None:
    name, points = await _points(app)
    lines = [block(line) for line, _number in points] or [block(Text(_("/memory add fills it.")))]
    await app.ask(Notice(name, lines))


@command("memory add", _("[TEXT]"), _("Add a point to the project's MEMORY.md"))
async def add(app: Shell, text: str) -> None:
    from circle_tui.services.knowledge import memory_file

    async def append(text: str) -> bool | None:
        return await _write(app, [await asyncio.to_thread(memory_file.add, app.project, text)])

    await (
        append(text) if text else app.ask(Form(_("Add to MEMORY.md"), [Field(_("Text"))], append))
    )


@command("memory remove", _("[NUMBER]"), _("Remove a point from the project's MEMORY.md"))
async def remove(app: Shell, which: str) -> None:
    from circle_tui.services.knowledge import memory_file

    name, points = await _points(app)
    if not (which or points):
        return app.say(_("{name} has nothing to remove.").format(name=name))
    if chosen := which or await app.ask(Pick(name, points)):
        await _write(app, [await asyncio.to_thread(memory_file.remove, app.project, chosen)])


@command("setup", _("[AGENT]"), _("Connect Claude Code, Codex, Gemini CLI or opencode"))
async def setup_(app: Shell, name: str) -> None:
    from circle_tui.services.briefing import known_agents, setup

    if app.demo:
        message = _("The demo's home is gone when you quit, so no agent is set up with it.")
        raise CircleError("demo", message, _("Run `circle` and use /setup there."))
    choices = [(Text(agent.title), agent.name) for agent in known_agents.known()]
    if chosen := name or await app.ask(Pick(_("Which agent?"), choices)):
        plan = await asyncio.to_thread(setup.plan, app.home, chosen)
        if await _agreed(app, plan.edits):
            await asyncio.to_thread(setup.apply, plan)
            app.first_steps -= {"setup"}
            await app.ask(Notice(_("Set up"), Text(plan.agent.advice)))


async def _points(app: Shell) -> tuple[str, list[tuple[Text, str]]]:
    from circle_tui.services.knowledge import memory_file

    found = await asyncio.to_thread(memory_file.listing, app.project)
    name = f"{found.path.parent.name}/{found.path.name}"
    return name, [(words.line(f"{p.number}. {p.text}"), str(p.number)) for p in found.points]


async def _write(app: Shell, edits: Sequence[files.FileEdit]) -> bool | None:
    if not await _agreed(app, edits):
        return None
    await asyncio.to_thread(files.apply, edits)
    app.say(_("Saved {item}").format(item=edits[0].path.name))
    return True


async def _agreed(app: Shell, edits: Sequence[files.FileEdit]) -> bool:
    if not (lines := [line for edit in edits if edit.changes for line in edit.diff().split("\n")]):
        app.say(_("Nothing changed."))
        return False
    styles = {"+": "added", "-": "removed"}
    blocks = [
        block(
            words.plain(line[4:], "heading")
            if line.startswith("+++ ")
            else words.plain(line, styles.get(line[:1], "muted"))
        )
        for line in lines
        if not line.startswith(("--- ", "@@ "))
    ]
    return bool(await app.ask(Confirm(_("Change these files?"), blocks)))
