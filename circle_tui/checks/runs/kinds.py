"""The kinds of check. Each finds what refutes an answer, or what it cannot tell."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import re2  # type: ignore[import-untyped]
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from circle_tui.checks.runs import values
from circle_tui.i18n import _

_DECIMAL = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,4})?")
_NUMERAL = re.compile(r"(?:(?<!\w)-)?[0-9]+(?:[.,][0-9]+)*")
# Latin, Greek and Cyrillic: other scripts join words, or put no space between them.
_LETTER = r"[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0386-\u052f\u1e00-\u1fff]"
_MID_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_INVISIBLE = re.compile(r"[\xad\u200b-\u200f\u2060\ufeff]")
_SHOWN = 120


class Case(NamedTuple):
    """An item with its answer. `at` is what locations in the answer start with."""

    at: str
    address: str
    text: str
    answer: Any
    quotes: list[dict[str, str]]


class Finding(NamedTuple):
    verdict: Literal["refute", "unknown"]
    code: str
    location: str
    message: str


Findings = Iterator[Finding]


def _folded(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).casefold().split())


class Table(values.Shape):
    values: list[str]
    complete: bool = False

    @cached_property
    def members(self) -> frozenset[str]:
        return frozenset(map(values.normal, self.values))

    @cached_property
    def lookalikes(self) -> frozenset[str]:
        return frozenset(map(_folded, self.members))


Tables = Mapping[str, Table]


def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def _pattern(pattern: str) -> str:
    try:
        _compiled(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(_("it is not an RE2 pattern: {cause}").format(cause=cause)) from None
    return pattern


def _number(value: Any) -> Decimal:
    if not _DECIMAL.fullmatch(text := values.as_text(value)):
        raise ValueError(_("it is not a decimal number"))
    return Decimal(text)


Expression = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Number = Annotated[Decimal, BeforeValidator(_number)]


def _refute(code: str, at: str, message: str, value: Any, **more: Any) -> Finding:
    return Finding("refute", code, at, message.format(value=values.as_text(value)[:_SHOWN], **more))


class Check(values.Shape):
    """Looks at each value that `field` leads to. It supports an answer by finding nothing."""

    id: str = Field(min_length=1)
    blocking: bool = True
    field: values.JsonPath = "$"
    optional: bool = False

    def findings(self, cases: list[Case], tables: Tables) -> Findings:
        answered = [case for case in cases if case.answer is not None]
        if not answered:
            yield Finding("unknown", "missing", "$", _("There is no answer to check."))
        for case in answered:
            for at, value in values.select(case.answer, self.field, case.at):
                if value is not None:
                    yield from self.judge(at, value, case, tables)
                elif not self.optional:
                    yield Finding("unknown", "missing", at, _("There is no value to check."))

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        raise NotImplementedError


class Structure(Check):
    kind: Literal["structure"]
    shape: dict[str, Any] = Field(alias="schema")

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        self.validator  # noqa: B018 - raises if the schema is wrong
        return self

    @cached_property
    def validator(self) -> Any:
        return values.validator(self.shape)

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        for error in self.validator.iter_errors(value):
            where = values.located(error.instance_path, at)
            yield Finding("refute", "wrong_structure", where, error.message[-2 * _SHOWN :])


class Membership(Check):
    kind: Literal["membership"]
    table: str

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        if values.as_text(value) not in tables[self.table].members:
            message = _("“{value}” is not one of the values in pack:{table}.")
            yield _refute("not_a_member", at, message, value, table=self.table)


class Catalog(Check):
    kind: Literal["catalog"]
    table: str
    expect: Literal["present", "absent"] = "present"

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        table = tables[self.table]
        if isinstance(value, list | dict):
            yield _refute("not_text", at, _("{value} is not text."), value)
        elif values.as_text(value) in table.members:
            if self.expect == "absent":
                message = _("“{value}” is listed in pack:{table}.")
                yield _refute("in_catalog", at, message, value, table=self.table)
        elif not table.complete:
            message = _("It is not in pack:{table}, but that catalog is not complete.")
            yield Finding("unknown", "catalog_incomplete", at, message.format(table=self.table))
        elif self.expect == "present":
            message = _("“{value}” is not listed in pack:{table}.")
            yield _refute("not_in_catalog", at, message, value, table=self.table)
        elif _folded(values.as_text(value)) in table.lookalikes:
            message = _("It differs only in case or spacing from a value in pack:{table}.")
            yield Finding("unknown", "nearly_listed", at, message.format(table=self.table))


class Pattern(Check):
    kind: Literal["pattern"]
    pattern: Expression
    expect: Literal["present", "absent"] = "present"

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        if not isinstance(value, str):
            yield _refute("not_text", at, _("{value} is not text."), value)
            return
        search = _compiled(self.pattern).search
        if found := search(value) or (
            self.expect == "absent" and search(_INVISIBLE.sub("", value))
        ):
            if self.expect == "absent":
                yield _refute("forbidden_text", at, _("It must not say “{value}”."), found[0])
        elif self.expect == "present":
            yield _refute("no_match", at, _("It must match {value}"), self.pattern)


class Range(Check):
    kind: Literal["range"]
    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        if not bounds or bounds != sorted(bounds):
            raise ValueError(_("a range needs min or max, and min may not be above max"))
        return self

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        try:
            number = _number(value)
        except ValueError:
            yield _refute("not_a_number", at, _("“{value}” is not a decimal number."), value)
            return
        if self.min is not None and number < self.min:
            yield _refute("below_range", at, _("{value} is below {min}."), value, min=self.min)
        if self.max is not None and number > self.max:
            yield _refute("above_range", at, _("{value} is above {max}."), value, max=self.max)


def _is_written(value: Any, text: str) -> bool:
    """As whole words and numbers: 250 is not written in 1,250, nor Ann in Annette."""
    words = values.as_text(value)
    if type(value) in (int, float):  # JSON cannot tell 250.00 from 250
        numerals = filter(_DECIMAL.fullmatch, _NUMERAL.findall(text))
        return Decimal(words) in map(Decimal, numerals)
    start = text.find(words) if words.strip() else -1
    while start >= 0 and any(_MID_WORD.match(text, at) for at in (start, start + len(words))):
        start = text.find(words, start + 1)
    return start >= 0


class Quote(Check):
    """With a field, its values are words of the source. Without, the answer cites the source."""

    kind: Literal["quote"]
    source: Literal["item", "other"] = "item"

    def judge(self, at: str, value: Any, case: Case, tables: Tables) -> Findings:
        own = self.source == "item"
        cited = [q["text"] for q in case.quotes if (q["address"] == case.address) == own]
        source = case.address if own else _("a quotation from another address")
        if self.field == "$":
            if not cited:
                yield _refute("no_quotation", at, _("Its quotes must include {value}."), source)
            return
        if not any(_is_written(value, text) for text in ([case.text] if own else cited)):
            message = _("“{value}” is not in {source}, word for word.")
            yield _refute("not_quoted", at, message, value, source=source)


class Coverage(Check):
    """Nothing is left out: no value of `table`, no line that matches `pattern`, or else no item."""

    kind: Literal["coverage"]
    table: str | None = None
    pattern: Expression | None = None

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if self.table and (self.pattern or self.field == "$"):
            raise ValueError(_("coverage of a table takes a field and no pattern"))
        return self

    def findings(self, cases: list[Case], tables: Tables) -> Findings:
        if self.table:
            given = {text for case in cases for text in self._given(case)}
            for value in sorted(tables[self.table].members - given):
                yield _refute("not_covered", self.field, _("“{value}” is left out."), value)
            return
        for case in cases:
            if case.answer is None:
                yield _refute("not_covered", case.address, _("{value} is left out."), case.address)
            elif self.pattern:
                yield from self._lines_left_out(case, _compiled(self.pattern))

    def _given(self, case: Case) -> list[str]:
        if self.field == "$":
            return [quote["text"] for quote in case.quotes if quote["address"] == case.address]
        return [
            values.as_text(v) for _at, v in values.select(case.answer, self.field) if v is not None
        ]

    def _lines_left_out(self, case: Case, pattern: Any) -> Findings:
        lines = case.text.split("\n")
        ends = [found.start() for found in re.finditer("\n", case.text)]
        left = dict.fromkeys(filter(pattern.search, lines))
        resume: dict[str, int] = {}
        spans = []
        # Words that occur twice cover only the first place, or "the" would cover every line.
        for words in filter(None, map(str.strip, self._given(case))):
            if (start := case.text.find(words, resume.get(words, 0))) >= 0:
                resume[words] = start + len(words)
                first = bisect_left(ends, start)
                spans.append(lines[first : first + words.count("\n") + 1])
        for span in sorted(spans, key=len):
            # A value stands for one line, or one that quotes the whole item would list them all.
            for line in [line for line in span if line in left][: None if self.field == "$" else 1]:
                left.pop(line, None)
        for line in left:
            message = _("The line “{value}” has no quotation of its own.")
            yield _refute("not_covered", case.address, message, line.strip())


AnyCheck = Annotated[
    Structure | Membership | Catalog | Pattern | Range | Quote | Coverage,
    Field(discriminator="kind"),
]
