"""The credential scan that everything passes on its way in. It never repeats what it finds."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from circle_tui.checks.credentials.detectors import detect
from circle_tui.checks.credentials.disguises import readings, unmasked
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, note_bytes
from circle_tui.i18n import _

_ID_MEMBERS = {"item_id", "parents", "directory_id", "parent_directory", "raw_sha256", "chunks"}


class Finding(NamedTuple):
    """Which detector found a credential, and on which line, counted from 1."""

    kind: str
    line: int


def scan_text(text: str) -> Finding | None:
    for view in unmasked(text):
        if hit := detect(view):
            at, kind = hit
            return Finding(kind, view.count("\n", 0, at) + 1)
    return None


def scan_bytes(content: bytes) -> Finding | None:
    return _first(readings(content))


def scan_object(obj: Obj, load: Load | None = None) -> Finding | None:
    """With `load`, a note's joined content is scanned too: a value may span two chunks."""
    if obj.kind is Kind.BYTES:
        return scan_bytes(obj.data)
    if obj.kind in (Kind.PAGE, Kind.SNAPSHOT, Kind.DELETION):
        return None  # they hold nothing but ids
    finding = _first(_texts(obj))
    if finding is None and load is not None and obj.kind is Kind.NOTE:
        return scan_bytes(note_bytes(obj, load))
    return finding


def redacted_path(path: str) -> str:
    """`path` without the names that hold a credential."""
    if not scan_text(path):
        return path
    names = ["<credential>" if scan_text(name) else name for name in path.split("/")]
    # A value may span a slash, and then no one name shows it.
    if scan_text("/".join(names)):

        def cut(kept: int) -> str:
            return "/".join([*names[:kept], "<credential>"])

        # Bisection has itself seen that the length just below its answer is clean.
        first = bisect_left(range(len(names) - 1), True, key=lambda n: bool(scan_text(cut(n))))
        return cut(max(first - 1, 0))
    return "/".join(names)


def redacted_line(line: str, *, keep: int = 0) -> str:
    """A line that holds a credential is replaced, but for its first `keep` characters."""
    return line[:keep] + "(a line with a credential)" if scan_text(line) else line


def describe(finding: Finding) -> str:
    words = {
        "private_key": _("a private key on line {line}"),
        "bearer_credential": _("an access token on line {line}"),
        "basic_credential": _("a user name with its password on line {line}"),
        "jwt": _("a JSON Web Token on line {line}"),
        "password_assignment": _("a password or secret key on line {line}"),
        "cloud_key": _("a key to an online service on line {line}"),
    }
    return words[finding.kind].format(line=finding.line)


def refusal(finding: Finding) -> CircleError:
    return CircleError(
        "credential",
        _("Nothing was saved: it holds {what}.").format(what=describe(finding)),
        _("Replace the value with a placeholder, such as <token>."),
    )


def _first(texts: Iterable[str]) -> Finding | None:
    return next(filter(None, map(scan_text, texts)), None)


def _texts(revision: Obj) -> Iterator[str]:
    members = {name: value for name, value in revision.body.items() if name not in _ID_MEMBERS}
    for ground in members.pop("grounds", ()):
        yield from (ground[name] for name in ("parser", "selector", "reference") if name in ground)
    pending: list[Any] = list(members.values())
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += [*value, *value.values()]
    # A member's name labels its value, which shows only when the two are read together.
    if content := members.get("content"):
        yield json.dumps([content["data"], content["applicability"]], ensure_ascii=False)
