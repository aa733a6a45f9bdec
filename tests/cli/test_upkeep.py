import pytest

from circle_tui.services import failures, lint


def test_lint_caps_its_lists_and_a_fix_needs_a_yes(circle):
    assert "Nothing needs upkeep" in circle.run("lint").output
    circle("new", "/a.md", "--file", "-", input="[[One]] [[Two]] [[Three]]")
    assert "and 2 more" in circle.run("lint", "--limit", 1).output
    report = circle("lint", "--limit", 1, "--kind", "broken_link")
    assert (report["counts"], report["left_out"]) == ({"broken_link": 3}, {"broken_link": 2})
    [finding] = report["findings"]
    assert circle.refusal("fix", finding["id"])["code"] == "needs_confirmation"
    assert circle("fix", finding["id"], "--yes")["path"] == "/One.md"
    assert circle.refusal("fix", finding["id"], "--yes")["code"] == "not_found"


def test_outcomes_lead_to_a_skill(circle):
    id = circle("add", "Drain, then restart.", "--kind", "procedure", "--criterion", "No errors")[
        "id"
    ]
    for session, verdict in [("a", "worked"), ("b", "failed"), ("c", "worked")]:
        assert circle.refusal("promote", id, "--yes")["code"] == "not_promotable"
        assert (
            circle("outcome", id, verdict, "--session", session)["uses"][-1]["session"] == session
        )
    [finding] = circle("lint")["findings"]
    shown = circle.run("fix", finding["id"]).stderr
    assert "b: failed" in shown
    assert "+ - No errors" in shown
    assert circle("pack", "list") == []
    assert circle("promote", id, "--yes")["id"] == f"drain-then-restart-{id[-6:]}"
    assert circle("lint")["findings"] == []


def test_doctor_shows_the_parts_and_the_log_and_still_exits_0(circle):
    assert circle("doctor")["parts"][0]["state"] == "without_input"
    failures.record(circle.home, "meaning", OSError("no model"))
    assert circle("doctor")["failures"]["totals"] == {"meaning": 1}
    assert "meaning  OSError: no model" in circle.run("doctor").output
    assert circle("doctor", "--clear")["failures"] == {"totals": {}, "latest": []}


def test_a_crash_is_logged_and_a_refusal_is_not(circle, monkeypatch):
    circle.refusal("show", "/nothing")
    monkeypatch.setattr(lint, "run", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        circle.run("lint")
    assert failures.read(circle.home).totals == {"commands": 1}
