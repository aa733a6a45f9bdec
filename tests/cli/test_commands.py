import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from circle_tui.cli import COMMANDS
from circle_tui.services import changes
from circle_tui.services.home import open_home
from circle_tui.services.knowledge import trash
from tests.cli.conftest import Circle
from tests.support import note, write_files

CIRCLE = [sys.executable, "-m", "circle_tui"]
ITEM = {"id", "kind", "path", "title", "status"}


@pytest.fixture
def notes(circle, tmp_path):
    files = {"a.md": "Staging listens on port 8443\r\n", "sub/b.md": "备份", "x.bin": bytes(99)}
    return write_files(tmp_path / "notes", files)


def editor(tmp_path, monkeypatch, code):
    script = tmp_path / "editor.py"
    script.write_text(f"import pathlib, subprocess, sys\nfile = pathlib.Path(sys.argv[1])\n{code}")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"{sys.executable} {script}")


def test_import_search_show_and_export(circle, notes, tmp_path):
    report = circle("import", notes)
    assert [report[count] for count in ("added", "updated", "unchanged")] == [2, 0, 0]
    assert [set(skipped) for skipped in report["skipped"]] == [{"path", "reason"}]
    assert [item["path"] for item in circle("ls", "-r")] == [
        "/notes",
        "/notes/a.md",
        "/notes/sub",
        "/notes/sub/b.md",
    ]
    [hit] = circle("search", "which port does staging use?")
    assert hit.keys() >= ITEM
    assert hit["snippet"] == "Staging listens on port 8443"
    assert circle("search", "-port", "--in", "/notes/sub") == []
    assert circle("show", hit["id"])["text"] == "Staging listens on port 8443\r\n"
    assert circle.run("show", "/notes/a.md", "--raw").stdout_bytes == (notes / "a.md").read_bytes()
    assert circle("export", tmp_path / "out") == {"files": 2}
    circle("edit", "/notes/a.md", "--file", "-", input="new")
    assert circle.refusal("export", tmp_path / "out")["code"] == "needs_confirmation"
    circle("export", tmp_path / "out", "--yes")
    assert (tmp_path / "out/notes/a.md").read_text() == "new"


def test_edit_move_delete_and_restore(circle):
    made = circle("new", "/a", "--file", "-", input="first")
    circle("edit", "/a.md", "--file", "-", input="second")
    circle("mkdir", "/x")
    assert circle("mv", "/a.md", "/x")["path"] == "/x/a.md"
    assert circle.refusal("rm", "/x")["code"] == "needs_confirmation"
    assert circle("rm", "/x", "--yes")["status"] == "deleted"
    assert circle.refusal("show", "/x/a.md")["code"] == "deleted"
    assert len(circle("ls", "--trash")) == 2
    circle("restore", "/x")
    history = circle("history", made["id"])
    assert history[0]["parents"] == [history[1]["revision"]]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", history[0]["at"])
    circle("restore", made["id"], "--revision", history[-1]["revision"])
    assert circle("show", "/x/a.md")["text"] == "first"
    assert circle("doctor", "--rebuild")["ok"]


def test_entries_and_memory(circle, notes):
    circle("import", notes)
    entry = circle(
        "add", "It is 8443", "--source", "/notes/a.md", "--quote", "port 8443", "--in", "/f"
    )
    assert (entry["kind"], entry["path"], entry["status"]) == ("entry", "/f", "verified")
    assert circle("add", "A guess")["reason"] == "no_source"
    assert circle("memory", "add", "Tools", "--file", "-", input="pnpm")["status"] == "enabled"
    circle("memory", "disable", "Tools")
    assert [item["status"] for item in circle("memory", "list")] == ["disabled"]
    for name in "ab":
        result = circle.run("memory", "add", name, "--text", name * 24_000)
    assert (result.exit_code, "48,000" in result.stderr, "--disabled" in result.stderr) == (
        1,
        True,
        True,
    )


def test_failures_and_wrong_usage(circle):
    assert circle.refusal("show", "/nothing").keys() == {"code", "message", "next"}
    result = circle.run("show", "/nothing")
    assert (result.exit_code, result.stdout, "/nothing" in result.stderr) == (1, "", True)
    assert circle("sync", exit=1)["state"] == circle("status")["state"] == "unbound"
    assert circle.run().exit_code == 1
    for usage in (["nonsense"], ["resolve", "/a"], ["resolve", "--merged"], ["search"]):
        assert circle.run(*usage).exit_code == 2


