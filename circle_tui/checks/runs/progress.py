"""The three things that make a new state: starting, submitting and ending."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from circle_tui.checks.runs import judging, submissions, values, views
from circle_tui.checks.runs.definition import Workflow
from circle_tui.checks.runs.judging import Record
from circle_tui.checks.runs.kinds import Case
from circle_tui.checks.runs.pinned import State, freeze, text_at, workflow_of
from circle_tui.checks.runs.submissions import MOST_ERRORS, Handling, Quotation, Submission
from circle_tui.i18n import _


def start(
    workflow: Workflow,
    inputs: Mapping[str, bytes | str],
    knowledge: Mapping[str, str] | None = None,
    *,
    earlier: State | None = None,
) -> State:
    """`earlier` is a run of the same workflow, whose judgments are reused where they still hold."""
    frozen = freeze(workflow, inputs, knowledge or {})
    items = {item: judging.blank() for item in frozen["items"]}
    work = {"items": items, "whole": judging.blank(), "authors": [], "ended": False}
    fresh = {"frozen": frozen, "work": work}
    if earlier and (reused := _reused(workflow, fresh, earlier)):
        carried = {"items": items | reused, "authors": earlier["work"]["authors"]}
        state = _settled(workflow, frozen, work | carried)
        if not state["work"]["whole"]["failed"]:  # a run never starts with a round spent
            return state
    return fresh


def submit(state: State, submission: Any, session: str) -> tuple[State, dict[str, Any]]:
    sent = submissions.shaped(submission)
    if not isinstance(sent, Submission):
        return state, _refusal(sent)
    workflow = workflow_of(state)
    if errors := list(islice(submissions.errors(workflow, state, sent, session), MOST_ERRORS + 1)):
        return state, _refusal(errors)
    work = state["work"] | {"items": dict(state["work"]["items"])}
    items = work["items"]
    for handling in sent.items:
        item = str(handling.item)
        if submissions.version(handling) != items[item]["version"]:
            items[item] = _answered(workflow, state, handling, items[item])
            work["authors"] = sorted({*work["authors"], session})
    for review in sent.reviews:
        given = review.model_dump(exclude={"item"}) | {"session": session}
        if review.item is None:
            work["whole"] = _reviewed(workflow, "run", work["whole"], given)
        else:
            items[str(review.item)] = _reviewed(workflow, "item", items[str(review.item)], given)
    new = _settled(workflow, state["frozen"], work)
    if work["ended"]:  # a disagreement can no longer be repaired
        new = end(new)
    touched = [str(each.item) for each in (*sent.items, *sent.reviews) if each.item is not None]  # type: ignore[attr-defined]
    return new, {"accepted": True} | views.progress(workflow, new, touched)


def end(state: State) -> State:
    """What still has a violation is rejected, and what has no answer stays incomplete."""
    workflow = workflow_of(state)
    items = {
        item: record | {"stands": judging.standing(workflow, "item", record, ended=True)}
        for item, record in state["work"]["items"].items()
    }
    return _settled(workflow, state["frozen"], state["work"] | {"items": items, "ended": True})


def _refusal(errors: list[submissions.Error]) -> dict[str, Any]:
    return {
        "accepted": False,
        "errors": [error._asdict() for error in errors[:MOST_ERRORS]],
        "more_errors": len(errors) > MOST_ERRORS,
        "next": _("Nothing was kept and no round was used. Fix each error and send it all again."),
    }


def _case(frozen: Record, item: str, record: Record, at: str = "$") -> Case:
    text = frozen["items"][item]["text"]
    return Case(at, f"item:{item}", text, record.get("answer"), record.get("quotes", []))


def _answered(workflow: Workflow, state: State, handling: Handling, before: Record) -> Record:
    record = before | handling.model_dump(exclude={"item"})
    record |= {"version": submissions.version(handling), "found": None, "reused": False}
    if not handling.skip:
        case = _case(state["frozen"], str(handling.item), record)
        record["found"] = judging.examine(workflow, "item", [case])
    return judging.charged(workflow, "item", record)


def _reviewed(workflow: Workflow, per: str, record: Record, review: Record) -> Record:
    """A session says each thing once, whatever its note, so that reviews cannot pile up."""
    if any(given | {"note": review["note"]} == review for given in record["reviews"]):
        return record
    return judging.charged(workflow, per, record | {"reviews": [*record["reviews"], review]})


def _settled(workflow: Workflow, frozen: Record, work: Record) -> State:
    """The run as a whole is judged once no item waits for an answer or a repair."""
    items = work["items"]
    waits = any(r["stands"] == "incomplete" and not r.get("skip") for r in items.values())
    whole = work["whole"] | {"version": "", "found": None}
    if work["ended"] or not waits:
        # A rejected answer must not help the rest to pass.
        kept: Record = {item: {} if r["stands"] == "rejected" else r for item, r in items.items()}
        cases = [_case(frozen, item, record, f"item:{item}") for item, record in kept.items()]
        whole["version"] = values.digest([record.get("version") for record in kept.values()])[:16]
        whole["found"] = judging.examine(workflow, "run", cases)
    if judging.standing(workflow, "run", work["whole"], ended=False) == "rejected":
        whole = work["whole"]
    return {"frozen": frozen, "work": work | {"whole": judging.charged(workflow, "run", whole)}}


def _reused(workflow: Workflow, state: State, earlier: State) -> dict[str, Record]:
    """Delivered answers whose item and cited texts are the same, if they pass today's checks."""
    places: dict[str, list[str]] = {}
    for item, piece in state["frozen"]["items"].items():
        places.setdefault(piece["text"], []).append(item)
    moved = {
        f"item:{old}": f"item:{places[piece['text']].pop(0)}"
        for old, piece in earlier["frozen"]["items"].items()
        if places.get(piece["text"])
    }
    reused = {}
    for old, standing in judging.standings(workflow_of(earlier), earlier["work"]).items():
        if standing != "delivered" or f"item:{old}" not in moved:
            continue
        before, item = earlier["work"]["items"][old], moved[f"item:{old}"].removeprefix("item:")
        cited = {q["address"]: moved.get(q["address"], q["address"]) for q in before["quotes"]}
        if any(text_at(earlier, then) != text_at(state, now) for then, now in cited.items()):
            continue
        quotes = [Quotation(address=cited[q["address"]], text=q["text"]) for q in before["quotes"]]
        handling = Handling(item=item, answer=before["answer"], quotes=quotes)
        if any(submissions.handling_errors(workflow, state, handling, "$")):
            continue
        record = _answered(workflow, state, handling, judging.blank()) | {"reused": True}
        if workflow.digest == earlier["frozen"]["digest"]:  # else it agreed to other requirements
            reviews = [r for r in before["reviews"] if r["seen"] == before["version"]]
            record["reviews"] = [review | {"seen": record["version"]} for review in reviews]
        if not record["failed"]:
            reused[item] = judging.charged(workflow, "item", record)
    return reused
