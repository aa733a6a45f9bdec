import pytest

from circle_tui.checks import runs
from circle_tui.errors import CircleError
from tests.checks.runs.support import begin


def split(doc, how, **options):
    items = runs.report(begin(doc=doc, subject={"split": how} | options))["items"]
    return [(item["where"], item["text"]) for item in items]


def test_headings_leave_out_no_text_and_ignore_code():
    doc = "---\ntitle: T\n---\nIntro\n# A\n## B\n```\n# no\n```\n### C\nc\n\nD\n---\n"
    assert split(doc, "heading", level=2) == [
        ("line 4", "Intro"),
        ("line 6", "## B\n```\n# no\n```\n### C\nc"),
        ("line 13", "D\n---"),
    ]


def test_lines_as_windows_saves_them():
    doc = "café\xa0noir\r\n\r\n thé \r\n".encode("utf-16")
    assert split(doc, "line") == [("line 1", "café noir"), ("line 3", "thé")]


@pytest.mark.parametrize(
    "doc",
    ['a,b\n1,"x, y"\n', "\ufeffa;b\r\n;\r\n1;x, y;\r\n", "sep=|\na|b\n1|x, y", "a\tb\n1\tx, y"],
)
def test_rows_as_spreadsheets_save_them(doc):
    assert [text for _where, text in split(doc.encode(), "csv")] == ["a: 1\nb: x, y"]


def test_json_keeps_its_digits_and_needs_no_escapes():
    doc = '{"my rows": [{"n": 1.10, "t": ["say \\"hi\\""]}, "two"]}'
    assert split(doc, "json", path="$['my rows'][*]") == [
        ("$.my rows[0]", 'n: 1.10\nt[0]: say "hi"'),
        ("$.my rows[1]", "two"),
    ]


@pytest.mark.parametrize(
    "doc, how, cause",
    [
        ("Report,\na,b\n1,2\n", "csv", "line 2 has a cell in a column with no name"),
        ('a,b\n1,"open\n2,x\n', "csv", "line 2: unexpected end"),
        ('[{"a": 1, "a": 2}]', "json", "same name"),
        ("[" * 5000, "json", "nested deeper"),
        ("\n", "heading", "no items"),
        ("x\n" * 5001, "line", "more than 5000 items"),
    ],
    ids=range(6),
)
def test_what_cannot_be_split_is_refused_with_its_cause(doc, how, cause):
    with pytest.raises(CircleError, match=cause):
        split(doc, how)
