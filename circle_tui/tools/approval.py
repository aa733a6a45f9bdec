"""Asking the person about a proposal, in the agent's own program where that can ask."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Elicit, Resolve
from pydantic import BaseModel, Field

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge.addresses import address
from circle_tui.services.review import proposals
from circle_tui.services.review.proposals import Proposal
from circle_tui.services.review.telling import proposal_text, verdict
from circle_tui.tools.plumbing import Call

# A client may cut a long message, and the person must see all that they agree to.
MOST_ASKED = 4000


class Decision(BaseModel):
    # A client that accepts every form as it comes thus decides nothing.
    decision: Literal["later", "save", "reject"] = Field(
        default="later", title=_("Save it to Circle?")
    )


Answer = ElicitationResult[Decision]


def asking(
    propose: Callable[..., Awaitable[Proposal | None]],
) -> Callable[..., Awaitable[Elicit[Decision] | Decision]]:
    async def ask(
        call: Call, proposal: Annotated[Proposal | None, Resolve(propose)]
    ) -> Elicit[Decision] | Decision:
        text = proposal_text(proposal) if proposal and _shows_forms(call) else ""
        return Elicit(text, Decision) if 0 < len(text) <= MOST_ASKED else Decision()

    return ask


async def outcome(home: Home, proposal: Proposal | None, answer: Answer) -> dict[str, Any]:
    if proposal is None:
        return {"status": "applied", "note": _("Circle already holds this; nothing was added.")}
    decision = answer.data.decision if answer.action == "accept" else answer.action
    note = _("It waits for the user's review in Circle.")
    if decision in ("reject", "decline"):
        await proposals.reject(home, proposal.waiting.id)
        return {"status": "rejected"}
    if decision == "save":
        try:
            if proposal.act:
                return {"status": "applied", "note": await proposals.approve_act(home, proposal)}
            item = await proposals.approve(home, proposal)
            return {"status": "applied", "item": item.json() | {"address": address(item)}}
        except CircleError as refusal:
            if refusal.code == "not_found":
                raise
            note = f"{refusal if proposal.act else refusal.message} {note}"
    unverified = [verdict(ground) for ground in proposal.grounds if ground.reason]
    return {"status": "pending", "note": " ".join([note, *unverified])}


def _shows_forms(call: Call) -> bool:
    offered = call.client_capabilities.elicitation if call.client_capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)
