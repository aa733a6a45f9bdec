import json


def test_a_shipped_workflow_is_added_by_name_and_run_from_a_script(circle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a=b.md").write_bytes("# Réunion\r\nTODO: Zoé écrit le résumé\r\n".encode("utf-16"))
    assert circle("pack", "add", "meeting-actions")["status"] == "available"
    assert circle("pack", "run", "meeting-actions", "a=b.md")["id"] == 1

    def submit(*actions):
        sent = json.dumps({"items": [{"item": 1, "answer": {"actions": actions}}]})
        return circle.run("pack", "run", "submit", 1, "-", input=sent)

    refused = submit({"task": "Write"})
    assert refused.exit_code == 1
    assert "$.items[0].answer.actions[0]" in refused.stdout
    assert "none-missed: violation (rounds left: 2)" in submit().stdout
    assert "Left: 1" in circle.run("pack", "run", "show", 1).stdout
    done = submit({"task": "Write", "said": "écrit le résumé", "owner": "Zoé", "due": None})
    assert "finished, 1 delivered (local check)" in done.stdout
    assert circle("pack", "run", "meeting-actions", "notes=a=b.md")["status"] == "finished"
    assert circle("pack", "run", "meeting-actions", "a=b.md", "--fresh")["status"] == "open"
    assert circle("pack", "run", "end", 3)["status"] == "ended"
    assert circle.refusal("pack", "run", "abandon", 1)["code"] == "needs_confirmation"
    circle("pack", "run", "abandon", 1, "--yes")
    assert [run["id"] for run in circle("pack", "run", "list")] == [3, 2]
    lossy = circle.refusal("pack", "run", "submit", 3, "-", input="[0.30000000000000001]")
    assert "lose digits" in lossy["message"]
    assert circle.refusal("pack", "run", "meeting-actions", "gone.md")["code"] == "unreadable"


def test_a_new_workflow_works_as_it_is_and_replaces_nothing(circle, tmp_path):
    folder = tmp_path / "my-review"
    assert "checks.json" in circle("pack", "new", folder, "--from", "requirements-review")["files"]
    assert circle("pack", "add", folder)["id"] == "my-review"
    assert circle("pack", "run", "my-review", folder / "SKILL.md")["total"] == 2
    assert circle.refusal("pack", "new", folder)["code"] == "unwritable"
    assert circle.refusal("pack", "new", tmp_path / "My Review")["code"] == "bad_name"
