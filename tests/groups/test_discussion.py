from hypothesis import given
from hypothesis import strategies as st

from circle_tui.agents.discussion import Discussion, Rules
from circle_tui.agents.receipts import Receipt

MEMBERS = ["Ann", "Bob", "Cy"]
DONE = Receipt("completed", "why", "what")
GO = Receipt("continue")
BLOCKED = Receipt("blocked", "why")
FAILS = "fails"


def play(*replies, proposals=(GO, GO, GO), mode="discuss", order="as-requested", rounds=6):
    """The turns that these replies were given to, and where the discussion then stands."""
    rules, record, turns = Rules(MEMBERS, mode, order, rounds, "Bob"), {}, []
    for reply in [*proposals, *replies]:
        while (now := Discussion(rules, record)).questions and not now.due:
            record[now.questions[0].step] = "An answer"
        if now.ending:
            break
        turns.append(now.due[0])
        record[now.due[0].step] = {"failed": "why"} if reply == FAILS else {"receipt": reply}
    return turns[len(proposals) :], Discussion(rules, record)


def names(turns):
    return [turn.member for turn in turns]


def test_proposals_neither_end_nor_steer_the_discussion():
    _, now = play(proposals=[DONE, GO._replace(next=("Cy",), owner="Cy"), BLOCKED])
    assert (now.ending, now.owner, names(now.due)) == (None, "Bob", ["Bob"])


def test_requests_ignore_case_and_only_the_owner_ends_it():
    turns, now = play(GO._replace(next=("cY", "ANN", "Cy")), DONE, BLOCKED, DONE)
    assert [(turn.member, turn.round) for turn in turns] == [
        ("Bob", 1),
        ("Cy", 2),
        ("Ann", 2),
        ("Bob", 3),
    ]
    assert now.ending == ("completed", "Bob") and play(BLOCKED)[1].ending == ("blocked", "Bob")


def test_one_unknown_name_voids_the_whole_request():
    for request in [{"next": ("Ann", "Zed"), "owner": "Cy"}, {"next": ("Ann",), "owner": "Zed"}]:
        _, now = play(GO._replace(**request))
        assert (now.owner, names(now.due), now.stances["Bob"].voided) == ("Bob", ["Bob"], True)


def test_a_new_owner_does_not_become_the_writer():
    turns, now = play(GO._replace(owner="ann"), DONE)
    assert [(turn.member, turn.writes) for turn in turns] == [("Bob", True), ("Ann", False)]
    assert now.ending == ("completed", "Ann")


def test_in_order_everybody_speaks_until_the_round_limit():
    turns, now = play(*[GO._replace(next=("Cy",))] * 9, order="in-order", rounds=2)
    assert names(turns) == MEMBERS * 2 and now.ending.outcome == "round-limit"


def test_an_owner_that_fails_is_replaced_and_cannot_be_called_on():
    turns, now = play(FAILS, GO._replace(next=("Bob",)), DONE)
    assert names(turns) == ["Bob", "Ann", "Ann"] and now.stances["Bob"].state == "paused"


def test_side_by_side_is_completed_only_if_every_member_says_so():
    def outcome(*replies):
        return play(*replies, proposals=(), mode="side-by-side")[1].ending.outcome

    assert outcome(DONE, DONE, DONE) == outcome(None, DONE, DONE, DONE) == "completed"
    assert {outcome(DONE, DONE, last, None) for last in [GO, BLOCKED, FAILS, None]} == {"partial"}
    assert outcome(BLOCKED, BLOCKED, BLOCKED) == "blocked"


NAMES = st.sampled_from([*MEMBERS, "zed"])
REPLIES = st.sampled_from([DONE, BLOCKED, FAILS, None, Receipt("needs-human", question="?")]) | (
    st.builds(Receipt, st.just("continue"), next=st.tuples(NAMES), owner=NAMES)
)


@given(st.lists(REPLIES, max_size=25), st.sampled_from(["in-order", "as-requested"]))
def test_whatever_is_said_only_the_writer_writes_and_completed_was_said(replies, order):
    turns, now = play(*replies, proposals=(), order=order, rounds=3)
    assert all(t.member == "Bob" and t.round and not t.reminder for t in turns if t.writes)
    assert now.round <= 3 and bool(now.ending) != bool(now.due or now.questions)
    if now.ending and now.ending.outcome == "completed":
        assert replies[len(turns) - 1] == DONE
