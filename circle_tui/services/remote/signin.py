"""Signing in to a Hub, through the browser or with a token, and binding a home to it.

Each way in ends in an `Offer`, and stores nothing. Unless the offer `resumes`, show its
description and ask; then `connect` or `decline`.

The HTTP client is imported only by what uses it, so that asking for the status stays quick.
"""

import asyncio
import os
import socket
import sys
import threading
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.services.home import Home
from circle_tui.store.db import Db
from circle_tui.sync import ledger, routing
from circle_tui.sync.ledger import Binding
from circle_tui.sync.tokens import Credential, well_formed

if TYPE_CHECKING:
    from circle_tui.sync.http import HubClient
    from circle_tui.sync.loopback import Loopback
    from circle_tui.sync.oauth import Authorization

WAIT_SECONDS = 900


class Offer(NamedTuple):
    """A Hub that answered to a credential, and what connecting to it would upload.

    When signing in `again`, one for the account that the home syncs with `resumes`, unasked.
    `in_step` is whether the Hub is as this home's last sync left it.
    """

    binding: Binding
    credential: Credential
    counts: dict[str, int]
    hub_is_empty: bool
    again: bool
    resumes: bool
    in_step: bool
    routing: routing.Routing

    @property
    def description(self) -> str:
        told = describe(self.binding.url, self.counts, self.hub_is_empty, self.credential.account)
        doubt = _("The Hub does not know this home under that account. It may be another account.")
        return f"{doubt}\n{told}" if self.again and not self.resumes else told


def describe(url: str, counts: dict[str, int], hub_is_empty: bool, account: str = "") -> str:
    """What an upload would send, and where."""
    held = [
        words.format(n=counts[kind])
        for kind, words in [
            ("note", ngettext("{n:,} note", "{n:,} notes", counts.get("note", 0))),
            ("entry", ngettext("{n:,} entry", "{n:,} entries", counts.get("entry", 0))),
            (
                "memory",
                ngettext("{n:,} memory", "{n:,} memories", counts.get("memory", 0)),
            ),
        ]
        if kind in counts
    ]
    lines = [
        _("Hub: {url}").format(url=url),
        account and _("Account: {name}").format(name=account),
        _("This home will be uploaded, with its history and trash: {what}.").format(
            what=", ".join(held)
        )
        if held
        else _("All that this home comes to hold will be uploaded."),
        _("The account is empty so far.")
        if hub_is_empty
        else _("What the account already holds will be joined with it; nothing is removed."),
    ]
    return "\n".join(filter(None, lines))


class SignIn:
    """A sign-in under way. The person goes to `address`; `close` it however it ends."""

    def __init__(
        self,
        home: Home,
        url: str,
        device: str,
        before: Binding | None,
        loopback: "Loopback",
        asked: "Authorization",
    ) -> None:
        self.address = asked.address
        self._loopback = loopback
        self._offer = asyncio.create_task(self._finish(home, url, device, before, asked))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    def open_browser(self) -> bool:
        """False where there is none that the person would see, as over SSH."""
        import subprocess

        has = os.environ.get
        desktop = sys.platform in ("darwin", "win32") or has("DISPLAY") or has("WAYLAND_DISPLAY")
        if not (has("BROWSER") or (desktop and not has("SSH_CONNECTION"))):
            return False
        # In a process of its own, so that a browser neither blocks us nor writes on the terminal.
        opener = subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", self.address],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=opener.wait, daemon=True).start()
        return True

    async def wait(self) -> Offer:
        """Until the browser comes back, or its address is pasted. It can be cancelled safely."""
        return await asyncio.shield(self._offer)

    async def paste(self, text: str) -> Offer:
        """For a browser on another machine. After `bad_paste` the sign-in still waits."""
        if self._loopback.take("".join(text.split()).strip("'\"<>")) is None:
            raise CircleError(
                "bad_paste",
                _("That is not the address that this sign-in ended at."),
                _(
                    "After Allow, copy the browser's whole address. It starts with http://127.0.0.1."
                ),
            )
        return await self.wait()

    async def close(self) -> None:
        self._loopback.close()
        self._offer.cancel()
        await asyncio.gather(self._offer, return_exceptions=True)

    async def _finish(
        self, home: Home, url: str, device: str, before: Binding | None, asked: "Authorization"
    ) -> Offer:
        from circle_tui.sync import oauth

        try:
            answer = await asyncio.wait_for(self._loopback.answer, WAIT_SECONDS)
        except TimeoutError:
            message = _("The sign-in was not finished in time.")
            raise CircleError("sign_in_failed", message, _("Start signing in again.")) from None
        async with aclosing(_client(home, url)) as hub:
            credential = await oauth.redeem(hub, asked, answer)
        return await _offer(home, credential, device, before)


