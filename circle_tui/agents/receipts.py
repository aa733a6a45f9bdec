"""The receipt that ends a member's reply: it alone routes a discussion, and is never shown.

Its tag holds a `mark` that only that member is told, so a receipt quoted from the task, a file or
another member is ordinary text.
"""

import json
import re
from typing import Any, Literal, NamedTuple

Status = Literal["completed", "continue", "blocked", "needs-human"]
_NEEDS = {
    "completed": ["reason", "deliverable"],
    "continue": [],
    "blocked": ["reason"],
    "needs-human": ["question"],
}
_FENCE = re.compile(r"(?:\A|\r?\n)```\w*\Z")
_TAIL = 200


class Receipt(NamedTuple):
    status: Status
    reason: str = ""
    deliverable: str = ""
    question: str = ""
    next: tuple[str, ...] = ()
    owner: str = ""


def tags(mark: str) -> tuple[str, str]:
    return f"<receipt-{mark}>", f"</receipt-{mark}>"


def split(reply: str, mark: str) -> tuple[str, Receipt | None]:
    """What is shown of a whole reply, and its receipt if a valid one ends it.

    Only the receipt and the one line break before it are taken out.
    """
    opening, closing = tags(mark)
    text, *rest = reply.split(opening)
    receipt, settled = None, []
    for part in rest:
        settled.append(text[:-_TAIL])  # so that many receipts do not each go over all the text
        text = text[-_TAIL:]
        body, closed, after = part.partition(closing)
        text = _less_line_break(text)
        if after.strip() == "```" and _FENCE.search(text):  # models like to fence it
            text, after = _FENCE.sub("", text), ""
        ends = not after.strip()
        receipt = _parsed(body) if closed and ends else None
        text += "" if ends else after
    return "".join(settled) + text, receipt


def so_far(reply: str, mark: str) -> str:
    """What is shown of a reply that is still arriving: nothing that may yet become a receipt."""
    opening = tags(mark)[0]
    begun = next((n for n in range(len(opening) - 1, 0, -1) if reply.endswith(opening[:n])), 0)
    text = split(reply[: len(reply) - begun], mark)[0]
    return text if opening in reply else _less_line_break(text).removesuffix("\r")


def _less_line_break(text: str) -> str:
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def _parsed(body: str) -> Receipt | None:
    try:
        given: Any = json.loads(body, strict=False)
        status = given["status"].lower().replace("_", "-")
        texts = {name: given.get(name) for name in ("reason", "deliverable", "question", "owner")}
        # An answer that is itself JSON often comes unquoted.
        if not isinstance(texts["deliverable"], str | None):
            texts["deliverable"] = json.dumps(texts["deliverable"], ensure_ascii=False)
        texts = {name: text or "" for name, text in texts.items()}
        names = given.get("next") or []
        names = [names] if isinstance(names, str) else names
        "".join([*texts.values(), *names]).encode()  # all of it is text that can be stored
        if all(texts[name].strip() for name in _NEEDS[status]):
            return Receipt(status, next=tuple(names), **texts)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return None
