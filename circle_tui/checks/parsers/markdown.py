"""`markdown@1`: `h/<heading>/…` and `b/K[/<heading>…]`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from circle_tui.checks.parsers.blocks import Block, Blocks
from circle_tui.checks.parsers.lines import number

_ENDING = re.compile(r"(\r\n?|\n)")
_WHITE_SPACE = re.compile(r"[^\S\x1c-\x1f]+")  # Python counts four separators that Unicode does not
_ATTRIBUTES = re.compile(r"\{[ \t]*+[#.-][^{}]*+\}$")
_NUMBERED = re.compile(r"\[[0-9]++\]$")


@dataclass
class _Section:
    level: int = 0
    start: int = 0
    stop: int = 0
    blocks: list[Block] = field(default_factory=list)
    subsections: dict[str, "_Section"] = field(default_factory=dict)
    titles: Counter[str] = field(default_factory=Counter)

    def open(self, heading: Block) -> "_Section":
        title = _WHITE_SPACE.sub(" ", heading.title).strip(" ")
        title = _ATTRIBUTES.sub("", title).rstrip(" ")
        self.titles[title] += 1
        if self.titles[title] > 1 or not title or _NUMBERED.search(title):
            title += f"[{self.titles[title]}]"
        section = self.subsections[title] = _Section(heading.level, heading.start)
        return section


class Markdown:
    def __init__(self, text: str) -> None:
        self.parts = _ENDING.split(text)  # line, ending, line, ending, …
        self.root = _Section()
        lines = self.parts[::2] if self.parts[-1] else self.parts[:-1:2]
        trail = [self.root]
        for block in Blocks(lines):
            if block.level:
                while trail[-1].level >= block.level:
                    trail.pop()
                trail.append(trail[-1].open(block))
            else:
                trail[-1].blocks.append(block)
            for section in trail:
                section.stop = block.stop

    def select(self, segments: Sequence[str]) -> str | None:
        match segments:
            case ["h", *titles] if titles and (section := self._section(titles)):
                return self._text(section.start, section.stop)
            case ["b", index, *titles] if section := self._section(titles):
                if (n := number(index)) is not None and n < len(section.blocks):
                    return self._text(section.blocks[n].start, section.blocks[n].stop)
        return None

    def _section(self, titles: Sequence[str]) -> _Section | None:
        section = self.root
        for title in titles:
            if title not in section.subsections:
                return None
            section = section.subsections[title]
        return section

    def _text(self, start: int, stop: int) -> str:
        return "".join(self.parts[2 * start : 2 * stop - 1])
