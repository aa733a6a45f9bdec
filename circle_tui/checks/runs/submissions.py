"""Whether a submission may be judged at all. One error refuses it whole."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from circle_tui.checks import credentials, passages
from circle_tui.checks.runs import judging, values
from circle_tui.checks.runs.definition import Workflow
from circle_tui.checks.runs.pinned import State, text_at
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _

MOST_ERRORS = 50
_MOST_BYTES = 2 * MIB
_SHOWN = 300


class Error(NamedTuple):
    path: str
    code: str
    message: str
    fix: str


class Quotation(values.Shape):
    address: str
    text: str


class Handling(values.Shape):
    item: str | int
    answer: Any = None
    skip: str = ""
    quotes: list[Quotation] = Field(default=[], max_length=100)


class Review(values.Shape):
    item: str | int | None = None
    requirement: str
    seen: str
    agree: bool
    note: str = Field(default="", max_length=4000)


class Submission(values.Shape):
    items: list[Handling] = Field(default=[])
    reviews: list[Review] = Field(default=[])


def shaped(raw: Any) -> Submission | list[Error]:
    """The submission with its text in normal form, or what is wrong with its shape."""
    try:
        values.check_depth(raw)
        written = json.dumps(raw, ensure_ascii=False, allow_nan=False)
        size = len(written.encode())
    except (ValueError, TypeError) as error:
        return [Error("$", "bad_shape", str(error), _("Send plain JSON."))]
    if size > _MOST_BYTES:
        message = _("It is over {n} MiB.").format(n=_MOST_BYTES // MIB)
        return [Error("$", "too_large", message, _("Send fewer items at a time."))]
    texts = "\n".join(leaf for _at, leaf in values.leaves(raw) if isinstance(leaf, str))
    if credentials.scan_text(written) or credentials.scan_text(texts):
        return [Error("$", "credential", _("It holds a credential."), _("Leave the value out."))]
    try:
        return Submission.model_validate(_normal(raw))
    except ValidationError as error:
        fix = _(
            "An item is {item, answer, quotes: [{address, text}]} or {item, skip};"
            " a review is {item, requirement, seen, agree, note}."
        )
        return [Error(values.located(e["loc"]), "bad_shape", e["msg"], fix) for e in error.errors()]


def _normal(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _normal(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_normal(member) for member in value]
    return values.normal(value) if isinstance(value, str) else value


def version(handling: Handling) -> str:
    quotes = sorted({(quote.address, quote.text) for quote in handling.quotes})
    return values.digest([handling.answer, handling.skip, quotes])[:16]


def errors(workflow: Workflow, state: State, sent: Submission, session: str) -> Iterator[Error]:
    if not sent.items and not sent.reviews:
        yield Error("$", "bad_shape", _("It is empty."), _("Send items or reviews."))
    standings = judging.standings(workflow, state["work"])
    closed = judging.status(state["work"], standings) != "open"
    seen = set()
    for index, handling in enumerate(sent.items):
        at, item = f"$.items[{index}]", str(handling.item)
        if item not in standings:
            yield _no_item(at, state)
            continue
        if item in seen:
            yield Error(f"{at}.item", "duplicate_item", _("It comes twice."), _("Send it once."))
        seen.add(item)
        if version(handling) != state["work"]["items"][item]["version"]:
            if closed:
                yield Error(at, "run_ended", _("The run has ended."), _("Start another run."))
            elif standings[item] == "rejected":
                message = _("The item is rejected for good.")
                yield Error(at, "item_rejected", message, _("Leave it out."))
        yield from handling_errors(workflow, state, handling, at)
    for index, review in enumerate(sent.reviews):
        at = f"$.reviews[{index}]"
        if sent.items or session in state["work"]["authors"]:
            message = _("A review from a session that answers in this run is not independent.")
            yield Error(at, "not_independent", message, _("Leave it to another session."))
        else:
            yield from _review_errors(workflow, state, review, at)


def handling_errors(workflow: Workflow, state: State, sent: Handling, at: str) -> Iterator[Error]:
    if (sent.answer is None) == (not sent.skip) or sent.skip.isspace():
        message = _("An item has either an answer or a reason to skip it.")
        yield Error(at, "bad_shape", message, _("Give one of answer and skip."))
    elif not sent.skip:
        for error in workflow.answers.iter_errors(sent.answer):
            path = values.located(error.instance_path, f"{at}.answer")
            fix = _("Follow pack:slots.schema.json.")
            yield Error(path, "bad_shape", error.message[-_SHOWN:], fix)
    for index, quote in enumerate(sent.quotes):
        path, source = f"{at}.quotes[{index}]", text_at(state, quote.address)
        if source is None:
            fix = _("Cite item:{item}, or another address that the run lists.")
            message = _("The address is not part of this run.")
            yield Error(f"{path}.address", "outside_run", message, fix.format(item=sent.item))
        elif not quote.text.strip() or quote.text not in source:
            message = _("It is not in {address}, word for word.").format(address=quote.address)
            yield Error(f"{path}.text", "quotation_not_found", message, _copy(quote.text, source))


def _copy(wrong: str, source: str) -> str:
    if (
        len(source) < 100_000
        and len(wrong) <= _SHOWN
        and (near := passages.nearest(passages.Passage(wrong, (1, 1)), source))
    ):
        return _("Copy it exactly. The nearest text is: {text}").format(text=near.text[:_SHOWN])
    return _("Read the address again, and copy it exactly.")


def _review_errors(workflow: Workflow, state: State, review: Review, at: str) -> Iterator[Error]:
    work, per = state["work"], "run" if review.item is None else "item"
    record = work["whole"] if review.item is None else work["items"].get(str(review.item))
    wanted = [r.id for r in judging.requirements(workflow, per) if r.review]
    if record is None:
        yield _no_item(at, state)
    elif review.requirement not in wanted:
        message = _("No requirement of that name takes a review here.")
        fix = _("These do: {names}.").format(names=", ".join(wanted) or "-")
        yield Error(f"{at}.requirement", "unknown_requirement", message, fix)
    elif record["found"] is None or review.seen != record["version"]:
        message = _("That is not the version of the present answer.")
        yield Error(f"{at}.seen", "stale_review", message, _("Read the items again."))
    elif not review.agree and not review.note.strip():
        message = _("A disagreement needs its reason.")
        yield Error(f"{at}.note", "bad_shape", message, _("Say what is wrong."))


def _no_item(at: str, state: State) -> Error:
    fix = _("The items are 1 to {n}.").format(n=len(state["frozen"]["items"]))
    return Error(f"{at}.item", "unknown_item", _("The run has no such item."), fix)