def test_stored_text_cannot_drive_the_terminal(circle):
    circle("add", "walrus \x1b]0;title\x07 list[int]")
    for command in (["ls"], ["search", "walrus"]):
        assert "walrus ␛]0;title␇ list[int]" in circle.run(*command).stdout


def test_the_editor_changes_the_note(circle, tmp_path, monkeypatch):
    circle("new", "/a.md", "--file", "-", input="first")
    editor(tmp_path, monkeypatch, "file.write_text(file.read_text() + ' and more')")
    circle("edit", "/a.md")
    assert circle("show", "/a.md")["text"] == "first and more"


def test_text_typed_over_a_newer_version_is_kept(circle, tmp_path, monkeypatch):
    circle("new", "/a.md", "--file", "-", input="first")
    rival = [*CIRCLE, "--home", str(circle.home), "edit", "/a.md", "--file", "-"]
    editor(
        tmp_path, monkeypatch, f"subprocess.run({rival}, input=b'theirs')\nfile.write_text('mine')"
    )
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    error = circle.refusal("edit", "/a.md")
    assert (error["code"], circle("show", "/a.md")["text"]) == ("stale", "theirs")
    assert Path(error["next"].split()[-1]).read_text() == "mine"


def test_two_homes_sync_through_a_real_hub_and_settle_a_conflict(tmp_path):
    a, b = Circle(tmp_path / "a"), Circle(tmp_path / "b")
    token = a("hub", "user", "add", "me", "--data", tmp_path / "hub")["token"]
    serve = [*CIRCLE, "hub", "serve", "--data", tmp_path / "hub", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as hub:
        try:
            url = hub.stdout.readline().strip()
            a("new", "/n.md", "--file", "-", input="1\n2\n3\n")
            a("new", "/m.md", "--file", "-", input="1\n2\n3\n")
            assert (
                a.refusal("connect", url, "--token-stdin", input=token)["code"]
                == "needs_confirmation"
            )
            assert (
                a.refusal("connect", url, "--token-stdin", "-y", input="x")["code"]
                == "login_required"
            )
            for home in (a, b):
                assert (
                    home("connect", url, "--token-stdin", "-y", input=token)["state"] == "pending"
                )
                assert home("sync")["state"] == "synced"
            for home, clash, clean in ((a, "a", "a\n2\n3\n"), (b, "b", "1\n2\nb\n")):
                home("edit", "/n.md", "--file", "-", input=clash)
                home("edit", "/m.md", "--file", "-", input=clean)
            assert [home("sync")["state"] for home in (a, b, a)] == [
                "synced",
                "conflicts",
                "conflicts",
            ]
            assert "+ b" in b.run("conflicts").stdout
            assert [item["path"] for item in b("resolve", "--all-clean")] == ["/m.md"]
            [conflict] = b("conflicts")
            assert [version["text"] for version in conflict["versions"]] == ["b", "a"]
            b("resolve", "/n.md", "--keep", "1")
            assert [home("sync")["state"] for home in (b, a)] == ["synced", "synced"]
            assert [a("show", path)["text"] for path in ("/n.md", "/m.md")] == ["b", "a\n2\nb\n"]
        finally:
            hub.terminate()
    assert a("sync", exit=1)["state"] == a("status")["state"] == "offline"
    assert a("disconnect")["state"] == "unbound"


@pytest.mark.parametrize("command", [["search", "x"], ["status"], ["add", "x"], ["ls"]])
def test_a_command_loads_only_what_it_uses(circle, command):
    circle("add", "x marks the spot")
    run = [sys.executable, "-X", "importtime", "-m", "circle_tui", "--home", circle.home, *command]
    imports = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "aiosqlite" in loaded
    assert ("pydantic_core" in loaded) == (command[0] == "add")  # only a write checks shapes
    assert not loaded & {
        "textual",
        "rich",
        "httpx",
        "pydantic",
        "keyring",
        "sqlalchemy",
        "chardet",
        "mcp",
    }


def test_every_command_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in page] == []


def test_a_long_conflict_shows_each_new_text_and_how_to_see_the_rest(circle, tmp_path):
    def lines(word):
        return "".join(f"{word} {n}\n" for n in range(30))

    circle("import", write_files(tmp_path / "n", {"a.md": lines("old")}))
    circle("edit", "/n/a.md", "--file", "-", input=lines("mine"))
    circle("import", write_files(tmp_path / "n", {"a.md": lines("disk")}))
    shown = circle.run("conflicts").stdout
    assert all(line in shown for line in ("- old 0", "+ mine 8", "+ disk 8"))
    commands = re.findall(r"48 more lines; see `circle (.*)`", shown)
    assert [circle(*words.split())["text"] for words in commands] == [lines("mine"), lines("disk")]


