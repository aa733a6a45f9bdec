"""Adding, publishing, installing and running packs. The services load on first use."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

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
from circle_tui.screens.pages.workflows import Row, WorkflowsPage
from circle_tui.screens.saving import save
from circle_tui.screens.shell import Shell
from circle_tui.screens.widgets import diff, run_view
from circle_tui.screens.widgets.reader import Block, block

if TYPE_CHECKING:
    from circle_tui.services.skills.packs import Install, Pack


@command("workflow list", "", _("See the workflows, what they require, and their runs"))
async def list_(app: Shell, _rest: str) -> None:
    await _open(app, skills=False)


@command("workflow skills", "", _("See the skills"))
async def skills(app: Shell, _rest: str) -> None:
    await _open(app, skills=True)


@command("workflow add", _("[FOLDER]"), _("Make a pack of a folder with a SKILL.md"), "file")
async def add(app: Shell, typed: str) -> None:
    from circle_tui.services.skills import packs, workflows

    async def take(typed: str) -> "Pack | None":
        if not typed:
            raise CircleError("empty", _("Name a folder."))
        plan = await packs.add(app.home, workflows.locate(local_path(typed)))
        left_out = [
            _("Left out {path}: {why}.").format(path=p, why=w) for p, w in plan.left_out.items()
        ]
        question = _("Add {id} {version}?").format(id=plan.id, version=plan.version)
        if await app.ask(Confirm(question, _lines([*plan.files, *left_out]))):
            return await packs.save(app.home, plan)
        return None

    field = Field(
        _("Its folder, or one of Circle's own"), "", ", ".join(workflows.shipped()), "file"
    )
    if pack := await (take(typed) if typed else app.ask(Form(_("Add a pack"), [field], take))):
        await _show(app, pack.id, skills=not pack.is_workflow)


@command("workflow run", _("[ID]"), _("Start a checked run, for an agent to join"), needs="row")
async def run(app: Shell, id: str) -> None:
    from circle_tui.services.skills import runs

    async def start(*typed: str) -> runs.Run:
        *files, knowledge = typed
        inputs = {n: local_path(f) for n, f in zip(workflow.inputs, files, strict=True) if f}
        return await runs.start(app.home, pack.id, inputs, knowledge=[knowledge] * bool(knowledge))

    pack = await _pack(app, id)
    workflow = await runs.workflow(app.home, pack.id)
    fields = [
        Field(
            f"{name}: {slot.description}",
            "",
            _("A file") if slot.required else _("Optional"),
            "file",
        )
        for name, slot in workflow.inputs.items()
    ] + [Field(_("Knowledge that it may read"), "", _("A note or a folder; optional"), "item")]
    if started := await app.ask(Form(_("Run {id}").format(id=pack.id), fields, start)):
        await _show(app, started.id, skills=False)


@command("workflow end", "", _("Take no more answers for the selected run"), needs="row")
async def end(app: Shell, _rest: str) -> None:
    from circle_tui.services.skills import runs

    if not (selected := _row(app).run):
        raise CircleError("nothing_selected", _("No run is selected."), _("Select one first."))
    told = Text(_("It takes no more answers. What still has a violation is rejected."))
    if await app.ask(Confirm(_("End run {id}?").format(id=selected.id), told)):
        await runs.end(app.home, selected.id)
        await app.catch_up()


@command("workflow recorded", "", _("Read a run that the Hub recorded"), needs="hub")
async def recorded(app: Shell, _rest: str) -> None:
    from circle_tui.services.skills import recorded_runs

    found = await asked(app, recorded_runs.listing(app.home))
    if not found:
        return None if found is None else app.say(_("The Hub has recorded no run for you."))
    choices = [
        (
            words.dotted(
                words.line(each.pack),
                words.when(each.started_at.timestamp()),
                run_view.counts(each.counts.items()),
            ),
            each.run,
        )
        for each in found
    ]
    if not (chosen := await app.ask(Pick(_("Runs on the Hub"), choices))):
        return None
    if report := await asked(app, recorded_runs.report(app.home, chosen)):
        await app.ask(Notice(_("Recorded on the Hub"), run_view.blocks(report)))
    return None


@command("workflow install", _("[ID]"), _("Place a pack where an agent finds it"), needs="row")
async def install(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs

    async def place(to: str | Path) -> "Pack | None":
        if not to:
            raise CircleError("empty", _("Name a folder."))
        if not (
            plan := await asked(app, packs.plan_install(app.home, pack.id, local_path(str(to))))
        ):
            return None
        question = _("Install {id} {version}?").format(id=plan.id, version=plan.version)
        if await app.ask(Confirm(question, _planned(plan), danger=plan.replaces)):
            return await packs.install(app.home, plan)
        return None

    pack = await _pack(app, id)
    folders = sorted(packs.skill_folders(), key=lambda folder: not folder.present)
    choices: list[tuple[Text, Path | str]] = [
        *(
            (words.dotted(Text(_("Where it is")), _short(at.parent)), at.parent)
            for at in pack.installed
        ),
        *((words.dotted(Text(f.title), _short(f.path)), f.path) for f in folders),
        (Text(_("Another folder")), "ask"),
    ]
    to = await app.ask(Pick(_("Install {id} for").format(id=pack.id), choices))
    form = Form(_("Install in"), [Field(_("Folder"), completes="file")], place)
    if not to:
        return
    if await app.ask(form) if to == "ask" else await place(to):
        app.say(_("{id} is installed").format(id=pack.id))
        await app.page.load()


@command("workflow publish", _("[ID]"), _("Put a pack's files on the Hub"), needs="row")
async def publish(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs

    pack, files = await packs.contents(app.home, (await _pack(app, id)).id)
    audiences = {"own": _("Your own devices"), "team": _("Every member of the Hub")}
    choices = [(Text(title), audience) for audience, title in audiences.items()]
    if not (audience := await app.ask(Pick(_("Publish {id} for").format(id=pack.id), choices))):
        return
    told = _("{who} will be able to read these files:").format(who=audiences[audience])
    if await app.ask(Confirm(_("Publish it?"), _lines([told, "", *files]))):
        await asked(app, packs.publish(app.home, pack.id, team=audience == "team"))
        await app.page.load()


@command(
    "workflow assign", _("[ID]"), _("Let a member run a team workflow on the Hub"), needs="row"
)
async def assign(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs

    pack = await _pack(app, id)
    form = Form(
        _("Assign {id}").format(id=pack.id),
        [Field(_("The member's name"))],
        lambda member: asked(app, packs.assign(app.home, pack.id, member)),
    )
    if names := await app.ask(form):
        app.say(_("{id} is assigned to: {names}").format(id=pack.id, names=", ".join(names)))


@command("workflow pin", _("[ID]"), _("Stay at a version, or go back to one"), needs="row")
async def pin(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs

    pack = await _pack(app, id)
    choices = [(Text(_("Follow the latest")), "")] + [
        (words.dotted(Text(v.number), _("in use") * (v.digest == pack.digest)), v.number)
        for v in await packs.versions(app.home, pack.id)
    ]
    number = await app.ask(Pick(_("Versions of {id}").format(id=pack.id), choices))
    if number is not None:
        await packs.pin(app.home, pack.id, number or None)
        await app.page.load()


@command(
    "workflow toggle", _("[ID]"), _("Offer a pack to agents, or stop offering it"), needs="row"
)
async def toggle(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs

    pack = await _pack(app, id)
    enabled = pack.status == "disabled"
    stays = [
        _("{folder} stays, and an agent that reads it still finds it.").format(folder=at)
        for at in pack.installed
    ]
    told = _lines([pack.id, *stays * (not enabled)])
    if await app.ask(Confirm(_("Enable it?") if enabled else _("Disable it?"), told)):
        await packs.switch(app.home, pack.id, enabled=enabled)
        await app.page.load()


@command("workflow delete", _("[ID]"), _("Move a pack to the trash, or delete a run"), needs="row")
async def delete(app: Shell, id: str) -> None:
    from circle_tui.services.skills import packs, runs

    if id or not (selected := _row(app).run):
        change = await packs.remove(app.home, (await _pack(app, id)).id)
        await save(app, change, _("Move it to the trash? Installed copies stay."))
        return
    told = Text(_("Its answers and its copy of the inputs go for good."))
    if await app.ask(Confirm(_("Delete run {id}?").format(id=selected.id), told, danger=True)):
        await runs.abandon(app.home, selected.id)
        await app.catch_up()


async def _open(app: Shell, *, skills: bool) -> WorkflowsPage:
    from circle_tui.services.skills import packs

    page = await app.go(WorkflowsPage)
    # What the Hub says is stored, and then shows as any other change does.
    page.run_worker(packs.refresh(app.home))
    if page.skills != skills:
        page.skills = skills
        await page.load()
    return page


async def _show(app: Shell, key: str | int, *, skills: bool) -> None:
    page = await _open(app, skills=skills)
    await page.items.find(key)
    await page.show_selected()


def _row(app: Shell) -> Row:
    return app.page.row if isinstance(app.page, WorkflowsPage) else Row(None)


async def _pack(app: Shell, id: str) -> "Pack":
    from circle_tui.services.skills import packs

    selected = _row(app).pack
    if chosen := id or (selected and selected.id):
        return await packs.get(app.home, chosen)
    raise CircleError(
        "nothing_selected", _("No pack is selected."), _("Select one, or name its id.")
    )


def _lines(lines: Iterable[str]) -> list[Block]:
    return [block(words.line(line)) for line in lines]


def _short(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def _planned(plan: "Install") -> list[Block]:
    found = [block(words.line(_short(plan.folder), "heading"))]
    if plan.replaces:
        told = _("It holds files that Circle did not put there. They will move to {backup}.")
        found.append(block(words.line(told.format(backup=plan.backup), "bad")))
    signs = {"added": ("+", "good"), "removed": ("-", "bad"), "changed": ("~", "warn")}
    for file in plan.files:
        sign, style = signs.get(file.action, (" ", "muted"))
        mode = _("executable") if file.new and file.new.executable else ""
        found.append(block(words.dotted(words.line(f"{sign} {file.path}", style), mode)))
    for file in plan.changes:
        found += [block(), block(words.line(file.path, "heading"))]
        found += diff.blocks(file.before, file.after)
    return found
