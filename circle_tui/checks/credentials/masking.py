"""Text that arrives in pieces, with each credential in it masked before anyone sees a part."""

from collections.abc import Collection

from circle_tui.checks.credentials import scan_text
from circle_tui.checks.credentials.patterns import regex

MASK = "<credential>"
# How far back a label, or the head of a table's column, still counts.
_BEHIND = 1500
_MOST_HELD = 20_000
# What is shown or masked as one: a private key, an element's value, a quoted value, or else a run
# without spaces. Each also matches its own beginning at the end of the text, where it is held.
_WORD = (
    r"(?s)(?:BEGIN [A-Z0-9 ]{0,45}?(?:\Z|PRIVATE KEY.*?(?:--- ?END [^\n]*|\Z))"
    r"|Private-Lines:.*?(?:Private-MAC|\Z)"
    r"|<\w{1,60}>\s{1,80}+[^\s<]{0,200}+\s{0,80}+(?:<|\Z)"
    r"|[:=][ \t]{0,80}+(?:\Z|"
    + "|".join(rf"{quote}[^\n{quote}]{{0,200}}+(?:{quote}|\Z)" for quote in "\"'`")
    + r")|[^\s\u3000-\u9fff])+"
)
# The scan refuses a whole text, so it lets these pass; masking a word too many costs far less.
# A value on a later line than its name, and one that goes on in the line after a masked one:
_GAP = r"=[ \t\\]{0,80}+[\r\n]\s{0,200}+(?=[^\s=]++=*+(?!\S))"
_GOES_ON = rf"(?a){MASK}[ \r]*+\n[ \t]*+(?=\S*\d)(?=\S*[A-Za-z])[\w+/-]{{6,}}+=*+(?!\S)"
# What in a masked word is the value itself, and so is masked again without its name.
_VALUE = r"(?a)(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[a-z])[\w+-]{12,}+"


class Masker:
    """`secrets` are values to mask whatever they look like."""

    def __init__(self, secrets: Collection[str] = ()) -> None:
        self._secrets = set(secrets)
        self._shown = ""
        self._held = ""

    def feed(self, piece: str) -> str:
        """What may be shown now. The last word waits, since it may go on in the next piece."""
        text = self._held + piece
        spans = [word.span() for word in regex(_WORD).finditer(text)]
        unfinished = spans and spans[-1][1] == len(text) and len(text) - spans[-1][0] < _MOST_HELD
        end = spans.pop()[0] if unfinished else len(text)
        self._held = text[end:]
        return self._show(text, 0, end, spans)

    def flush(self) -> str:
        text, self._held = self._held, ""
        return self._show(text, 0, len(text), [(0, len(text))])

    def _show(self, text: str, start: int, end: int, words: list[tuple[int, int]]) -> str:
        part = text[start:end]
        if part and words and self._spoils(part):
            if half := len(words) // 2:
                middle = words[half][0]
                first = self._show(text, start, middle, words[:half])
                return first + self._show(text, middle, end, words[half:])
            self._secrets.update(regex(_VALUE).findall(text[slice(*words[0])][:_BEHIND]))
            part = text[start : words[0][0]] + MASK + text[words[0][1] : end]
        self._shown = (self._shown + part)[-_BEHIND:]
        return part

    def _spoils(self, part: str) -> bool:
        if not self._is_secret(self._shown + part):
            return False
        if self._is_secret(self._shown):  # cut short, harmless text can look like a credential
            self._shown = ""
            return self._is_secret(part)
        return True

    def _is_secret(self, text: str) -> bool:
        if any(secret in text for secret in self._secrets) or regex(_GOES_ON).search(text):
            return True
        return any(map(scan_text, {text, regex(_GAP).sub("=", text)}))


def masked(text: str, secrets: Collection[str] = ()) -> str:
    masker = Masker(secrets)
    return masker.feed(text) + masker.flush() if masker._is_secret(text) else text
