"""OAuth 2.1 for public clients: metadata, registration, tokens and revocation."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from circle_tui.format import oauth
from circle_tui.hub import grants, pages
from circle_tui.hub.consent import Consent, is_our_resource
from circle_tui.hub.database import Database
from circle_tui.hub.oauth_clients import Client
from circle_tui.hub.space import Json

_GRANT_TYPES = ["authorization_code", "refresh_token"]


class _Error(Exception):
    """Its argument is one of OAuth's error codes."""


class OAuth:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database = database
        self._clock = clock
        authorize = pages.shown(Consent(database, clock).serve)
        self.routes = [
            Route(oauth.RESOURCE_METADATA, partial(_answer, _resource)),
            Route(oauth.SERVER_METADATA, partial(_answer, _server)),
            Route("/oauth/register", partial(_answer, _register, status=201), methods=["POST"]),
            Route("/oauth/authorize", authorize, methods=["GET", "POST"]),
            Route("/oauth/token", partial(_answer, self._token), methods=["POST"]),
            Route("/oauth/revoke", partial(_answer, self._revoke), methods=["POST"]),
        ]

    async def _token(self, request: Request) -> Json:
        sent = await pages.fields(request)
        if sent.get("grant_type") not in _GRANT_TYPES:
            raise _Error("unsupported_grant_type")
        if not is_our_resource(request, sent):
            raise _Error("invalid_target")
        return await asyncio.to_thread(self._trade, sent)

    def _trade(self, sent: dict[str, str]) -> Json:
        now, refreshing = self._clock(), sent["grant_type"] == "refresh_token"
        secret = sent.get("refresh_token" if refreshing else "code", "")
        grant = self._grant(secret, sent)
        if not grant or grant.kind != ("refresh" if refreshing else "code"):
            raise _Error("invalid_grant")
        if not refreshing and (
            grant.challenge != oauth.challenge(sent.get("code_verifier", ""))
            or grant.redirect_uri != sent.get("redirect_uri", grant.redirect_uri)
        ):
            raise _Error("invalid_grant")
        with self._database.writing() as connection:
            if refresh_token := grants.trade(connection, grant.id, secret, now):
                return {
                    "access_token": grants.issue(connection, grant.id, "access", now),
                    "token_type": "Bearer",
                    "expires_in": grants.LIFETIMES["access"],
                    "refresh_token": refresh_token,
                    "circle_account": {"id": grant.uid, "name": grant.name},
                }
        raise _Error("invalid_grant")  # outside the transaction, so that the grant stays ended

    async def _revoke(self, request: Request) -> Json:
        sent = await pages.fields(request)
        if not {"token", "client_id"} <= sent.keys():
            raise _Error("invalid_request")
        await asyncio.to_thread(self._end, sent)
        return {}

    def _end(self, sent: dict[str, str]) -> None:
        if grant := self._grant(sent["token"], sent):
            with self._database.writing() as connection:
                grants.end(connection, grant.id)

    def _grant(self, token: str, sent: dict[str, str]) -> sa.Row[Any] | None:
        """Only read, so that a stranger's request never holds up a writer."""
        with self._database.reading() as connection:
            grant = grants.find(connection, token, self._clock())
        return grant if grant and grant.client == sent.get("client_id", "") else None


async def _answer(
    handler: Callable[[Request], Awaitable[Json]], request: Request, status: int = 200
) -> Response:
    try:
        body = await handler(request)
    except _Error as error:
        body, status = {"error": str(error)}, 400
    except pages.Problem as problem:
        body = {"error": "invalid_request", "error_description": problem.message}
        status = problem.status
    return JSONResponse(body, status, {"Cache-Control": "no-store"})


async def _resource(request: Request) -> Json:
    issuer = pages.origin(request)
    return {
        "resource": f"{issuer}/mcp",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    }


async def _server(request: Request) -> Json:
    issuer = pages.origin(request)
    return {
        "issuer": issuer,
        "registration_endpoint": f"{issuer}/oauth/register",
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "revocation_endpoint": f"{issuer}/oauth/revoke",
        "response_types_supported": ["code"],
        "grant_types_supported": _GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": True,
    }


async def _register(request: Request) -> Json:
    try:
        client = Client.model_validate_json(await pages.body(request))
    except ValidationError as error:
        about_uris = error.errors()[0]["loc"][:1] == ("redirect_uris",)
        raise _Error("invalid_redirect_uri" if about_uris else "invalid_client_metadata") from None
    return client.model_dump() | {
        "client_id": client.id,
        "token_endpoint_auth_method": "none",
        "grant_types": _GRANT_TYPES,
        "response_types": ["code"],
    }
