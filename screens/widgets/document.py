"""A note's text as blocks for the reader."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.syntax import Syntax
from rich.text import Text

from circle_tui.checks import front_matter
from circle_tui.checks.text import MARKDOWN, printable
from circle_tui.screens.widgets.reader import Block, block
from circle_tui.screens.words import plain

# A block ends at the first blank line past the one size, and anywhere past the other.
ENOUGH_CHARACTERS = 600
MOST_CHARACTERS = 6000
# In a longer text a heading too waits for the first size: a block takes more room than its words.
LONG_TEXT = 1_000_000

_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_PIECE = re.compile(rf"(?s).{{1,{MOST_CHARACTERS}}}(?:\n|\Z)|.{{{MOST_CHARACTERS}}}")
_LINE = re.compile(rf"[^\n]{{0,{MOST_CHARACTERS}}}\n|[^\n]{{1,{MOST_CHARACTERS}}}")


def blocks(text: str, media_type: str = MARKDOWN) -> list[Block]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if media_type != MARKDOWN:
        return list(_plain_blocks(text))
    end = front_matter.read(text).end
    head = [block(plain(text[:end].strip("-. \n") + "\n", "muted"))] if end else []
    return head + list(_markdown_blocks(text[end:], text.count("\n", 0, end) + 1))


def _plain_blocks(text: str) -> Iterator[Block]:
    line = 1
    for piece in _PIECE.findall(text):
        lines = piece.count("\n")
        yield Block(partial(plain, piece.removesuffix("\n")), max(lines, 1), line)
        line += lines


def _markdown_blocks(text: str, line: int) -> Iterator[Block]:
    held: list[str] = []
    size, fence, opener, blank = 0, "", "", False
    least = ENOUGH_CHARACTERS if len(text) > LONG_TEXT else 0
    for n, row in enumerate((found[0] for found in _LINE.finditer(text)), line):
        starts_anew = not fence and (
            row.startswith("#") or (blank and size > ENOUGH_CHARACTERS and not row[0].isspace())
        )
        if (starts_anew and blank and size > max(len(held), least)) or size > MOST_CHARACTERS:
            yield Block(partial(_rendered, "".join(held)), len(held), line)
            held, size, line = [opener] if fence else [], 0, n
        held.append(row)
        size, blank = size + len(row), row.isspace()
        if row[0] in " `~" and (marks := _FENCE.match(row)):
            if not fence:
                fence, opener = marks[1], row
            elif marks[1].startswith(fence):
                fence = ""
    yield Block(partial(_rendered, "".join(held)), len(held), line)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "default"
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Padding(Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True), (0, 2))


class _Markdown(Markdown):
    elements: ClassVar[dict[str, Any]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }


@cache
def _parser() -> MarkdownIt:
    # With HTML on, `<placeholder>` and whole blocks of a note would silently not be shown.
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _rendered(source: str) -> RenderableType:
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = _parser().parse(printable(source))
    for token in markdown.parsed:
        for child in token.children or ():
            child.content = printable(child.content)  # `&#27;` has become a real escape by now
    return Group(markdown, Text())
