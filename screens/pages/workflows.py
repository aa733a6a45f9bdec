"""Workflows with their runs, and skills. The services load when the page is first opened."""

from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.pages.base import Page, key
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import run_view
from circle_tui.screens.widgets.bars import clickable
from circle_tui.screens.widgets.reader import Block, Reader, block
from circle_tui.screens.widgets.rows import Rows

if TYPE_CHECKING:
    from circle_tui.services.packs import Pack
    from circle_tui.services.runs import Run

_SIGNS = {
    "available": ("✓", "good"),
    "files_changed": ("!", "bad"),
    "conflict": ("!", "bad"),
    "disabled": ("×", "muted"),
}
_ON_ANY_ROW = ("add", "list", "skills", "recorded")


class Row(NamedTuple):
    """A pack, or one of its runs. A run outlives its pack."""

    pack: "Pack | None"
    run: "Run | None" = None

    @property
    def key(self) -> str | int:
        return self.run.id if self.run else self.pack.id if self.pack else ""


class WorkflowsPage(Page):
    NAME = "workflow list"
    AUTO_FOCUS = "#items"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "switch", _("Other tab")),
        key("a", "workflow add", _("Add")),
        key("r", "workflow run", _("Run")),
        key("x", "workflow end", _("End the run")),
        key("i", "workflow install", _("Install")),
        key("p", "workflow publish", _("Publish")),
        key("v", "workflow pin", _("Versions")),
        key("o", "workflow recorded"),
        key("space", "workflow toggle"),
        key("s", "workflow assign"),
        key("d,delete", "workflow delete"),
        Binding("escape,left", "back", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.skills = False
        self.items: Rows[Row] = Rows(_row, lambda row: row.key, lines=2, id="items")
        self._tabs = Static(id="usage")
        self._tabs.auto_links = False
        self._reader = Reader(id="versions", classes="pane")
        self._shown: object = None

    def body(self) -> ComposeResult:
        yield Horizontal(
            Vertical(self._tabs, self.items, id="listing", classes="pane"), self._reader
        )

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
        from circle_tui.services import packs, runs

        home = shell(self).home
        found = {p.id: p for p in await packs.listing(home) if p.is_workflow != self.skills}
        done = [] if self.skills else await runs.listing(home)
        rows = [Row(pack) for pack in found.values()] + [Row(found.get(r.pack), r) for r in done]
        self.items.show(sorted(rows, key=lambda row: row.run.pack if row.run else str(row.key)))
        self.items.empty = _("None; a adds one.")
        tabs = [(_("Workflows"), "list", not self.skills), (_("Skills"), "skills", self.skills)]
        self._tabs.update(
            Text(" ").join(
                clickable(
                    Text(f" {title} ", "tab" if on else "muted"), f"app.do('workflow {verb}')"
                )
                for title, verb, on in tabs
            )
        )
        await self.show_selected()

    async def show_selected(self) -> None:
        from circle_tui.services import runs

        (pack, run), key = self.row, self.row.key
        try:
            if run:
                blocks = run_view.blocks(await runs.report(shell(self).home, run.id))
            else:
                blocks = await self._about(pack) if pack else [block(_purpose(self.skills))]
        except CircleError as error:
            blocks = [block(words.refusal(error))]
        self._reader.border_title = _("Run {id}").format(id=run.id) if run else words.line(str(key))
        self._reader.show(blocks, line=None if key == self._shown else 0)
        self._shown = key
        self.refresh_bindings()

    async def _about(self, pack: "Pack") -> list[Block]:
        from circle_tui.services import packs, runs

        home, owner = shell(self).home, pack.chosen.owner
        audiences = {"own": _("published for your devices"), "team": _("published for the team")}
        facts = words.dotted(
            _status(pack),
            pack.version + _(" (pinned)") * pack.pinned,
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

    @on(Rows.Moved)
    def _moved(self) -> None:
        shell(self).work(self.show_selected)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.set_focus(self._reader)

    def action_back(self) -> None:
        self.set_focus(self.items)

    def action_switch(self) -> None:
        self.skills = not self.skills
        shell(self).work(self.load)


def _purpose(skills: bool) -> Text:
    if skills:
        return Text(
            _("A skill is a folder with a SKILL.md. Circle takes it to your other machines.")
        )
    return Text(_("A workflow says what an acceptable result is. An agent works; Circle checks."))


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
    return [words.line(row.pack.id), words.dotted(_status(row.pack), row.pack.version)]
