"""Searching everything at once, and going to what was found."""

from functools import partial

from rich.text import Text

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.commands import command
from circle_tui.screens.dialogs.find import Find, Found
from circle_tui.screens.flows.common import reveal
from circle_tui.screens.pages.conflicts import ConflictsPage
from circle_tui.screens.pages.review import ReviewPage
from circle_tui.screens.pages.sessions import SessionsPage
from circle_tui.screens.pages.workflows import WorkflowsPage
from circle_tui.screens.shell import Shell
from circle_tui.services.knowledge import search
from circle_tui.services.knowledge.search import Hit
from circle_tui.services.review import proposals
from circle_tui.services.talking import sessions

MOST_HITS = 20
MOST_OF_A_KIND = 3


@command("find", _("[WORDS]"), _("Search everything"))
async def find(app: Shell, typed: str) -> None:
    from circle_tui.services.skills import packs

    # These are few, and are matched by name.
    named = [
        *(
            Found(
                _("Workflow") if pack.is_workflow else _("Skill"),
                _unsigned(pack.id),
                words.line(pack.description, "muted"),
                partial(_pack, app, pack.id, skill=not pack.is_workflow),
            )
            for pack in await packs.listing(app.home)
        ),
        *(
            Found(
                _("Proposal"),
                _unsigned(waiting.title),
                words.dotted(waiting.author),
                partial(_proposal, app, waiting.id),
            )
            for waiting in await proposals.waiting(app.home)
        ),
    ]

    async def look(query: str) -> list[Found]:
        parts = query.casefold().split()
        results = await search.search(app.home, query, limit=MOST_HITS, typing=True)
        items = [
            Found(
                words.KINDS[hit.item.kind],
                _title(hit),
                words.matched(hit),
                partial(_item, app, hit),
            )
            for hit in results.hits
            if hit.item.kind != "pack"
        ]
        others = [
            each
            for each in named
            if all(part in f"{each.title} {each.beneath}".casefold() for part in parts)
        ][: 2 * MOST_OF_A_KIND]
        said = " ".join(parts[: sessions.MAX_WORDS])[: sessions.MAX_QUERY]
        for session in await sessions.listing(app.home, said, None, MOST_OF_A_KIND):
            place = words.line(await sessions.snippet(app.home, session.id, said), "muted")
            opens = partial(_session, app, session.id)
            others.append(Found(_("Session"), _unsigned(session.title), place, opens))
        if results.left_out:
            left_out = Text(_("Matches in conflict: {n:,}").format(n=results.left_out), "bad")
            others.append(Found("", left_out, Text(), partial(app.go, ConflictsPage)))
        # The other kinds come before the long tail of notes, where nobody would see them.
        return [*items[:MOST_OF_A_KIND], *others, *items[MOST_OF_A_KIND:]]

    if found := await app.ask(Find(typed, look)):
        await found.open()


def _unsigned(title: str) -> Text:
    """In line with the items, which have the sign of their state before the title."""
    return Text.assemble(("· ", "muted"), words.line(title))


def _title(hit: Hit) -> Text:
    return words.sign(hit.item) + words.line(hit.item.title or hit.item.name, marks=hit.title_marks)


async def _item(app: Shell, hit: Hit) -> None:
    page = await reveal(app, hit.item)
    await page.detail.show(hit.item, hit.snippet.line)
    page.read()


async def _pack(app: Shell, id: str, *, skill: bool) -> None:
    page = await app.go(WorkflowsPage)
    page.skills = skill
    await page.load()
    await page.items.find(id)
    await page.show_selected()


async def _proposal(app: Shell, id: int) -> None:
    page = await app.go(ReviewPage)
    await page.items.find(id)
    await page.show_selected()


async def _session(app: Shell, id: int) -> None:
    await (await app.go(SessionsPage)).reveal(id)
