"""Our own parsers on any arrangement of their syntax. FUZZ_EXAMPLES=20000 makes a long run."""

import json
import os
import unicodedata
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import circle_tui.screens.flows  # noqa: F401 (fills the table of commands)
from circle_tui.agents import receipts
from circle_tui.checks import credentials, front_matter, jsonc, parsers, transcripts, wikilinks
from circle_tui.checks.credentials.masking import MASK, Masker
from circle_tui.checks.parsers.blocks import Blocks
from circle_tui.errors import CircleError
from circle_tui.format import canonical, references
from circle_tui.screens import commands
from circle_tui.search import periods, sections
from circle_tui.search.snippets import Highlighter
from circle_tui.search.tokens import parse_query
from tests.support import secret_line

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")))


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=24).map("".join)


JSON = made_of(
    *'[]{}",: \n\\1-.a', '"a"', '"a":', "null", "1e999", "NaN", '"\\ud800"', "//", "/*", "*/"
)
MARKDOWN = made_of(
    *"\n\r\t #-=>|+`a{}\x0c\x85\u2028",
    "# ",
    "\n\n",
    "\r\n",
    "```",
    "---\n",
    "-- --",
    "<p>",
    "1. ",
    "[2]",
)
FIELDS = made_of(
    *"\n :-[]{}\"'#|>a\t\u2028",
    "title: ",
    "tags: ",
    "layer: ",
    "date: ",
    "plan",
    "&a ",
    "*a",
    "\n  ",
    "? ",
)
SECRETS = made_of(
    *" \n=:\"'<>/@\\a备", "password", "Bearer ", "BEGIN ", "PRIVATE KEY", "%41", "&#", "x1"
)
TIMES = made_of(
    *" -/019月年日天周前上个两٣", "2024", "2099", "999", "last ", "past ", " ago",
    " years", " days", "in ", "may", "sept", "十二", "最近", "去年", "31",
)  # fmt: skip
anything = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "text", "message", "completed", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "text", "content", "role", "id", "status", "reason", "next"]),
            inner,
        )
    ),
    max_leaves=6,
)


@fuzz
@given(JSON)
def test_json_is_refused_or_comes_back_the_same(text):
    with suppress(CircleError):
        written = canonical.jcs(canonical.normalise(canonical.parse(text.encode())))
        assert canonical.jcs(canonical.parse(written)) == written
    if document := parsers.parse(text.encode(), "", parsers.JSON_PARSER):
        assert parsers.select(document, "p") is not None
        assert jsonc.loads(text) == json.loads(text)
    with suppress(json.JSONDecodeError):
        jsonc.loads(text)


@fuzz
@given(made_of(*"/%:@ a2F\u200b\ud800", "%2F", "%25", "%FF", "%20", "%ED%A0%80"))
def test_a_selector_has_one_spelling(text):
    if segments := references.split_selector(text):
        assert references.join_selector(segments) == text
    if text and "\ud800" not in text:
        assert references.split_selector(references.join_selector([text])) == [text]


@fuzz
@given(MARKDOWN)
def test_blocks_and_passages_cover_the_text(text):
    lines = parsers.Lines(text).lines
    covered = [n for block in Blocks(lines) for n in range(block.start, block.stop)]
    assert covered == sorted(set(covered))
    assert {n for n, line in enumerate(lines) if line.strip(" \t")} <= set(covered)
    document = parsers.parse(text.encode(), "", parsers.MARKDOWN_PARSER)
    for title in document.root.subsections:
        assert parsers.select(document, references.join_selector(["h", title])) in text
    assert "".join(text[p.start : p.end] for p in sections.split(text, size=8)) == text


@fuzz
@given(FIELDS, st.sampled_from(["\n", "\r\n", "\r"]))
def test_setting_a_field_leaves_the_body_alone(fields, ending):
    text = f"---\n{fields}\n---\nbody\n".replace("\n", ending)
    before = front_matter.read(text)
    marked = front_matter.with_fields(text, {"layer": "log"})
    assert marked.endswith(text[before.end :])


