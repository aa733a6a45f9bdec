from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks import runs
from circle_tui.checks.runs import kinds
from circle_tui.errors import CircleError
from tests.checks.runs.support import (
    OK,
    answer,
    begin,
    files,
    refusal,
    result,
    review,
    send,
    stands,
)
from tests.support import secret_line

ALL, SOME = "tables/all.json", "tables/some.json"


def verdict(value, *quotes, doc="alpha one", **check):
    state = send(begin({"field": "$.v"} | check, doc), answer(1, value, *quotes))
    found = result(state)["checks"][0]
    return found["findings"][0]["code"] if found["verdict"] == "refute" else found["verdict"]


def test_structure_membership_and_pattern():
    shape = {"kind": "structure", "schema": {"type": "string", "format": "date"}}
    assert [verdict(v, **shape) for v in ("2024-02-29", "2023-02-29")] == [
        "support",
        "wrong_structure",
    ]
    member = {"kind": "membership", "table": SOME}
    assert [verdict(v, **member) for v in ("a", "A", None)] == [
        "support",
        "not_a_member",
        "unknown",
    ]
    assert verdict(None, optional=True, **member) == "support"
    banned = {"kind": "pattern", "pattern": "TBD", "expect": "absent"}
    assert [verdict(v, **banned) for v in ("x", "x TBD", ["TBD"])] == [
        "support",
        "forbidden_text",
        "not_text",
    ]


def test_patterns_that_would_backtrack_for_ever_are_answered():
    evil, text = "^(a+)+$", "a" * 5000 + "!"
    assert verdict(text, kind="pattern", pattern=evil) == "no_match"
    assert verdict(text, kind="structure", schema={"pattern": evil}) == "wrong_structure"


def test_a_range_is_exact():
    values = (0.1, "0.3", "0.30000000000000001", "0.09", True, "NaN")
    assert [verdict(value, kind="range", min=0.1, max=0.3) for value in values] == [
        *["support", "support", "above_range", "below_range", "not_a_number", "not_a_number"]
    ]


def test_absence_counts_only_in_a_complete_catalog():
    def look(value, expect):
        return [verdict(value, kind="catalog", table=t, expect=expect) for t in (ALL, SOME)]

    assert look("z", "absent") == ["support", "unknown"]
    assert look("z", "present") == ["not_in_catalog", "unknown"]
    assert look("a", "absent") == ["in_catalog", "in_catalog"]
    assert look("a", "present") == ["support", "support"]


def test_quote_and_coverage():
    assert [verdict(v, kind="quote") for v in ("alpha one", "Alpha", "")] == [
        "support",
        "not_quoted",
        "not_quoted",
    ]
    elsewhere = ("pack:SKILL.md", "Do")
    assert verdict("x", elsewhere, kind="quote", field="$") == "no_quotation"
    assert verdict("x", ("item:1", "one"), kind="quote", field="$") == "support"
    assert verdict("Do", elsewhere, kind="quote", source="other") == "support"
    check = {"kind": "coverage", "field": "$.v[*]", "pattern": "TODO"}
    state = begin(check, "TODO a\nTODO b\nc", subject={"split": "heading"})
    assert stands(send(state, answer(1, ["TODO"]))) == ["incomplete"]
    assert stands(send(state, answer(1, ["TODO b", "TODO a"]))) == ["delivered"]


def test_part_of_a_word_or_number_is_not_a_quotation():
    doc = "Annette and Zoé pay 1,250 or 99.50 (-7) by 21 May. 张三负责, then Al."
    wrong = ("Ann", "Zo", "1 May", "250", 250, "1", 99, "50", 7, "nette and")
    right = ("Annette", "Zoé", "21 May", "1,250", 99.5, "99.50", -7, 21, "张三", "Al")
    assert {verdict(v, doc=doc, kind="quote") for v in wrong} == {"not_quoted"}
    assert {verdict(v, doc=doc, kind="quote") for v in right} == {"support"}
    assert verdict("Ann", doc="Annette and Ann", kind="quote") == "support"


def test_one_value_covers_one_line():
    check, doc = {"kind": "coverage", "pattern": "TODO"}, "TODO a\nTODO b\nwrapped"
    state = begin(check | {"field": "$.v[*]"}, doc, subject={"split": "heading"})
    assert stands(send(state, answer(1, [doc]))) == ["incomplete"]
    assert stands(send(state, answer(1, [doc, "TODO a"]))) == ["delivered"]
    assert stands(send(state, answer(1, ["TODO a", "b\nwrapped"]))) == ["delivered"]
    state = begin(check, doc, subject={"split": "heading"})
    assert stands(send(state, answer(1, "", ("item:1", doc)))) == ["delivered"]


def test_what_is_forbidden_does_not_pass_in_disguise():
    banned = {"kind": "catalog", "table": ALL, "expect": "absent"}
    assert {verdict(v, **banned) for v in ("A", " a", "a\u200b")} == {"unknown"}
    assert verdict(["a"], **banned) == "not_text"
    assert verdict("T\u200bBD", kind="pattern", pattern="TBD", expect="absent") == "forbidden_text"