async def begin(home: Home, url: str, device: str | None = None) -> SignIn:
    """Refuses with the code `no_oauth` when the Hub has only tokens; `probe` takes one."""
    from circle_tui.sync.http import hub_url

    return await _begin(home, hub_url(url), _device(device), None)


async def begin_again(home: Home) -> SignIn:
    """At the bound Hub. After `no_oauth`, `probe_again` takes a token."""
    before = await _bound(home)
    return await _begin(home, before.url, before.device, before)


async def probe(home: Home, url: str, token: str, device: str | None = None) -> Offer:
    """Check the address and the token."""
    from circle_tui.sync.http import hub_url

    return await _offer(home, _typed(hub_url(url), token), _device(device), None)


async def probe_again(home: Home, token: str) -> Offer:
    before = await _bound(home)
    return await _offer(home, _typed(before.url, token), before.device, before)


async def connect(home: Home, offer: Offer) -> str:
    """Bind the home, once the person has agreed to the offer. Returns a notice, or nothing."""
    keeper, new = home.tokens, offer.binding
    async with keeper.locked():
        before = await home.store.read(ledger.binding)
        if offer.resumes and not (before and before.client_id == new.client_id):
            message = _("This home was disconnected during the sign-in.")
            raise CircleError("unbound", message, _("Run `circle connect URL`."))
        replaced = before and await keeper.stored(before)
        if before and not offer.resumes:
            # First, so that no sync for the old account picks up the new credential.
            await home.store.write(ledger.bind, None)
            home.team_copy.unlink(missing_ok=True)
        kept_in = await keeper.save(new.client_id, offer.credential)
        if offer.resumes:
            await home.store.write(_resume, new._replace(token_in=kept_in), offer.in_step)
        else:
            await home.store.write(ledger.bind, new._replace(token_in=kept_in))
        await home.store.write(routing.remember, new.url, offer.routing)
        # The file is the home's; an entry of the keyring is one binding's.
        same_place = offer.resumes or kept_in == "file"
        if before and not (same_place and before.token_in == kept_in):
            await keeper.forget(before)
    if replaced and replaced.token != offer.credential.token:
        await _revoke(home, replaced)
    if kept_in != "environment" and keeper.override():
        return _("CIRCLE_TOKEN is set, and is used instead of this sign-in until you unset it.")
    return {
        "keyring": "",
        "file": _("There is no keyring, so the token is in {path}, which only you can read."),
        "environment": _("The token was not stored: it is taken from CIRCLE_TOKEN each time."),
    }[kept_in].format(path=keeper.file)


async def decline(home: Home, offer: Offer) -> None:
    """Give back a sign-in that will not be used."""
    await _revoke(home, offer.credential)


async def disconnect(home: Home) -> str:
    """Stops any sync, and revokes and forgets the sign-in. Returns a notice, or nothing.

    An admin's token is only forgotten, since other homes may use it. Both copies stay as they are.
    """
    binding = await home.store.read(ledger.binding)
    if not binding:
        return ""
    await home.store.write(ledger.bind, None)
    home.team_copy.unlink(missing_ok=True)
    async with home.tokens.locked():
        credential = await home.tokens.stored(binding)
        await home.tokens.forget(binding)
    if credential and credential.issuer and not await _revoke(home, credential):
        return _("The sign-in is forgotten here, but the Hub did not revoke it. Its admin can.")
    return ""


