"""The HTTP face: routes, credentials, strict reading of requests, and the form of errors."""

import asyncio
import importlib
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import sqlalchemy as sa
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from circle_tui.checks.packs import MAX_BUNDLE_BYTES
from circle_tui.format import wire
from circle_tui.format.canonical import Invalid, jcs, normalise, parse
from circle_tui.format.oauth import RESOURCE_METADATA
from circle_tui.hub import (
    commit,
    devices,
    grants,
    modes,
    operations,
    requests,
    sessions,
    state,
    transfer,
)
from circle_tui.hub.calls import Observed, note_of
from circle_tui.hub.database import Database
from circle_tui.hub.guard import Guard
from circle_tui.hub.metrics import MEDIA_TYPE, Metrics
from circle_tui.hub.oauth import OAuth
from circle_tui.hub.packs import shelf
from circle_tui.hub.purge_page import PurgePage
from circle_tui.hub.rate import RateLimit
from circle_tui.hub.refusals import RETRY_SECONDS, Refused
from circle_tui.hub.requests import Call, validated
from circle_tui.hub.settings import (
    BRIEF_RESULT,
    ERROR_DETAIL,
    PURGE_CONFIRMATION,
    STATE_WAIT,
    Settings,
)
from circle_tui.hub.space import Json
from circle_tui.hub.team import tools
from circle_tui.hub.watcher import Watcher

_SMALL_BODY_BYTES = 65_536
_MCP = "/mcp"
_MCP_BODY_BYTES = 2**20
_HANDLERS: dict[str, Callable[[Call], Json]] = {
    "state": state.read_state,
    "client": sessions.register,
    "session": sessions.open_session,
    "inventory": transfer.inventory,
    "missing": transfer.missing,
    "upload": transfer.upload,
    "download": transfer.download,
    "commit": commit.commit,
    "operation": operations.read_operation,
    "abort": sessions.abort,
    "modeCheck": modes.check,
    "mode": modes.change,
    "devices": devices.list_devices,
    "pack": shelf.read_part,
}
_WRITES = {"client", "session", "missing", "upload", "commit", "abort", "mode"}

log = logging.getLogger(__name__)


