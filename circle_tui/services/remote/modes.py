"""Whether the account keeps a copy on the Hub. The Hub's state is the authority.

Each switch has two steps, so that the person sees what it does before it is done: `impact`, then
`go_local`; `offer`, then `go_hub` or `resume`.
"""

from typing import Any, Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.format.canonical import Invalid
from circle_tui.i18n import _, ngettext
from circle_tui.services.home import Home
from circle_tui.services.remote import signin
from circle_tui.services.remote.asking import asking
from circle_tui.store import activity
from circle_tui.store.db import Db
from circle_tui.sync import ledger
from circle_tui.sync.http import HubClient, Refused
from circle_tui.sync.ledger import Binding, Halt

Mode = Literal["hub", "local", "purging"]

POLL_SECONDS = 2

_MOVED_ON = {"SYNC_VERSION_CONFLICT", "SYNC_EPOCH_CHANGED"}


class Standing(NamedTuple):
    """`agreed` is whether the person has said yes to uploading this home to the Hub as it is."""

    mode: Mode
    agreed: bool
    used_bytes: int
    capacity_bytes: int

    @property
    def label(self) -> str:
        return {
            "hub": _("The Hub keeps a copy"),
            "local": _("Local only"),
            "purging": _("Local only; the Hub is still erasing its copy"),
        }[self.mode]


class Impact(NamedTuple):
    """What going local-only would do. `behind`: the Hub has changes that this home lacks."""

    binding: Binding
    told: wire.Impact
    behind: bool

    @property
    def description(self) -> str:
        told, grants, shares = self.told, self.told.directory_grants, self.told.pending_shares
        erased = _("The Hub erases its copy for good, history included: {n:,} bytes.")
        folders = ngettext("{n:,} shared folder closes.", "{n:,} shared folders close.", grants)
        lapsing = ngettext(
            "{n:,} pending share lapses.", "{n:,} pending shares lapse.", shares or 0
        )
        lines = [
            _("Hub: {url}").format(url=self.binding.url),
            erased.format(n=told.personal_bytes),
            _("Every device of this account stops syncing, and keeps what it holds."),
            grants and folders.format(n=grants),
            shares and lapsing.format(n=shares),
            shares is None and _("Any pending shares lapse; the Hub does not say how many."),
            shares == grants == 0 and _("No shares lapse."),
            _("Team copies and this machine's copy are untouched.")
            if told.team_copies_preserved
            else _("This machine's copy is untouched, but the Hub does not keep team copies."),
            self.behind
            and _("The Hub has changes that this machine lacks. Sync first to keep them."),
        ]
        return "\n".join(line for line in lines if isinstance(line, str))


class Purge(NamedTuple):
    """`stage`: `confirm` (the owner must, at `url`), `purging`, or `done`."""

    stage: Literal["confirm", "purging", "done"]
    url: str | None
    binding: Binding
    request: dict[str, Any]

    @property
    def description(self) -> str:
        return {
            "confirm": _("Nothing is erased yet. Confirm within ten minutes at {url}"),
            "purging": _("The Hub is still erasing its copy."),
            "done": _("The Hub has erased its copy. This account is now local only."),
        }[self.stage].format(url=self.url)


class Offer(NamedTuple):
    """What uploading this home to the Hub, as it is in `state`, would send."""

    binding: Binding
    state: wire.State
    counts: dict[str, int]

    @property
    def description(self) -> str:
        empty = not self.state.snapshot
        upload = signin.describe(self.binding.url, self.counts, empty)
        if self.state.mode == "hub":
            return upload
        return upload + "\n" + _("Your other devices upload only after a yes of their own.")


async def current(home: Home) -> Standing:
    async with asking(home) as (binding, hub):
        state = await hub.call(wire.State, "state")
    mode: Mode = "purging" if state.status == "purging" else state.mode
    agreed = mode == "hub" and state.epoch == binding.epoch
    return Standing(mode, agreed, state.used_bytes, state.capacity_bytes)


async def impact(home: Home) -> Impact:
    async with asking(home) as (binding, hub):
        told = await _check(hub)
        state = await hub.call(wire.State, "state")
    if state.mode == "local":
        message = _("This account is local only already.")
        raise CircleError("already_local", message, _("There is nothing more to erase."))
    return Impact(binding, told, await home.store.read(_lacks, state.snapshot))


async def go_local(home: Home, impact: Impact) -> Purge:
    """Ask for the purge that the person saw and agreed to. Unless it is `done`, `wait` for it."""
    async with asking(home) as (binding, hub):
        state = await hub.call(wire.State, "state")
        # Already local, as after a lost reply: the same request then only gets a receipt.
        changed = state.mode == "hub" and await _check(hub) != impact.told
        if changed or binding.client_id != impact.binding.client_id:
            raise _stale()
        request = _request(home, state, "local", impact.told.check)
        return await _advance(home, hub, Purge("confirm", None, binding, request))


