"""Times as people write them in English and Chinese: a query's "last week", a title's date."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMERALS = [*"一二三四五六七八九十", "十一", "十二"]
_COUNTS = {"a": 1, "两": 2} | {w: n for ws in (_NUMBERS, _NUMERALS) for n, w in enumerate(ws, 1)}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
# Each is a unit, and how many of them ago.
_NAMED = {
    **dict.fromkeys(["the day before yesterday", "前天"], ("day", 2)),
    **dict.fromkeys(["yesterday", "last night", "昨天", "昨日", "昨晚"], ("day", 1)),
    **dict.fromkeys(["today", "this morning", "今天", "今日"], ("day", 0)),
    "今年": ("year", 0),
    "去年": ("year", 1),
    "前年": ("year", 2),
}
_AGO = {"this": 0, "last": 1, "previous": 1, "这": 0, "本": 0, "上": 1, "上上": 2}

_Y = r"(?<![0-9])(?P<year>(?:19|20)[0-9][0-9])(?![0-9])"
_M = (
    r"\b(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|(?:octo|novem|decem)ber|oct|nov|dec)\b\.?"
)
_D = r"(?<![0-9])(?P<day>[0-3]?[0-9])(?![0-9])(?:st|nd|rd|th)?"
_CHINESE_M = "(?P<month>[01]?[0-9]|十[一二]?|[一二三四五六七八九]) ?月份?"
_COUNT = f"(?P<count>[0-9]{{1,3}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_UNIT = "(?P<unit>day|week|month|year)s?"
_END = r"\b(?! of\b)"  # the last week of a sprint is not last week
_CHINESE_UNIT = f" ?个?(?P<unit>{'|'.join(_UNITS)})"
# These stay text until they are needed: compiling them all would slow every command's start.
_DATES = [
    rf"{_Y}[-_./](?P<month>[01]?[0-9])[-_./]{_D}",
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\d{4}|\d{6})?(?!\d)",
    rf"{_Y} ?年 ?{_CHINESE_M}(?: ?{_D} ?[日号])?",
    rf"{_D} (?:of )?{_M},? {_Y}",
    rf"{_M} {_D},? ?{_Y}",
    rf"{_M},? (?:of )?{_Y}",
    rf"{_Y}-(?P<month>[01][0-9])(?![0-9])",
]
_PHRASES = [
    rf"(?P<named>今年|去年|前年) ?{_CHINESE_M}",
    rf"\b{_COUNT} {_UNIT} ago\b",
    rf"{_COUNT}{_CHINESE_UNIT}[以之]?前(?![端台缀置])",
    rf"\b(?P<recent>(?:the )?past|the last|last(?= \w+ \w+s\b)) (?:{_COUNT} )?{_UNIT}{_END}",
    rf"(?P<recent>最近|过去|近){_COUNT}{_CHINESE_UNIT}",
    rf"\b(?P<ago>this|last(?! day)|previous) {_UNIT}{_END}",
    # Not the 上 of 晚上 or the 本 of 版本, nor the 周 of 周期.
    "(?<![晚早线以马版脚文日基成加])(?P<ago>上上|上|这|本)一?个?(?P<unit>周(?![期围边])|星期|礼拜|月)",
    f"(?<![a-z目之以提当])(?P<named>{'|'.join(_NAMED)})(?![a-z])",
    # Not a sign-in that may fail, nor a bug in Jan's code.
    rf"\b(?!(?:(?<=-)|(?<=\blog )|(?<=\bsign ))in may )(?:in|during|last) {_M}(?!['’]s)",
    rf"\b(?:in|during) {_Y}",
    rf"{_Y} ?年",
    rf"(?<![0-9]){_CHINESE_M}",
]
_YEAR = re.compile("(?:19|20)[0-9][0-9]")
_HINT = re.compile(r"ago|day|last|past|this|previous|(?:in|during) [adfjmnos12]|[天日晚周期拜月年]")


class Period(NamedTuple):
    """From `first` up to, and without, `end`."""

    first: date
    end: date

    @property
    def seconds(self) -> tuple[float, float]:
        """Its limits on this machine's clock."""
        first, end = (datetime.combine(day, time()).timestamp() for day in self)
        return first, end


class Asked(NamedTuple):
    """`rest` is the query without its time.

    `date` is the time's words, unless their meaning depends on the day that they are said.
    """

    period: Period
    rest: str
    date: str


def date_in(text: str) -> date | None:
    """The day that `text` names with its year; for a month, the first."""
    return found.period.first if (found := _date(text.lower())) else None


def asked_for(text: str, today: date) -> Asked | None:
    """The time that a folded query names."""
    if dated := _date(text):
        return dated
    for pattern in _PHRASES if _HINT.search(text) else ():
        if found := re.search(pattern, text):
            parts = found.groupdict()
            with suppress(ValueError):
                words = "" if parts.keys() & {"unit", "named"} else found[0]
                return Asked(_phrase(parts, today), text.replace(found[0], " "), words)
    return None


def _date(text: str) -> Asked | None:
    for pattern in _DATES if _YEAR.search(text) else ():
        if found := re.search(pattern, text):
            day = found.groupdict().get("day")
            with suppress(ValueError):
                first = date(int(found["year"]), _number(found["month"]), int(day or 1))
                period = _around(first, "day" if day else "month")
                return Asked(period, text.replace(found[0], " "), found[0])
    return None


def _phrase(parts: dict[str, str], today: date) -> Period:
    if year := parts.get("year"):
        return _around(date(int(year), 1, 1), "year")
    unit, ago = _NAMED.get(parts.get("named", ""), ("", 0))
    if "month" in parts:
        month = _number(parts["month"])
        year_ago = ago if unit else month > today.month
        return _around(date(today.year - year_ago, month, 1), "month")
    if not unit:
        unit = _UNITS.get(parts["unit"], parts["unit"])
        ago = _AGO[parts["ago"]] if "ago" in parts else _number(parts["count"] or "1")
    if "recent" in parts:
        days = {"day": 1, "week": 7, "month": 31, "year": 366}[unit]
        return Period(today - timedelta(days * ago), today + timedelta(1))
    return _around(today, unit, ago)


def _around(day: date, unit: str, ago: int = 0) -> Period:
    """The calendar's day, week, month or year that is `ago` before the one `day` is in."""
    if unit in ("day", "week"):
        days = 7 if unit == "week" else 1
        first = day - timedelta(day.weekday() % days + days * ago)
        return Period(first, first + timedelta(days))
    months = 12 if unit == "year" else 1
    start = day.year * 12 + day.month - 1 - (day.month - 1) % months - months * ago
    return Period(*(date(n // 12, n % 12 + 1, 1) for n in (start, start + months)))


def _number(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS.get(word) or _MONTHS.index(word[:3]) + 1
