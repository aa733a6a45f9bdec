"""How a run's subject splits into items. Each splitter raises ValueError with the cause."""

import csv
import io
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from circle_tui.checks import front_matter
from circle_tui.checks.parsers.blocks import Block, Blocks
from circle_tui.checks.runs import values
from circle_tui.i18n import _


class Piece(NamedTuple):
    title: str
    where: str
    text: str


class Subject(values.Shape):
    input: str
    split: Literal["heading", "line", "csv", "json"]
    level: int = Field(default=6, ge=1, le=6)
    path: values.JsonPath = "$[*]"

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        for option, split in (("level", "heading"), ("path", "json")):
            if option in self.model_fields_set and self.split != split:
                raise ValueError(_("{0} goes only with the split {1}").format(option, split))
        return self

    def pieces(self, text: str) -> Iterator[Piece]:
        match self.split:
            case "heading":
                return _sections(text, self.level)
            case "line":
                return _lines(text)
            case "csv":
                return _rows(text)
            case "json":
                return _members(text, self.path)


def _line(index: int) -> str:
    return f"line {index + 1}"


def _sections(text: str, level: int) -> Iterator[Piece]:
    end = front_matter.read(text).end
    lines = ("\n" * text.count("\n", 0, end) + text[end:]).split("\n")

    def section(head: Block, stop: int | None) -> Piece:
        body = "\n".join(lines[head.start : stop]).rstrip()
        return Piece(head.title if head.level else lines[head.start], _line(head.start), body)

    head, alone = None, True
    for block in Blocks(lines):  # one at a time, since the caller stops at too many
        opens = head is None or 0 < block.level <= level
        # A heading that only introduces deeper ones has nothing to judge.
        if opens and head and not (alone and 0 < head.level < block.level):
            yield section(head, block.start)
        head, alone = block if opens else head, opens
    if head:
        yield section(head, None)


def _lines(text: str) -> Iterator[Piece]:
    for index, line in enumerate(text.split("\n")):
        if line := line.strip():
            yield Piece(line, _line(index), line)


def _rows(text: str) -> Iterator[Piece]:
    hint, _end, rest = text.partition("\n")
    if len(hint) == 5 and hint.startswith("sep="):  # as spreadsheets write it
        text, marks = "\n" + rest, hint[4]
    else:
        marks = ",;\t"
    names: list[str] = []
    start = 0
    try:
        header = text.lstrip().partition("\n")[0]
        mark = max(marks, key=lambda mark: len(next(csv.reader([header], delimiter=mark))))
        reader = csv.reader(io.StringIO(text), delimiter=mark, strict=True, skipinitialspace=True)
        for row in reader:
            cells, where, start = [cell.strip() for cell in row], _line(start), reader.line_num
            if not any(cells):
                continue
            if not names:
                names = cells
                continue
            if any(cell and not name for name, cell in zip_longest(names, cells)):
                cause = _(
                    "{where} has a cell in a column with no name; the first row must name all"
                )
                raise ValueError(cause.format(where=where))
            pairs = zip_longest(names, cells, fillvalue="")
            body = "\n".join(f"{name}: {cell}".rstrip() for name, cell in pairs if name)
            yield Piece(next(filter(None, cells)), where, body)
    except csv.Error as error:
        raise ValueError(f"{_line(start)}: {error}") from None


def _members(text: str, path: str) -> Iterator[Piece]:
    for where, value in values.select(values.parse(text), path):
        if value is None:
            raise ValueError(_("there is nothing at {where}").format(where=where))
        # Not JSON again: a quotation should not have to spell out escapes.
        leaves = [(at.lstrip("."), values.as_text(leaf)) for at, leaf in values.leaves(value, "")]
        body = "\n".join(f"{at}: {leaf}" if at else leaf for at, leaf in leaves)
        yield Piece(leaves[0][1], where, body)
