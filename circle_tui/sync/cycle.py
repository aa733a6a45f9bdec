"""One sync: pull, repair and push until this home and the Hub agree."""

from contextlib import suppress
from functools import partial

from circle_tui.errors import CircleError
from circle_tui.format import wire
from circle_tui.format.canonical import Invalid
from circle_tui.i18n import _
from circle_tui.store import activity
from circle_tui.store.db import Db
from circle_tui.store.file import Store
from circle_tui.sync import ledger, oauth, routing, tokens
from circle_tui.sync.adopt import adopt
from circle_tui.sync.download import Download
from circle_tui.sync.http import HubClient, Refused, sign_in_again
from circle_tui.sync.lease import Lease, LeaseLost
from circle_tui.sync.ledger import Binding, Halt
from circle_tui.sync.push import Push, Rewritten
from circle_tui.sync.session import Progress, Session
from circle_tui.sync.world import World

MAX_ROUNDS = 30
MAX_PAUSE_SECONDS = 5

# The Hub moved on meanwhile: another round reads its state anew.
_OVERTAKEN = {
    "SYNC_VERSION_CONFLICT",
    "SYNC_SESSION_EXPIRED",
    "SYNC_EPOCH_CHANGED",
    "SYNC_MODE_LOCAL",
}


async def client_for(
    store: Store, keeper: tokens.Tokens, binding: Binding, world: World
) -> HubClient:
    credential = await keeper.load(binding)
    if credential is None or not tokens.well_formed(credential.token):
        halt = (
            sign_in_again(_("CIRCLE_TOKEN does not hold a token."), from_environment=True)
            if credential
            else sign_in_again(_("No token for the Hub was found; the keyring may be locked."))
        )
        await note_outcome(store, binding, halt)
        raise halt
    hub = HubClient(binding.url, credential.token, world)
    hub.identity, hub.from_environment = credential.identity, bool(keeper.override())
    hub.renew = partial(oauth.renew, hub, keeper, binding) if credential.refresh else None
    hub.base_url, hub.capabilities = binding.base_url, binding.capabilities
    hub.routing = await store.read(routing.last_heard, binding.url)
    return hub


async def note_outcome(store: Store, binding: Binding, halt: Halt | None) -> None:
    """Let every process see why sync stopped, or that it no longer does."""
    problem = halt and [halt.code, halt.message, halt.next]

    def note(db: Db) -> None:
        if ledger.binding(db) == binding:
            db.set_fact("problem", problem)
            if halt and halt.code == "local_only":
                ledger.suspend(db, halt)

    if await store.read(Db.fact, "problem") != problem:
        await store.write(note)


