"""What the store remembers about sync: the binding, what is agreed, and what still waits."""

from typing import Literal, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.store.db import Db

Trouble = Literal["offline", "login_required", "local_only", "paused"]

# How the gist starts of a proposal to do something on the Hub.
ACT = "hub:"
# Pending items, less those set aside with the heads they still have.
READY = """heads h WHERE pending AND NOT EXISTS (
    SELECT 1 FROM set_aside a WHERE a.item = h.item AND coalesce(a.heads = h.revisions, 1))"""


class Binding(NamedTuple):
    """The Hub that the person agreed to sync with.

    `credential` is a digest that tells whether a token is the one they agreed under, and
    `token_in` says where the token is kept.
    """

    url: str
    client_id: str
    device: str
    epoch: str
    credential: str
    token_in: str
    base_url: str
    capabilities: list[str]


class Halt(CircleError):
    """Why sync cannot go on. `needs_person` means that trying again unasked is no use."""

    def __init__(
        self,
        state: Trouble,
        message: str,
        next: str,
        *,
        needs_person: bool = False,
        wait: float = 0,
    ) -> None:
        super().__init__(state, message, next)
        self.needs_person = needs_person
        self.wait = wait


def binding(db: Db) -> Binding | None:
    stored = db.fact("binding")
    return Binding(**stored) if stored else None


def bind(db: Db, new: Binding | None) -> None:
    """Also takes the lease from any sync under way, which stops it."""
    if (old := binding(db)) and not (new and new.url == old.url):
        _forget_team(db)
    db.set_fact("binding", new._asdict() if new else None)
    for fact in ("lease", "problem", "last_synced", "sessions"):
        db.set_fact(fact, None)
    if new:
        start_over(db)


def _forget_team(db: Db) -> None:
    """What a Hub showed goes with it. A message that was decided stays decided."""
    db.run("DELETE FROM inbox WHERE ? || id IN (SELECT gist FROM proposals)", ACT)
    db.run("DELETE FROM proposals WHERE gist GLOB ?", ACT + "*")
    db.set_fact("routing", None)
    db.set_fact("context_refreshed", (db.fact("context_refreshed") or 0) + 1)
    db.touch()


def local_only(mode: str, status: str) -> Halt | None:
    """Why nothing may be sent to a Hub in this state, if that is so."""
    if status == "purging":
        cause = _("This account is local only, and the Hub is still erasing its copy.")
    elif mode == "local":
        cause = _("This account keeps its knowledge on its devices only, so nothing is sent.")
    else:
        return None
    return Halt("local_only", cause, _("`circle sync mode hub` syncs it again."))


def suspend(db: Db, halt: Halt) -> None:
    """Drop what was under way, and agree with no epoch until the person says yes again.

    So not even a Hub that is restored to before its purge gets an upload unasked.
    """
    if (bound := binding(db)) and bound.epoch:
        bind(db, bound._replace(epoch=""))
    db.set_fact("problem", [halt.code, halt.message, halt.next])


def start_over(db: Db) -> None:
    """Assume nothing about what the Hub holds. The next pull finds out, and nothing is lost."""
    db.run("INSERT OR IGNORE INTO once_sent SELECT id FROM objects WHERE sent AND depth")
    db.run("UPDATE objects SET sent = 0 WHERE sent")
    db.run("UPDATE heads SET pending = 1 WHERE NOT pending")
    db.run("DELETE FROM hub_pages")
    db.run("DELETE FROM set_aside")
    db.set_fact("snapshot", None)
    db.set_fact("commit", None)


def was_sent(db: Db, id: str) -> bool:
    """To any Hub, in any epoch."""
    once = db.value("SELECT 1 FROM once_sent WHERE id = ?", bytes.fromhex(id))
    return bool(once) or db.is_sent(id)


def uploads(db: Db) -> bool:
    """Whether this home is bound, and has not seen the account go local."""
    return bool((bound := binding(db)) and bound.epoch)


def owe_sync(db: Db) -> None:
    db.set_fact("sessions", db.fact("sessions") or [])


def owes_sync(db: Db) -> bool:
    """The list of open sessions is on record from when a sync is due until it has finished."""
    return db.fact("sessions") is not None


def has_work(db: Db) -> bool:
    return bool(db.value(f"SELECT 1 FROM {READY}"))