async def _begin(home: Home, url: str, device: str, before: Binding | None) -> SignIn:
    from circle_tui.sync import oauth
    from circle_tui.sync.loopback import Loopback

    loopback = Loopback()
    redirect_uri = await loopback.listen()
    try:
        async with aclosing(_client(home, url)) as hub:
            label = f"Circle on {device}"
            asked = await oauth.authorize(hub, redirect_uri, label)
    except BaseException:
        loopback.close()
        raise
    loopback.state = asked.state
    return SignIn(home, url, device, before, loopback, asked)


async def _offer(home: Home, credential: Credential, device: str, before: Binding | None) -> Offer:
    from circle_tui.format import wire
    from circle_tui.sync.http import Refused

    async with aclosing(_client(home, credential.hub, credential.token)) as hub:
        try:
            await hub.discover()
            state = await hub.call(wire.State, "state")
        except Refused:
            message = _("No Hub answers at {url}.").format(url=hub.url)
            raise CircleError("no_hub", message, _("Check the address.")) from None
        except ledger.Halt as halt:
            if halt.code != "login_required":
                raise
            next = _("Check that it is for this Hub, or ask its admin for a new one.")
            raise CircleError(halt.code, halt.message, next) from None
        resumes = before is not None and (
            credential.identity == before.credential or await _knows(home, hub, before)
        )
    client_id = before.client_id if before and resumes else home.world.new_id()
    binding = Binding(
        *(hub.url, client_id, device, state.epoch, credential.identity, ""),
        *(hub.base_url, hub.capabilities),
    )
    counts = await home.store.read(count_items)
    agreed = before and (before.epoch, await home.store.read(Db.fact, "snapshot"))
    in_step = agreed == (state.epoch, state.snapshot)
    again = before is not None
    empty = not state.snapshot
    return Offer(binding, credential, counts, empty, again, resumes, in_step, hub.routing)


async def _knows(home: Home, hub: "HubClient", binding: Binding) -> bool:
    """Sync v1 names no account, but only a client's own account can open a session for it."""
    from circle_tui.format import wire
    from circle_tui.sync.http import Refused

    ours = {"client_id": binding.client_id, "epoch": binding.epoch}
    try:
        body = ours | {"known_state": None, "base_snapshot": None}
        session = await hub.call(wire.Session, "session", body=body)
    except Refused:
        return False
    with suppress(CircleError):  # one that stays open expires by itself
        operation = {"epoch": binding.epoch, "operation_id": home.world.new_id()}
        await hub.call(wire.Reply, "abort", session.session_id, operation)
    return True


async def _revoke(home: Home, credential: Credential) -> bool:
    if not credential.issuer:
        return False
    from circle_tui.sync import oauth

    async with aclosing(_client(home, credential.hub)) as hub:
        return await oauth.revoke(hub, credential)


async def _bound(home: Home) -> Binding:
    if binding := await home.store.read(ledger.binding):
        return binding
    raise CircleError("unbound", _("No Hub is connected."), _("Run `circle connect URL`."))


def _resume(db: Db, new: Binding, in_step: bool) -> None:
    """Keeps all that is agreed with the Hub. With the problem gone, a paused worker goes on."""
    if bound := ledger.binding(db):
        resumed = bound._replace(credential=new.credential, token_in=new.token_in)
        db.set_fact("binding", resumed._asdict())
        db.set_fact("problem", None)
        if not in_step:
            ledger.owe_sync(db)


def count_items(db: Db) -> dict[str, int]:
    return dict(db.run("SELECT kind, count(*) FROM items WHERE +live GROUP BY kind"))


def _client(home: Home, url: str, token: str = "") -> "HubClient":
    from circle_tui.sync.http import HubClient

    return HubClient(url, token, home.world)


def _device(name: str | None) -> str:
    return (name or socket.gethostname()).strip()[:50] or "circle"


def _typed(url: str, token: str) -> Credential:
    token = token.strip()
    if not well_formed(token):
        raise CircleError(
            "bad_token",
            _("That is not a token."),
            _("Give just the one line that `circle hub user add` printed."),
        )
    return Credential.of_token(url, token)
