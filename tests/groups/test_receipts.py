import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.agents.receipts import Receipt, so_far, split

MARK = "0a1b2c3d"
DONE = {"status": "completed", "reason": "why", "deliverable": "what"}


def receipt(body=DONE, mark=MARK):
    body = body if isinstance(body, str) else json.dumps(body)
    return f"<receipt-{mark}>{body}</receipt-{mark}>"


PIECES = ["\n", "\r\n", " ", "<", "<receipt-", "```", "@bob", "字", "{}", receipt(mark="ffff")]
ANSWERS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)


@given(ANSWERS.filter(lambda answer: not answer.endswith("\r")))
def test_an_answer_stays_exact_and_no_part_of_the_receipt_is_ever_shown(answer):
    reply = f"{answer}\n{receipt()}\n"
    assert split(reply, MARK) == (answer, Receipt("completed", "why", "what"))
    assert all(answer.startswith(so_far(reply[:n], MARK)) for n in range(len(reply) + 1))
    assert so_far(reply, MARK) == answer


@given(ANSWERS)
def test_text_without_this_members_receipt_is_untouched_and_routes_nothing(answer):
    assert split(answer, MARK) == (answer, None)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "JSON",
        "[]",
        "[" * 5000,
        {"status": "done"},
        {"status": 1},
        {"status": "completed", "reason": "why"},
        {"status": "completed", "reason": " ", "deliverable": "what"},
        {"status": "blocked"},
        {"status": "needs-human"},
        {"status": "continue", "next": [1]},
        {"status": "continue", "next": 1},
        {"status": "blocked", "reason": "\ud800"},
    ],
    ids=lambda body: ascii(body)[:50],
)
def test_an_invalid_receipt_is_hidden_and_counts_as_none(body):
    assert split(f"Text\n{receipt(body)}", MARK) == ("Text", None)


def test_only_a_whole_receipt_at_the_end_counts():
    assert split(f"I may say\n{receipt()}\nlater.", MARK) == ("I may say\nlater.", None)
    assert split(f"Cut\n{receipt()[:-5]}", MARK) == ("Cut", None)
    last = receipt({"status": "continue", "next": "Bob"})
    assert split(f"A\n{receipt()}\n{last}", MARK) == ("A", Receipt("continue", next=("Bob",)))


def test_receipts_as_models_write_them():
    assert split(f"A\r\n```xml\r\n{receipt()}\r\n```\r\n", MARK)[0] == "A"
    assert split(f"```\ncode\n```\n{receipt()}", MARK)[0] == "```\ncode\n```"
    assert split(receipt(DONE | {"deliverable": {"a": 1}}), MARK)[1].deliverable == '{"a": 1}'
    asks = receipt('\n{"status": "NEEDS_HUMAN", "question": "a\nb", "next": null}\n')
    assert split(asks, MARK) == ("", Receipt("needs-human", question="a\nb"))
