"""What agents have proposed, and the keys that decide it."""

import asyncio
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from circle_tui.checks.text import revealed
from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.screens import words
from circle_tui.screens.dialogs.progress import sent
from circle_tui.screens.dialogs.questions import Confirm, Notice, act_blocks, change_blocks
from circle_tui.screens.pages.base import key
from circle_tui.screens.pages.beside import ReaderPage
from circle_tui.screens.saving import apply, save
from circle_tui.screens.shell import shell
from circle_tui.screens.widgets import grounds
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.review import proposals
from circle_tui.services.review.proposals import Proposal, Waiting
from circle_tui.services.review.telling import tagged


class ReviewPage(ReaderPage[Waiting]):
    NAME = "review"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve", _("Approve")),
        Binding("r", "reject", _("Reject")),
        Binding("e", "edit", _("Edit and approve")),
        Binding("space", "mark", _("Mark")),
        Binding("asterisk", "mark_all", _("Mark all")),
        key("A", "setup"),
    ]

    def __init__(self) -> None:
        super().__init__(self._row, lambda waiting: waiting.id)
        self.shown: Proposal | None = None
        self._marked: set[int] = set()
        self.listing.border_title = _("Waiting")

    async def load(self) -> None:
        self.items.empty = words.vacant(
            _("✓ Nothing is waiting."),
            _("What an agent wants to remember waits here for your yes."),
            ("setup", _("Connect an agent")),
        )
        self.items.show(await proposals.waiting(shell(self).home))
        self._marked &= {waiting.id for waiting in self.items.rows}
        await self.show_selected()

    async def show_selected(self) -> None:
        waiting = self.items.current
        try:
            proposal = await proposals.get(shell(self).home, waiting.id) if waiting else None
            blocks = await asyncio.to_thread(_blocks, proposal) if proposal else []
        except CircleError as error:
            proposal, blocks = None, [block(words.refusal(error))]
        if waiting != self.items.current:
            return  # the cursor has moved on, and a later call draws its proposal
        # Together, so that a key approves only what is drawn.
        self.shown = proposal
        self.draw(_("Proposal") * bool(waiting), blocks, waiting)

    def _row(self, waiting: Waiting) -> list[Text]:
        mark = Text("■ ", "mark") if waiting.id in self._marked else Text("□ ", "muted")
        facts = words.dotted(waiting.author, words.when(waiting.at))
        return [Text.assemble(mark, words.line(waiting.title)), Text.assemble("  ", facts)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("approve", "edit"):
            return bool(self.shown and (action == "approve" or self.shown.text))
        return bool(self.items.rows) or action not in ("reject", "mark", "mark_all")

    def action_mark(self) -> None:
        self._marked ^= {self.items.rows[self.items.cursor].id}
        self.items.action_step(1)

    def action_mark_all(self) -> None:
        everything = {waiting.id for waiting in self.items.rows}
        self._marked = set() if self._marked == everything else everything
        self.items.refresh()

    def action_approve(self) -> None:
        if self._marked:
            shell(self).work(self._approve_marked)
        else:
            shell(self).work(self._approve, self.shown)

    async def _approve(self, proposal: Proposal) -> None:
        app = shell(self)
        # One key is not enough if it may just have been redrawn, or if its end is out of view.
        hidden = not self.reader.display  # on a narrow terminal, behind the list
        unseen = not hidden and self.reader.scroll_y < self.reader.max_scroll_y
        question = _("It goes on below. Approve all of it?") if unseen else _("Approve it?")
        on_hub = proposal.act and proposal.act.calls  # which cannot be taken back
        if (hidden or unseen or on_hub or proposal.overtaken) and not await app.ask(
            Confirm(question, _blocks(proposal))
        ):
            return
        try:
            if proposal.act:
                app.say(await sent(app, proposals.approve_act(app.home, proposal)))
            else:
                await apply(app, proposal.change, partial(proposals.approve, app.home, proposal))
        finally:
            await app.catch_up()

    async def _approve_marked(self) -> None:
        app = shell(self)
        marked = [await proposals.get(app.home, id) for id in sorted(self._marked)]
        blocks = await asyncio.to_thread(
            lambda: [b for p in marked for b in [*_blocks(p), block()]]
        )
        question = ngettext("Approve {n:,} proposal?", "Approve {n:,} proposals?", len(marked))
        if not await app.ask(Confirm(question.format(n=len(marked)), blocks)):
            return
        refusals = []
        for proposal in marked:
            try:
                if proposal.act:
                    await sent(app, proposals.approve_act(app.home, proposal))
                else:
                    await proposals.approve(app.home, proposal)
            except CircleError as error:
                refusals += [words.line(proposal.waiting.title), words.refusal(error)]
        app.say(_("{n:,} saved").format(n=len(marked) - len(refusals) // 2))
        await app.catch_up()
        if refusals:
            await app.ask(Notice(_("These still wait"), map(block, refusals), danger=True))

    def action_reject(self) -> None:
        async def reject(chosen: list[Waiting]) -> None:
            app, n = shell(self), len(chosen)
            question = ngettext("Reject {n:,} proposal?", "Reject {n:,} proposals?", n).format(n=n)
            titles = [block(words.line(waiting.title)) for waiting in chosen]
            if not self._marked or await app.ask(Confirm(question, titles, danger=True)):
                await proposals.reject(app.home, *(waiting.id for waiting in chosen))
                app.say(_("{n:,} rejected").format(n=n))
                await app.catch_up()

        marked = [waiting for waiting in self.items.rows if waiting.id in self._marked]
        shell(self).work(reject, marked or [self.items.current])

    def action_edit(self) -> None:
        from circle_tui.screens.dialogs.editor import edit_text

        async def edit(proposal: Proposal) -> None:
            async def approve(_name: str, text: str | bytes) -> Item | None:
                change = await proposals.reworded(app.home, proposal, text)
                store = partial(proposals.approve, app.home, proposal)
                return await save(app, change, _("Approve it like this?"), store=store)

            app = shell(self)
            await edit_text(app, _("Edit the proposal"), proposal.text, approve)

        shell(self).work(edit, self.shown)


def _blocks(proposal: Proposal) -> list[Block]:
    by = words.line(_("{author} proposes").format(author=proposal.waiting.author), "bold")
    found = [block(words.dotted(by, words.when(proposal.waiting.at)))]
    if proposal.overtaken:
        found.append(block(Text(_("It has changed since; this is what would happen now."), "warn")))
    found += [
        block(),
        *(act_blocks(proposal.act) if proposal.act else change_blocks(proposal.preview)),
    ]
    if proposal.tags:
        found.append(block(words.plain(revealed(tagged(proposal)))))
    if any(effect.kind == "entry" for effect in proposal.preview.effects):
        found += [block(), *grounds.blocks(proposal.grounds)]
    return found