def test_a_session_gives_each_review_once():
    state = send(begin(review=True), answer(1, "ok"))
    agreed = review(state)
    state = send(state, session="b", reviews=[agreed, agreed | {"note": "Again."}])
    assert len(result(state)["reviews"]) == 1
    state = send(state, session="b", reviews=[review(state, agree=False)])
    assert result(state)["outcome"] == "violation"


def test_a_check_that_crashes_never_passes():
    with patch.object(kinds.Pattern, "judge", side_effect=KeyError):
        state = send(begin(), answer(1, "ok"))
    assert (stands(state)[0], result(state)["outcome"]) == ("quarantined", "unchecked")


def test_advice_and_what_is_not_required_hold_nothing_back():
    advice = OK | {"id": "long", "pattern": "okay", "blocking": False}
    state = send(begin(more=[advice]), answer(1, "ok"))
    assert stands(state)[0] == "delivered"
    assert result(state)["checks"][1]["verdict"] == "refute"
    listed = [
        {"id": "wise", "text": "Wise.", "required": False},
        {"id": "r", "text": "Ok.", "checks": ["ok"]},
    ]
    state = send(begin(extra={"requirements.json": {"requirements": listed}}), answer(1, "ok"))
    assert (stands(state)[0], result(state)["outcome"]) == ("delivered", "unchecked")


def test_one_wrong_character_refuses_the_whole_submission():
    wrong = answer(2, "ok", ("item:2", "Beta two"))
    found = refusal(begin(), answer(1, "ok"), wrong)
    assert found == [("$.items[1].quotes[0].text", "quotation_not_found")]


def test_each_error_has_its_path():
    assert refusal(
        begin(),
        answer(1, "ok", ("/notes/a.md", "alpha")),
        {"item": 1, "answer": {"n": "x"}},
        {"item": 2},
        answer(3, "ok"),
    ) == [
        ("$.items[0].quotes[0].address", "outside_run"),
        ("$.items[1].item", "duplicate_item"),
        ("$.items[1].answer.n", "bad_shape"),
        ("$.items[2]", "bad_shape"),
        ("$.items[3].item", "unknown_item"),
    ]
    raised = answer(1, "no") | {"outcome": "pass"}
    assert refusal(begin(), raised) == [("$.items[0].outcome", "bad_shape")]


def test_credentials_and_what_is_not_json_are_refused():
    assert refusal(begin(), answer(1, "x\n" + secret_line()[0])) == [("$", "credential")]
    deep = []
    for _ in range(40):
        deep = [deep]
    for value in (float("nan"), "\ud800", deep):
        assert refusal(begin(), answer(1, value)) == [("$", "bad_shape")]
    with pytest.raises(CircleError, match="The input doc holds"):
        begin(doc=secret_line()[0].encode("utf-16"))


def test_rounds_count_down_and_a_resend_costs_none():
    state, left = begin(), []
    for value in ("a", "a", "b", "a", "c"):
        state = send(state, answer(1, value))
        left.append((result(state)["rounds_left"], stands(state)[0]))
    assert left == [(n, "incomplete") for n in (2, 2, 1, 1)] + [(0, "rejected")]


def test_a_rejection_is_final():
    state = send(begin(on_failure="reject"), answer(1, "no"))
    assert stands(state) == ["rejected", "incomplete"]
    assert refusal(state, answer(1, "ok")) == [("$.items[0]", "item_rejected")]


def test_a_skip_delivers_nothing_and_hides_no_violation():
    state = send(begin(), answer(1, "no"))
    state = send(state, {"item": 1, "skip": "Hard."}, {"item": 2, "skip": "Dull."})
    assert stands(state) == ["rejected", "incomplete"]


def test_ending_rejects_what_still_fails():
    state = runs.end(send(begin(), answer(1, "no")))
    assert stands(state) == ["rejected", "incomplete"]
    assert refusal(state, answer(2, "ok")) == [("$.items[0]", "run_ended")]
    finished = send(begin(), answer(1, "ok"), answer(2, "ok"))
    assert refusal(finished, answer(2, "okay")) == [("$.items[0]", "run_ended")]


def test_only_another_session_reviews():
    state = send(begin(review=True), answer(1, "ok"))
    assert stands(state)[0] == "quarantined"
    assert refusal(state, reviews=[review(state)]) == [("$.reviews[0]", "not_independent")]
    assert stands(send(runs.end(state), session="b", reviews=[review(state)]))[0] == "delivered"


def test_a_disagreement_after_the_end_rejects():
    state = runs.end(send(begin(review=True), answer(1, "ok")))
    assert stands(send(state, session="b", reviews=[review(state, agree=False)]))[0] == "rejected"


def test_a_review_is_reused_only_under_the_same_pack():
    state = send(begin(review=True), answer(1, "ok"))
    state = send(state, session="b", reviews=[review(state)])
    assert stands(begin(review=True, earlier=state))[0] == "delivered"
    assert stands(begin(review=True, text="Stricter.", earlier=state))[0] == "quarantined"


