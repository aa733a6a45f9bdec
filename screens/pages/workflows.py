"""Workflows with their runs, and skills. The services load when the page is first opened."""

from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import run_view
from circle_tui.screens.widgets.bars import SubTabs
from circle_tui.screens.widgets.reader import Block, block

if TYPE_CHECKING:
    from circle_tui.services.skills.packs import Pack
    from circle_tui.services.skills.runs import Run

_SIGNS = {
    "available": ("✓", "good"),
    "files_changed": ("!", "bad"),
    "conflict": ("!", "bad"),
    "disabled": ("×", "muted"),
}
_TABS = {"workflow list": _("Workflows"), "workflow skills": _("Skills")}
_ON_ANY_ROW = ("add", "list", "skills", "recorded")


class Row(NamedTuple):
    """A pack, or one of its runs. A run outlives its pack."""

    pack: "Pack | None"
    run: "Run | None" = None

    @property
    def key(self) -> str | int:
        return self.run.id if self.run else self.pack.id if self.pack else ""


class WorkflowsPage(ReaderPage[Row]):
    NAME = "workflow list"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("r", "workflow run", _("Run")),
        key("x", "workflow end", _("End the run")),
        key("i", "workflow install", _("Install")),
        key("a", "workflow add", _("Add")),
        Binding("t", "switch", _("Other tab")),
        key("p", "workflow publish", _("Publish")),
        key("v", "workflow pin", _("Versions")),
        key("o", "workflow recorded"),
        key("space", "workflow toggle"),
        key("s", "workflow assign"),
        key("d,delete", "workflow delete"),
    ]

    def __init__(self) -> None:
        tabs = SubTabs(_TABS, self.NAME)
        super().__init__(_row, lambda row: row.key, tabs)
        self.skills, self._tabs = False, tabs

    @property
    def row(self) -> Row:
        return self.items.current or Row(None)

    def offers(self, command: str) -> bool:
        group, _space, verb = command.partition(" ")
        pack, run = self.row
        if group != "workflow" or verb in _ON_ANY_ROW:
            return True
        if run:
            return verb == "delete" or (verb == "end" and run.status == "open")
        return bool(pack and verb != "end" and (pack.is_workflow or verb not in ("run", "assign")))

    async def load(self) -> None:
        from circle_tui.services.skills import packs, runs

        home = shell(self).home
        found = {p.id: p for p in await packs.listing(home) if p.is_workflow != self.skills}
        done = [] if self.skills else await runs.listing(home)
        rows = [Row(pack) for pack in found.values()] + [Row(found.get(r.pack), r) for r in done]
        self.items.show(sorted(rows, key=lambda row: row.run.pack if row.run else str(row.key)))
        self.items.empty = _vacant(self.skills)
        self._tabs.mark("workflow skills" if self.skills else self.NAME)
        await self.show_selected()

    async def show_selected(self) -> None:
        from circle_tui.services.skills import runs

        (pack, run), key = self.row, self.row.key
        try:
            if run:
                blocks = run_view.blocks(await runs.report(shell(self).home, run.id))
            else:
                blocks = await self._about(pack) if pack else []
        except CircleError as error:
            blocks = [block(words.refusal(error))]
        self.draw(_("Run {id}").format(id=run.id) if run else words.line(str(key)), blocks, key)

    async def _about(self, pack: "Pack") -> list[Block]:
        from circle_tui.services.skills import packs, runs

        home, owner = shell(self).home, pack.chosen.owner
        audiences = {"own": _("published for your devices"), "team": _("published for the team")}
        facts = words.dotted(
            _status(pack),
            _("{version} (pinned)").format(version=pack.version) if pack.pinned else pack.version,
            audiences.get(pack.chosen.audience or "", ""),
            _("by {name}").format(name=owner) if owner else "",
        )
        sections: dict[str, list[str]] = {}
        if pack.is_workflow and pack.status == "available":
            workflow = await runs.workflow(home, pack.id)
            sections[_("An acceptable result")] = workflow.sentences()
            sections[_("Inputs")] = [f"{n}: {i.description}" for n, i in workflow.inputs.items()]
        sections[_("Installed")] = [f"{at} ({number})" for at, number in pack.installed.items()]
        sections[_("Files")] = await packs.paths(home, pack.id)
        lines = [facts, words.plain(pack.why, "muted"), Text(), words.plain(pack.description)]
        for title, listed in sections.items():
            if listed:
                lines += [Text(), Text(title, "heading"), *(words.line(f"• {x}") for x in listed)]
        return list(map(block, lines))

    def action_switch(self) -> None:
        self.skills = not self.skills
        shell(self).work(self.load)


def _vacant(skills: bool) -> Text:
    if skills:
        purpose = _("A skill is a folder with a SKILL.md. Circle takes it to your other machines.")
        return words.vacant(_("No skills yet."), purpose, ("workflow add", _("Add a folder")))
    purpose = _("A workflow says what an acceptable result is. An agent works; Circle checks.")
    return words.vacant(
        _("No workflows yet."), purpose, ("workflow add", _("Add one of Circle's, or yours"))
    )


def _status(pack: "Pack") -> Text:
    sign, style = _SIGNS.get(pack.status, ("○", "warn"))
    return Text(f"{sign} {pack.label}", style)


def _row(row: Row) -> list[Text]:
    if run := row.run:
        title = words.dotted(Text(_("Run {id}").format(id=run.id)), run.subject or run.pack)
        return [
            Text.assemble("  └ ", title),
            Text.assemble("    ", run_view.counts(run.counts.items())),
        ]
    assert row.pack
    facts = words.dotted(_status(row.pack), row.pack.version)
    return [words.line(row.pack.id), Text("  ") + facts]
