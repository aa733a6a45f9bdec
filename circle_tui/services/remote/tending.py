"""Planning what keeps the team's knowledge alive: edits, withdrawals, disputes and rulings."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.remote import team
from circle_tui.services.remote.acts import Act, quoted, refuse_credentials
from circle_tui.services.remote.team import Dispute, Entry, Remote
from circle_tui.services.review.telling import differences

OUTCOMES = {
    "both_stand": _("They all stand"),
    "superseded": _("One is superseded"),
    "unresolved": _("It stays unresolved"),
}


async def check_holder(home: Home, held: Remote) -> None:
    """The Hub's own refusal would only say "not found". Admins tend a departed one's memory."""
    if not (held.memory and held.memory.space == "team"):
        _team_entry(held)
    now = await team.standing(home)
    holder = (held.memory or _team_entry(held)).owner.id
    departed = held.memory and holder not in (member.id for member in now.members)
    if holder and holder != now.me.id and not (departed and now.me.role == "admin"):
        message = _("Only its holder, {name}, can change or withdraw it.").format(name=held.owner)
        raise CircleError("not_holder", message, _("Any member can open a dispute."))


async def check_admin(home: Home) -> None:
    if (await team.standing(home)).me.role != "admin":
        raise CircleError("not_admin", _("Only an admin rules, or sends a policy."))


def edit(
    held: Remote,
    *,
    statement: str | None = None,
    scope: str | None = None,
    confidence: str | None = None,
) -> Act:
    """At the version of `held`. With nothing changed, it confirms that the entry still holds."""
    entry = _team_entry(held)
    refuse_credentials(statement, scope)
    changed = team.terms(None, None if confidence == entry.confidence else confidence)
    if scope is not None and scope != (entry.scope or ""):
        changed["scope"] = scope
    lines = quoted(entry.statement)
    if statement is not None and statement.strip() != entry.statement.strip():
        changed["statement"] = statement.strip()
        lines = list(differences(entry.statement, statement.strip()))
    lines += team.told_terms(changed) if changed else [_("Nothing changes; it still holds.")]
    question = _("Change it for the whole team?") if changed else _("Confirm it?")
    call = {"entry_change": at_version(entry) | changed}
    return Act(held.title, question, lines, _("Saved for the team."), [call])


def withdraw(held: Remote) -> Act:
    if memory := held.memory:
        call = {"memory_withdraw": {"document": memory.document, "version": memory.version}}
    else:
        call = {"entry_withdraw": at_version(_team_entry(held))}
    lines = [*quoted(held.title), _("The team no longer gets it. Your own copy stays.")]
    return Act(held.title, _("Withdraw it from the team?"), lines, _("Withdrawn."), [call])


def dispute(over: Sequence[Remote], reason: str) -> Act:
    entries = {entry.id: entry for entry in map(_team_entry, over)}
    if len(entries) < 2 or not reason.strip():
        raise CircleError("usage", _("A dispute needs two or more team entries, and a reason."))
    refuse_credentials(reason)
    lines = [*listed(list(entries.values())), "", _("Your reason:"), *quoted(reason)]
    lines += ["", _("It blocks nothing. Every member sees it, until an admin rules.")]
    call = {"dispute": {"entries": list(entries), "reason": reason.strip()}}
    return Act(reason, _("Open a dispute?"), lines, _("The dispute is open."), [call])


def ruling(on: Dispute, outcome: str, superseded: str | None = None, note: str = "") -> Act:
    """On the entries at the versions in `on`. `superseded` is one's id or address."""
    refuse_credentials(note)
    call: dict[str, Any] = {"dispute": on.id, "outcome": outcome}
    call["versions"] = {entry.id: entry.version for entry in on.entries}
    lines = [*told_dispute(on), "", _("Your ruling: {outcome}").format(outcome=OUTCOMES[outcome])]
    if outcome == "superseded":
        losers = [entry for entry in on.entries if superseded in (entry.id, f"hub:{entry.id}")]
        if not losers:
            raise CircleError("usage", _("That entry is not in this dispute."))
        call["superseded"] = losers[0].id
        lines += quoted(losers[0].statement)
    if note:
        call["note"] = note
        lines += [_("Your note:"), *quoted(note)]
    lines.append(_("It goes to the inbox of each holder."))
    return Act(on.reason, _("Rule so?"), lines, _("The ruling is made."), [{"ruling": call}])


def policy(home: Home, text: str, folder: str = "/", suggests: str | None = None) -> Act:
    refuse_credentials(text, folder)
    call = {"text": text, "path": team.wire_path(folder), "client_key": home.world.new_id()}
    goes = _("This goes to the inbox of everyone who holds an entry under {path}:")
    lines = [goes.format(path=unquote(call["path"])), *quoted(text)]
    if suggests:
        call["suggests"] = suggests
        lines.append(_("It suggests that they {verb} those entries.").format(verb=suggests))
    return Act(text, _("Send the policy?"), lines, _("The policy is sent."), [{"policy": call}])


async def find_dispute(home: Home, id: str) -> Dispute:
    for found in await team.disputes(home):
        if found.id == id:
            return found
    message = _("No such dispute is open.")
    raise CircleError("not_found", message, _("`circle team disputes` lists them."))


def told_dispute(told: Dispute) -> list[str]:
    lines = [_("{name} disputes these:").format(name=told.by.name), *listed(told.entries)]
    return [*lines, _("The reason:"), *quoted(told.reason)]


def listed(entries: Sequence[Entry]) -> list[str]:
    held = _("Held by {entry.owner.name}, at version {entry.version}:")
    return [line for e in entries for line in [held.format(entry=e), *quoted(e.statement)]]


def at_version(entry: Entry) -> dict[str, Any]:
    return {"id": entry.id, "version": entry.version}


def _team_entry(held: Remote) -> Entry:
    if held.entry and held.entry.id:
        return held.entry
    how = _("To change a team memory, change your own and share it again.") if held.memory else ""
    raise CircleError("read_only", _("This works only on an entry of the team's."), how)
