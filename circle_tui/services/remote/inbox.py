"""Rulings, policies and advice from the Hub. Each message becomes one proposal, once."""

from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.remote.acts import Act, flat, quoted
from circle_tui.services.remote.asking import asking, unbound
from circle_tui.services.remote.tending import at_version, listed
from circle_tui.services.review import proposals
from circle_tui.store.db import Db
from circle_tui.sync import calls, ledger
from circle_tui.sync.team_replies import Inbox, Message

MAX_PAGES = 100


async def fetch(home: Home) -> int:
    """How many proposals it added. With an empty inbox, it asks once and writes nothing."""
    added = 0
    async with asking(home, discover=False) as (binding, hub):
        for _page in range(MAX_PAGES):
            inbox = await calls.get(hub, Inbox, "inbox", inbox={})
            if inbox.messages:
                # In this order, a crash in between only has the messages delivered again.
                added += await home.store.write(_keep, binding, inbox.messages)
                await calls.put(hub, {"inbox_ack": {"ids": [m.id for m in inbox.messages]}})
            if not inbox.more:
                break
    return added


def _keep(db: Db, binding: ledger.Binding, messages: tuple[Message, ...]) -> int:
    now = ledger.binding(db)
    if not now or (now.url, now.credential) != (binding.url, binding.credential):
        raise unbound()
    new = [m for m in messages if db.run("INSERT OR IGNORE INTO inbox VALUES (?)", m.id).rowcount]
    for message in new:
        author = (
            _("{name} (Hub admin)").format(name=message.by.name) if message.by else _("The Hub")
        )
        proposals.keep_act(db, author, _act(message), message.id)
    return len(new)


def _act(message: Message) -> Act:
    kind = {
        "ruling": _("A ruling"),
        "policy": _("A team policy"),
        "stale": _("Is it still true?"),
        "retire": _("Time to retire it?"),
    }.get(message.kind, _("A message"))
    call, effect, done = {
        "withdraw": (
            "entry_withdraw",
            _("Approving withdraws these from the team. Your own copies stay."),
            _("Withdrawn."),
        ),
        "confirm": (
            "entry_change",
            _("Approving tells the team that these still hold."),
            _("Confirmed."),
        ),
    }.get(
        message.suggests or "", ("", _("It asks nothing of you; approving clears it."), _("Noted."))
    )
    lines = [kind, *quoted(message.text), "", effect, *listed(message.entries)]
    follow = [{call: at_version(entry)} for entry in message.entries if call]
    return Act(f"{kind} · {flat(message.text)[:200]}", _("Follow it?"), lines, done, follow)
