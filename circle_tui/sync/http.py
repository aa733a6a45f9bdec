"""Requests to one Hub. The token goes to that origin only, and no redirect is followed."""

import asyncio
import ipaddress
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _
from circle_tui.sync.ledger import Halt
from circle_tui.sync.routing import Routing
from circle_tui.sync.tokens import digest
from circle_tui.sync.world import World

R = TypeVar("R", bound=wire.Reply)

MAX_REPLY_BYTES = 16 * MIB
MAX_WAIT_SECONDS = 120
ATTEMPTS = 4
RENEWAL_GRACE_SECONDS = 2
LONG_POLL_GRACE_SECONDS = 10
# A Hub may take minutes to check a very large first commit.
TIMEOUT = httpx.Timeout(300, connect=10)


class Refused(CircleError):
    """The Hub understood a request and said no. `code` is the Hub's own."""

    def __init__(self, status: int, refusal: wire.Refusal) -> None:
        cause = _("The Hub refused: {detail}").format(detail=refusal.reason)
        super().__init__(refusal.code, cause, _("Nothing here was lost."))
        self.status = status
        self.refusal = refusal


class _Version(wire.Reply):
    version: str
    base_url: str
    capabilities: list[str]


class _Versions(wire.Reply):
    versions: list[_Version]


class _Capability(wire.Reply):
    tool: str
    argument: str
    fixed: dict[str, Any] | None = None


class _Tools(wire.Reply):
    endpoint: str
    capabilities: dict[str, _Capability]


class _Discovery(wire.Reply):
    issuer: str
    sync: _Versions
    mcp: Any = None  # read apart, so that no fault in it stops a sync


def hub_url(typed: str) -> str:
    """The Hub's address in its plain form, if it is safe to send a token to."""
    try:
        url = httpx.URL(typed.strip() if "://" in typed else f"https://{typed.strip()}")
    except httpx.InvalidURL:
        url = httpx.URL()
    located = url.host and (url.port is None or 0 < url.port < 2**16)
    if url.scheme not in ("http", "https") or not located or url.userinfo or url.query:
        message = _("That is not a Hub's address.")
    elif url.scheme == "http" and not _is_loopback(url.host):
        message = _("A token is sent only over HTTPS, or to this machine.")
    else:
        return str(url.copy_with(fragment=None)).rstrip("/").removesuffix("/mcp")
    raise CircleError("bad_url", message, _("Give one like https://hub.example.com."))


