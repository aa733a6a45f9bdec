"""The client's side of OAuth 2.1: asking for a sign-in, renewing it, and giving it back."""

import secrets
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeVar

import httpx
from pydantic import Field, ValidationError

from circle_tui.errors import CircleError
from circle_tui.format import oauth, wire
from circle_tui.i18n import _
from circle_tui.sync.http import HubClient
from circle_tui.sync.ledger import Binding
from circle_tui.sync.tokens import Credential, Issuer, Tokens, digest

R = TypeVar("R", bound=wire.Reply)

REQUEST_SECONDS = 30
REVOKE_SECONDS = 5

_Token = Annotated[str, Field(pattern=r"^[!-~]+$")]


class _Resource(wire.Reply):
    resource: str
    authorization_servers: list[str]


class _Server(wire.Reply):
    issuer: str
    registration_endpoint: str
    authorization_endpoint: str
    token_endpoint: str
    revocation_endpoint: str = ""
    grant_types_supported: list[str] = Field(default_factory=list)
    authorization_response_iss_parameter_supported: bool = False


class _Registered(wire.Reply):
    client_id: str


class _Account(wire.Reply):
    id: str
    name: str


class _Issued(wire.Reply):
    access_token: _Token
    refresh_token: _Token | None = None
    circle_account: _Account | None = None


class Authorization(NamedTuple):
    """A sign-in that was asked for. The person goes to `address`."""

    address: str
    redirect_uri: str
    state: str
    verifier: str
    server: _Server
    issuer: Issuer


async def authorize(hub: HubClient, redirect_uri: str, label: str) -> Authorization:
    resource, server = await _metadata(hub)
    refreshes = ["refresh_token"] if "refresh_token" in server.grant_types_supported else []
    client = {
        "client_name": label,
        "application_type": "native",  # a server may refuse a web client's loopback address
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", *refreshes],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }
    registered = await _ask(hub, _Registered, server.registration_endpoint, json=client)
    if registered is None:
        raise _no_oauth(_("The Hub at {url} does not let Circle register to sign in."), hub)
    state, verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(48)
    query = {
        "response_type": "code",
        "client_id": registered.client_id,
        "redirect_uri": redirect_uri,
        "resource": resource,
        "state": state,
        "code_challenge": oauth.challenge(verifier),
        "code_challenge_method": "S256",
    }
    address = str(httpx.URL(server.authorization_endpoint).copy_merge_params(query))
    issuer = Issuer(
        registered.client_id, resource, server.token_endpoint, server.revocation_endpoint
    )
    return Authorization(address, redirect_uri, state, verifier, server, issuer)


async def redeem(hub: HubClient, asked: Authorization, answer: dict[str, str]) -> Credential:
    """`answer` is the query that the browser came back with."""
    again = _("Start signing in again.")
    if answer.get("error") == "access_denied":
        raise CircleError("denied", _("Access was denied, so nothing was changed."), again)
    issued, server = None, asked.server
    # RFC 9207: a server that says it names itself in its answers must do so.
    unnamed = None if server.authorization_response_iss_parameter_supported else server.issuer
    if "code" in answer and answer.get("iss", unnamed) == server.issuer:
        issued = await _trade(
            hub,
            asked.issuer,
            grant_type="authorization_code",
            code=answer["code"],
            code_verifier=asked.verifier,
            redirect_uri=asked.redirect_uri,
        )
    if issued is None:
        cause = answer.get("error", "")[:100] or _("it is incomplete, or has expired")
        message = _("The Hub did not accept the sign-in: {cause}.").format(cause=cause)
        raise CircleError("sign_in_failed", message, again)
    account = issued.circle_account
    return Credential(
        hub=hub.url,
        token=issued.access_token,
        identity=digest(account.id if account else issued.access_token),
        account=account.name if account else "",
        refresh=issued.refresh_token or "",
        issuer=asked.issuer,
    )


async def revoke(hub: HubClient, credential: Credential) -> bool:
    """Whether the Hub confirmed it."""
    if credential.issuer and credential.issuer.revocation_url:
        sent = {
            "token": credential.refresh or credential.token,
            "client_id": credential.issuer.client_id,
        }
        options = {"data": sent, "timeout": REVOKE_SECONDS}
        with suppress(CircleError):
            response, _data = await hub.exchange("POST", credential.issuer.revocation_url, options)
            return response.is_success
    return False


async def renew(hub: HubClient, keeper: Tokens, binding: Binding, refused: str) -> str | None:
    """A successor for a token that the Hub refused.

    A refresh token works once, so the processes of a home take turns, and each first looks whether
    another has refreshed already.
    """
    async with keeper.locked():
        kept = await keeper.stored(binding)
        if not (kept and kept.issuer and kept.identity == hub.identity):
            return None
        if kept.token != refused:
            return kept.token
        if hub.just_refreshed:
            return None
        issued = await _trade(
            hub, kept.issuer, grant_type="refresh_token", refresh_token=kept.refresh
        )
        hub.just_refreshed = True
        if issued is None:
            return None
        new = kept._replace(token=issued.access_token, refresh=issued.refresh_token or kept.refresh)
        await keeper.replace(binding, new)
        return new.token


async def _metadata(hub: HubClient) -> tuple[str, _Server]:
    origin = httpx.URL(hub.url).join("/")
    resource = await _ask(hub, _Resource, str(origin.join(oauth.RESOURCE_METADATA)))
    server = resource and await _ask(hub, _Server, str(origin.join(oauth.SERVER_METADATA)))
    if not (resource and server):
        raise _no_oauth(_("The Hub at {url} offers no sign-in through the browser."), hub)
    named = [
        *(resource.resource, server.issuer, server.registration_endpoint),
        *(server.authorization_endpoint, server.token_endpoint),
        server.revocation_endpoint or hub.url,
    ]
    if not all(map(hub.owns, named)):
        raise _no_oauth(_("The Hub at {url} signs people in at another address."), hub)
    return resource.resource, server


async def _trade(hub: HubClient, issuer: Issuer, **sent: str) -> _Issued | None:
    sent |= {"client_id": issuer.client_id, "resource": issuer.resource}
    return await _ask(hub, _Issued, issuer.token_url, data=sent)


async def _ask(hub: HubClient, reply: type[R], url: str, **body: Any) -> R | None:
    """None for a no. A Hub that is away, busy or broken has not said no, so that raises."""
    options = {**body, "timeout": REQUEST_SECONDS}
    response, data = await hub.exchange("POST" if body else "GET", url, options)
    if response.is_success:
        with suppress(ValidationError):
            return reply.model_validate_json(data)
        if body:
            raise hub.unreachable(_("its reply is not OAuth"))
    elif response.status_code == 429 or response.is_server_error or (body and response.is_redirect):
        raise hub.failure(response, data)
    return None


def _no_oauth(message: str, hub: HubClient) -> CircleError:
    return CircleError("no_oauth", message.format(url=hub.url), _("Use a token from its admin."))
