import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks.merge import Hunk, has_markers, hunks, merged, with_markers

texts = st.lists(st.sampled_from(["a", "b", "c\n", "d\n", "\n", "\r\n", "\r"]), max_size=12).map(
    "".join
)


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters)


@pytest.mark.parametrize(
    ("base", "sides", "expected"),
    [
        ("abc", ["Abc", "abC"], "AbC"),
        ("abc", ["Abc", "aBc"], "ABc"),
        ("abc", ["aBc", "aBc"], "aBc"),
        ("abc", ["ABc", "aBc"], "ABc"),
        ("abc", ["ac", "abC"], "aC"),
        ("abc", ["abC", "abcd"], "abCd"),
        ("abc", ["Abc", "aBc", "abC"], "ABC"),
        ("abxxxcd", ["Abxxcd", "abxxcD"], "AbxxcD"),
        ("", ["", "ab"], "ab"),
        ("abc", ["aXc", "aYc"], None),
        ("abc", ["abXc", "abYc"], None),
        ("abc", ["ac", "aBc"], None),
        ("abc", ["aBXc", "abYc"], None),
        ("abc", ["aXc", "abXc"], None),
        ("abcd", ["ad", "abXcd"], None),
        ("abc", ["aXc", "aXc", "aYc"], None),
    ],
)
def test_merge(base, sides, expected):
    for order in (sides, sides[::-1]):
        assert merged(hunks(lines(base), [*map(lines, order)])) == (expected and lines(expected))


def test_a_clash_holds_only_the_lines_in_question():
    found = hunks("a\nwait 30\nb\n", ["a\nwait 60\nb\n", "a\nwait 45\nB\n"])
    assert found == [
        Hunk("a\n", ("a\n", "a\n"), "a\n"),
        Hunk("wait 30\n", ("wait 60\n", "wait 45\n"), None),
        Hunk("b\n", ("b\n", "B\n"), "B\n"),
    ]
    assert [hunk.changed for hunk in found] == [False, True, True]


@pytest.mark.parametrize(
    ("base", "one", "other", "expected"),
    [
        ("a\nb\n", "a\r\nb\r\n", "a\nB\nc\n", "a\r\nB\r\nc\r\n"),
        ("a\nb", "a\nb\n", "a\nB", "a\nB\n"),
        ("a\nb\n", "a\nb", "a\nb\nc\n", "a\nb\nc"),
        ("a\nb", "a\nB", "a\nb\nc", "a\nB\nc"),
        ("a\r\nb", "a", "a\r\nb\r\nc", "a\r\nc"),
        ("a\rb\nc\r\n", "A\rb\nc\r\n", "a\rb\nC\r\n", "A\rb\nC\r\n"),
        ("a\x0cb\u2028c\n", "A\x0cb\u2028c\n", "a\x0cb\u2028C\n", None),
    ],
)
def test_line_endings(base, one, other, expected):
    assert merged(hunks(base, [one, other])) == merged(hunks(base, [other, one])) == expected


def test_without_an_ancestor_only_the_differences_clash():
    assert hunks("", [lines("aXbc"), lines("aYbcd")]) == [
        Hunk("", ("a\n", "a\n"), "a\n"),
        Hunk("", ("X\n", "Y\n"), None),
        Hunk("", ("b\nc\n", "b\nc\n"), "b\nc\n"),
        Hunk("", ("", "d\n"), None),
    ]


def test_markers_stand_on_their_own_lines():
    found = hunks("a\r\nb", ["a\r\nX", "a\r\nY"])
    assert with_markers(found, ["here", "there"]) == (
        "a\r\n<<<<<<< here\r\nX\r\n=======\r\nY\r\n>>>>>>> there\r\n"
    )


def test_markers_name_every_side():
    assert with_markers(hunks("a\n", ["x\n", "y\n", "z\n"]), ["1", "2", "3"]) == (
        "<<<<<<< 1\nx\n======= 2\ny\n=======\nz\n>>>>>>> 3\n"
    )


def test_markers_are_longer_than_their_lookalikes():
    title = "Title\n=======\n"
    found = hunks(title + "a\n", [title + "x\n", title + "y\n"])
    assert with_markers(found, ["1", "2"]) == title + "<<<<<<<< 1\nx\n========\ny\n>>>>>>>> 2\n"
    assert has_markers(title + "x\n>>>>>>>> 2\n", found)
    assert not has_markers(title + "x\n", found)


@given(texts, st.lists(texts, min_size=2, max_size=3))
def test_hunks_add_up_to_each_text(base, sides):
    found = hunks(base, sides)
    assert "".join(hunk.base for hunk in found) == base
    assert ["".join(hunk.sides[n] for hunk in found) for n in range(len(sides))] == sides
    marked = with_markers(found, ["side"] * len(sides))
    assert has_markers(marked, found) == (merged(found) is None)


@given(texts, texts)
def test_a_change_that_nobody_opposes_is_taken_exactly(base, edited):
    for sides in ([base, edited], [edited, base], [edited, edited]):
        assert merged(hunks(base, sides)) == edited


@given(texts, texts, texts, st.integers(0, 1))
def test_no_choice_glues_two_lines_together(base, one, other, choice):
    found = hunks(base, [one, other])
    text = "".join(hunk.sides[choice] if hunk.merged is None else hunk.merged for hunk in found)
    assert set(text.splitlines()) <= {*one.splitlines(), *other.splitlines()}
