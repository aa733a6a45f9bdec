import json
from pathlib import Path

from tests.support import repository


def test_marks_the_catalog_and_a_handoff(circle, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop", "https://example.com/acme/shop"))
    old = circle("add", "Port 8080.", "--confidence", "low", "--review", "2030-01-01")
    assert (old["layer"], old["scope"]) == ("project", "example.com/acme/shop")
    circle("mark", old["id"], "retracted", "--reason", "Misread.", "--correction", "It is 8443.")
    shown = circle("show", old["id"])
    assert (shown["lifecycle"], shown["why"], shown["confidence"]) == (
        "retracted",
        "Misread.",
        "low",
    )
    assert "retracted: Misread.; correction: It is 8443." in circle.run("ls").stdout
    assert circle.refusal("mark", old["id"], "superseded")["code"] == "incomplete"

    circle("new", "/way.md", "--file", "-", input="# Way\n\n## Refunds\n")
    assert circle("mark", "/way.md", "--layer", "plan")["scope"] == "example.com/acme/shop"
    assert circle("context")["layers"] == {"plan": {"shown": 1, "dropped": 0}}
    assert "- Way: Refunds [plan, current" in circle("catalog")["text"]
    assert circle.run("catalog", "--trend").stdout.startswith("plan        ▁  last 0 dropped")
    assert circle("catalog", "--project", tmp_path)["text"] == ""

    messages = json.dumps([{"role": "user", "content": "Go on."}])
    made = circle("handoff", "--next", "Test it.", "--messages", "-", input="\ufeff" + messages)
    for text in (made["text"], Path(made["full"]).read_text()):
        assert all(part in text for part in ("## Refunds", "Test it.", "Go on."))
    for bad in ("", "{}", "[1]", '["ab"]', '[{"role": "user"}]', "[" * 100_000):
        assert circle.refusal("handoff", "--messages", "-", input=bad)["code"] == "bad_messages"
