"""The ways one text can be read: in other encodings, and with its escapes undone.

In every view LF ends a line of the original and CR a line that decoding brought out, so a
position in any view tells the original line.
"""

import binascii
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from circle_tui.checks.credentials.patterns import regex

_LEVELS = 4
_INVISIBLE = (
    "[\0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
_ESCAPES = {
    "&": r"&(?:#[0-9]{1,7};?|#[xX][0-9a-fA-F]{1,6};?|[A-Za-z]{2,31};)",
    "\\": r"""\\(?:u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,5}\}|U000[0-9a-fA-F]{5}"""
    r"""|x[0-9a-fA-F]{2}|[01][0-7]{2}|[nrt"'/\\_*])""",
    "%": r"%[0-9a-fA-F]{2}(?:%[0-9a-fA-F]{2})*+",
}
_BASE64 = r"[\w+/-]{16,}+(?:(?<=[\w+/-]{60})[\r\n]{1,2}[ \t]*+[\w+/-]++)*+={0,2}"
_AS_DIGITS = bytes(b"01"[bytes([c]).isalnum() or c in b"_+/-"] for c in range(256))
_NOT_TEXT = "[\0-\x08\x0e-\x1f\ufffd]"


def readings(content: bytes) -> Iterator[str]:
    """`content` in each encoding that can show something the others do not."""
    if b"\0" in content:  # in UTF-16, every ASCII character has one
        orders = ["utf-16-le", "utf-16-be"]
        # Read the wrong way round, the text may still show, but with miscounted lines.
        big_endian = content.startswith(b"\xfe\xff") or content[::2].count(0) > len(content) / 4
        yield from (content.decode(c, "replace") for c in (orders[::-1] if big_endian else orders))
    try:
        text = content.decode()
    except UnicodeDecodeError:
        yield from (content.decode(codec, "replace") for codec in ("utf-8", "gb18030", "cp1252"))
    else:
        yield text


def unmasked(text: str) -> Iterator[str]:
    """`text`, then each different text that decoding it again and again gives."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    yield text
    for _level in range(_LEVELS):
        before = text
        for decode in (_fold, _unescape, _decode_base64):
            if (view := decode(text)) != text:
                yield (text := view)
        if text is before:
            return


def from_base64(run: str) -> str | None:
    """The text in `run`, of either alphabet and however padded; None if it holds no text."""
    digits = "".join(run.split()).rstrip("=").replace("-", "+").replace("_", "/")
    data = binascii.a2b_base64(digits[: -1 if len(digits) % 4 == 1 else None] + "==")
    text = data.replace(b"\0", b"").decode(errors="replace")  # without NUL, UTF-16 reads too
    # Judged by its start: a wrapped run may have swallowed the word on the next line.
    start = text[:40]
    return text if start and not regex(_NOT_TEXT).search(start) else None


def _fold(text: str) -> str:
    if text.isascii():
        return text.replace("\0", "")
    # In slices, because normalising is quadratic in a run of combining marks.
    slices = (text[start : start + 256] for start in range(0, len(text), 256))
    return regex(_INVISIBLE).sub("", "".join(unicodedata.normalize("NFKC", s) for s in slices))


def _unescape(text: str) -> str:
    for sign, pattern in _ESCAPES.items():
        if sign in text:
            text = regex(pattern).sub(lambda m: _unescaped(m[0]).replace("\n", "\r"), text)
    return text


def _unescaped(escape: str) -> str:
    if escape[0] == "%":
        return unquote(escape)
    if escape[0] == "&":
        import html  # its table of names is slow to load

        return html.unescape(escape)
    if escape[1] in "uUx":
        return chr(int(escape[2:].strip("{}"), 16))
    if escape[1] in "01":
        return chr(int(escape[1:], 8))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])


def _decode_base64(text: str) -> str:
    # Finding where a run starts takes the pattern ten times as long.
    digits = text.encode("ascii", "replace").translate(_AS_DIGITS)
    parts, end = list[str](), 0
    while (at := digits.find(b"1" * 16, end)) >= 0 and (run := regex(_BASE64).match(text, at)):
        parts += text[end:at], _decoded_run(run[0])
        end = run.end()
    return "".join([*parts, text[end:]])


def _decoded_run(run: str) -> str:
    if run.islower():
        return run
    if text := from_base64(run):
        return "\r" + text.replace("\n", "\r") + "\r" + "\n" * run.count("\n")
    # It may be one segment of a path, or follow a prefix.
    for separator in "\n/-_":
        if separator in run:
            return separator.join(map(_decode_base64, run.split(separator)))
    return run
