"""The tools of a run. The engine works between transactions, so it keeps no writer waiting."""

import json
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from circle_tui.checks import runs as engine
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.wire import Hash
from circle_tui.hub.packs import inputs, records, shelf
from circle_tui.hub.packs.assignments import assigned
from circle_tui.hub.packs.inputs import Pieces
from circle_tui.hub.packs.records import FACTS, heading, state_of
from circle_tui.hub.packs.schema import reviewers, runs
from circle_tui.hub.packs.shelf import PackId, Row
from circle_tui.hub.refusals import Refused
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team import browsing
from circle_tui.hub.team.names import members
from circle_tui.hub.team.visits import (
    ClientKey,
    Nothing,
    Offset,
    Rejected,
    Text,
    UserId,
    Visit,
    not_found,
    reading,
    writing,
)
from circle_tui.i18n import _

ATTEMPTS = 5
LISTED_RUNS = 50

Address = Annotated[Text, Field(max_length=8192)]


class Start(Request):
    pack: PackId
    client_key: ClientKey
    inputs: dict[str, Pieces] = Field(
        max_length=20, description="Each input's name, and its `file` from upload_file."
    )
    knowledge: list[Address] = Field([], max_length=200, description="References it may read.")
    reviewers: list[UserId] = Field([], max_length=20, description="Who may read and review it.")


class Named(Request):
    run: Hash


class Page(Named):
    cursor: Offset | None = None
    report: bool = False


class Reading(Named):
    reference: Address
    cursor: Offset | None = None


class Result(Named):
    # The engine checks these two, and gives each error its path.
    items: Any = Field([], description="[{item, answer, quotes: [{address, text}]} | {item, skip}]")
    reviews: Any = Field([], description="[{item, requirement, seen, agree, note}]")
    end: bool = Field(False, description="Take no more answers.")


def list_packs(call: Call, _nothing: Nothing) -> Json:
    with reading(call) as visit:
        offered = [_offer(visit, row) for row in assigned(visit).values()]
        newest = sa.select(*FACTS).where(records.visible(visit)).order_by(runs.c.started_at.desc())
        listed = [
            heading(row)
            | row.summary
            | {"updated_at": timestamp(row.updated_at), "mine": row.space == visit.own.id}
            for row in visit.run(newest.limit(LISTED_RUNS))
        ]
    return {"packs": list(filter(None, offered)), "runs": listed}


def start(call: Call, asked: Start) -> Json:
    request = sha256(jcs(asked.model_dump()))
    with reading(call) as visit:
        id = sha256(jcs([visit.me.id, asked.client_key]))
        if row := _started(visit, id, request):
            return heading(row) | engine.brief(state_of(row))
        pack = _runnable(call, visit, asked.pack)
        if not {person.id for person in members(visit.own.connection)} >= set(asked.reviewers):
            raise not_found()
        files = shelf.files_of(visit, pack)
        given = {name: inputs.content(visit, pieces) for name, pieces in asked.inputs.items()}
        knowledge = _knowledge(visit, asked.knowledge)
        mine = runs.select().filter_by(space=visit.own.id, pack=asked.pack)
        last = visit.run(mine.order_by(runs.c.started_at.desc()).limit(1)).first()

    earlier = state_of(last) if last else None
    state = engine.start(engine.load(files), given, knowledge, earlier=earlier)
    size = _size(state)
    with writing(call) as visit:
        if not _started(visit, id, request):
            _runnable(call, visit, asked.pack)
            shelf.charge(visit, size)
            new = {"id": id, "pack": pack.pack, "version": pack.version, "digest": pack.digest}
            new |= {"request": request, "session": call.session, "started_at": visit.now}
            new |= {"turn": 0, "size": size, "frozen": state["frozen"]}
            visit.own.insert(runs, [new | records.progress(state, visit.now)])
            visit.own.insert(reviewers, ({"run": id, "member": who} for who in {*asked.reviewers}))
            visit.record("run_start", f"{id} {pack.pack} {pack.version}")
        row = records.find(visit, id)
    return heading(row) | engine.brief(state_of(row))


def page(call: Call, asked: Page) -> Json:
    with reading(call) as visit:
        row = records.find(visit, asked.run)
    if asked.report:
        return heading(row) | engine.report(state_of(row))
    items = engine.read(state_of(row), engine.ITEMS, asked.cursor or "")
    return heading(row) | dict(row.summary) | items


