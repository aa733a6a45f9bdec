"""Text on its way into a field or out to the terminal, where it stays text."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from circle_tui.checks.text import printable


def lines(text: str) -> str:
    """One kind of line ending, and nothing that a terminal or the editor would act on."""
    unified = text.replace("\r\n", "\n").replace("\r", "\n")
    return printable(unified).replace("\u2028", "␤").replace("\u2029", "¶")


def one_line(text: str) -> str:
    """All of `text`, with a space for each line break and tab."""
    return lines(text).strip("\n").replace("\n", " ").replace("\t", " ")


class NoControls(LineFilter):
    """The last guard, for what Textual's own widgets draw as they were given it."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            each if each.text.isprintable() else each._replace(text=printable(each.text))
            for each in segments
        ]
