import asyncio
import json
import os
import pty
import sys

import click

from circle_tui.cli import guard, main
from circle_tui.services.home import open_home
from circle_tui.services.review import proposals
from circle_tui.services.talking import sessions
from tests.scripted_agent import Scripted, is_running, scripted, until

CIRCLE = [sys.executable, "-m", "circle_tui"]


def test_asking_and_finding_it_again(circle, tmp_path):
    first = ["Look\x1b[2Jing", {"tool": "Search"}, {"permission": "Edit a", "refused": "42"}]
    replies = [first, ["43", {"usage": [9, 10]}], ["Ha", {"stop": "refusal"}]]
    agent = Scripted(tmp_path, "ada", replies)
    assert circle.run("agent", "add", "Ada", "--", *agent.command).exit_code == 0

    done = circle.run("ask", "What is it?", "--agent", "ada", "--project", tmp_path)
    assert done.exit_code == 0 and done.stdout.endswith("ing\n\n42\n") and "\x1b" not in done.stdout
    assert done.stderr == "· Search\nRefused, with no terminal to ask on: Edit a\n"
    done = circle.run("ask", "-", "--session", 1, "--json", input="Plus one?")
    assert json.loads(done.stdout).items() >= {"text": "43", "session": 1, "agent": "ada"}.items()
    assert "circle session handoff 1 | circle ask -" in done.stderr
    assert agent.prompts == ["What is it?", "Plus one?"]
    assert circle.refusal("ask", "Hm", "--agent", "ada")["code"] == "unfinished"

    assert [each["snippet"] for each in circle("session", "search", "PLUS")] == ["Plus one?"]
    assert "You:\n  Plus one?\n\nada:\n  43" in circle.run("session", "show", 1).stdout
    assert "Plus one?" in circle("session", "handoff", 1)["text"]
    assert circle("session", "archive", 1)["archived"]
    assert circle.refusal("session", "rm", 2)["code"] == "needs_confirmation"
    circle("session", "rm", 2, "--yes")
    assert circle("session", "list") == []
    assert circle("agent", "hide", "ada")["hidden"]
    assert "ada" not in [each["name"] for each in circle("agent", "list")]
    circle("agent", "remove", "ada")
    assert circle.refusal("ask", "Hm", "--session", 1)["code"] == "unknown_agent"


async def test_a_real_terminal_a_real_command_and_a_kill(home, tmp_path):
    remember = {"run": [*CIRCLE, "memory", "add", "Tone", "--text", "Be brief."]}
    idle = {"run": ["sleep", "99"], "background": True}
    allowed = [remember, idle, "So far so ", {"wait": tmp_path / "never", "deaf": True}]
    agent = await scripted(home, tmp_path, "ada", [{"permission": "Run it", "allowed": allowed}])
    keys, terminal = pty.openpty()
    words = [*CIRCLE, "--home", home.path, "ask", "Go", "--agent", "ada"]
    asking = await asyncio.create_subprocess_exec(
        *words, stdin=terminal, stdout=terminal, stderr=terminal, cwd=tmp_path
    )
    shown = bytearray()
    asyncio.get_running_loop().add_reader(keys, lambda: shown.extend(os.read(keys, 4096)))
    try:
        await until(lambda: b"Allow it?" in shown)
        os.write(keys, b"y\n")
        async with asyncio.timeout(60):
            while (await sessions.messages(home, 1))[-1].text != "So far so ":
                await asyncio.sleep(0.02)
    finally:
        asking.kill()
        await asking.wait()
        asyncio.get_running_loop().remove_reader(keys)
        os.close(keys)
        os.close(terminal)
    assert [(each.author, each.title) for each in await proposals.waiting(home)] == [
        ("ada", "Tone")
    ]
    left = [agent.log("start")[0]["pid"], agent.log("run")[1]["child"]]
    await until(lambda: not any(map(is_running, left)))
    await sessions.delete(home, 1)  # the turn's lock went with its holder


def as_agent(monkeypatch, circle):
    monkeypatch.setenv("CIRCLE_AGENT", "ada")
    monkeypatch.setenv("CIRCLE_SESSION", "session 1")
    monkeypatch.setenv("CIRCLE_HOME", str(circle.home))


def test_every_writing_command_of_an_agents_only_proposes(circle, tmp_path, monkeypatch):
    for path in ("/a/note", "/gone", "/b/old"):
        circle("new", path, "--file", "-", input="Text")
    circle("rm", "/gone.md", "--yes")
    circle("memory", "add", "On", "--text", "On.")
    circle("memory", "add", "Off", "--text", "Off.", "--disabled")
    entry = circle("add", "A fact.")["id"]
    (tmp_path / "notes.md").write_text("Imported.")
    commands = {
        "add": ["Another fact."],
        "new": ["/fresh", "--file", "-"],
        "mkdir": ["/c"],
        "edit": ["/a/note.md", "--file", "-"],
        "mark": [entry, "stale"],
        "mv": ["/a/note.md", "/a/moved.md"],
        "rm": ["/b"],
        "restore": ["/gone.md"],
        "outcome": [entry, "worked"],
        "memory add": ["New", "--text", "New."],
        "memory import": [tmp_path / "notes.md", "--everywhere"],
        "memory enable": ["Off"],
        "memory disable": ["On"],
    }
    assert commands.keys() == guard.PROPOSES
    before = circle("ls", "-r"), circle("show", "/a/note.md")
    as_agent(monkeypatch, circle)
    for n, (name, words) in enumerate(commands.items(), 1):
        assert circle(*name.split(), *words, input="Mine") == {"status": "pending", "proposal": n}
    assert (circle("ls", "-r"), circle("show", "/a/note.md")) == before

    async def approve(*ids):
        async with open_home(circle.home) as home:
            for id in ids:
                await proposals.approve(home, await proposals.get(home, id))

    asyncio.run(approve(1, 3, 6, 7, 8))
    paths = {item["path"] for item in circle("ls", "-r")}
    assert paths >= {"/c", "/a/moved.md", "/gone.md"} and "/b/old.md" not in paths


def commands(group=main, words=()):
    for name in group.list_commands(None):
        yield " ".join([*words, name])
        if isinstance(command := group.get_command(None, name), click.Group):
            yield from commands(command, [*words, name])


def test_any_other_command_and_any_other_home_is_refused(circle, tmp_path, monkeypatch):
    as_agent(monkeypatch, circle)
    names = set(commands())
    assert names >= guard.READS | guard.PROPOSES
    refused = names - guard.READS - guard.PROPOSES
    assert refused >= {"review approve", "connect", "setup", "share", "agent add", "ask", "import"}
    for name in refused:
        assert circle.refusal(*name.split(), "--yes")["code"] == "needs_person", name
    assert "the person's to run" in circle.run().stderr
    assert circle.run("share", "--help").exit_code == 0
    assert circle.run("context", "--hook").stdout == "{}\n"
    assert circle.refusal("ls", "--profile", "work")["code"] == "other_home"
    assert not (circle.home / "profiles").exists()
    monkeypatch.delenv("CIRCLE_HOME")
    assert circle.refusal("memory", "list")["code"] == "other_home"
