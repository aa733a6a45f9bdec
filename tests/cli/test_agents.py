"""`circle setup` and `circle context`, on the files and processes that an agent would use."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from circle_tui.checks import jsonc
from circle_tui.services.briefing import setup
from tests.support import repository, secret_line, write_files

OTHER_HOOK = '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "hi"}]}]}}'
CODEX = ".codex/config.toml"
SETTINGS = [
    ("claude", {}),
    ("claude", {".claude.json": '{\n  "n": 1.50\n}', ".claude/settings.json": OTHER_HOOK}),
    ("codex", {}),
    ("codex", {CODEX: 'model = "m" # mine', ".codex/hooks.json": OTHER_HOOK}),
    ("codex", {CODEX: "[mcp_servers.a]\r\ncommand='a'\r\n\r\n# mine\r\n[tui]\r\nx = 1\r\n\r\n"}),
    ("codex", {CODEX: "mcp_servers.a.command = 'a'\n# mine\n"}),
    ("codex", {CODEX: 'mcp_servers = {a = {command = "a"}}\n'}),
    ("gemini", {}),
    ("gemini", {".gemini/settings.json": '\ufeff{\r\n\t"ui": {} // mine\r\n}\r\n'}),
    ("opencode", {}),
    ("opencode", {".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    // none\n  },\n}\n'}),
]


@pytest.fixture(autouse=True)
def default_folders(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)


def saved():
    found = (path for path in Path.home().rglob("*") if path.is_file())
    return {str(path.relative_to(Path.home())): path.read_bytes().decode() for path in found}


def settings(name):
    text = saved()[name].lstrip("\ufeff")
    return tomllib.loads(text) if name.endswith(".toml") else jsonc.loads(text)


def server(agent):
    if agent == "opencode":
        [name] = saved()
        return settings(name)["mcp"]["circle"]["command"]
    name = {"claude": ".claude.json", "codex": CODEX, "gemini": ".gemini/settings.json"}[agent]
    entry = settings(name)["mcp_servers" if agent == "codex" else "mcpServers"]["circle"]
    return [entry["command"], *entry["args"]]


@pytest.mark.parametrize(("agent", "files"), SETTINGS)
def test_setup_registers_once_and_undo_gives_back_every_byte(circle, agent, files):
    write_files(Path.home(), files)
    assert circle("setup", agent, "--undo")["changed"] == []
    assert circle("setup", agent, "--yes")["changed"]
    assert server(agent)[-3:] == ["--home", str(circle.home), "mcp"]
    for name, text in files.items():
        remaining = iter(saved()[name])
        assert all(character in remaining for character in text)
        assert "\r" not in text or "\n" not in saved()[name].replace("\r\n", "")
    assert circle("setup", agent)["changed"] == []
    circle("setup", agent, "--undo", "--yes")
    assert saved() == files


@pytest.mark.parametrize("installed_script", [True, False])
@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
    ],
)
def test_the_hook_runs_with_no_path(circle, tmp_path, monkeypatch, agent, name, installed_script):
    if not installed_script:
        monkeypatch.setattr(setup.shutil, "which", lambda *args, **options: None)
    circle.home = tmp_path / "it's my 家"
    shop = repository(tmp_path / "shop", "git@example.com:a/b", {"click.py": "raise SystemExit(9)"})
    circle("memory", "add", "a", "--text", "Use pnpm 吧", "--project", shop)
    circle("setup", agent, "--yes")
    [group] = settings(name)["hooks"]["SessionStart"]
    environment = {"PATH": "", "HOME": str(Path.home())}
    printed = subprocess.check_output(
        group["hooks"][0]["command"], shell=True, cwd=shop, env=environment
    )
    text = circle("context", "--project", shop, "--agent", agent)["text"]
    assert "Use pnpm 吧" in text
    answer = {"hookEventName": "SessionStart", "additionalContext": text}
    assert json.loads(printed) == {"hookSpecificOutput": answer}
    circle("setup", agent, "--undo", "--yes")
    assert saved() == {}


def test_it_shows_the_diff_without_keys_and_waits_for_a_yes(circle):
    line, value = secret_line()
    files = {".claude.json": json.dumps({"start": line, "n": 1}, indent=2)}
    write_files(Path.home(), files)
    result = circle.run("setup", "Claude Code")
    assert result.exit_code == 1
    assert '+    "circle": {' in result.stderr
    assert value not in result.output
    assert saved() == files


def test_later_changes_survive_another_setup_and_undo(circle, tmp_path):
    circle("setup", "codex", "--yes")
    later = "\n# about the screen\n[tui]\nx = 1\n"
    write_files(Path.home(), {CODEX: saved()[CODEX] + "startup_timeout_sec = 30\n" + later})
    circle.home = tmp_path / "second"
    circle("setup", "codex", "--yes")
    assert str(circle.home) in server("codex")
    assert settings(CODEX)["mcp_servers"]["circle"]["startup_timeout_sec"] == 30
    [group] = settings(".codex/hooks.json")["hooks"]["SessionStart"]
    assert str(circle.home) in group["hooks"][0]["command"]
    circle("setup", "codex", "--undo", "--yes")
    assert saved() == {CODEX: later}


@pytest.mark.parametrize(
    ("agent", "name", "text", "words"),
    [
        ("claude", ".claude/settings.json", '{\n"a" 1}', "line 2"),
        ("claude", ".claude/settings.json", '{"hooks": []}', "hooks.SessionStart"),
        ("claude", ".claude.json", "[" * 100_000, "nested"),
        ("claude", ".claude.json", '{"mcpServers": {"circle": {"url": "x"}}}', "another server"),
        ("codex", CODEX, "a = 1\nb = \n", "line 2"),
        ("codex", CODEX, "mcp_servers = 1", "mcp_servers"),
        ("vim", ".vimrc", "", "does not know"),
    ],
    ids=range(7),
)
def test_settings_that_it_cannot_follow_are_left_alone(circle, agent, name, text, words):
    write_files(Path.home(), {name: text})
    assert words in circle.refusal("setup", agent, "--yes")["message"]
    assert saved() == {name: text}


def test_a_moved_folder_and_a_linked_file_are_honoured(circle, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    real = write_files(tmp_path, {"dotfiles/settings.json": "{}\n"}) / "dotfiles/settings.json"
    (tmp_path / "settings.json").symlink_to(real)
    circle("setup", "claude", "--yes")
    assert "SessionStart" in real.read_text()
    assert (tmp_path / ".claude.json").stat().st_mode & 0o077 == 0
    circle("setup", "claude", "--undo", "--yes")
    assert (tmp_path / "settings.json").read_text() == real.read_text() == "{}\n"
    assert saved() == {}


def test_context_prints_exactly_the_text_and_tells_what_is_missing(circle, tmp_path, monkeypatch):
    shop = repository(tmp_path / "shop", "git@example.com:a/b", {"notes.md": "word " * 200})
    monkeypatch.chdir(shop)
    circle("memory", "import", "notes.md")
    circle("memory", "add", "z", "--text", "here", "--project")
    assert [item["project"] for item in circle("memory", "list")] == ["example.com/a/b"] * 2
    result, found = circle.run("context", "--budget", "500"), circle("context", "--budget", "500")
    assert result.stdout == found["text"]
    assert len(result.stdout_bytes) == found["used"] <= 500
    assert f"notes.md: {found['left_out'][0]['bytes']} bytes left out" in result.stderr
    assert circle.refusal("context", "--project", "missing")["code"] == "not_found"


def test_context_loads_only_what_it_uses(circle, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:a/b", {"AGENTS.md": "规则"})
    circle("memory", "add", "a", "--text", "b")
    run = [sys.executable, "-X", "importtime", "-m", "circle_tui", "--home", circle.home, "context"]
    result = subprocess.run(run, cwd=shop, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "规则" in result.stdout
    assert not loaded & {
        "mcp",
        "pydantic_core",
        "httpx",
        "tomlkit",
        "markdown_it",
        "rich",
    }
