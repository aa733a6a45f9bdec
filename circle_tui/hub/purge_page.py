"""The page on which an account's owner confirms a purge, with their password."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from circle_tui.hub import pages
from circle_tui.hub.confirmations import PAGE
from circle_tui.hub.database import Database
from circle_tui.hub.pages import Problem, paragraph
from circle_tui.hub.schema import accounts, confirmations, same
from circle_tui.hub.settings import Settings
from circle_tui.hub.space import Space
from circle_tui.i18n import _

_ASKED = (
    sa.select(confirmations, accounts.c.name, accounts.c.password.is_(None).label("passwordless"))
    .join(accounts, accounts.c.space == confirmations.c.space)
    .where(same(confirmations.c.id, "asked"), confirmations.c.expires_at > sa.bindparam("now"))
)
_CONFIRM = confirmations.update().where(same(confirmations.c.id, "asked")).values(confirmed=True)


class _Asked(NamedTuple):
    space: int
    name: str
    used_bytes: int
    confirmed: bool


class PurgePage:
    def __init__(self, database: Database, settings: Settings, clock: Callable[[], float]) -> None:
        self._database = database
        self._settings = settings
        self._clock = clock
        self.route = Route(PAGE, pages.shown(self._serve), methods=["GET", "POST"])

    async def _serve(self, request: Request) -> Response:
        id = request.path_params["id"]
        asked = await asyncio.to_thread(self._find, id)
        if request.method == "POST" and not asked.confirmed:
            sent = await pages.posted(request)
            try:
                owner = await pages.owner(self._database, self._clock(), request, sent)
                if owner.space != asked.space:
                    raise Problem(403, _("Only the account's owner can confirm this."))
            except Problem as problem:
                return _question(request, asked, problem)
            await asyncio.to_thread(self._confirm, id)
        elif not asked.confirmed:
            return _question(request, asked)
        told = _("Go back to Circle, which will start the erasing and say when it is done.")
        return pages.page(request, _("Confirmed"), paragraph(told))

    def _find(self, id: str) -> _Asked:
        now = self._clock()
        with self._database.reading() as connection:
            found = id.isprintable() and connection.execute(_ASKED, {"asked": id, "now": now})
            row = found.first() if found else None
            if row is None:
                told = _("This request is over or has expired. Circle shows how things stand.")
                raise Problem(404, told)
            space = Space(connection, row.space, self._settings, now, lock=False)
        if space.check != row.impact:
            told = _("A device has synced since this was asked, so nothing was erased. Ask again.")
            raise Problem(409, told)
        if row.passwordless:
            told = _(
                "This account has no password to confirm with. Have the Hub's admin set one with"
                " “circle hub user password”, then load this page again."
            )
            raise Problem(403, told)
        return _Asked(row.space, row.name, space.used_bytes, row.confirmed)

    def _confirm(self, id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(_CONFIRM, {"asked": id})


def _question(request: Request, asked: _Asked, problem: Problem | None = None) -> Response:
    erased = _("This erases all that the Hub keeps for {name}, history included: {n:,} bytes.")
    return pages.page(
        request,
        _("Erase the Hub's copy?"),
        paragraph(erased.format(name=asked.name, n=asked.used_bytes)),
        paragraph(_("Your devices keep what they hold, and stop syncing. It cannot be undone.")),
        paragraph(_("If you did not just ask for this in Circle, close this page.")),
        *([paragraph(problem.message, "problem")] if problem else []),
        pages.form(
            request, pages.owner_fields(asked.name), pages.button(_("Erase for good"), "danger")
        ),
        status=problem.status if problem else 200,
    )
