"""The pane that shows one item: its text, or its history with what each revision changed."""

import asyncio

from rich.rule import Rule
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.shell import Shell, shell
from circle_tui.screens.widgets import diff, document, grounds, pictures
from circle_tui.screens.widgets.reader import Block, Reader, block
from circle_tui.screens.widgets.rows import Rows
from circle_tui.services import home as homes
from circle_tui.services.knowledge import browse, evidence, labels, links
from circle_tui.services.knowledge.browse import Item, Revision

# Of those that link to an item, or quote it. The key for links lists them all.
OTHERS_SHOWN = 50


class Detail(Vertical):
    def __init__(self) -> None:
        super().__init__(classes="pane detail")
        self.item: Item | None = None
        self._shown: object = None
        self.reader = Reader()
        self.history: Rows[Revision] = Rows(self._row, lambda row: row.id, id="history")
        self.reader.folded = True
        self._graph: dict[str, str] = {}
        self._text: tuple[str, list[Block]] = "", []
        self._about = Static(id="about")

    def compose(self) -> ComposeResult:
        yield self._about
        yield self.history
        yield self.reader

    @property
    def in_history(self) -> bool:
        return self.has_class("-history")

    async def show(self, item: Item | None, line: int = 0, *, history: bool = False) -> None:
        same = bool(item and self.item and item.id == self.item.id and history == self.in_history)
        generation = await homes.generation(shell(self).home)
        if (item, history, generation) == self._shown and not line:
            return
        self._shown = item, history, generation
        self.item, home = item, shell(self).home
        self.set_class(history, "-history")
        self.border_title = _("History") if history else words.KINDS[item.kind] if item else ""
        self.set_class(not item, "-vacant")
        caveats = await evidence.caveats(home, [item] if item else [], shell(self).project)
        self._about.update(_about(item, caveats.get(item.id)) if item else "")
        if item and history:

            async def revisions(limit: int, offset: int) -> list[Revision]:
                found = await browse.history(home, item.id, offset + limit)
                lines = pictures.graph((each.id, each.parents) for each in found)
                self._graph = {each.id: line for each, line in zip(found, lines, strict=True)}
                return found[offset:]

            await self.history.fill(revisions, keep=same)
            await self._show_revision()
        elif item and item.kind != "folder":
            blocks = await self._blocks(item)
            if item is self.item:  # else the cursor has moved on meanwhile
                self.reader.show(blocks, line=None if same and not line else line)
        else:
            self.reader.show([])

    @on(Rows.Moved)
    def _moved(self, event: Rows.Moved) -> None:
        event.stop()
        shell(self).work(self._show_revision)

    @on(Rows.Chosen)
    def _chosen(self, event: Rows.Chosen) -> None:
        event.stop()
        self.screen.set_focus(self.reader)

    async def _show_revision(self) -> None:
        item, revision, home = self.item, self.history.current, shell(self).home
        if not (item and revision):
            return
        after = (await browse.read(home, item.id, revision.id)).text
        blocks = [block(words.line(revision.path or "", "muted"))]
        for parent in revision.parents or [""]:
            before = (await browse.read(home, item.id, parent)).text if parent else ""
            if parent and len(revision.parents) > 1:
                made = [words.made(each) for each in self.history.rows if each.id == parent]
                blocks.append(block(words.dotted(Text(_("Against a version"), "heading"), *made)))
            changed = await asyncio.to_thread(diff.blocks, before, after)
            if item.kind == "entry":
                marks = await labels.between(home, parent, revision.id)
                changed += [block(words.line(mark, "warn")) for mark in marks]
            blocks += changed or [block(Text(_("The text is the same."), "muted"))]
        self.reader.show(blocks)

    def _row(self, revision: Revision) -> list[Text]:
        facts = words.dotted(Text(words.ACTIONS[revision.action]), words.made(revision))
        return [Text.assemble((self._graph.get(revision.id, ""), "key"), " ", facts)]

    async def _blocks(self, item: Item) -> list[Block]:
        """A version's text never changes, so only what surrounds it is read again."""
        revision, text = self._text
        if revision != item.revision:
            read = await browse.read(shell(self).home, item.id)
            text = await asyncio.to_thread(document.blocks, read.text, read.media_type)
            self._text = read.revision, text
        return text + await _surroundings(shell(self), item)


def _about(item: Item, caveat: str | None) -> Text:
    tags = " ".join(f"#{tag}" for tag in item.tags)
    sign = words.sign(item).plain if item.lifecycle != "current" or not item.live else "? "
    told = caveat and words.line(f"{sign}{caveat[:1].upper()}{caveat[1:]}", "warn")
    status = told or words.status(item)
    facts = words.dotted(status, words.when(item.at), words.standing(item), tags)
    facts = Text.assemble(words.line(item.path, "muted"), "\n", facts)
    if item.conflict:
        facts += Text(
            "\n"
            + _("This is one of its versions. Press {key} to settle it.").format(
                key=words.key("knowledge resolve")
            ),
            "bad",
        )
    return facts


async def _surroundings(app: Shell, item: Item) -> list[Block]:
    related = await links.of(app.home, item.id)
    blocks: list[Block] = []
    if item.kind == "entry":
        if facts := await labels.facts(app.home, item):
            blocks += [*(block(words.line(fact, "muted")) for fact in facts), block()]
        blocks += grounds.blocks(await evidence.grounds(app.home, item.id, app.project))
    for title, others in [
        (_("Quoted by"), related.cited_by),
        (_("Linked from"), related.backlinks),
    ]:
        if others:
            blocks.append(block(Rule(Text(title, "muted"), style="rule", align="left")))
            blocks += [block(words.titled(other)) for other in others[:OTHERS_SHOWN]]
            if more := len(others[OTHERS_SHOWN:]):
                blocks.append(block(Text(_("… and {n:,} more").format(n=more), "muted")))
            blocks.append(block())
    return blocks
