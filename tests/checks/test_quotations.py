import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks.quotations import (
    Location,
    Reason,
    explain,
    fragment,
    locate,
    verify,
    wire_code,
)
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import blob, chunked, revision

ID = str(uuid.UUID(int=1, version=4))


class Space:
    def __init__(self):
        self.objects = {}
        self.standings = {}
        self.loads = []
        members, chunks = chunked("# Café\r\nThe timeout is 30s.\r\n".encode())
        self.chunk = self.put(chunks[0])
        state = {"directory_id": ID, "name": "a.md", "media_type": "text/markdown", **members}
        self.note = self.put(revision(Kind.NOTE, ID, [], state))

    def put(self, obj):
        self.objects[obj.id] = obj
        return obj.id

    def load(self, id):
        self.loads.append(id)
        if id not in self.objects:
            raise CircleError("missing", "An object is missing.")
        return self.objects[id]

    def ground(self, quotation=b"timeout", **where):
        if not where.keys() & {"entry", "reference"}:
            where = {"source": self.note, "parser": "text@1", "selector": "l/1-2", **where}
        return {"quotation": self.put(blob(quotation)), **where}

    def entry(self, *grounds):
        content = {"kind": "case", "statement": "A timeout", "data": {}, "applicability": None}
        state = {"directory_id": ID, "content": content, "grounds": list(grounds)}
        return self.put(revision(Kind.ENTRY, ID, [], state))

    def verify(self, *grounds):
        entry = self.objects.pop(self.entry(*grounds))
        return verify(entry, self.load, lambda cited: self.standings.get(cited.id, "current"))


@pytest.fixture
def space():
    return Space()


def test_an_exact_quotation_verifies_and_its_source_is_read_once(space):
    verdict = space.verify(space.ground("Café\nThe".encode()), space.ground(selector="l/2"))
    assert (verdict.verified, verdict.reason) == (True, None)
    assert space.loads.count(space.chunk) == 1


@pytest.mark.parametrize(
    "quotation",
    [b"is 60s", b"Timeout", b"is  30s", "Cafe\u0301".encode(), b"\r\nThe", b" ", b"", b"Caf\xc3"],
)
def test_nothing_is_folded(space, quotation):
    assert space.verify(space.ground(quotation)).reason == "quotation_not_found"


def test_every_failing_ground_is_named(space):
    assert space.verify().reasons == ((None, "no_source"),)
    verdict = space.verify(
        space.ground(parser="markdown@1", selector="h/Café"),
        space.ground(selector="l/1"),
        space.ground(parser="pdf@1"),
        space.ground(reference="rec:" + "a" * 64),
        space.ground(source="a" * 64),
        space.ground(entry="a" * 64),
    )
    assert not verdict.verified
    assert [(index, reason, wire_code(reason)) for index, reason in verdict.reasons] == [
        (1, "quotation_not_found", "REFERENCE_UNRESOLVED"),
        (2, "unknown_parser", "SOURCE_UNAVAILABLE"),
        (3, "needs_hub", "REFERENCE_UNRESOLVED"),
        (4, "check_not_finished", "SOURCE_RETRYABLE"),
        (5, "check_not_finished", "SOURCE_RETRYABLE"),
    ]


@pytest.mark.parametrize(
    ("standing", "reason"), [("changed", "source_changed"), ("conflict", "conflict")]
)
def test_what_is_cited_must_be_current(space, standing, reason):
    cited = space.entry(space.ground())
    space.standings = {cited: standing}
    assert space.verify(space.ground(entry=cited)).reason == reason
    space.standings = {space.note: standing}
    assert space.verify(space.ground(b"30s")).reason == reason
    assert space.verify(space.ground(entry=cited)).reason == "entry_unverified"


def test_a_long_chain_of_entries_stands_or_falls_with_its_source(space):
    ground = space.ground()
    for _ in range(1_100):
        ground = space.ground(entry=space.entry(ground, ground))
    assert space.verify(ground).verified
    assert space.verify(space.ground(b"30s", entry=ground["entry"])).reason == "quotation_not_found"
    del space.objects[space.chunk]
    assert space.verify(ground).reason == "check_not_finished"


def test_every_reason_has_its_own_explanation():
    assert len(set(map(explain, Reason))) == len(Reason)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("typed", ["two\nthr", "two\r\nthr", "\ntwo\nthr"])
def test_locate_bridges_line_endings(ending, typed):
    content = ending.join(["one", "two", "three"]).encode("utf-16")
    assert locate(content, "text/plain", typed) == Location("text@1", "l/2-3", "two\nthr", (2, 3))


@pytest.mark.parametrize("typed", ["One", "one two", " \n", "", "e\u0301"])
def test_locate_folds_nothing_else(typed):
    assert locate("one \ntwo é".encode(), "text/plain", typed) is None


@pytest.mark.parametrize(("near", "line"), [(None, 1), (2, 1), (3, 4), (4, 4), (7, 8), (99, 8)])
def test_locate_prefers_the_nearest(near, line):
    assert locate(b"x\n\n\nx\n\n\n\nx\n", "text/plain", "x", near).lines == (line, line)


def test_locate_looks_behind_json_escapes():
    value = 'say "备份"\r\nnow'
    content = json.dumps({"": value, "e\u0301": value, "a b": [1, value]}).encode()
    found = locate(content, "application/json", '"备份"\nnow')
    assert found == Location("json@1", "p/a%20b/1", '"备份"\r\nnow', None)


@given(st.text("ab é\0\r\n\x1c\u2028", max_size=20), st.data(), st.none() | st.integers(0, 9))
def test_any_passage_is_located_where_it_verifies(text, data, near):
    typed = text[data.draw(st.integers(0, 5)) : data.draw(st.integers(5, 20))]
    found = locate(text.encode(), "text/plain", typed, near)
    if "a" in typed and "\0" not in typed:
        assert found
    if found:
        assert found.quotation in fragment(text.encode(), "text/plain", *found[:2])
