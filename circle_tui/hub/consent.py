"""The authorization endpoint: a sign-in page, then a consent page. No session outlives them."""

import asyncio
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from circle_tui import webpage
from circle_tui.hub import grants, pages
from circle_tui.hub.accounts import Account
from circle_tui.hub.database import Database
from circle_tui.hub.oauth_clients import Client, policy_source
from circle_tui.hub.pages import Problem, button, paragraph, strong
from circle_tui.i18n import _


class _Asked(NamedTuple):
    client: Client
    redirect_uri: str
    challenge: str
    state: str | None

    @property
    def program(self) -> str:
        return self.client.client_name or _("A program with no name")


def is_our_resource(request: Request, sent: dict[str, str]) -> bool:
    ours = pages.origin(request)
    return sent.get("resource", ours).rstrip("/").removesuffix("/mcp").lower() == ours.lower()


class Consent:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database = database
        self._clock = clock

    async def serve(self, request: Request) -> Response:
        query = pages.once_each(request.query_params.multi_items())
        client, uri = Client.with_id(query.get("client_id", "")), query.get("redirect_uri", "")
        if not (client and client.listens_at(uri)):
            raise Problem(400, _("This address is incomplete or altered. Copy all of it again."))
        asked = _Asked(client, uri, query.get("code_challenge", ""), query.get("state"))
        if error := _fault(request, query):
            return _back(request, asked, error=error)
        if request.method != "POST":
            return _sign_in_page(request, asked)

        sent = await pages.posted(request)
        if "ticket" in sent:
            allowed = sent.get("choice") == "allow"
            await asyncio.to_thread(self._decide, asked, sent["ticket"], allowed)
            if allowed:
                return _back(request, asked, code=sent["ticket"])
            return _back(request, asked, error="access_denied")
        try:
            account = await pages.owner(self._database, self._clock(), request, sent)
        except Problem as problem:
            return _sign_in_page(request, asked, sent.get("name", ""), problem)
        ticket = await asyncio.to_thread(self._begin, asked, account)
        return _consent_page(request, asked, account, ticket)

    def _begin(self, asked: _Asked, account: Account) -> str:
        with self._database.writing() as connection:
            return grants.begin(
                connection,
                account.id,
                self._clock(),
                client=asked.client.id,
                label=asked.program,
                redirect_uri=asked.redirect_uri,
                challenge=asked.challenge,
            )

    def _decide(self, asked: _Asked, ticket: str, allowed: bool) -> None:
        with self._database.reading() as connection:
            grant = grants.find(connection, ticket, self._clock())
        shown = asked.client.id, asked.redirect_uri, asked.challenge
        if (
            not grant
            or grant.kind not in ("ticket", "code")
            or (grant.client, grant.redirect_uri, grant.challenge) != shown
        ):
            raise Problem(400, _("This page has expired. Start signing in again."))
        with self._database.writing() as connection:
            if allowed:
                grants.allow(connection, ticket, self._clock())
            else:
                grants.end(connection, grant.id)


def _fault(request: Request, query: dict[str, str]) -> str | None:
    if query.get("response_type") != "code":
        return "unsupported_response_type"
    challenge = re.fullmatch("[A-Za-z0-9_-]{43}", query.get("code_challenge", ""))
    if not challenge or query.get("code_challenge_method") != "S256":
        return "invalid_request"
    return None if is_our_resource(request, query) else "invalid_target"


def _back(request: Request, asked: _Asked, **answer: str) -> Response:
    answer |= {"state": asked.state} if asked.state else {}
    query = urlencode(answer | {"iss": pages.origin(request)})
    joint = "&" if "?" in asked.redirect_uri else "?"
    return RedirectResponse(asked.redirect_uri + joint + query, 303, webpage.headers())


def _sign_in_page(
    request: Request, asked: _Asked, name: str = "", problem: Problem | None = None
) -> Response:
    return pages.page(
        request,
        _("Sign in"),
        paragraph(
            _("{program} wants to connect to the Hub at {hub}."),
            program=strong(asked.program),
            hub=strong(request.url.netloc),
        ),
        paragraph(problem.message, "problem") if problem else Markup(),
        pages.form(request, pages.owner_fields(name), button(_("Sign in"))),
        paragraph(
            _("No password? Whoever runs this Hub sets one with {set}. With a token, use {use}."),
            "aside",
            set=Markup("<code>circle hub user password</code>"),
            use=Markup("<code>circle connect --token-stdin</code>"),
        ),
        status=problem.status if problem else 200,
    )


def _consent_page(request: Request, asked: _Asked, account: Account, ticket: str) -> Response:
    choices = button(_("Allow"), choice="allow"), button(_("Deny"), "plain", "deny")
    return pages.page(
        request,
        _("Allow access?"),
        paragraph(
            _("{program} will be able to read and change all that {account} keeps on this Hub."),
            program=strong(asked.program),
            account=strong(account.name),
        ),
        paragraph(_("The program chose that name itself. Allow it only if you just started it.")),
        pages.form(request, *choices, ticket=ticket),
        paragraph(
            _(
                "If Circle runs on another machine, the next page will not load. Copy its address"
                " and paste it into Circle. Give it to nobody else."
            ),
            "aside",
        ),
        leads_to=policy_source(asked.redirect_uri),
    )
