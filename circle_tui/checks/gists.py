"""A note in a few words."""

import re

from circle_tui.checks import front_matter

BYTES_READ = 24_000
MAX_LENGTH = 300

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_DATE_WORDS = re.compile(
    rf"\b(?:{_MONTH}|{_WEEKDAY}|of|at|[ap]m|utc)\b|(?<=\d)(?:st|nd|rd|th|[ap]m|t|z)(?![a-z])"
    r"|(?:星期|周|週)[一二三四五六日天]|[年月日号]",
    re.IGNORECASE,
)
_DATE = re.compile(rf"\d{{4}}|\d[-/.月]\d+[-/.日]|\d\d?[-/]\d\d?|\b(?:{_MONTH})\b", re.IGNORECASE)
_MARKER = re.compile(r"^(?:#{1,6}\s+|>\s*|[-*+]\s+(?:\[.\]\s+)?|\d+[.)]\s+(?=\D))+|\s+#+$")
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")
_TAG = re.compile(r"</?[a-z][a-z0-9]*(?: [^<>]*)?/?>")
_UNSAID = re.compile(r"(?s)<!--.*?(?:-->|\Z)|!\[[^\]\n]{0,200}\]\([^)\n]{0,500}\)")


def of(text: str, title: str) -> str:
    """The first heading or line that says more than the title does, however short it is."""
    body = _UNSAID.sub("", text[front_matter.read(text).end :])
    for line in body.splitlines():
        said = _LINK.sub(r"\1", _MARKER.sub("", line.strip()[:MAX_LENGTH]))
        worded = re.search(r"[^\W_]", _TAG.sub("", said)) and not said.startswith(("```", "~~~"))
        if worded and said.casefold() != title.casefold() and not is_date(said):
            return said
    return ""


def is_date(text: str) -> bool:
    """Whether it is a date, perhaps with a time, and nothing else."""
    dated = re.search(r"\d", text) and _DATE.search(text)
    return bool(dated) and not re.search(r"[^\W\d_]", _DATE_WORDS.sub("", text))
