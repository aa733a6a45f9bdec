"""How recall stands, and what needs upkeep."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.table import Column, Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.worker import Worker

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.dialogs.questions import change_blocks
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services import changes, failures
from circle_tui.services.knowledge.browse import Item

if TYPE_CHECKING:  # these load when the page is first opened, and not with the app
    from circle_tui.services.lint import Finding, Report
    from circle_tui.services.upkeep.health import Health

# A check that takes longer goes on behind the page, which then takes keys again.
PATIENCE_SECONDS = 0.5
OTHERS_SHOWN = 20
_SIGNS = {
    "active": ("✓", "good"),
    "without_input": ("·", "muted"),
    "degraded": ("!", "warn"),
    "disabled": ("○", "muted"),
    "unknown": ("?", "bad"),
}


class Row(NamedTuple):
    """The first row is recall's, and has no finding. `n` counts within the kind, up to `of`."""

    finding: "Finding | None"
    n: int = 1
    of: int = 1


class HealthPage(ReaderPage[Row]):
    NAME = "health"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("f", "health fix", _("Fix")),
        Binding("o", "open", _("Go to the item")),
        Binding("n", "kind(1)", _("Next kind")),
        Binding("p", "kind(-1)", _("Previous kind"), show=False),
        Binding("a", "everywhere", _("All folders")),
        Binding("r", "again", _("Check again")),
        Binding("c", "clear", _("Empty the log")),
    ]

    def __init__(self) -> None:
        super().__init__(self._draw, lambda row: row.finding and row.finding.id)
        self.items.empty, self.items.counted = _("Checking…"), False
        self.listing.border_title = _("Health")
        self._health: Health | None = None
        self._report: Report | None = None
        self._everywhere = self._outdated = False
        self._checking: Worker[None] | None = None
        self._checked = asyncio.Event()

    @property
    def finding(self) -> "Finding | None":
        return self.items.current.finding if self.items.current else None

    @property
    def selected(self) -> Item | None:
        return self.finding.item if self.finding else None

    def offers(self, command: str) -> bool:
        return command != "health fix" or bool(self.finding and self.finding.fix)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "open": bool(self.selected),
            "kind": len(self.items.rows) > 1,
            "everywhere": self._everywhere or bool(self._report and self._report.collections),
            "clear": not self.finding and bool(self._health and self._health.log.totals),
        }.get(action, True)

    async def load(self) -> None:
        self._outdated = True
        if self._checking is None or self._checking.is_finished:
            self._checked.clear()
            self._checking = self.run_worker(self._check())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._checked.wait(), PATIENCE_SECONDS)

    async def _check(self) -> None:
        from circle_tui.services import lint
        from circle_tui.services.upkeep import health

        app = shell(self)
        self.listing.border_subtitle = _("Checking…")
        while self._outdated:
            self._outdated = False
            self._health = await health.check(app.home, app.project)
            if not self._report:  # lint reads every note, and recall need not wait for that
                self._report = lint.Report([], {}, [])
                self.items.show([Row(None)])
                await self.show_selected()
            try:
                report = await lint.run(app.home, app.project, everywhere=self._everywhere)
            except CircleError as error:
                report = lint.Report([], {}, [str(error)])
            self._report = report
            rows = [Row(None)]
            for found in map(report.of, lint.KINDS):
                rows += [Row(each, n, len(found)) for n, each in enumerate(found, 1)]
            self.items.show(rows)
            await self.show_selected()
        self.listing.border_subtitle = _("{n:,} to look at").format(n=len(self.items.rows) - 1)
        self._checked.set()

    def _draw(self, row: Row) -> list[Text]:
        if row.finding:
            place = _("{n:,} of {total:,}").format(n=row.n, total=row.of) if row.of > 1 else ""
            kind = Text(row.finding.title, "heading" if row.n == 1 else "muted")
            return [words.dotted(kind, place), Text("  ") + words.line(row.finding.short)]
        assert self._health
        troubled = [p.title for p in self._health.parts if p.state in ("degraded", "unknown")]
        said = Text("  ! " + ", ".join(troubled), "warn")
        sound = Text("  " + _("✓ Nothing is degraded"), "good")
        return [Text(_("Recall"), "heading"), said if troubled else sound]

    async def show_selected(self) -> None:
        finding = self.finding
        blocks = await self._about(finding) if finding else self._recall()
        if finding is self.finding:  # else the cursor has moved on meanwhile
            title = words.line(finding.title if finding else _("Recall"))
            self.draw(title, blocks, finding and finding.id)

    def _recall(self) -> list[Block]:
        from circle_tui.services.upkeep.health import STATES

        if not (self._health and self._report):
            return []
        table = Table.grid(Column(no_wrap=True), Column(no_wrap=True), "", padding=(0, 2))
        for part in self._health.parts:
            sign, style = _SIGNS[part.state]
            state = Text(f"{sign} {STATES[part.state]}", style)
            table.add_row(Text(part.title), state, words.plain(part.detail, "muted"))
        log = self._health.log
        lines = [words.plain(each, "bad") for each in self._report.failed]
        lines += [words.plain(self._report.passed_over, "muted")] * bool(self._report.collections)
        lines += map(words.plain, self._health.trend_lines)
        lines.append(words.plain(log.summary, "warn" if log.totals else "muted"))
        lines += [words.dotted(words.when(f.at), f.part, words.line(f.message)) for f in log.latest]
        return [block(table), block(), *map(block, lines)]

    async def _about(self, finding: "Finding") -> list[Block]:
        from circle_tui.services import lint

        lines = [words.line(finding.subject, "bold"), words.plain(finding.message)]
        others = finding.involved
        lines += [words.line(f"  {other.label}", "muted") for other in others[:OTHERS_SHOWN]]
        if more := len(others[OTHERS_SHOWN:]):
            lines.append(Text("  " + _("… and {n:,} more").format(n=more), "muted"))
        blocks = list(map(block, lines))
        if finding.fix:
            blocks += [
                block(),
                block(
                    Text.assemble(
                        (words.key("health fix"), "key"), " ", words.line(finding.fix.label)
                    )
                ),
            ]
        if finding.fix and finding.fix.plan:
            home = shell(self).home
            try:
                preview = await changes.preview(home, await lint.plan(home, finding))
                blocks += await asyncio.to_thread(change_blocks, preview)
            except CircleError as error:
                blocks.append(block(words.refusal(error)))
        return blocks

    def action_open(self) -> None:
        from circle_tui.screens.flows.common import reveal_any

        shell(self).work(reveal_any, shell(self), self.selected)

    def action_kind(self, by: int) -> None:
        at = self.items.cursor
        starts = [n for n, row in enumerate(self.items.rows) if row.n == 1][::by]
        self.items.action_step(next((n for n in starts if (n - at) * by > 0), starts[0]) - at)

    def action_everywhere(self) -> None:
        self._everywhere = not self._everywhere
        self.action_again()

    def action_again(self) -> None:
        shell(self).work(self.load)

    def action_clear(self) -> None:
        failures.clear(shell(self).home.path)
        self.action_again()
