"""Selectors, paths and references: the percent-encoded strings inside a ground."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, unquote

MAX_SEGMENTS = 256
PARSER = r"[a-z][a-z0-9_.-]*@(?:0|[1-9][0-9]*)"

_HASH = "[0-9a-f]{64}"
_NUMBER = "(?:0|[1-9][0-9]*)"
_SOURCE = re.compile(rf"src:{_HASH}(?:/{PARSER}/([^:]+)(?::({_NUMBER})-({_NUMBER}))?)?")
_TREE = re.compile(rf"tree:{_HASH}/([^@]*)(?:@{_HASH})?")
_RECORD = re.compile(rf"rec:{_HASH}(?:#(?:/(?:[^~/]|~[01])*)*)?")
_ESCAPED_CATEGORIES = {"Cc", "Cf", "Zs", "Zl", "Zp"}


def join_selector(segments: Iterable[str]) -> str:
    return "/".join(_escape(segment, ":") for segment in segments)


def join_path(segments: Iterable[str]) -> str:
    return "/".join(_escape(segment, "@") for segment in segments)


def split_selector(selector: str) -> list[str] | None:
    """The decoded segments, or None when `selector` is not written the one allowed way."""
    return _split(selector, ":")


def is_reference(reference: str) -> bool:
    if source := _SOURCE.fullmatch(reference):
        selector, start, end = source.groups()
        # Compared as text, since `int` refuses very long numbers.
        in_order = start is None or (len(start), start) < (len(end), end)
        return in_order and (selector is None or split_selector(selector) is not None)
    if tree := _TREE.fullmatch(reference):
        return not tree[1] or _split(tree[1], "@") is not None
    return _RECORD.fullmatch(reference) is not None


def _escape(segment: str, reserved: str) -> str:
    return "".join(
        quote(c, safe="")
        if c in ("%", "/", reserved) or unicodedata.category(c) in _ESCAPED_CATEGORIES
        else c
        for c in segment
    )


def _split(text: str, reserved: str) -> list[str] | None:
    written = text.split("/")
    if len(written) > MAX_SEGMENTS or not all(written):
        return None
    segments = [unquote(segment) for segment in written]
    return segments if [_escape(s, reserved) for s in segments] == written else None
