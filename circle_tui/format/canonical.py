"""Canonical bytes: RFC 8785 JSON of normalised text, and the strict JSON reader."""

import hashlib
import json
import re
import unicodedata
from itertools import groupby
from typing import Any, NoReturn

import rfc8785

from circle_tui.errors import CircleError
from circle_tui.i18n import _

MAX_DEPTH = 64
SAFE_INTEGER = 2**53 - 1
_LONG_RUN = re.compile(r"[^\x00-\u02ff\w]{64,}")


class Invalid(CircleError):
    """Data that breaks the format. The message names the rule, never the content."""

    def __init__(self, rule: str, code: str = "SYNC_OBJECT_INVALID") -> None:
        super().__init__(code, _("The data is not valid: {rule}.").format(rule=rule))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def normal_text(text: str) -> str:
    # The format drops one U+FEFF, but a second would then fail on receipt, so all go.
    text = text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > 1000 and not text.isascii():
        text = _LONG_RUN.sub(_in_order, text)
    return unicodedata.normalize("NFC", text)


def _in_order(run: re.Match[str]) -> str:
    """Python sorts a run of combining marks in quadratic time, so a long one comes to it sorted."""
    apart = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(apart, lambda character: unicodedata.combining(character) > 0)
    return "".join(
        "".join(sorted(group, key=unicodedata.combining)) for _are_marks, group in groups
    )


def normalise(value: Any, depth: int = 0) -> Any:
    """`value` with every string and member name in normal form."""
    if depth > MAX_DEPTH:
        raise Invalid(_("it is nested deeper than {limit} levels").format(limit=MAX_DEPTH))
    if isinstance(value, str):
        return normal_text(value)
    if isinstance(value, list):
        return [normalise(member, depth + 1) for member in value]
    if isinstance(value, dict):
        return _unique([(normal_text(name), normalise(v, depth + 1)) for name, v in value.items()])
    if isinstance(value, int) and abs(value) > SAFE_INTEGER:
        return float(str(value))  # JSON numbers are doubles; through `str`, overflow is infinity
    return value


def jcs(value: Any) -> bytes:
    """Plain RFC 8785 bytes, with no normalising."""
    try:
        return _ENCODER.encode(value).encode() if _is_plain(value) else rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, UnicodeError):
        raise Invalid(_("it holds a number or character that JSON cannot carry")) from None


def parse(data: bytes) -> Any:
    """JSON read strictly: UTF-8 with no byte-order mark, no repeated names, no NaN."""
    try:
        return _DECODER.decode(data.decode())
    except (ValueError, RecursionError):
        raise Invalid(_("it is not strict UTF-8 JSON")) from None


def _is_plain(value: Any) -> bool:
    """Whether Python's own, far faster encoder agrees: it differs on numbers and name order."""
    pending = [value]
    for each in pending:
        kind = type(each)
        if kind is str:
            continue
        if kind is list:
            pending += each
        elif kind is dict and all(type(name) is str and name.isascii() for name in each):
            pending += each.values()
        elif not (each is None or (kind in (int, bool) and abs(each) <= SAFE_INTEGER)):
            return False
    return True


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(members)
    if len(unique) != len(members):
        raise Invalid(_("two members have the same name"))
    return unique


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)
