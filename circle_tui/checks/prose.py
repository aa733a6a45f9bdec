"""The running text of a Markdown note, the names in it, and its ordinary links to other notes."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from circle_tui.checks import wikilinks

_CODE = re.compile(r"`[^`\n]{1,1000}+`")
_PATH = re.compile(r"(?<=\]\()(?:<([^<>\n#:]{1,500}\.md)|([^\s()<>#:]{1,500}\.md))(?=[#)>\s])")
_NOT_PROSE = re.compile(
    r"`[^`\n]{1,1000}+`|\[\[[^\[\]\n]{1,1000}+\]\]|\[[^\[\]\n]{0,500}+\]\([^()\n]{0,1000}+\)"
    r"|<[^<>\n]{1,1000}+>|https?://\S++|(?<![^\r\n])(?:#{1,6} |\||    |\t)[^\r\n]*+"
)
_WORD = r"[A-Z][A-Za-z0-9]++"
_CAPITALS = rf"{_WORD}(?: {_WORD}){{0,3}}+(?![\w-]|\.\w)"
# Chinese has no capitals, and puts a name in brackets.
_BRACKETED = r"[《「]([^《》「」\n]{2,20}+)[》」]"
_NAME = re.compile(rf"\b[a-z]++,? ({_CAPITALS})|{_BRACKETED}")
_MAYBE_NAME = re.compile(rf"\b({_CAPITALS})|{_BRACKETED}")
_HEADING = re.compile(r"(?<![^\r\n])#{1,6} ([^\r\n]*+)")


def of(text: str, start: int = 0) -> str:
    """`text` from `start`, with code, links, headings and tables blanked out. Offsets hold."""
    return _NOT_PROSE.sub(_blank, " " * start + _unfenced(text)[start:])


def names(prose: str) -> list[str]:
    """Capitals tell a name only where no sentence starts."""
    return [latin or chinese for latin, chinese in _NAME.findall(prose)]


def capitalised(prose: str) -> set[str]:
    """All that may be a name, wherever in a sentence it stands."""
    runs = {latin or chinese for latin, chinese in _MAYBE_NAME.findall(prose)}
    return runs | {run.partition(" ")[2] for run in runs}


def headings(text: str) -> list[str]:
    return _HEADING.findall(_unfenced(text))


def paths(text: str) -> list[str]:
    """The notes that `[label](path.md)` links lead to, each once."""
    return wikilinks.first_distinct(unquote(match[1] or match[2]) for match in _paths(text))


def retargeted(text: str, old: str, new: str) -> str:
    """`text` with its links to the path `old` leading to `new`, and nothing else changed."""
    written = re.sub(r"[\s()<>#:%]", lambda sign: quote(sign[0]), new)
    parts, done = [], 0
    for match in _paths(text):
        if unquote(match[1] or match[2]) == old:
            parts += [text[done : match.start(1 if match[1] else 2)], written]
            done = match.end()
    return "".join([*parts, text[done:]])


def _paths(text: str) -> Iterator[re.Match[str]]:
    return _PATH.finditer(_CODE.sub(_blank, _unfenced(text)) if "](" in text else "")


def _unfenced(text: str) -> str:
    parts, done = [], 0
    for start, end in wikilinks.outside_fences(text):
        parts += ["\n" * (start - done), text[start:end]]
        done = end
    return "".join(parts)


def _blank(match: re.Match[str]) -> str:
    return "\n" * len(match[0])