async def wait(home: Home, purge: Purge) -> Purge:
    """Until the owner has confirmed and the Hub has finished, for ten minutes at most.

    The result is `done` or still `purging`. Cancelling before the owner confirms erases nothing.
    """
    async with asking(home) as (binding, hub):
        if binding.client_id != purge.binding.client_id:
            raise _stale()
        offline = None
        for _poll in range(wire.CONFIRMATION_SECONDS // POLL_SECONDS - 1):
            if purge.stage == "done":
                break
            await home.world.sleep(POLL_SECONDS)
            try:
                purge, offline = await _advance(home, hub, purge), None
            except Halt as halt:
                if halt.code != "offline":
                    raise
                offline = halt
    if offline and purge.stage == "confirm":  # whether it was confirmed is not known
        raise offline
    if purge.stage == "confirm":
        message = _("The purge was not confirmed in time, so nothing was erased.")
        raise CircleError("not_confirmed", message, _("Ask for it again."))
    return purge


async def offer(home: Home) -> Offer:
    """For `go_hub` and `resume`. Nothing is changed or uploaded."""
    async with asking(home) as (binding, hub):
        state = await hub.call(wire.State, "state")
    if state.status == "purging":
        message = _("The Hub is still erasing its copy.")
        raise CircleError("purging", message, _("Try again when it has finished."))
    if "target" in (await home.store.read(Db.fact, "erasing") or ()):
        message = _("An erasure is unfinished, so this home still holds its text.")
        raise CircleError("erasing", message, _("Run `circle erase`, or `circle erase --cancel`."))
    return Offer(binding, state, await home.store.read(signin.count_items))


async def go_hub(home: Home, offer: Offer) -> None:
    """Have the Hub keep a copy again, once the person has agreed. The next sync uploads it."""
    if offer.state.mode == "local":
        async with asking(home) as (binding, hub):
            if binding.client_id != offer.binding.client_id:
                raise _stale()
            # With the same id, a second try after a lost reply gets the first one's answer.
            id = f"{binding.client_id}-{offer.state.epoch}"
            request = _request(home, offer.state, "hub", None) | {"operation_id": id}
            offer = offer._replace(state=await _switch(hub, request))
    await resume(home, offer)


async def resume(home: Home, offer: Offer) -> None:
    """Let a home that a new epoch paused sync again, once the person has agreed."""
    await expect(home, offer)
    await home.store.write(agree, offer, home.world.now())


async def expect(home: Home, offer: Offer) -> None:
    """Refuses unless the Hub is in the epoch that was offered, and keeps a copy."""
    async with asking(home) as (_binding, hub):
        state = await hub.call(wire.State, "state")
    if state.epoch != offer.state.epoch or state.mode != offer.state.mode:
        raise _stale()
    if state.mode == "local":
        message = _("This account is local only.")
        raise CircleError("local_only", message, _("Run `circle sync mode hub` to change that."))


async def _advance(home: Home, hub: HubClient, purge: Purge) -> Purge:
    """Send the request unless the Hub has taken it, and go by the state that follows."""
    unanswered = None
    if purge.stage == "confirm":
        try:
            await _switch(hub, purge.request)
        except Refused as refused:
            if not refused.refusal.confirmation:
                raise
            return purge._replace(url=_own_page(hub, refused.refusal.confirmation.url))
        except Halt as halt:
            unanswered = halt
    state = await hub.call(wire.State, "state")
    if not (halt_now := ledger.local_only(state.mode, state.status)):
        message = _("Another device has switched the account back to the Hub.")
        raise unanswered or CircleError("stale", message, _("Look again at how it stands."))
    await home.store.write(_stop, purge.binding, halt_now)
    if state.status == "purging":
        return purge._replace(stage="purging", url=None)
    await home.store.write(activity.record, home.world.now(), "sync", _("Went local only"))
    return purge._replace(stage="done", url=None)


async def _check(hub: HubClient) -> wire.Impact:
    return await hub.call(wire.Impact, "modeCheck", body={"mode": "local"})


def _request(home: Home, state: wire.State, mode: wire.Mode, check: str | None) -> dict[str, Any]:
    return {
        "epoch": state.epoch,
        "operation_id": home.world.new_id(),
        "mode": mode,
        "expected_state": state.state_version,
        "check": check,
        "confirm_purge": mode == "local",
    }


async def _switch(hub: HubClient, request: dict[str, Any]) -> wire.State:
    try:
        result = await hub.call(wire.Result, "mode", body=request)
    except Refused as refused:
        if refused.code in _MOVED_ON:
            raise _stale() from None
        raise
    if result.receipt.request != wire.request_hash("mode", None, request):
        raise Invalid(_("the Hub's receipt is for another request"))
    return result.state


def _own_page(hub: HubClient, url: str) -> str:
    """The person will type a password there, so it must be the Hub's own page."""
    if hub.owns(url):
        return url
    raise CircleError(
        "foreign_page",
        _("Nothing was erased: the Hub wants it confirmed at an address that is not its own."),
        _("Ask the Hub's admin to check the address that it is served at."),
    )


def _lacks(db: Db, snapshot: str | None) -> bool:
    not_taken = db.value("SELECT 1 FROM set_aside WHERE heads IS NULL")
    return bool(not_taken) or snapshot not in (None, db.fact("snapshot"))


def _stop(db: Db, binding: Binding, halt: Halt) -> None:
    if (bound := ledger.binding(db)) and bound.client_id == binding.client_id:
        ledger.suspend(db, halt)


def agree(db: Db, offer: Offer, now: float) -> None:
    bound, epoch = ledger.binding(db), offer.state.epoch
    if not bound or bound.client_id != offer.binding.client_id:
        raise _stale()
    if bound.epoch != epoch:
        ledger.bind(db, bound._replace(epoch=epoch))
        activity.record(db, now, "sync", _("Agreed to upload to the Hub again"))


def _stale() -> CircleError:
    message = _("Nothing was done: the Hub has changed since you looked.")
    return CircleError("stale", message, _("Look at it again."))
