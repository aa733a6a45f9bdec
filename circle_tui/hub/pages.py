"""What the Hub's pages share: the frame, forms that no other site can send, and the owner check.

A page's handler is wrapped in `shown`. It reads a POST with `posted`, and answers with `page`.
"""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

import sqlalchemy as sa
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from circle_tui import webpage
from circle_tui.hub import passwords
from circle_tui.hub.accounts import Account
from circle_tui.hub.calls import note_of
from circle_tui.hub.database import Database
from circle_tui.i18n import _, ngettext
from circle_tui.webpage import paragraph as paragraph
from circle_tui.webpage import strong as strong

MAX_BODY_BYTES = 16_384

Handler = Callable[[Request], Awaitable[Response]]


class Problem(Exception):
    """Why a page cannot do what was asked, in words for the person."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


def shown(handler: Handler) -> Handler:
    """Makes a page of any `Problem` that the handler lets through."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except Problem as problem:
            status, message = problem.status, problem.message
        except sa.exc.OperationalError:
            status, message = 503, _("The Hub is busy. Try again shortly.")
        return page(request, _("That did not work"), paragraph(message), status=status)

    return handle


def page(
    request: Request, title: str, *parts: Markup, status: int = 200, leads_to: str = ""
) -> Response:
    response = HTMLResponse(webpage.document(title, *parts), status, webpage.headers(leads_to))
    secure = request.url.scheme == "https"
    response.set_cookie(_cookie(request), _form_key(request), secure=secure, httponly=True)
    return response


def form(request: Request, *parts: Markup, **hidden: str) -> Markup:
    """Posts to the address of the page that it is on."""
    fields = [
        Markup('<input type="hidden" name="{}" value="{}">').format(name, value)
        for name, value in {"form_key": _form_key(request), **hidden}.items()
    ]
    return Markup('<form method="post">{}</form>').format(Markup("\n").join([*fields, *parts]))


def button(label: str, kind: str = "primary", choice: str = "") -> Markup:
    """`kind` is `primary`, `danger` or `plain`. The form's `choice` says which was pressed."""
    return Markup('<button class="{}" name="choice" value="{}">{}</button>').format(
        kind, choice, label
    )


def owner_fields(name: str = "") -> Markup:
    """The fields that `owner` checks."""
    return Markup(
        '<label>{}<input name="name" value="{}" required autocomplete="username"'
        ' autocapitalize="none" spellcheck="false" {}></label>'
        '<label>{}<input name="password" type="password" required'
        ' autocomplete="current-password" {}></label>'
    ).format(_("Name"), name, "" if name else "autofocus", _("Password"), name and "autofocus")


async def posted(request: Request) -> dict[str, str]:
    """The fields of a form, if it came from a page that this Hub gave this browser."""
    sent = await fields(request)
    same_key = secrets.compare_digest(
        sent.get("form_key", "").encode(), _form_key(request).encode()
    )
    if not same_key:
        raise Problem(
            403, _("This form did not come from the Hub's page. Allow cookies, and open it again.")
        )
    return sent


async def owner(database: Database, now: float, request: Request, sent: dict[str, str]) -> Account:
    """The account whose name and password were sent. Raises `Problem`, with 403 or 429."""
    name, password = sent.get("name", "").strip(), sent.get("password", "")
    address = request.client.host if request.client else ""
    try:
        account = await asyncio.to_thread(passwords.check, database, name, password, address, now)
    except passwords.TooManyAttempts as refusal:
        told = ngettext(
            "Too many attempts. Try again in {n} minute.",
            "Too many attempts. Try again in {n} minutes.",
            refusal.minutes,
        )
        raise Problem(429, told.format(n=refusal.minutes)) from None
    if account is None:
        raise Problem(403, _("The name or the password is wrong."))
    note_of(request).account = account.name
    return account


async def body(request: Request) -> bytes:
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise Problem(413, _("The request is too large."))
    return data


async def fields(request: Request) -> dict[str, str]:
    return once_each(parse_qsl((await body(request)).decode(errors="replace")))


def once_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    if len(dict(pairs)) != len(pairs):
        raise Problem(400, _("The request repeats a parameter."))
    return dict(pairs)


def origin(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}"


def _cookie(request: Request) -> str:
    # The prefix keeps a neighbouring host from setting it.
    return "__Host-circle-form" if request.url.scheme == "https" else "circle-form"


def _form_key(request: Request) -> str:
    """A random value that a form and its cookie share. No process has to remember it."""
    key = request.cookies.get(_cookie(request), "")
    if not re.fullmatch("[0-9a-f]{64}", key):
        key = request.cookies[_cookie(request)] = secrets.token_hex(32)
    return key
