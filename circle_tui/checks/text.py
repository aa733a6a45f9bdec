"""Bytes to text and back. A note's charset is detected once and kept in its media type."""

import codecs
import re
from pathlib import PurePosixPath

from circle_tui.errors import CircleError
from circle_tui.i18n import _

MARKDOWN = "text/markdown"
JSON = "application/json"
PLAIN = "text/plain"

_BY_SUFFIX = {
    ".md": MARKDOWN,
    ".markdown": MARKDOWN,
    ".mdx": MARKDOWN,
    ".mdc": MARKDOWN,
    ".json": JSON,
}
# The charsets that the format's parsers read. Unicode needs no label: it is the default or
# carries a byte-order mark.
_LABELS = {
    "ascii": "",
    "utf-8": "",
    "utf-8-sig": "",
    "utf-16": "",
    "gb18030": "gb18030",
    "big5hkscs": "big5",
    "cp1252": "windows-1252",
}
# Known only so that they are not mistaken for one of those: no other client could read the note.
_OTHERS = {
    **{f"cp{page}": f"Windows-{page}" for page in (874, 1250, 1251, 1253, 1254, 1255, 1256)},
    "koi8-r": "KOI8-R",
    "cp932": "Shift-JIS",
    "euc_jis_2004": "EUC-JP",
    "cp949": "EUC-KR",
    "utf-16-le": "UTF-16LE (no BOM)",
    "utf-16-be": "UTF-16BE (no BOM)",
    "utf-32": "UTF-32",
}
# One short line with one accent fits many charsets about as well, so the format's own go first.
_ODDS = 3
_CODECS = {
    **dict.fromkeys(
        ["windows-1252", "cp1252", "iso-8859-1", "iso8859-1", "latin1", "ascii", "us-ascii"],
        "cp1252",
    ),
    **dict.fromkeys(["gbk", "gb2312", "gb18030"], "gb18030"),
    "big5": "big5hkscs",
}
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([\w-]+)', re.IGNORECASE)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# What Unicode lets a display leave blank, and its own line breaks.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# These shape emoji, and Persian and Indic words.
_JOINERS = ("\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d")


def essence(media_type: str) -> str:
    """The media type without its parameters."""
    return media_type.partition(";")[0].strip().lower()


def type_of_name(name: str) -> str:
    return _BY_SUFFIX.get(PurePosixPath(name).suffix.lower(), PLAIN)


def detect(content: bytes) -> str | None:
    """The codec of a file from outside; None when it is not text."""
    import chardet  # slow to import, and only files from outside need it

    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        include_encodings=[*_LABELS, *_OTHERS],
        max_bytes=len(content) + 1,
        compat_names=False,
    )
    return max(guesses, key=lambda g: g["confidence"] * (_ODDS if g["encoding"] in _LABELS else 1))[
        "encoding"
    ]


def read(content: bytes) -> str | None:
    """The text of a file whose bytes are not kept, and so may be in any charset."""
    return content.decode(codec, "replace") if (codec := detect(content)) else None


def sniff(name: str, content: bytes) -> str | None:
    """The media type of a file that is kept, with its charset; None when it is not text."""
    if (codec := detect(content)) is None:
        return None
    if codec in _OTHERS:
        message = _("{name} seems to be saved as {charset}, which Circle cannot keep.")
        raise CircleError(
            "encoding",
            message.format(name=name or _("The text"), charset=_OTHERS[codec]),
            _("Save it as UTF-8."),
        )
    return type_of_name(name) + (f"; charset={_LABELS[codec]}" if _LABELS[codec] else "")


def codec_of(content: bytes, media_type: str) -> str:
    """The format's rule: the byte-order mark, else the media type's charset, else UTF-8."""
    if content.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    label = _CHARSET.search(media_type)
    return _CODECS.get(label[1].lower(), "utf-8") if label else "utf-8"


def decode(content: bytes, media_type: str, errors: str = "replace") -> str:
    return content.decode(codec_of(content, media_type), errors)


def encode(text: str, content: bytes, media_type: str) -> bytes:
    """`text` in the encoding of `content`, with its byte order and mark."""
    if content.startswith(codecs.BOM_UTF16_BE):
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    return text.encode(codec_of(content, media_type))


def encode_like(text: str, content: bytes, media_type: str) -> tuple[bytes, str]:
    """Edited `text` in the encoding of the note it came from, or UTF-8 if that cannot hold it."""
    try:
        return encode(text, content, media_type), media_type
    except UnicodeEncodeError:
        return text.encode(), essence(media_type)


def printable(text: str) -> str:
    """`text` with each control character shown as a symbol, so a terminal cannot act on it."""
    return _CONTROL.sub(_picture, text.replace("\r\n", "\n"))


def shortened(text: str, most: int) -> str:
    """At most `most` characters, the last of which marks a cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def rough_tokens(text: str) -> int:
    """For a whole conversation. It goes by bytes, as a Chinese character is nearly a token."""
    return len(text.encode(errors="replace")) // 4


def revealed(text: str) -> str:
    """`text` with each invisible character spelled out: a model reads what a person cannot see."""
    return _INVISIBLE.sub(_spelled, text)


def _spelled(run: re.Match[str]) -> str:
    if run[0] in _JOINERS and not run.string[run.start() - 1 : run.start()].isascii():
        return run[0]
    return "".join(f"<U+{ord(character):04X}>" for character in run[0])


def _picture(control: re.Match[str]) -> str:
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"
