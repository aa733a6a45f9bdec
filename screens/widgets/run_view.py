"""A run as blocks for the reader: each item, its evidence, and what is left."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from circle_tui.i18n import _
from circle_tui.screens import words
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.services.knowledge.addresses import is_address

Members = dict[str, Any]

_WORDS = {
    "delivered": ("✓", "good", _("delivered")),
    "rejected": ("×", "bad", _("rejected")),
    "quarantined": ("?", "warn", _("quarantined")),
    "incomplete": ("○", "muted", _("incomplete")),
    "pass": ("✓", "good", _("pass")),
    "violation": ("×", "bad", _("violation")),
    "unchecked": ("?", "warn", _("unchecked")),
}
STATUSES = {"open": _("open"), "ended": _("ended"), "finished": _("finished")}


def counts(by_standing: Iterable[tuple[str, int]]) -> Text:
    return words.dotted(*(_said(standing, f"{n:,} ") for standing, n in by_standing if n))


def blocks(report: Members) -> list[Block]:
    what = f"{report['pack']} {report['version']}"
    head = words.dotted(words.line(report["label"], "bold"), what, STATUSES[report["status"]])
    found = [block(head), block(counts(report["counts"].items()))]
    if report["left"] and report["status"] == "open":
        left = _("Left: {items}. Ask your agent to join Circle's run {id}.")
        found.append(
            block(words.line(left.format(items=", ".join(report["left"]), id=report["id"])))
        )
    found += map(block, _results(report["whole"]))
    return found + [Block(partial(_item, item), 4) for item in report["items"]]


def _said(word: str, before: str = "") -> Text:
    sign, style, shown = _WORDS[word]
    return Text(f"{sign} {before}{shown}", style)


def _item(item: Members) -> RenderableType:
    title = words.line(f"{item['item']}. {item['title']}", "heading")
    lines: list[Text] = []
    if item["skip"]:
        lines.append(words.plain(_("Skipped: {why}").format(why=item["skip"])))
    elif item["judgment"] is not None:
        said = _("The agent's judgment, reused") if item["reused"] else _("The agent's judgment")
        lines += [Text(said, "muted"), *_fields(item["judgment"]), *_results(item["results"])]
    lines += [
        words.dotted(words.line(f"“{quote['text']}”", "italic"), _source(quote["address"]))
        for quote in item["quotes"]
    ]
    head = words.dotted(title, _said(item["standing"]), item["where"])
    return Group(Text(), head, Padding(Group(*lines), (0, 0, 0, 3)))


def _fields(value: Any, name: str = "") -> Iterator[Text]:
    """A line for each value of a judgment, under the name that a finding would give it."""
    if value and isinstance(value, dict):
        for member, inner in value.items():
            yield from _fields(inner, f"{name}.{member}" if name else member)
    elif value and isinstance(value, list):
        for n, inner in enumerate(value):
            yield from _fields(inner, f"{name}[{n}]")
    else:
        said = value if isinstance(value, str) else json.dumps(value)
        empty = value is None or said in ("[]", "{}")
        yield words.line(f"  {name}  ", "muted") + words.line(_("none") if empty else said)


def _source(address: str) -> str:
    return _("from pinned knowledge") if is_address(address) else address


def _results(results: list[Members]) -> Iterator[Text]:
    for result in results:
        failed = result["outcome"] == "violation" and result["required"]
        yield words.dotted(
            _said(result["outcome"]),
            words.line(result["requirement"]),
            _("not required") * (not result["required"]),
            _("rounds left: {n}").format(n=result["rounds_left"]) * failed,
            _("no review yet") * bool(result["needs_review"]),
        )
        for check in result["checks"]:
            style = "bad" if check["blocking"] else "warn"
            for finding in check["findings"]:
                where = finding["location"].removeprefix("$.")
                yield words.line(f"  {where}: {finding['message']}", style)
            if check["more"]:
                yield Text("  " + _("… and {n:,} more").format(n=check["more"]), "muted")
        for review in result["reviews"]:
            said = _("A review agrees. {0}") if review["agree"] else _("A review says: {0}")
            yield words.line("  " + said.format(review["note"]), "muted")
