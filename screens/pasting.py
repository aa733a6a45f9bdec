"""Reading a bracketed paste whole.

Textual's parser takes an escape inside a paste for the start of a key, and then delivers the text
after it as keystrokes, which run whatever they are bound to.
"""

import sys
from collections.abc import Iterable, Iterator

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

START, END = "\x1b[200~", "\x1b[201~"


class WholePastes(XTermParser):
    """Textual sees the two brackets, and nothing of what is between them."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._tail = ""  # a bracket may be split between two reads

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            bracket = START if self._pasted is None else END
            at = (self._tail + data).find(bracket)
            cut = len(data) if at < 0 else at + len(bracket) - len(self._tail)
            part, data = data[:cut], data[cut:]
            self._tail = (self._tail + part)[1 - len(bracket) :] if at < 0 else ""
            if self._pasted is None:
                yield from super().feed(part)
                self._pasted = None if at < 0 else []
            else:
                self._pasted.append(part)
                if at >= 0:
                    text, self._pasted = "".join(self._pasted).removesuffix(END), None
                    yield from self._ended(text)

    def _ended(self, text: str) -> Iterator[Message]:
        yield from (each for each in super().feed(END) if not isinstance(each, events.Paste))
        yield events.Paste(text)


def install(driver: type) -> None:
    """A driver names its parser in its own module, and has no option for another."""
    module = sys.modules[driver.__module__]
    if hasattr(module, "XTermParser"):
        vars(module)["XTermParser"] = WholePastes