def resolve(call: Call, asked: Reading) -> Json:
    with reading(call) as visit:
        row = records.find(visit, asked.run)
    return engine.read(state_of(row), asked.reference, asked.cursor or "")


def submit(call: Call, asked: Result) -> Json:
    for _attempt in range(ATTEMPTS):
        with reading(call) as visit:
            row = _open_to(visit, asked)
        state, reply = _judged(state_of(row), asked, call.session)
        if state["work"] == row.work:
            return heading(row) | reply
        size = _size(state)
        with writing(call) as visit:
            changed = records.progress(state, visit.now) | {"turn": row.turn + 1}
            if row.space == visit.own.id:
                changed["size"] = size
            if call.session != row.session and changed["held_until"]:
                del changed["held_until"]  # a review must not shut the author in again
            same = runs.update().filter_by(space=row.space, id=row.id, turn=row.turn)
            if not visit.run(same.values(changed)).rowcount:
                continue  # another submission came first, so this one is judged after it
            if "size" in changed:
                shelf.charge(visit, size - row.size)
            if changed["summary"]["status"] != "open" and changed["summary"] != row.summary:
                visit.record("run_result", f"{row.id} {json.dumps(changed['summary']['counts'])}")
            return heading(row) | reply
    raise Refused("SOURCE_RETRYABLE")


def delete(call: Call, asked: Named) -> Json:
    with writing(call) as visit:
        mine = runs.delete().filter_by(space=visit.own.id, id=asked.run)
        if (size := visit.run(mine.returning(runs.c.size)).scalar()) is None:
            raise not_found()
        visit.run(reviewers.delete().filter_by(space=visit.own.id, run=asked.run))
        shelf.charge(visit, -size)
        visit.record("run_delete", asked.run)
    return {"run_delete": {"run": asked.run}}


def _offer(visit: Visit, row: Row) -> Json | None:
    try:
        workflow = engine.load(shelf.files_of(visit, row))
    except CircleError:  # its files are not what was published, so it is not Available
        return None
    return {
        "pack": row.pack,
        "version": row.version,
        "description": shelf.manifest_of(visit, row)["description"],
        "owner": {"id": row.holder, "name": row.holder_name},
        "inputs": {name: slot.model_dump() for name, slot in workflow.inputs.items()},
        "requirements": workflow.sentences(),
    }


def _started(visit: Visit, id: str, request: str) -> Row | None:
    row = visit.run(runs.select().filter_by(space=visit.own.id, id=id)).first()
    if row and row.request != request:
        raise Refused("IDEMPOTENCY_MISMATCH")
    return row


def _runnable(call: Call, visit: Visit, id: str) -> Row:
    records.refuse_if_held(call, visit.own.connection)
    if (pack := assigned(visit).get(id)) is None:
        raise not_found()
    visit.own.expect_epoch(None)
    return pack


def _knowledge(visit: Visit, references: list[str]) -> dict[str, str]:
    texts, size = {}, 0
    for reference in references:
        found = browsing.look_up(visit, reference)
        texts[reference] = found if isinstance(found, str) else found["statement"]
        if (size := size + len(texts[reference])) > engine.MOST_BYTES:
            break  # the engine refuses it as it is
    return texts


def _open_to(visit: Visit, asked: Result) -> Row:
    row = records.find(visit, asked.run)
    if row.space != visit.own.id and (asked.items or asked.end):
        message = _("Only the member who started a run answers in it, or ends it.")
        raise CircleError("REVIEW_ONLY", message, _("Send only reviews."))
    if asked.items and row.pack not in assigned(visit):
        message = _("This workflow is no longer assigned to you.")
        raise CircleError("NOT_ASSIGNED", message, _("End the run, or ask its publisher."))
    return row


def _judged(state: engine.State, asked: Result, session: str) -> tuple[engine.State, Json]:
    reply: Json = {"accepted": True}
    if asked.items or asked.reviews or not asked.end:
        submission = {"items": asked.items, "reviews": asked.reviews}
        state, reply = engine.submit(state, submission, session)
    if not reply["accepted"]:
        first = reply["errors"][0]
        raise Rejected(CircleError(first["code"], first["message"], first["fix"]), reply)
    if asked.end:
        state = engine.end(state)
        reply |= engine.summary(state)
    return state, reply


def _size(state: engine.State) -> int:
    size = len(json.dumps(state))
    if size > records.MAX_RUN_BYTES:
        message = _("The run would be too large to record.")
        raise CircleError("too_large", message, _("Split the work over several runs."))
    return size
