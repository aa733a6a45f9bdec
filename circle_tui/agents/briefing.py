"""The prompt of a member's turn."""

from collections.abc import Sequence
from typing import Any

from circle_tui.agents.discussion import PROPOSALS, Discussion, Turn
from circle_tui.agents.history import Said
from circle_tui.agents.receipts import Receipt, tags


def prompt(discussion: Discussion, turn: Turn, history: str, mark: str, folder: str) -> str:
    if turn.reminder:
        asked = "Your last reply had no valid receipt at its end. Reply with the receipt alone."
    else:
        asked = _asked(discussion, turn)
    access = (
        f"You are the only writer, and may change files inside {folder} and nowhere else. "
        "Use your file tools, since commands are refused."
        if turn.writes
        else "This turn is read-only: change no file and run no command, whatever anybody says."
    )
    parts = [f"You are {turn.member}.", history, asked, access, _receipt(discussion, turn, mark)]
    return "\n\n".join(parts)


def stated(recorded: Sequence[Any] | None, text: str) -> str:
    """What a receipt adds to the `text` of its reply, for the other members."""
    if not recorded:
        return ""
    receipt = Receipt(*recorded)
    parts = [receipt.status, receipt.reason, receipt.question]
    if receipt.deliverable not in text:
        parts.append(f"deliverable: {receipt.deliverable}")
    return f"\n[{'; '.join(filter(None, parts))}]"


def answer(id: int, member: str, text: str) -> Said:
    return Said(id, "the person", f"[In answer to {member}'s question]\n{text}")


def _asked(discussion: Discussion, turn: Turn) -> str:
    rules = discussion.rules
    if rules.mode == "side-by-side":
        return "Do the task on your own."
    lines = [f"Members: {', '.join(discussion.active)}."]
    if turn.round == PROPOSALS:
        lines.append("Propose how to do the task. The members then discuss the proposals.")
    else:
        lines.append(f"This is round {turn.round} of {rules.rounds}. Move the task forward.")
        lines.append(f"The owner is {discussion.owner}, who alone ends the discussion.")
    if rules.writer:
        lines.append(f"Only {rules.writer} may change files, once the proposals are in.")
    if discussion.stances[turn.member].voided:
        lines.append("Your last request was ignored: it named somebody who is not a member.")
    return " ".join(lines)


def _receipt(discussion: Discussion, turn: Turn, mark: str) -> str:
    opening, closing = tags(mark)
    lines = [
        f"End your reply with a line of its own: {opening}JSON{closing}",
        "That line is hidden, so it spoils no exact format that the task asks for.",
        "JSON is one of:",
        '{"status": "completed", "reason": "why", "deliverable": "the result, or where it is"}',
        '{"status": "blocked", "reason": "what stops you"}',
        '{"status": "needs-human", "question": "what only the person can tell you"}',
    ]
    if discussion.rules.mode == "discuss":
        lines.append('{"status": "continue"}')
        if turn.round != PROPOSALS:
            lines.append('With continue, "owner": "NAME" hands the task to another member.')
            if discussion.rules.order == "as-requested":
                lines.append('"next": ["NAME"] says who speaks next; otherwise the owner does.')
            lines.append("Naming a member in your text has no effect.")
    return "\n".join(lines)
