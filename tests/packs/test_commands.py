"""`circle pack`."""

from pathlib import Path

from tests.cli.conftest import circle  # noqa: F401
from tests.packs.conftest import tree


def test_installing_asks_and_never_replaces_silently(circle, folder, tmp_path):  # noqa: F811
    assert circle("pack", "add", folder)["id"] == "tidy-up"
    install = ("pack", "install", "tidy-up", "--to", tmp_path / "skills")
    shown = circle.run(*install)
    assert shown.exit_code == 1 and "+ scripts/run.sh (executable)" in shown.stderr
    assert not (tmp_path / "skills").exists()

    theirs = tmp_path / "skills/tidy-up/SKILL.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("Someone else's.\n")
    refused = circle.run(*install, "--yes")
    assert refused.exit_code == 1 and "-Someone else's." in refused.stderr
    assert circle(*install, "--yes", "--replace")["status"] == "available"
    assert tree(theirs.parent) == tree(folder)
    [kept] = (circle.home / "replaced").glob("*/SKILL.md")
    assert kept.read_text() == "Someone else's.\n"


def test_a_pack_from_adding_to_removal(circle, folder, monkeypatch):  # noqa: F811
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    circle("pack", "add", folder)
    assert circle.refusal("pack", "install", "tidy-up")["code"] == "needs_folder"
    (Path.home() / ".claude").mkdir()
    circle("pack", "install", "tidy-up", "--yes")
    assert tree(Path.home() / ".claude/skills/tidy-up") == tree(folder)

    (folder / "more.md").write_text("more")
    assert "follows tidy-up 0.1.0" in circle.run("pack", "add", folder).stderr
    assert circle("pack", "show", "tidy-up")["versions"] == ["0.1.1", "0.1.0"]
    assert circle("pack", "pin", "tidy-up", "--previous")["version"] == "0.1.0"
    assert circle("pack", "pin", "tidy-up", "--clear")["version"] == "0.1.1"
    assert circle("pack", "disable", "tidy-up")["status"] == "disabled"
    assert circle("pack", "enable", "tidy-up")["status"] == "available"
    assert circle.refusal("pack", "publish", "tidy-up", "--yes")["code"] == "unbound"
    circle("pack", "rm", "tidy-up", "--yes")
    assert circle("pack", "list") == []
