from tests.services.test_evidence import CODE, repository
from tests.support import write_files


def test_changed_code_shows_in_search_ls_and_show(circle, tmp_path, monkeypatch):
    project = repository(tmp_path / "shop")
    monkeypatch.chdir(project / "src")
    for file in ("config.py", "src/config.py"):
        entry = circle("add", "Calls give up", "--file", file, "--quote", "TIMEOUT = 30")
    [hit] = circle("search", "calls")
    assert (hit["id"], hit["status"], hit.get("caveat")) == (entry["id"], "verified", None)
    write_files(project, {"src/config.py": CODE.replace("30", "60")})
    gone = "cited code is gone from src/config.py"
    assert circle("search", "calls")[0]["caveat"] == gone
    assert f"[{gone}]" in circle.run("search", "calls").stdout
    assert f"[{gone}]" in circle.run("ls").stdout
    assert [item["caveat"] for item in circle("ls") if item["kind"] == "entry"] == [gone]
    [quotation] = circle("show", hit["address"])["quotations"]
    assert [quotation[name][:12] for name in ("was", "now")] == ["TIMEOUT = 30", "TIMEOUT = 60"]
    assert "> TIMEOUT = 60" in circle.run("show", entry["id"]).stdout


def test_show_takes_an_address_and_lists_links(circle):
    circle("new", "/a.md", "--file", "-", input="[[b]] [[c]]\n")
    circle("new", "/b.md", "--file", "-", input="[[a]] words\n")
    circle("add", "claim", "--source", "/b.md", "--quote", "words")
    first = circle("show", "/b.md")
    assert [[item["title"] for item in first[n]] for n in ("backlinks", "cited_by")] == [
        ["a"],
        ["claim"],
    ]
    shown = circle.run("show", "/a.md")
    assert shown.stdout == "[[b]] [[c]]\n"
    assert "Links to:\n  /b.md\n  [[c]]  [no such note]\nLinked from:\n  /b.md" in shown.stderr
    circle("edit", "/b.md", "--file", "-", input="other\n")
    then = circle("show", first["address"])
    assert (then["text"], then["caveat"]) == ("[[a]] words\n", "an earlier version")
    circle("rm", "/b.md", "--yes")
    assert circle.run("show", first["address"], "--raw").stdout == "[[a]] words\n"
