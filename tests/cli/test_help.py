"""Help, completion, tables and settings."""

import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from circle_tui.cli import COMMANDS, examples, help, main
from tests.support import write_files
from tests.translations import commands

PROGRAM = str(Path(sys.executable).with_name("circle"))


def parsed(words):
    """The name of the command that takes these words, which is not run."""
    command, ctx, names = main, None, []
    while True:
        ctx = command.make_context(names[-1] if names else "circle", words, parent=ctx)
        words = [*ctx._protected_args, *ctx.args]
        if not (isinstance(command, click.Group) and words):
            return " ".join(names)
        name, command, words = command.resolve_command(ctx, words)
        names.append(name)


def test_every_command_shows_examples_that_it_accepts(circle, tmp_path, monkeypatch):
    files = ["plan.md", "answers.json", "minutes.md", "hub.backup", "transcript.jsonl"]
    monkeypatch.chdir(write_files(tmp_path, dict.fromkeys(files, "x")))
    every = dict(commands())
    assert set(examples.EXAMPLES) <= set(every)
    for name, command in every.items():
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        assert [option.name for option in options if not option.help] == [], name
        shown = circle.run(*name.split(), "--help").stdout
        assert examples.of(name), name
        for line, _does in examples.of(name):
            assert f"\n  circle {line}\n" in shown
            assert parsed(shlex.split(line.partition(" >")[0])).startswith(name), line


def test_the_top_page_names_each_command_once():
    named = [name for rows in help.SECTIONS.values() for row in rows for name in row.split()]
    assert sorted(named) == sorted(COMMANDS)


def test_a_typo_gets_the_nearest_command(circle):
    assert "Did you mean 'search'?" in circle.run("serch").stderr
    assert "Did you mean 'list'?" in circle("memory", "lst", exit=2)["error"]["message"]


def test_settings_are_read_and_changed(circle, monkeypatch):
    assert circle("settings", "set", "catalog_tokens", "1200") == {"catalog_tokens": 1200}
    circle("settings", "set", "rerank_model", "12")
    assert circle.run("settings", "get", "rerank_model").stdout == "12\n"
    for name, value in [("catalog_tokens", "many"), ("language", "fr"), ("learning_agent", "x")]:
        assert circle.refusal("settings", "set", name, value)["code"] == "bad_setting"
    circle("settings", "unset", "rerank_model")
    assert circle("settings", "list")["catalog_tokens"] == 1200
    file = Path(circle("settings", "path"))
    monkeypatch.setenv("CIRCLE_AGENT", "claude")
    monkeypatch.setenv("CIRCLE_HOME", str(circle.home))
    for words in [("set", "catalog_tokens", "5"), ("unset", "catalog_tokens")]:
        assert circle.refusal("settings", *words)["code"] == "needs_person"
    assert file.read_text() == "catalog_tokens = 1200\n"


def test_a_mistake_in_the_settings_is_told_once_and_stops_nothing(circle):
    circle("mkdir", "/a")
    (circle.home / "settings.toml").write_text('\ncatalog_tokens = "many"\n')
    result = circle.run("ls")
    assert (result.exit_code, result.stdout) == (0, "/a/\n")
    assert result.stderr.count("line 2: `catalog_tokens` must be") == 1


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", ["search"]),
        ("search --by", ["--by-layer"]),
        ("show /my", [r"/My\ notes/"]),
        (r"show /My\ notes/", [r"/My\ notes/\$\(a\).md"]),
    ],
)
def test_bash_completes(circle, typed, offered):
    circle("new", "/My notes/$(a).md", "--file", "-", input="text")
    *before, last = typed.replace("\\ ", "\0").split()
    words = ["circle", "--home", str(circle.home), *before, last.replace("\0", "\\ ")]
    script = f"""{circle.run("completion", "bash").stdout}
        COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}
        _circle_completion {shlex.join([PROGRAM, words[-1]])}; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == offered


def test_a_terminal_gets_a_table_and_a_pipe_gets_lines(circle):
    circle("memory", "add", "[red]缩进 :smile:", "--text", "Spaces.")
    circle("memory", "add", "Tabs", "--text", "Never.")
    words = [PROGRAM, "--home", circle.home, "ls", "/memory"]
    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": "1", "TERM": "dumb"}
    subprocess.run(words, stdout=theirs, env=env, check=True)
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    rows = [line for line in shown.splitlines() if "enabled" in line]
    assert "/memory/[red]缩进 :smile:" in shown and "Status" in shown and "\x1b" not in shown
    assert len(rows) == 2 and len({cell_len(row[: row.index("enabled")]) for row in rows}) == 1
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    piped = subprocess.run(words, capture_output=True, text=True, env=env, check=True)
    assert "/memory/Tabs  [enabled]\n" in piped.stdout and " rich" not in piped.stderr


def test_the_hub_s_commands_need_no_home_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    result = CliRunner().invoke(main, ["hub", "user", "add", "ada", "--data", str(tmp_path)])
    assert result.exit_code == 0, result.exception