class Cycle:
    """`sent` and `received` count items."""

    def __init__(
        self, store: Store, binding: Binding, hub: HubClient, world: World, progress: Progress
    ) -> None:
        self.sent = self.received = 0
        self._store = store
        self._binding = binding
        self._hub = hub
        self._world = world
        self._progress = progress
        self._lease = Lease(store, world)

    async def run(self, *, retry_refused: bool = False) -> wire.State:
        """Returns the Hub's state once both agree, and raises `Halt` if they cannot."""
        try:
            state = await self._settle(retry_refused)
        except (Halt, Refused, Invalid) as error:
            halt = error if isinstance(error, Halt) else _paused(error)
            await note_outcome(self._store, self._binding, halt)
            raise halt from None
        await note_outcome(self._store, self._binding, None)
        return state

    async def _settle(self, retry_refused: bool) -> wire.State:
        for round in range(MAX_ROUNDS):
            # With nothing to do, this is the only request, and nothing is written.
            if state := await self._agreed(retry_refused):
                return state
            began = self._world.now()
            try:
                async with self._lease.held() as waited:
                    # The process that we waited for has probably done it all.
                    state = await self._agreed(retry_refused) if waited else None
                    return state or await self._exchange()
            except (Rewritten, LeaseLost):
                if await self._store.read(ledger.binding) != self._binding:
                    raise LeaseLost from None
            except Refused as refused:
                if refused.code == "SYNC_OBJECT_MISSING" and round == 0:
                    await self._store.write(ledger.start_over)
                # A session that is gone was closed by another process, or lost in a restore.
                elif refused.code not in _OVERTAKEN and (refused.status != 404 or round > 2):
                    raise
                # Devices that keep overtaking each other need to fall out of step. A pause much
                # shorter than a round, as on a busy Hub, would not do that.
                took = max(0.05, self._world.now() - began)
                longest = min(took * round, MAX_PAUSE_SECONDS)
                await self._world.sleep(self._world.chance.uniform(0, longest))
        raise Halt("offline", _("The Hub kept changing during this sync."), _("Sync again."))

    async def _agreed(self, retry_refused: bool) -> wire.State | None:
        state = self._checked(await self._hub.call(wire.State, "state"))
        return None if await self._store.read(_differs, state, retry_refused) else state

    async def _exchange(self) -> wire.State:
        if await self._store.read(ledger.binding) != self._binding:
            raise LeaseLost
        await self._hub.discover()
        if self._hub.routing != await self._store.read(routing.last_heard, self._binding.url):
            await self._lease.write(routing.remember, self._binding.url, self._hub.routing)
        await self._recover_commit()
        session = await self._open()
        snapshot = session.state.snapshot
        if snapshot and snapshot != await self._store.read(Db.fact, "snapshot"):
            download = Download(session)
            await download.run(snapshot)
            self.received += await session.write(
                adopt, snapshot, self._world.now(), download.refused
            )
            if download.met_erased:  # later versions of it were staged on the way
                await self._store.scrub()
        push = Push(session)
        try:
            await push.run()
        finally:
            self.sent += push.sent
        await self._close(session)
        return session.state

    async def _recover_commit(self) -> None:
        """After a lost reply, the receipt says whether that commit happened."""
        if commit := await self._lease.read(Db.fact, "commit"):
            try:
                id, epoch = commit["operation_id"], commit["epoch"]
                await self._hub.call(wire.Result, "operation", id, epoch=epoch)
                await self._lease.write(adopt, commit["snapshot"], self._world.now(), {})
            except Refused as refused:
                if refused.status != 404:
                    raise

    async def _open(self) -> Session:
        binding, hub = self._binding, self._hub
        base = await self._store.read(Db.fact, "snapshot")
        body = {
            "client_id": binding.client_id,
            "epoch": binding.epoch,
            "known_state": None,
            "base_snapshot": base,
        }
        try:
            opened = await hub.call(wire.Session, "session", body=body)
        except Refused as refused:
            if refused.status != 404:
                raise
            # It does not know this client or base: it was restored, or is another account.
            if hub.identity != binding.credential:
                raise _ask_first(_("This token is for another account.")) from None
            await self._lease.write(ledger.start_over)
            await register(hub, binding.client_id, binding.device)
            opened = await hub.call(wire.Session, "session", body=body | {"base_snapshot": None})
        self._checked(opened.state)
        await self._lease.write(_remember_session, opened.session_id)
        return Session(hub, opened, self._lease, self._world, self._show)

    def _show(self, direction: str, done: int, known: int) -> None:
        self._lease.transfer = direction, done, known
        self._progress(direction, done, known)

    async def _close(self, session: Session) -> None:
        """Sessions of interrupted syncs stayed open until now, to keep what they had uploaded."""
        for id in await session.read(Db.fact, "sessions") or ():
            with suppress(Refused, Halt):  # one that stays open expires by itself
                await self._hub.call(wire.Reply, "abort", id, session.operation())
        await session.write(_finish, self._world.now(), self.sent, self.received)

    def _checked(self, state: wire.State) -> wire.State:
        if halt := ledger.local_only(state.mode, state.status):
            raise halt
        if state.epoch != self._binding.epoch:
            next = _("Nothing here was changed. `circle sync mode hub` shows how to go on.")
            cause = _("The Hub's copy was erased and begun anew.")
            raise Halt("paused", cause, next, needs_person=True)
        return state


async def register(hub: HubClient, client_id: str, device: str) -> None:
    await hub.call(wire.Reply, "client", body={"client_id": client_id, "name": device})


def _differs(db: Db, state: wire.State, retry_refused: bool) -> bool:
    retrying = retry_refused and db.value("SELECT 1 FROM set_aside WHERE heads IS NOT NULL")
    unfinished = ledger.owes_sync(db)
    return bool(
        state.snapshot != db.fact("snapshot") or ledger.has_work(db) or retrying or unfinished
    )


def _remember_session(db: Db, id: str) -> None:
    db.set_fact("sessions", [*(db.fact("sessions") or ())[-MAX_ROUNDS:], id])


def _finish(db: Db, now: float, sent: int, received: int) -> None:
    db.set_fact("sessions", None)
    db.set_fact("commit", None)
    db.set_fact("last_synced", now)
    if sent or received:
        told = _("Sent {sent:,}, received {received:,}").format(sent=sent, received=received)
        activity.record(db, now, "sync", told)


def _ask_first(cause: str) -> Halt:
    next = _("Nothing here was changed. Connect again if this home should be uploaded to it.")
    return Halt("paused", cause, next, needs_person=True)


def _paused(error: CircleError) -> Halt:
    return Halt(
        "paused", error.message, _("Nothing here was lost. Sync again, or ask the Hub's admin.")
    )
