"""Each bug is planted in the engine's real code, and the test named with it must then fail."""

import inspect
import textwrap

import pytest

from circle_tui.checks.runs import judging, kinds, progress, submissions
from tests.checks.runs import test_engine

BUGS = {
    "a_check_that_crashes_never_passes": (judging._verdict, "findings.append(", "str("),
    "a_range_is_exact": (kinds._number, "Decimal(text)", "Decimal(repr(float(text)))"),
    "absence_counts_only_in_a_complete_catalog": (kinds.Catalog.judge, "not table.complete", "0"),
    "one_wrong_character_refuses_the_whole_submission": (
        submissions.handling_errors,
        "quote.text not in source",
        "quote.text.lower() not in source.lower()",
    ),
    "each_error_has_its_path": (
        submissions.handling_errors,
        "text_at(state, quote.address)",
        "text_at(state, quote.address) or quote.text",
    ),
    "rounds_count_down_and_a_resend_costs_none": (
        judging.charged,
        '{*failed.get(requirement.id, ()), record["version"]}',
        '[*failed.get(requirement.id, ()), record["version"]]',
    ),
    "a_rejection_is_final": (submissions.errors, 'standings[item] == "rejected"', "False"),
    "a_skip_delivers_nothing_and_hides_no_violation": (judging.standing, 'record["failed"]', "0"),
    "only_another_session_reviews": (submissions.errors, 'state["work"]["authors"]', "()"),
    "a_review_holds_only_for_the_answer_it_saw": (judging.reviews_of, 'r["seen"]', "wanted[1]"),
    "no_review_raises_a_result": (
        judging.outcome,
        '"refute" in verdicts',
        '"refute" in verdicts[-1:]',
    ),
    "no_item_stands_better_than_the_whole_run": (judging.standings, " whole, ", ' "delivered", '),
    "a_later_run_reuses_only_what_is_unchanged": (progress._reused, "cited.items()", "()"),
    "what_is_reused_is_checked_again": (progress._reused, 'not record["failed"]', "True"),
}


@pytest.mark.parametrize("catcher", BUGS)
def test_a_planted_bug_is_caught(catcher, monkeypatch):
    function, right, wrong = BUGS[catcher]
    test = getattr(test_engine, f"test_{catcher}")
    test()
    source, planted = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(right) == 1
    exec(source.replace(right, wrong), function.__globals__, planted)  # noqa: S102
    monkeypatch.setattr(function, "__code__", planted[function.__name__].__code__)
    with pytest.raises(AssertionError):
        test()
