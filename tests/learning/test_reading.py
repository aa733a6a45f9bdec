import io
import json

import pytest

from circle_tui.checks import conditions, transcripts
from circle_tui.checks.privacy import Screen
from circle_tui.checks.transcripts import Said
from circle_tui.errors import CircleError
from circle_tui.services.background import recap_text
from tests.learning.support import claude, codex, lines

GONE = "(private memory left out)"


def read(text):
    return transcripts.read(io.BytesIO(text if isinstance(text, bytes) else text.encode()))


def test_claude_code_gives_only_what_was_said():
    text = lines(
        {"type": "queue-operation", "content": "Why 502?"},
        {"type": "attachment", "attachment": {"type": "hook_success", "stdout": "hook"}},
        claude("user", "<system-reminder>\nrules\n</system-reminder>Why 502?"),
        claude("user", "Caveat", isMeta=True),
        claude(
            "user",
            "<command-name>/clear</command-name><local-command-stdout>x</local-command-stdout>",
        ),
        claude("assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "tool_use"}]),
        claude("user", [{"type": "tool_result", "content": "a file"}]),
        claude("assistant", [{"type": "text", "text": "a subagent"}], isSidechain=True),
        claude("user", "A summary", isCompactSummary=True),
        claude("assistant", [{"type": "text", "text": "API Error"}], isApiErrorMessage=True),
        claude("assistant", [{"type": "text", "text": "The proxy 超时."}]),
    )
    said = [Said(3, "user", "Why 502?"), Said(11, "agent", "The proxy 超时.")]
    assert read(text) == ("Claude Code", "c-1", "/nowhere", said, [])
    assert read("\ufeff" + text.replace("\n", "\r\n").rstrip() + "\r\n\r\n") == read(text)
    cut = read(text.replace('"Caveat"', "").encode() + b'[1]\n{"type": "us')
    assert (cut.said, cut.damaged) == (said, [4, 12, 13])


def test_codex_gives_only_what_was_said():
    kinds = {"content_item_kinds": ["hooks.additional_context", "user.text"]}
    found = read(
        lines(
            {"type": "session_meta", "payload": {"id": "x-1", "cwd": "/shop"}},
            codex("developer", "hook output"),
            codex(
                "user", "# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\nx\n</INSTRUCTIONS>"
            ),
            codex("user", "<environment_context>\n<cwd>/shop</cwd></environment_context>"),
            codex("user", "hook", "Why?", internal_chat_message_metadata_passthrough=kinds),
            {"type": "event_msg", "payload": {"type": "user_message", "message": "Why?"}},
            {"type": "response_item", "payload": {"type": "function_call_output", "output": "o"}},
            codex("assistant", "Because."),
        )
    )
    assert found == ("Codex", "x-1", "/shop", [(5, "user", "Why?"), (8, "agent", "Because.")], [])


@pytest.mark.parametrize(
    "content", [b"", b"# Notes\n", b"\xff\xfe{\0", b"[" * 100_000, b'{"a": 1}']
)
def test_another_file_is_refused(content):
    with pytest.raises(CircleError, match="no session file"):
        read(content)


def test_memory_is_found_however_it_is_repeated():
    screen = Screen(
        ["# Me\nI take insulin before each long meeting.\n- Call me Bo", "我每天早上都要吃药"]
    )
    assert (
        screen("You said: I TAKE *insulin*\n> before each one. Fine.")
        == f"You said: {GONE} one. Fine."
    )
    assert screen("call me bo, ok") == f"{GONE}, ok"
    assert screen("记得每天早上都要吃药。") == f"记得{GONE}。"
    assert screen("Give me a long meeting.") == "Give me a long meeting."
    block = '<circle-memory scope="personal" title="t">\nanother home\'s\n</circle-memory>'
    for shown in (block, json.dumps(block)[1:-1], block.replace("<", "&lt;"), block[:-20]):
        assert screen(f"Got {shown}") == f"Got {GONE}"


def test_parts_are_bounded_and_lose_nothing():
    said = [Said(1, "user", "a" * 30_000), Said(2, "ada", "line\n" * 20_000), Said(3, "user", "b")]
    parts = list(recap_text.parts(said))
    assert [part.through for part in parts] == [1, 1, 1, 2, 3]
    texts = ["".join(each.text for each in part.said) for part in parts]
    assert "".join(texts) == "".join(each.text for each in said)
    assert max(map(len, texts)) <= recap_text.PART


SOURCE = "Retry 3 times, only if `idempotent` is set; never on POST."


@pytest.mark.parametrize(
    ("merged", "text", "why"),
    [
        ("Only when `idempotent` is set, retry 3 times, and not on POST.", SOURCE, None),
        ("Retry 3 times.", "Retry 3 times", "not accounted for"),
        ("Retry 30 times, only if `idempotent` is set; never on POST.", SOURCE, "name is lost"),
        ("Retry 3 times, only if it is set; never on POST.", SOURCE, "name is lost"),
        ("Retry 3 times if `idempotent` is set; never on POST.", SOURCE, "limits a claim"),
        ("Retry 3 times, only if `idempotent` is set; also on POST.", SOURCE, "limits a claim"),
        (f"{SOURCE} Wait 5 seconds.", SOURCE, "none of the entries has"),
        (SOURCE, "Retry thrice", "word for word"),
    ],
)
def test_a_merge_accounts_for_every_condition(merged, text, why):
    fault = conditions.fault(merged, [(SOURCE, [conditions.Condition(text, merged)])])
    assert why in fault if why else fault is None


@pytest.mark.parametrize(
    ("source", "merged", "sound"),
    [
        ("Shard tables > 10 GB.", "Shard tables < 10 GB.", False),
        ("Alert on status != 200.", "Alert on status == 200.", False),
        ("Keep 20% free.", "Keep 20 free.", False),
        ("Retry three times.", "Retry five times.", False),
        ("重试三次。", "重试五次。", False),
        ("Retry three times.", "Retry 3 times.", True),
        ("Build -> test.", "Build, then test.", True),
    ],
)
def test_a_merge_keeps_comparisons_and_numbers_in_words(source, merged, sound):
    fault = conditions.fault(merged, [(source, [conditions.Condition(source, merged)])])
    assert (fault is None) == sound
