import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks.parsers import MAX_PARSED_BYTES, parse, select
from circle_tui.checks.quotations import fragment


def pick(text, parser, selector):
    return fragment(text.encode(), "text/plain", parser, selector)


def blocks(text):
    document = parse(text.encode(), "text/markdown", "markdown@1")
    return list(filter(None, (select(document, f"b/{n}") for n in range(len(text)))))


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("l/1", "one"), ("l/2-4", "two\x0c2\n\nfour"), ("l/3", "")]
    + [(bad, None) for bad in ["l/0", "l/5", "l/01", "l/2-2", "l/3-2", "l/1-5", "l/1-", "l/٢"]]
    + [(bad, None) for bad in ["l", "l/1/2", "p/1", "l/%31", "", "l/" + "9" * 5000]],
    ids=lambda value: str(value)[:10],
)
def test_text_lines(selector, expected):
    assert pick("\ufeffo\0ne\r\ntwo\x0c2\r\rfour\n", "text@1", selector) == expected


def test_text_is_decoded_strictly():
    assert fragment("备份".encode("gbk"), "text/plain; charset=GBK", "text@1", "l/1") == "备份"
    assert fragment("é".encode("utf-16"), "text/plain; charset=gbk", "text@1", "l/1") == "é"
    assert fragment(b"ok\n\xff", "text/plain", "text@1", "l/1") is None
    assert fragment(b"a" * (MAX_PARSED_BYTES + 1), "text/plain", "text@1", "l/1") is None
    assert pick("", "text@1", "l/1") is None
    assert pick("a", "text@2", "l/1") is None


@pytest.mark.parametrize(
    ("text", "selector", "expected"),
    [
        ('{"a b": {"c/d": ["x\\ny\\u0000"]}}', "p/a%20b/c%2Fd/0", "x\ny"),
        ('{"b":1, "10":2, "2":3, "02":4, "b":5}', "p", '{"2":3,"10":2,"b":5,"02":4}'),
        ('{"a":0, "4294967295":1}', "p", '{"a":0,"4294967295":1}'),
        ("[1.0, -0, 1e21, 1e-7, 1e999, true]", "p", "[1,0,1e+21,1e-7,null,true]"),
        ("9007199254740993", "p", "9007199254740992"),
        ('["\\u00e9\\ud800\\u0001"]', "p", '["é\\ud800\\u0001"]'),
        ("[null]", "p/0", "null"),
        ("[1]", "p/00", None),
        ("[1]", "p/1", None),
        ('{"": 1}', "p/", None),
        ('"ab"', "p/0", None),
        ("[NaN]", "p", None),
        ("[1,]", "p", None),
    ],
)
def test_json(text, selector, expected):
    assert pick(text, "json@1", selector) == expected


def test_json_limits():
    assert pick("[" * 128 + "]" * 128, "json@1", "p") == "[" * 128 + "]" * 128
    assert pick("[" * 129 + "]" * 129, "json@1", "p") is None
    assert pick("[" * 100_000, "json@1", "p") is None
    assert fragment("1".encode("utf-16"), "application/json", "json@1", "p") is None


OUTLINE = (
    "intro\n\n# A  b {#id} ##\r\none\r\n\r\ntwo\n### Deep\nthree\n\n\n"
    "# A b\nfour\n#\nfive\n# x[2]\nsix\n\nSet\next\n---\nseven\n# C#\n"
)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("b/0", "intro"),
        ("b/1", None),
        ("h/A%20b", "# A  b {#id} ##\r\none\r\n\r\ntwo\n### Deep\nthree"),
        ("b/1/A%20b", "two"),
        ("b/2/A%20b", None),
        ("b/0/A%20b/Deep", "three"),
        ("h/Deep", None),
        ("h/A%20b[1]", None),
        ("h/A%20b[2]", "# A b\nfour"),
        ("b/0/[1]", "five"),
        ("h/x[2]", None),
        ("h/x[2][1]/Set%20ext", "Set\next\n---\nseven"),
        ("h/C#", "# C#"),
        ("h", None),
        ("b/00", None),
    ],
)
def test_markdown_sections(selector, expected):
    assert pick(OUTLINE, "markdown@1", selector) == expected


@pytest.mark.parametrize(
    "marked",  # ¦ stands where one block ends and the next begins
    [
        "---\na: 1\n\n# b\n...\n¦text",
        "---\n\n¦text\n\n¦---",
        "````\n# code\n```\n\n`````\n¦text\n¦~~~\nnever closed\n\n# code",
        "text\n¦+---+\n| a |\n+===+\n¦text",
        "text\n\n¦------\na  b\n-- --\n1  2\n\n3  4\n------\n\n¦text",
        "text\n\n¦-- --\n¦a\n\n\n¦-- --",
        "<!-- a\n\n# b -->\n¦<div>\n# c\n\n¦<x-y a='1'>\n# d\n\n¦text\n<x-y>",
        "<PRE>\n\n</pre>\n¦text\n¦* * *\n¦text",
        "> a\nlazy\n> # b\n¦- item\n\n¦> c\n\n¦> d",
        "- a\n\n  more\n  ```\n  code\n  ```\n\n1. b\nlazy\n\n¦text",
        "- a\n¦```\n```\n¦- b\n¦---\n¦- c\n¦<div>",
        "    code\n\n\tmore\n¦text\n    lazy",
        "a | b\n-|:-:\n1 | 2\nmore\n¦> quote",
        "a  b\n-- --\n# 1  2\n\n¦text",
        "text\n2. still\n*\n¦1. item",
    ],
)
def test_markdown_blocks(marked):
    assert blocks(marked.replace("¦", "")) == [part.rstrip("\n") for part in marked.split("¦")]


LINES = ["", "a", "- a", "  b", "    c", "> q", "```", "-- --", "***", "<p>", "+-+", "a|b", "-|-"]


@given(st.lists(st.sampled_from(LINES), max_size=15))
def test_every_line_is_in_exactly_one_block(lines):
    in_blocks = "\n".join(blocks("\n".join(lines))).split("\n")
    assert list(filter(None, in_blocks)) == list(filter(None, lines))
