"""A run as an agent reads it, and as a person does."""

import json
from collections import Counter
from typing import Any

from circle_tui.checks.runs import judging, values
from circle_tui.checks.runs.definition import METHOD, Workflow
from circle_tui.checks.runs.judging import Record
from circle_tui.checks.runs.pinned import State, text_at, workflow_of
from circle_tui.errors import CircleError
from circle_tui.i18n import _

ITEMS = "items"
PAGE = 8_000  # characters
_LISTED = 50


def brief(state: State) -> dict[str, Any]:
    workflow, frozen = workflow_of(state), state["frozen"]
    schema = values.parse(frozen["pack"]["slots.schema.json"])
    return {
        "method": frozen["pack"][METHOD],
        "requirements": {r.id: workflow.sentence(r) for r in workflow.requirements},
        "answer_schema": json.loads(json.dumps(schema, default=float)),
        "addresses": [ITEMS, *frozen["texts"], *(f"pack:{path}" for path in frozen["pack"])],
        "page": _page(workflow, state, 0),
    } | progress(workflow, state, [])


def read(state: State, address: str = ITEMS, cursor: str = "") -> dict[str, Any]:
    """`{text, next}`, or for ITEMS `{items, next}`. `next` is the next cursor, or None."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise CircleError("bad_cursor", _("That is not a cursor."), _("Pass `next` as it came."))
    start = int(cursor or 0)
    if address == ITEMS:
        return _page(workflow_of(state), state, start)
    if (text := text_at(state, address)) is None:
        message = _("The address is not part of this run.")
        raise CircleError("outside_run", message, _("Read `items`, or an address the run lists."))
    stop = start + PAGE
    return {"address": address, "text": text[start:stop], "next": _next(stop, len(text))}


def summary(state: State) -> dict[str, Any]:
    """`status` is open, ended, or finished when every item is delivered or rejected."""
    return _summary(state, judging.standings(workflow_of(state), state["work"]))


def report(state: State) -> dict[str, Any]:
    """The summary, `items`, the requirements on the `whole` run, and the items that are `left`."""
    workflow = workflow_of(state)
    standings = judging.standings(workflow, state["work"])
    return _summary(state, standings) | {
        "requirements": {r.id: workflow.sentence(r) for r in workflow.requirements},
        "items": [_item(workflow, state, *each) for each in standings.items()],
        "whole": _results(workflow, "run", state["work"]["whole"]),
        "left": [i for i, stands in standings.items() if stands in ("incomplete", "quarantined")],
    }


def progress(workflow: Workflow, state: State, touched: list[str]) -> dict[str, Any]:
    """The summary, and what does not pass: in the items `touched`, and in the run as a whole."""
    work = state["work"]
    standings = judging.standings(workflow, work)
    unanswered = [item for item, record in work["items"].items() if not record["version"]]
    problems = [
        {"item": item, "standing": standings[item]} | result
        for item in dict.fromkeys(touched)
        for result in _problems(workflow, "item", work["items"][item])
    ]
    whole = _problems(workflow, "run", work["whole"])
    problems.sort(key=lambda problem: judging.OUTCOMES.index(problem["outcome"]))
    return _summary(state, standings) | {
        "problems": [{"seen": work["whole"]["version"]} | each for each in whole]
        + problems[:_LISTED],
        "more_problems": max(0, len(problems) - _LISTED),
        "unanswered": unanswered[:_LISTED],
        "more_unanswered": max(0, len(unanswered) - _LISTED),
    }


def _summary(state: State, standings: dict[str, str]) -> dict[str, Any]:
    tally = Counter(standings.values())
    return {
        "status": judging.status(state["work"], standings),
        "total": len(standings),
        "counts": {name: tally[name] for name in reversed(judging.STANDINGS)},
    }


def _item(workflow: Workflow, state: State, item: str, standing: str) -> dict[str, Any]:
    """The answer is named a judgment: checks can refute it, but passing does not make it true."""
    record = state["work"]["items"][item]
    results = _results(workflow, "item", record)
    outcomes = [result["outcome"] for result in results if result["required"]]
    unjudged = "incomplete" if record["found"] is None else "unchecked"
    return {
        "item": item,
        "address": f"item:{item}",
        **state["frozen"]["items"][item],
        "standing": standing,
        "outcome": min(outcomes, key=judging.OUTCOMES.index, default=unjudged),
        "version": record["version"],
        "judgment": record.get("answer"),
        "skip": record.get("skip", ""),
        "quotes": record.get("quotes", []),
        "reused": record.get("reused", False),
        "results": results,
    }


def _results(workflow: Workflow, per: str, record: Record) -> list[dict[str, Any]]:
    found = record["found"] or {}
    return [
        {
            "requirement": requirement.id,
            "required": requirement.required,
            "outcome": judging.outcome(workflow, requirement, record),
            "rounds_left": judging.rounds_left(requirement, record),
            "checks": [
                {"check": name, "blocking": workflow.checks[name].blocking} | found[name]
                for name in requirement.checks
                if name in found
            ],
            "reviews": (reviews := judging.reviews_of(requirement, record)),
            "needs_review": requirement.review and record["found"] is not None and not reviews,
        }
        for requirement in judging.requirements(workflow, per)
    ]


def _problems(workflow: Workflow, per: str, record: Record) -> list[dict[str, Any]]:
    problems = []
    for result in _results(workflow, per, record):
        checks = [check for check in result["checks"] if check["findings"]]
        if checks or result["needs_review"] or result["outcome"] == "violation":
            problems.append(result | {"checks": checks})
    return problems


def _page(workflow: Workflow, state: State, start: int) -> dict[str, Any]:
    standings = judging.standings(workflow, state["work"])
    page: list[dict[str, Any]] = []
    size = 0
    for number in range(start + 1, len(standings) + 1):
        item = str(number)
        shown = _item(workflow, state, item, standings[item])
        shown["results"] = _problems(workflow, "item", state["work"]["items"][item])
        shown |= {"text": shown["text"][:PAGE], "text_next": _next(PAGE, len(shown["text"]))}
        shown = {
            name: v for name, v in shown.items() if v or (name == "judgment" and v is not None)
        }
        size += len(json.dumps(shown, ensure_ascii=False))
        if page and size > PAGE:
            break
        page.append(shown)
    return {"items": page, "next": _next(start + len(page), len(standings))}


def _next(stop: int, length: int) -> str | None:
    return str(stop) if stop < length else None
