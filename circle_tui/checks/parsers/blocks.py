"""The flat blocks of `markdown@1`. They never nest, so no CommonMark library gives them."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

_HTML_BLOCK_TAGS = (
    "address|article|aside|base|basefont|blockquote|body|caption|center|col|colgroup|dd|details"
    "|dialog|dir|div|dl|dt|fieldset|figcaption|figure|footer|form|frame|frameset|h[1-6]|head"
    "|header|hr|html|iframe|legend|li|link|main|menu|menuitem|nav|noframes|ol|optgroup|option|p"
    "|param|search|section|summary|table|tbody|td|tfoot|th|thead|title|tr|track|ul"
)
_RAW_TAGS = "(?:pre|script|style|textarea)"
_ATTRIBUTE = r""" ++[a-z_:][a-z0-9_.:-]*+(?: *+= *+(?:[^ "'=<>`]++|'[^']*+'|"[^"]*+"))?+"""
# How CommonMark's HTML blocks 1 to 5 open and close. Those of types 6 and 7 end at a blank.
_HTML_PAIRS = (
    (rf"<(?i:{_RAW_TAGS})(?:[ >]|$)", rf"(?i:</{_RAW_TAGS}>)"),
    ("<!--", "-->"),
    (r"<\?", r"\?>"),
    ("<![A-Za-z]", ">"),
    (r"<!\[CDATA\[", r"\]\]>"),
)


def _opening(*markers: str) -> Callable[[str], re.Match[str] | None]:
    """Matches a line that opens with one of `markers`, indented by at most three spaces."""
    return re.compile(f" {{0,3}}+(?:{'|'.join(markers)})", re.ASCII).match


_ATX = r"(#{1,6}+)(?: |$)"
_FENCE = r"(`{3,}+(?=[^`]*+$)|~{3,}+)"
_BREAK = r"(?:(?:- *+){3,}+|(?:\* *+){3,}+|(?:_ *+){3,}+)$"
_ITEM = r"(?:[-+*]|[0-9]{1,9}[.)])(?: |$)"
_GRID = r"\+(?::?[-=]++:?\+)++$"
_HTML = "|".join(
    [*(start for start, _end in _HTML_PAIRS), rf"</?(?i:{_HTML_BLOCK_TAGS})(?:[ >]|/>|$)"]
)

_atx, _fence, _break, _item, _grid, _html = map(
    _opening, (_ATX, _FENCE, _BREAK, _ITEM, _GRID, _HTML)
)
_lone_tag = _opening(rf"(?i:<[a-z][a-z0-9-]*+(?:{_ATTRIBUTE})*+ *+/?>|</[a-z][a-z0-9-]*+ *+>)$")
_quote = _opening(">")
_grid_row = _opening(r"[+|]")
_rule = _opening(r"-{3,}+$", r"-{2,}+(?: ++-{2,}+)++$")
_column_rule = _opening(r"-{2,}+(?: ++-{2,}+)++$")
_pipe_rule = _opening(r"(?=.*\|)\|?+ *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|?$")
_underline = _opening("(=++|-++)$")
_ends_quote = _opening("$", _ATX, _FENCE, _BREAK, _ITEM, _HTML)
_ends_paragraph = _opening(
    "$", _ATX, _FENCE, _BREAK, ">", _GRID, _HTML, r"(?:[-+*]|0{0,8}1[.)]) ++."
)


class Block(NamedTuple):
    """Lines `start` up to `stop`, from 0. A heading has a `level` and its raw `title`."""

    start: int
    stop: int
    level: int = 0
    title: str = ""


class Blocks:
    """Each rule takes the line a block would start at, and gives where it stops or None."""

    def __init__(self, lines: list[str]) -> None:
        # With tabs expanded and ends trimmed, the markers need only know about spaces.
        self.lines = [line.expandtabs(4).rstrip(" ") for line in lines]

    def __iter__(self) -> Iterator[Block]:
        at = 0
        while (at := self._find(at, bool)) < len(self.lines):
            block = self._block(at)
            at = stop = block.stop
            while not self.lines[stop - 1]:
                stop -= 1
            yield block._replace(stop=stop)

    def _block(self, at: int) -> Block:
        if stop := self._front_matter(at) or self._fenced_code(at):
            return Block(at, stop)
        if heading := _atx(self.lines[at]):
            title = self.lines[at][heading.end(1) :]
            unclosed = title.rstrip("#")
            return Block(at, at + 1, len(heading[1]), unclosed if unclosed[-1:] == " " else title)
        stop = (
            self._grid_table(at)
            or self._multiline_table(at)
            or self._html(at)
            or (at + 1 if _break(self.lines[at]) else None)
            or self._quote(at)
            or self._list(at)
            or self._indented_code(at)
            or self._pipe_table(at)
            or self._simple_table(at)
        )
        return Block(at, stop) if stop else self._paragraph(at)

    def _front_matter(self, at: int) -> int | None:
        if at or self.lines[0] != "---" or not self._line(1):
            return None
        end = self._find(1, lambda line: line in ("---", "..."))
        return end + 1 if end < len(self.lines) else None

    def _fenced_code(self, at: int) -> int | None:
        if not (fence := _fence(self.lines[at])):
            return None
        run = fence[1]
        return self._through(
            at + 1, lambda line: _fence(line) and run in line and not line.lstrip(" ").strip(run[0])
        )

    def _grid_table(self, at: int) -> int | None:
        return self._find(at, lambda line: not _grid_row(line)) if _grid(self.lines[at]) else None

    def _multiline_table(self, at: int) -> int | None:
        if not _rule(self.lines[at]) or not self._line(at + 1):
            return None
        closers, column_rules, double_blanks = self._table_marks
        end = _next(closers, at + 2)
        return end + 1 if _next(column_rules, at) <= end < _next(double_blanks, at) else None

    @cached_property
    def _table_marks(self) -> tuple[list[int], list[int], list[int]]:
        """Listed once, since looking ahead from every rule would take quadratic time."""
        size = len(self.lines)
        before_blank = [n for n in range(size) if not self._line(n + 1)]
        return (
            [*(n for n in before_blank if _rule(self.lines[n])), size],
            [*(n for n in range(size) if _column_rule(self.lines[n])), size],
            [*(n for n in before_blank if not self.lines[n]), size],
        )

    def _html(self, at: int) -> int | None:
        line = self.lines[at]
        if not _html(line) and not _lone_tag(line):
            return None
        for start, end in _HTML_PAIRS:
            if re.match(start, line.lstrip(" ")):
                return self._through(at, re.compile(end).search)
        return self._find(at, _is_blank)

    def _quote(self, at: int) -> int | None:
        return self._find(at + 1, _ends_quote) if _quote(self.lines[at]) else None

    def _list(self, at: int) -> int | None:
        if not _item(self.lines[at]):
            return None
        indent = _indent(self.lines[at])
        for n in range(at + 1, len(self.lines)):
            line = self.lines[n]
            if not line:
                continue
            deeper = _indent(line) > indent
            if _atx(line) or _break(line) or (not deeper and (_fence(line) or _html(line))):
                return n
            if not (self.lines[n - 1] or deeper or _item(line)):
                return n
        return len(self.lines)

    def _indented_code(self, at: int) -> int | None:
        if _indent(self.lines[at]) < 4:
            return None
        return self._find(at, lambda line: line and _indent(line) < 4)

    def _pipe_table(self, at: int) -> int | None:
        if "|" not in self.lines[at] or not _pipe_rule(self._line(at + 1)):
            return None
        return self._find(at + 2, lambda line: _ends_quote(line) or _quote(line))

    def _simple_table(self, at: int) -> int | None:
        return self._find(at, _is_blank) if _column_rule(self._line(at + 1)) else None

    def _paragraph(self, at: int) -> Block:
        end = self._find(at + 1, lambda line: _underline(line) or _ends_paragraph(line))
        if underline := _underline(self._line(end)):
            return Block(at, end + 1, 1 if "=" in underline[1] else 2, " ".join(self.lines[at:end]))
        return Block(at, end)

    def _line(self, n: int) -> str:
        return self.lines[n] if n < len(self.lines) else ""

    def _find(self, start: int, matches: Callable[[str], object]) -> int:
        """The first line from `start` on that matches, or else the end."""
        size = len(self.lines)
        return next((n for n in range(start, size) if matches(self.lines[n])), size)

    def _through(self, start: int, matches: Callable[[str], object]) -> int:
        return min(self._find(start, matches) + 1, len(self.lines))


def _next(marks: list[int], start: int) -> int:
    return marks[min(bisect_left(marks, start), len(marks) - 1)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_blank(line: str) -> bool:
    return not line