def test_versions_with_no_common_ancestor_each_show_their_text(circle, tmp_path):
    circle("new", "/n/a.md", "--file", "-", input="mine\n")
    circle("import", write_files(tmp_path / "n", {"a.md": "disk\n"}))
    assert re.findall(r"\+ (\w+)", circle.run("conflicts").stdout) == ["mine", "disk"]


@pytest.mark.parametrize(
    "words",
    [
        ["import", ""],
        ["export", ""],
        ["ls", "--home", ""],
        ["hub", "user", "add", "me", "--data", ""],
        ["ls", "--unknown"],
        ["new", "/a.md", "--file", "missing"],
        ["memory", "add", "Tools", "--text", "one", "--file", "a.md"],
    ],
)
def test_wrong_usage_is_json_too_and_does_nothing(circle, notes, monkeypatch, words):
    monkeypatch.chdir(notes)
    before = set(notes.iterdir())
    assert circle(*words, exit=2)["error"]["code"] == "usage"
    assert (set(notes.iterdir()), circle("ls")) == (before, [])


@pytest.mark.parametrize(
    "words", [["mkdir", "/caf\udce9"], ["add", "caf\udce9"], ["search", "x", "--tag", "caf\udce9"]]
)
def test_an_argument_in_another_encoding_is_refused(circle, words):
    assert circle.refusal(*words)["code"] == "not_utf8"
    assert circle("ls") == []


def test_text_that_the_output_cannot_hold_is_escaped(circle):
    circle("mkdir", "/备份")
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    listed = subprocess.check_output([*CIRCLE, "--home", circle.home, "ls"], env=narrow)
    assert listed == b"/\\u5907\\u4efd/\n"


def test_the_trash_tells_apart_what_had_one_path(circle):
    for text in ("older", "newer"):
        circle("new", "/a.md", "--file", "-", input=text)
        circle("rm", "/a.md", "--yes")
    circle("restore", circle.run("ls", "--trash").stdout.split()[0])
    assert circle("show", "/a.md")["text"] == "newer"


def test_a_memory_cannot_be_emptied(circle):
    circle("memory", "add", "Tools", "--text", "Use pnpm.")
    assert circle.refusal("edit", "/memory/Tools", "--file", "-", input="\n")["code"] == "empty"
    assert circle("show", "/memory/Tools")["text"] == "Use pnpm."


def test_a_conflict_over_a_deleted_folder_says_what_each_choice_does(circle):
    circle("mkdir", "/f")

    async def add_to_it_meanwhile():
        async with open_home(circle.home) as home:
            deleting = await trash.delete(home, "/f")
            await note(home, "/f/late.md")
            await changes.apply(home, deleting)

    asyncio.run(add_to_it_meanwhile())
    result = circle.run("conflicts")
    assert re.findall(r"\d\. (.*?) ·", result.stdout) == ["restore it", "delete its contents too"]
    assert "circle resolve" in result.stderr


def test_search_names_the_passage_groups_by_layer_and_owns_up_to_a_typo(circle, tmp_path):
    book = "# Book\n\n" + "Some filler.\n" * 200 + "## Feeding\nThe walrus eats clams.\n"
    (tmp_path / "book.md").write_text(book)
    (tmp_path / "day.md").write_text("---\nlayer: log\n---\nwalrus walrus\n")
    circle("import", tmp_path / "book.md", tmp_path / "day.md")
    [hit] = circle("search", "walrus", "--layer", "personal")
    assert (hit["section"], hit["lines"], hit["line"]) == ("Feeding", [203, 204], 204)
    shown = circle.run("show", hit["address"])
    assert shown.stdout == "## Feeding\nThe walrus eats clams.\n"
    assert f"For the whole: circle show {hit['address'][:20]}\n" in shown.stderr
    grouped = circle.run("search", "walrsu", "--by-layer")
    assert grouped.stdout.startswith(
        f"personal:\n/book.md  § Feeding, lines 203–204  {hit['address']}\n"
    )
    assert "\nlog:\n/day.md" in grouped.stdout
    assert "Searched for “walrus” instead." in grouped.stderr


def test_undo_asks_first(circle):
    circle("new", "/x/a", "--file", "-", input="first")
    circle("rm", "/x", "--yes")
    assert circle.refusal("undo")["code"] == "needs_confirmation"
    assert circle("undo", "--yes")["path"] == "/x"
    assert circle("show", "/x/a.md")["text"] == "first"