class Api:
    def __init__(self, database: Database, settings: Settings, clock: Callable[[], float]) -> None:
        self._database = database
        self._settings = settings
        self._clock = clock
        self._rate = RateLimit(database, settings.requests_per_minute, clock)
        # Two pools, so that writers queued behind a long commit keep no reader waiting.
        self._readers = ThreadPoolExecutor(8, "hub-read")
        self._writers = ThreadPoolExecutor(4, "hub-write")
        self.watcher = Watcher(database)
        self._metrics = Metrics(waiting=lambda: len(self.watcher.waiters))

        routes = [
            Route(wire.BASE + path, partial(self._serve, name), methods=[method], name=name)
            for name, (method, path) in (wire.ROUTES | wire.EXTRA_ROUTES).items()
            if name in wire.ROUTES or name in settings.capabilities
        ]
        routes += [Route("/health", self._health), Route("/metrics", self._report)]
        routes.append(Route(_MCP, self._serve_mcp, methods=["POST"], name="mcp"))
        if wire.PACK_FILES in settings.capabilities:
            routes.append(Route(wire.PACKS, self._publish, methods=["POST"]))
            routes.append(
                Route(wire.PACKS + "/{id}", partial(self._serve, "pack"), methods=["GET"])
            )
        if PURGE_CONFIRMATION in settings.capabilities:
            routes.append(PurgePage(database, settings, clock).route)
        if settings.capabilities:
            routes.append(Route(wire.DISCOVERY, self._discovery))
            routes += OAuth(database, clock).routes
        expected = (Refused, Invalid, HTTPException, ClientDisconnect, sa.exc.OperationalError)
        self.app = Starlette(
            routes=routes,
            middleware=[
                Middleware(Observed, settings.call_log, self._metrics),
                Middleware(Guard, settings.names, self._refuse),
            ],
            exception_handlers=dict.fromkeys(expected, self._refuse),
        )
        self.app.router.redirect_slashes = False

    def close(self) -> None:
        self.watcher.close()
        self._readers.shutdown()
        self._writers.shutdown()

    async def _serve(self, route: str, request: Request) -> Response:
        run = asyncio.get_running_loop().run_in_executor
        # Before the body is read, so that a stranger cannot make us hold one.
        space = (await self._admit(request)).space
        body = await self._body(route, request) if request.method == "POST" else None
        if route == "state" and request.query_params:
            await self._wait(space, request)
            await self._admit(request, counted=False)  # it may have been shut out meanwhile

        pool = self._writers if route in _WRITES else self._readers
        response = await run(pool, self._answer, route, space, request, body)
        if route in ("commit", "mode"):
            self.watcher.nudge()
        return response

    async def _admit(self, request: Request, counted: bool = True) -> sa.Row[*tuple[Any, ...]]:
        """The caller's account, as `grants.bearer` gives it, if they are within their rate."""
        run = asyncio.get_running_loop().run_in_executor
        return await run(self._readers, self._authenticate, request, counted)

    async def _publish(self, request: Request) -> Response:
        space = (await self._admit(request)).space
        caller = self._database, self._settings, self._clock, space, _origin(request)
        call = Call(*caller, route="publish", id="", members=_query(request), brief=False)
        bundle = await _read(request, MAX_BUNDLE_BYTES)
        run = asyncio.get_running_loop().run_in_executor
        return _reply(await run(self._writers, shelf.publish, call, bundle))

    async def _serve_mcp(self, request: Request) -> Response:
        run = asyncio.get_running_loop().run_in_executor
        account = await self._admit(request)
        body = await self._body("mcp", request)
        await run(self._readers, _prepare_mcp, body)
        from circle_tui.hub.team.endpoint import exchange

        async def answer(tool: str, arguments: Json) -> Json:
            caller = self._database, self._settings, self._clock, account.space, _origin(request)
            call = Call(*caller, tool, "", arguments, brief=False, session=account.grant_id)
            pool = self._writers if tools.TOOLS[tool].writes else self._readers
            note = note_of(request)
            note.tool, note.outcome = tool, "error"  # should it raise, the SDK still answers 200
            result = await run(pool, tools.answer, call, note.trace)
            note.outcome = result["errors"][0]["code"] if result["errors"] else "ok"
            return result

        return await exchange(request, body, answer)

    def _authenticate(self, request: Request, counted: bool) -> sa.Row[*tuple[Any, ...]]:
        match request.headers.get("authorization", "").split():
            case [scheme, token] if scheme.lower() == "bearer":
                with self._database.reading() as connection:
                    account = grants.bearer(connection, token, self._clock())
                if account:
                    note_of(request).account = account.name
                    if counted:
                        self._rate.count(account.space)
                    return account
        raise Refused("SOURCE_UNAVAILABLE", 401)

    async def _body(self, route: str, request: Request) -> bytes:
        media_type = request.headers.get("content-type", "").lower().replace('"', "")
        essence, *parameters = (part.strip() for part in media_type.split(";"))
        encoding = request.headers.get("content-encoding", "identity").lower()
        plain = encoding == "identity" and set(parameters) <= {"charset=utf-8"}
        if essence != "application/json" or not plain:
            raise Refused("SYNC_OBJECT_INVALID", 415)
        if request.url.query:
            raise Refused("SYNC_OBJECT_INVALID")
        # Base64 adds a third, and some JSON writers escape its slashes.
        objects = 2 * self._settings.limits.batch_bytes if route == "upload" else 0
        most = _MCP_BODY_BYTES if route == "mcp" else _SMALL_BODY_BYTES + objects
        return await _read(request, most)

    async def _wait(self, space: int, request: Request) -> None:
        if STATE_WAIT not in self._settings.capabilities:
            raise Refused("SYNC_OBJECT_INVALID")
        query = validated(requests.Wait, _query(request))
        self.watcher.nudge()  # the state may differ already
        await self.watcher.wait(space, query.after, query.wait)

    def _answer(self, route: str, space: int, request: Request, body: bytes | None) -> Response:
        members = _query(request) if body is None else parse(body)
        preferences = ",".join(request.headers.getlist("prefer")).lower().replace(" ", "")
        minimal = "return=minimal" in preferences.split(",")
        call = Call(
            database=self._database,
            settings=self._settings,
            clock=self._clock,
            space=space,
            origin=_origin(request),
            route=route,
            id=request.path_params.get("id", ""),
            members=members,
            brief=minimal and BRIEF_RESULT in self._settings.capabilities,
        )
        return _reply(_HANDLERS[route](call))

    async def _health(self, request: Request) -> Response:
        await asyncio.get_running_loop().run_in_executor(self._readers, self._database.ping)
        return _reply({"status": "ok"})

    async def _report(self, request: Request) -> Response:
        if (await self._admit(request)).role != "admin":
            raise Refused("SOURCE_UNAVAILABLE")
        return Response(self._metrics.text(), 200, {"Cache-Control": "no-store"}, MEDIA_TYPE)

    async def _discovery(self, request: Request) -> Response:
        origin = _origin(request)
        capabilities = sorted(self._settings.capabilities)
        version = {"version": "v1", "base_url": origin + wire.BASE, "capabilities": capabilities}
        return _reply(
            {
                "schema": "knowledge-sync-discovery@1",
                "issuer": origin,
                "sync": {"versions": [version]},
                "mcp": {"endpoint": origin + _MCP, "capabilities": tools.CAPABILITIES},
                "authorization": {
                    "resource": f"{origin}/mcp",
                    "resource_metadata": f"{origin}/.well-known/oauth-protected-resource/mcp",
                    "bearer_methods_supported": ["header"],
                },
                # The document's shape demands this member, though nothing is served there.
                "local_tools": {"base_url": f"{origin}/local-tools"},
            }
        )

    async def _refuse(self, request: Request, error: Exception) -> Response:
        refusal = _as_refusal(error)
        note_of(request).outcome = refusal.code
        body = {"code": refusal.code, **refusal.members}
        headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
        if refusal.status == 401:
            headers["WWW-Authenticate"] = "Bearer"
            if request.url.path == _MCP and self._settings.capabilities:
                metadata = _origin(request) + RESOURCE_METADATA
                headers["WWW-Authenticate"] += f' resource_metadata="{metadata}"'
        elif ERROR_DETAIL in self._settings.capabilities:
            body.setdefault("detail", refusal.message)
        if "retry_after_seconds" in body:
            headers["Retry-After"] = str(body["retry_after_seconds"])
        return _reply(body, refusal.status, headers)


async def _read(request: Request, most: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise Refused("SYNC_BATCH_LIMIT")
    return bytes(body)


def _prepare_mcp(body: bytes) -> None:
    """Off the event loop: refuse what is not strict, shallow JSON, and load the SDK."""
    jcs(normalise(parse(body)))
    importlib.import_module("circle_tui.hub.team.endpoint")  # slow, and only a team needs it


def _as_refusal(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case Invalid():
            return Refused(error.code)
        case HTTPException(status_code=404):
            return Refused("SOURCE_UNAVAILABLE")
        case HTTPException():
            return Refused("SYNC_OBJECT_INVALID", error.status_code)
        case sa.exc.OperationalError():  # locked for too long, or the disk is full
            log.warning("The database failed: %s", error.orig)
    return Refused("SOURCE_RETRYABLE", retry_after_seconds=RETRY_SECONDS)


def _reply(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse(body, status, {"Cache-Control": "no-store", **(headers or {})})


def _origin(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}"


def _query(request: Request) -> dict[str, Any]:
    query = dict(request.query_params)
    if len(query) != len(request.query_params.multi_items()):
        raise Refused("SYNC_OBJECT_INVALID")
    return query