class HubClient:
    """`renew` is given a token that was refused, and returns the next to try, if there is one.

    `just_refreshed` holds from a refresh until the Hub accepts a request, and forbids another.
    """

    def __init__(self, url: str, token: str, world: World) -> None:
        self.url = url
        self.base_url = url + wire.BASE
        self.capabilities: list[str] = []
        self.routing = Routing.plain(url)
        self.token = token
        self.identity = digest(token)
        self.from_environment = False
        self.renew: Callable[[str], Awaitable[str | None]] | None = None
        self.just_refreshed = False
        self._renewals: set[asyncio.Future[str | None]] = set()
        self._world = world
        secure = url.startswith("https:")
        # Plain HTTP is loopback only: it must not go through a proxy, and needs no certificates.
        self._http = httpx.AsyncClient(
            transport=world.transport, timeout=TIMEOUT, verify=secure, trust_env=secure
        )

    async def aclose(self) -> None:
        if self._renewals:
            await asyncio.wait(self._renewals, timeout=RENEWAL_GRACE_SECONDS)
        await self._http.aclose()

    def owns(self, url: str) -> bool:
        """Whether an address that the Hub names is on its own origin."""
        with suppress(httpx.InvalidURL):
            return httpx.URL(url).join("/") == httpx.URL(self.url).join("/")
        return False

    async def discover(self) -> None:
        origin = httpx.URL(self.url).join("/")
        try:
            found = await self.request(_Discovery, "GET", str(origin.join(wire.DISCOVERY)))
        except Refused as refused:
            if refused.status not in (404, 410):
                raise
            self.base_url, self.capabilities = self.url + wire.BASE, []
            self.routing = Routing.plain(self.url)
            return
        for offer in found.sync.versions:
            named = (offer.base_url, found.issuer)
            if offer.version == "v1" and all(map(self.owns, named)):
                self.base_url, self.capabilities = offer.base_url.rstrip("/"), offer.capabilities
                self.routing = self._routing(found.mcp)
                return
        raise Halt(
            "paused",
            _("The Hub at {url} does not offer sync v1 at that address.").format(url=self.url),
            _("It calls itself {issuer}; connect to that if you trust it.").format(
                issuer=found.issuer
            ),
        )

    def _routing(self, advertised: object) -> Routing:
        with suppress(ValidationError):
            tools = _Tools.model_validate(advertised)
            if self.owns(tools.endpoint):
                return Routing(**tools.model_dump(exclude_none=True))
        return Routing(self.url + "/mcp", {})

    async def call(
        self,
        reply: type[R],
        route: str,
        id: str = "",
        body: Mapping[str, Any] | None = None,
        **query: str | int,
    ) -> R:
        method, path = (wire.ROUTES | wire.EXTRA_ROUTES)[route]
        headers = {"Prefer": "return=minimal"} if "brief-result" in self.capabilities else {}
        url = self.base_url + path.format(id=id)
        options: dict[str, Any] = {"json": body, "params": query}
        if "wait" in query:  # a connection that died in silence must not pass for "no news"
            options["timeout"] = int(query["wait"]) + LONG_POLL_GRACE_SECONDS
        return await self.signed(reply, method, url, headers, **options)

    async def signed(
        self, reply: type[R], method: str, url: str, headers: dict[str, str], **options: Any
    ) -> R:
        """A request with the token, which is renewed if the Hub asks."""
        while True:
            token = self.token
            headers["Authorization"] = f"Bearer {token}"
            try:
                answer = await self.request(reply, method, url, headers=headers, **options)
            except Halt as halt:
                if halt.code != "login_required" or not await self._renewed(token):
                    raise
            else:
                self.just_refreshed = False
                return answer

    async def _renewed(self, refused: str) -> bool:
        if not self.renew:
            return False
        renewal = asyncio.ensure_future(self.renew(refused))
        self._renewals.add(renewal)
        renewal.add_done_callback(self._renewals.discard)
        try:
            # Cancelling must not come between spending a refresh token and keeping the next.
            token = await asyncio.shield(renewal)
        except Halt:
            raise
        except CircleError as error:  # the token could not be kept, which may mend by itself
            raise Halt("paused", error.message, error.next) from error
        self.token = token or self.token
        return bool(token)

    async def request(self, reply: type[R], method: str, url: str, **options: Any) -> R:
        """Repeats the request unchanged while the Hub asks for a short wait."""
        for attempts_left in reversed(range(ATTEMPTS)):
            response, data = await self.exchange(method, url, options)
            wait = _retry_after(response)
            if not (attempts_left and 0 <= wait <= MAX_WAIT_SECONDS):
                break
            await self._world.sleep(wait)
        if response.status_code != 200:
            raise self.failure(response, data)
        if response.headers.get("Content-Type", "").startswith("text/event-stream"):
            data = _last_event(data)
        try:
            return reply.model_validate_json(data)
        except ValidationError:
            raise self.unreachable(_("its reply is not sync v1")) from None

    async def exchange(
        self, method: str, url: str, options: dict[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        data = bytearray()
        try:
            async with self._http.stream(method, url, **options) as response:
                async for part in response.aiter_bytes():
                    data += part
                    if len(data) > MAX_REPLY_BYTES:
                        raise self.unreachable(_("its reply is larger than 16 MiB"))
        except httpx.HTTPError as error:
            # The text of a protocol error can quote a header, and so the token.
            told = "" if isinstance(error, httpx.LocalProtocolError) else str(error).rstrip(".")
            raise self.unreachable(told or type(error).__name__) from None
        return response, bytes(data)

    def failure(self, response: httpx.Response, data: bytes) -> CircleError:
        status = response.status_code
        if status == 401:
            cause = _("The Hub does not accept this token.")
            return sign_in_again(cause, from_environment=self.from_environment)
        if response.is_redirect:
            return self.unreachable(_("it redirects elsewhere, and redirects are not followed"))
        if status == 429 or status >= 500:
            cause = _("it is busy or failing (HTTP {status})").format(status=status)
            return self.unreachable(cause, max(0, _retry_after(response)))
        try:
            return Refused(status, wire.Refusal.model_validate_json(data))
        except ValidationError:
            return Refused(status, wire.Refusal(code=f"HTTP {status}"))

    def unreachable(self, cause: str, wait: float = 0) -> Halt:
        return Halt(
            "offline",
            _("Cannot reach the Hub at {url}: {cause}.").format(url=self.url, cause=cause),
            _("Your edits are safe here. Check the address and the network, then sync again."),
            wait=wait,
        )


def sign_in_again(cause: str, *, from_environment: bool = False) -> Halt:
    next = _("`circle login` signs in again.")
    if from_environment:  # it would override the new sign-in too
        next = _("Correct CIRCLE_TOKEN, or unset it and run `circle login`.")
    return Halt("login_required", cause, next, needs_person=True)


def _last_event(stream: bytes) -> bytes:
    """The data of the last server-sent event that has any. In MCP, that is the answer."""
    for event in reversed(b"\n".join(stream.splitlines()).split(b"\n\n")):
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip():
            return data
    return b""


def _retry_after(response: httpx.Response) -> float:
    """Negative when the Hub does not ask for the request again."""
    if response.status_code not in (429, 503):
        return -1
    seconds = response.headers.get("Retry-After", "")
    return int(seconds[:9]) if seconds.isascii() and seconds.isdigit() else -1


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
