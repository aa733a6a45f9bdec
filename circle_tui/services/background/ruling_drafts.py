"""One agent drafts a ruling on a team dispute, a second checks it, and the admin decides."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from circle_tui.checks.credentials.masking import masked
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.background import consulting
from circle_tui.services.background.consulting import FRAME, BadAnswer, Shape
from circle_tui.services.background.job_running import Run
from circle_tui.services.briefing.budget import Block
from circle_tui.services.home import Home
from circle_tui.services.remote import acts, team, tending
from circle_tui.services.review import proposals
from circle_tui.store.db import Db
from circle_tui.store.jobs import Job

_CASE_CHARACTERS = 48_000
_CASE = """Members of a team dispute whether the entries below can all hold. Each is given with \
the quotations that it rests on. A ruling is `both_stand` if they hold side by side, `superseded` \
if the evidence shows that one no longer holds, and otherwise `unresolved`.
"""
_DRAFT = f"""{_CASE}Draft the ruling, with a note that gives the holders its reason.

{FRAME}{{"outcome": "…", "superseded": "that entry's id" or null, "note": "…"}}

"""
_CHECK = f"""{_CASE}Another agent drafted the circle-ruling at the end. Check it against the \
evidence alone, and say what it overlooks or assumes.

{FRAME}{{"agrees": true or false, "why": "…"}}

"""


class _Draft(Shape):
    outcome: Literal["both_stand", "superseded", "unresolved"]
    superseded: str | None = None
    note: Annotated[str, Field(min_length=1, max_length=2000)]


class _Check(Shape):
    agrees: bool
    why: Annotated[str, Field(min_length=1, max_length=2000)]


async def request(home: Home, dispute: str) -> Job:
    """`dispute` is its id, or the start of that. The job has the entries as they are now."""
    consulting.agent(home)
    await tending.check_admin(home)
    found = [each for each in await team.disputes(home) if each.id.startswith(dispute.lower())]
    if len(found) != 1 or not dispute:
        message = _("That names no one open dispute.")
        raise CircleError("not_found", message, _("`circle team disputes` lists them."))
    [on] = found
    given = {"dispute": on.model_dump(mode="json"), "case": await _case(home, on)}
    key = " ".join([on.id, *(str(entry.version) for entry in on.entries)])
    title = _("Draft a ruling on “{reason}”").format(reason=acts.flat(on.reason)[:60])
    return await home.store.write(consulting.queued, home, "ruling", key, title, given)


async def work(run: Run) -> None:
    on, case = team.Dispute.model_validate(run.job.given["dispute"]), run.job.given["case"]
    ids = {f"e{n}": entry.id for n, entry in enumerate(on.entries, 1)}
    draft = _Draft(**await consulting.ask(run, "draft", _DRAFT + case, partial(_draft, ids)))
    labels = {"outcome": draft.outcome, "superseded": draft.superseded or "none"}
    prompt = _CHECK + case + Block("ruling", "", draft.note, labels).wrapped()
    check = _Check(**await consulting.ask(run, "check", prompt, _check, second=True))

    act = tending.ruling(on, draft.outcome, ids.get(draft.superseded or ""), draft.note)
    verdict = _("The checking agent agrees") if check.agrees else _("The checking agent disagrees")
    drafted = _("An agent drafted this ruling. Approving makes it yours.")
    lines = [drafted, f"{verdict}:", *acts.quoted(check.why), "", *act.lines]
    act = act._replace(title=_("Ruling on “{}”").format(acts.flat(on.reason)[:150]), lines=lines)

    def end(db: Db) -> tuple[str, Any]:
        proposal = proposals.keep_act(db, "Ruling draft", act, f"ruling {run.job.id}")
        result = {"proposals": [proposal.waiting.id], "agrees": check.agrees}
        return _("The draft waits in Review. {verdict}.").format(verdict=verdict), result

    await run.finish(end)


async def _case(home: Home, on: team.Dispute) -> str:
    blocks = [Block("dispute", "", masked(on.reason), {})]
    for n, brief in enumerate(on.entries, 1):
        entry = brief
        if brief.status != "withdrawn":
            entry = (await team.read(home, f"hub:{brief.id}")).entry or brief
        quotations = (line for ground in entry.grounds for line in acts.quoted(ground.quotation))
        text = masked("\n".join([entry.statement, "", *quotations]))
        labels = {"id": f"e{n}", "status": entry.status, "scope": entry.scope}
        labels |= {"confidence": entry.confidence, "updated": str(entry.updated_at or "")[:10]}
        if len(text) > (most := _CASE_CHARACTERS // len(on.entries)):
            text, labels["cut"] = text[:most], "true"
        blocks.append(Block("entry", "", text, {k: v for k, v in labels.items() if v}))
    return "".join(block.wrapped() for block in blocks)


def _draft(ids: dict[str, str | None], answer: str) -> dict[str, Any]:
    draft = consulting.parsed(_Draft, answer)
    if draft.superseded not in (ids if draft.outcome == "superseded" else [None]):
        raise BadAnswer(_("`superseded` is a given id for that outcome, and otherwise null"))
    return draft.model_dump() | {"note": masked(draft.note)}


def _check(answer: str) -> dict[str, Any]:
    check = consulting.parsed(_Check, answer)
    return check.model_dump() | {"why": masked(check.why)}
