"""What a run freezes at its start, and the addresses of it."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from circle_tui.checks import credentials, text
from circle_tui.checks.runs import values
from circle_tui.checks.runs.definition import Workflow, from_texts
from circle_tui.errors import CircleError
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _

State = dict[str, Any]

MOST_BYTES = 8 * MIB
MOST_ITEMS = 5_000
_TITLE = 80


def freeze(
    workflow: Workflow, inputs: Mapping[str, bytes | str], knowledge: Mapping[str, str]
) -> dict[str, Any]:
    takes = _("Its inputs are: {names}.").format(names=", ".join(workflow.inputs))
    if inputs.keys() - workflow.inputs.keys():
        raise CircleError("input_unknown", _("The workflow has no input of that name."), takes)
    for name, slot in workflow.inputs.items():
        if slot.required and name not in inputs:
            message = _("The input {name} is missing.").format(name=name)
            raise CircleError("input_missing", message, takes)
    if sum(map(len, [*inputs.values(), *knowledge.values()])) > MOST_BYTES:
        message = _("The inputs and knowledge are over {n} MiB.").format(n=MOST_BYTES // MIB)
        raise CircleError("too_large", message, _("Split them over several runs."))
    given = {name: _text(name, content) for name, content in inputs.items()}
    texts = {address: values.normal(content) for address, content in knowledge.items()}
    texts |= {f"input:{name}": content for name, content in given.items()}
    items = _items(workflow, given[workflow.subject.input])
    return {"digest": workflow.digest, "pack": dict(workflow.texts), "texts": texts, "items": items}


def workflow_of(state: State) -> Workflow:
    return from_texts(state["frozen"]["pack"], state["frozen"]["digest"])


def text_at(state: State, address: str) -> str | None:
    frozen = state["frozen"]
    scheme, _colon, name = address.partition(":")
    if scheme == "item":
        return frozen["items"][name]["text"] if name in frozen["items"] else None
    found: str | None = (
        frozen["pack"].get(name) if scheme == "pack" else frozen["texts"].get(address)
    )
    return found


def _text(name: str, content: bytes | str) -> str:
    if isinstance(content, bytes):
        if (read := text.read(content)) is None:
            raise _unreadable(name, _("it is not text"))
        content = read
    if found := credentials.scan_text(content):
        message = _("The input {name} holds {what}.")
        what = credentials.describe(found)
        raise CircleError("credential", message.format(name=name, what=what), _("Take it out."))
    return values.normal(content)


def _items(workflow: Workflow, subject: str) -> dict[str, dict[str, str]]:
    name = workflow.subject.input
    try:
        pieces = list(islice(workflow.subject.pieces(subject), MOST_ITEMS + 1))
        "".join(part for piece in pieces for part in piece).encode()  # JSON can spell half a pair
    except ValueError as error:
        raise _unreadable(name, str(error)) from None
    if not pieces:
        raise _unreadable(name, _("it has no items"))
    if len(pieces) > MOST_ITEMS:
        raise _unreadable(name, _("it has more than {n} items").format(n=MOST_ITEMS))
    return {
        str(number): {
            "title": " ".join(piece.title.split())[:_TITLE],
            "where": piece.where,
            "text": values.normal(piece.text),
        }
        for number, piece in enumerate(pieces, 1)
    }


def _unreadable(name: str, cause: str) -> CircleError:
    message = _("The input {name} cannot be used: {cause}.").format(name=name, cause=cause)
    return CircleError("input_invalid", message, _("Correct it, and start again."))
