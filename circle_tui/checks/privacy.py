"""A conversation's text, less the person's memory and any credential."""

import re
from collections.abc import Collection, Iterable, Iterator

from circle_tui.checks.credentials.masking import masked
from circle_tui.checks.text import printable

# This many words in a row are taken to be a memory's, and so is any shorter sentence of one.
RUN = 5
_MIN_BYTES = 10

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_CJK}]|[^\\W_{_CJK}]+")
_SENTENCE_END = re.compile(r"[\n。！？]|[.!?;:]\s")
# A block of the session context, also as a program escapes it, or cut short.
_CONTEXT = re.compile(
    r"(?s)(?:<|&lt;|\\u003c)circle-(?:memory|file|catalog)\s+\w+=.*?"
    r"(?:/circle-(?:memory|file|catalog)(?:>|&gt;|\\u003e)|\Z)"
)


class Screen:
    """It finds a memory's words whatever their case, spacing and punctuation."""

    def __init__(self, memories: Iterable[str], secrets: Collection[str] = ()) -> None:
        self._secrets = secrets
        self._runs = {run for text in memories for run in _runs(text)}
        self._firsts = {run[0] for run in self._runs}

    def __call__(self, text: str) -> str:
        gone = "(private memory left out)"
        text = printable(masked(text.encode(errors="replace").decode(), self._secrets))
        text = _CONTEXT.sub(lambda _block: gone, text)
        kept, end = [], 0
        for first, last in self._spans(text):
            kept += [text[end:first], gone]
            end = last
        return "".join([*kept, text[end:]])

    def _spans(self, text: str) -> list[list[int]]:
        found = list(_WORD.finditer(text)) if self._runs else []
        words = [word[0].casefold() for word in found]
        spans: list[list[int]] = []
        covered = -1
        for at, word in enumerate(words):
            for stop in (
                range(at + 1, min(at + RUN, len(words)) + 1) if word in self._firsts else ()
            ):
                if stop > covered and tuple(words[at:stop]) in self._runs:
                    if at > covered:
                        spans.append([found[at].start(), 0])
                    spans[-1][1], covered = found[stop - 1].end(), stop
        return spans


def _runs(memory: str) -> Iterator[tuple[str, ...]]:
    for sentence in [memory, *_SENTENCE_END.split(memory)]:
        words = tuple(word.casefold() for word in _WORD.findall(sentence))
        if len(words) >= RUN:
            yield from (words[at : at + RUN] for at in range(len(words) - RUN + 1))
        elif len(words) > (sentence != memory) and len(" ".join(words).encode()) >= _MIN_BYTES:
            yield words
