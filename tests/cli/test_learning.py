from tests.learning.support import answer, codex, entry, lines
from tests.scripted_agent import Scripted
from tests.support import repository

FACT = "Refunds time out after 30 seconds."


def test_from_switching_on_to_the_trace(circle, tmp_path):
    shop, file = repository(tmp_path / "shop", "git@example.com:a/shop.git"), tmp_path / "x.jsonl"
    meta = {"type": "session_meta", "payload": {"id": "x-1", "cwd": str(shop)}}
    file.write_text(lines(meta, codex("assistant", FACT)))
    agent = Scripted(tmp_path, "ada", ["No.", answer(entry(2, FACT))])
    circle.run("agent", "add", "ada", "--", *agent.command)
    assert (
        circle.refusal("recap", file)["code"] == circle.refusal("dream")["code"] == "learning_off"
    )
    assert circle.refusal("learning", "on", "ada")["code"] == "needs_confirmation"
    assert circle("learning", "on", "ada", "--yes") == {"agent": "ada", "checker": None}
    assert circle.refusal("recap", tmp_path)["code"] == "unreadable"
    assert circle.refusal("recap", agent.file)["code"] == "not_a_transcript"
    assert circle.refusal("recap", "--session", 7)["code"] == "not_found"
    assert agent.log("start") == []

    failure = circle.refusal("recap", file)
    assert "no JSON object" in failure["message"] and "circle job run 1" in failure["next"]
    assert circle("recap", file)["result"]["proposals"] == [1]
    shown = circle("review", "show", 1)["text"]
    assert "Only in the project: example.com/a/shop" in shown and "Verified: " in shown
    assert circle("learning", "trace", "Codex x-1") == {"used": [], "produced": [], "unapproved": 1}
    assert circle("dream")["calls"] == 0
    assert (
        circle("learning", "off")
        == circle("learning", "status")
        == {"agent": None, "checker": None}
    )