def test_a_review_holds_only_for_the_answer_it_saw():
    state = send(begin(review=True), answer(1, "ok"))
    agreed = review(state)
    state = send(send(state, session="b", reviews=[agreed]), answer(1, "ok, but other"))
    assert stands(state)[0] == "quarantined"
    assert refusal(state, session="b", reviews=[agreed]) == [("$.reviews[0].seen", "stale_review")]


def test_no_review_raises_a_result():
    state = send(begin(review=True), answer(1, "no"))
    assert result(send(state, session="b", reviews=[review(state)]))["outcome"] == "violation"
    state = send(state, answer(1, "ok"))
    state = send(state, session="b", reviews=[review(state, agree=False)])
    assert result(send(state, session="c", reviews=[review(state)]))["outcome"] == "violation"


def test_no_item_stands_better_than_the_whole_run():
    state = begin({"kind": "coverage", "field": "$.v", "table": ALL}, per="run", rounds=1)
    state = send(send(state, answer(1, "a")), answer(2, "a"))
    assert stands(state) == ["incomplete"] * 2
    assert stands(send(state, answer(2, "b"))) == ["delivered"] * 2
    assert stands(send(state, answer(2, "c"))) == ["rejected"] * 2
    state = send(begin({"kind": "coverage"}, per="run"), answer(1, "a"), {"item": 2, "skip": "No."})
    assert runs.report(state)["whole"][0]["checks"][0]["findings"][0]["location"] == "item:2"


def test_a_later_run_reuses_only_what_is_unchanged():
    state = begin(doc="a\nb\nc", knowledge={"k": "old fact"})
    cites = answer(2, "ok", ("k", "fact"))
    state = send(state, answer(1, "ok", ("item:1", "a")), cites, answer(3, "ok"))
    later = begin(doc="new\na\nb\nC", knowledge={"k": "new fact"}, earlier=state)
    assert stands(later) == ["incomplete", "delivered", "incomplete", "incomplete"]
    assert runs.report(later)["items"][1]["quotes"] == [{"address": "item:2", "text": "a"}]


def test_what_is_reused_is_checked_again():
    state = send(begin(), answer(1, "ok"), answer(2, "okay"))
    later = begin(OK | {"pattern": "okay"}, on_failure="reject", earlier=state)
    assert stands(later) == ["incomplete", "delivered"]


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["ok", "x", "y", "z", None, ""]))))
def test_the_standings_sum_to_the_whole_and_only_what_passes_is_delivered(steps):
    state, rejected = begin(doc="a\nb\nc"), set()
    for item, value in steps:
        sent = {"item": item, "skip": "No."} if value == "" else answer(item, value)
        state, _reply = runs.submit(state, {"items": [sent]}, "author")
        report = runs.report(state)
        assert sum(report["counts"].values()) == 3
        for each in report["items"]:
            assert (each["standing"] == "delivered") == (each["judgment"] == {"v": "ok"})
            assert each["standing"] == "rejected" or each["item"] not in rejected
            rejected |= {each["item"]} if each["standing"] == "rejected" else set()


def test_pages_hold_every_item_once():
    state, cursor, seen = begin(doc="".join(f"row {n}\n" for n in range(300))), "", []
    while cursor is not None:
        page = runs.read(state, runs.ITEMS, cursor)
        seen, cursor = seen + [item["text"] for item in page["items"]], page["next"]
        assert len(page["items"]) < 300
    assert seen == [f"row {n}" for n in range(300)]


@pytest.mark.parametrize(
    "broken, words",
    [
        (files(OK | {"pattern": "(a)\\1"}), "checks.json is wrong: $.checks[0].pattern"),
        (files(OK | {"field": "v"}), "$.checks[0].field"),
        (files(OK | {"blocking": False}), "needs a blocking check or a review"),
        (files({"kind": "structure", "schema": {"format": "dat"}}), "$.checks[0]"),
        (files(more=[OK]), "$.checks[1].id"),
        (files(checks=["gone"]), "has no check gone"),
        (files(requird=True), "requirements.json is wrong: $.requirements[0].requird"),
        (files({"kind": "catalog", "table": "tables/no.json"}), "tables/no.json is wrong"),
        (files(subject={"split": "csv", "level": 2}), "workflow.json is wrong: $.subject"),
        (files() | {"checks.json": b'{"checks": [,]}'}, "line 1 column 13"),
        (files(extra={"slots.schema.json": {"$ref": "other.json"}}), "slots.schema.json"),
        (files(extra={"slots.schema.json": {"pattern": "(a)\\1"}}), "slots.schema.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_workflow_is_refused_with_file_and_path(broken, words):
    with pytest.raises(CircleError) as refused:
        runs.load(broken)
    assert words in refused.value.message


def test_a_schema_cannot_refer_to_a_file(tmp_path):
    (tmp_path / "s.json").write_text("{}")
    with pytest.raises(CircleError, match=r"slots\.schema\.json"):
        runs.load(files(extra={"slots.schema.json": {"$ref": (tmp_path / "s.json").as_uri()}}))