@fuzz
@given(SECRETS, SECRETS, st.integers(1, 30))
def test_a_credential_is_found_and_masked_whatever_surrounds_it(before, after, size):
    line, value = secret_line()
    text, masker = f"{before}\n{line}\n{after}", Masker()
    assert credentials.scan_text(text)
    shown = "".join(masker.feed(text[n : n + size]) for n in range(0, len(text), size))
    shown += masker.flush()
    assert MASK in shown
    assert value[:12] not in shown


@fuzz
@given(made_of(*"/ \t\nİ", "knowledge", "read", "SYNC", "help", "x"))
def test_a_slash_command_gets_the_rest_of_its_line_as_typed(line):
    commands.matching(line), commands.nearest(line)
    if parsed := commands.parse(line):
        assert line.strip().endswith(parsed[1])


@fuzz
@given(made_of(*receipts.tags("m"), *"\n\r a<", "```", '{"status": "continue"}'), anything)
def test_no_receipt_is_shown(text, body):
    opening, closing = receipts.tags("m")
    shown, _receipt = receipts.split(f"{text}{opening}{json.dumps(body)}{closing}", "m")
    assert opening not in shown + receipts.so_far(text, "m")


@fuzz
@given(TIMES)
def test_a_time_is_a_period_that_the_clock_can_hold(text):
    if asked := periods.asked_for(text, date(2026, 3, 31)):
        first, end = asked.period.seconds
        assert first < end


@fuzz
@given(st.sampled_from(["user", "assistant", "response_item", "session_meta"]), anything)
def test_one_odd_line_does_not_spoil_a_transcript(kind, value):
    good = {"type": "user", "sessionId": "s", "message": {"content": "Hello"}}
    odd = {"type": kind, "sessionId": "s", "message": value, "payload": value}
    found = transcripts.read(json.dumps(line).encode() for line in (good, odd))
    assert found.said[0].text == "Hello"
    assert all(isinstance(said.text, str) for said in found.said)


@fuzz
@given(*[made_of(*" a+#备份กัำข้ßİ\u0301ﬁ\n")] * 2)
def test_marks_lie_inside_the_snippet(query, text):
    snippet = Highlighter(parse_query(query, typing=True)).snippet(text)
    assert all(0 <= start < end <= len(snippet.text) for start, end in snippet.marks)


@fuzz
@given(made_of(*"e\u0301\u0323\u0344\u0f73\u05b0\u2126→"))
def test_a_long_run_of_marks_is_normalised_as_ever(unit):
    text = "a" * 1000 + unit * 70
    assert canonical.normal_text(text) == unicodedata.normalize("NFC", text)


# Each would take minutes, or all memory, if its cost grew faster than its length.
@pytest.mark.parametrize("shape", ["aliases", "marks", "receipts", "hooks", "links"])
def test_a_hostile_shape_costs_no_more_than_its_length(shape):
    if shape == "aliases":
        lists = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)]
        note = f"---\na0: &a0 2026-03-01\n{''.join(lists)}date: *a12\n---\n"
        assert front_matter.read(note).date == "2026-03-01"
    elif shape == "marks":
        text = "x" + "\u0301\u0323" * 200_000
        assert canonical.normal_text(text) == "x" + "\u0323" * 200_000 + "\u0301" * 200_000
        assert parse_query(text).words == ["x"]
    elif shape == "receipts":
        assert receipts.split("<receipt-m></receipt-m>```" * 50_000, "m")[1] is None
    elif shape == "hooks":
        text = "<a" + "-hook" * 100_000
        line = json.dumps({"type": "user", "sessionId": "s", "message": {"content": text}})
        assert transcripts.read([line.encode()]).said[0].text == text
    else:
        found = wikilinks.find("".join(f"[[{n}]]" for n in range(wikilinks.MAX_LINKS + 1)))
        assert len(found) == wikilinks.MAX_LINKS
