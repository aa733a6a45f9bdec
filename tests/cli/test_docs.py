"""The README and the pages under docs/: their links lead somewhere, and their examples work."""

import os
import re
import shlex
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests.cli.test_help import parsed
from tests.support import repository, write_files
from tests.translations import commands

ROOT = Path(__file__).parents[2]
TOPICS = sorted((ROOT / "docs").glob("*.md"))
PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text())
    for page in [*sorted(ROOT.glob("*.md")), *TOPICS]
}
# These are run. The others need an agent, a model, a running Hub or a person, and are only parsed.
RUN = {
    *("import", "export", "search", "add", "mark", "catalog", "handoff", "outcome", "setup"),
    *("memory add", "settings set", "completion", "agent add", "session search", "doctor"),
    *("pack add", "pack run start", "pack run show", "hub user add", "hub user token"),
    *("hub user password", "review list"),
}
ONLY_PARSED_WITH = {"--watch", "--scope"}

FILES = {
    "notes/staging.md": "Staging uses port 8443.\n",
    "notes/refunds.md": "# Refunds\n",
    ".claude/projects/…/84a9b676.jsonl": "",
    "vault/a.md": "A note.\n",
    "runbooks/备份.md": "每天晚上备份数据库。\n",
    ".claude/skills/tidy-up/SKILL.md": "---\nname: tidy-up\ndescription: Tidies.\n---\nTidy.\n",
}
PROJECT = {
    "src/config.py": "TIMEOUT = 30\n",
    **dict.fromkeys(["plan.md", "todo.txt", "notes.md", "my-agent"], "Ship it.\n"),
    **dict.fromkeys(["hub-2027-01-04.backup", "move.backup"], ""),
}


def links(page):
    inline = (part for token in PAGES[page] for part in token.children or [])
    named = (part.attrs.get("href") or part.attrs.get("src") for part in inline)
    return [unquote(link) for link in named if link and not link.startswith("https://")]


def anchors(page):
    tokens = PAGES[page]
    titles = [tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def examples(page, program):
    """The words that follow `program`, each time that an `sh` block calls it."""
    blocks = [each.content for each in PAGES[page] if each.type == "fence" and each.info == "sh"]
    for line in "".join(blocks).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        for _between, (first, *rest) in groupby(words, {"|", ">", ">>", "<", "&&"}.__contains__):
            if first == program:
                yield rest


def test_every_link_and_anchor_resolves():
    broken = []
    for page in PAGES:
        for link in links(page):
            file, _mark, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = links(ROOT / "README.md")
    assert [page.name for page in TOPICS if f"docs/{page.name}" not in listed] == []


def test_every_make_target_exists():
    targets = re.findall(r"(?m)^([a-z]+):", (ROOT / "Makefile").read_text())
    named = {t for page in PAGES for t in re.findall(r"(?m)(?:^|`)make ([a-z]+)", page.read_text())}
    assert "test" in named and named <= set(targets)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page, "circle"))], ids=lambda page: page.name
)
def test_the_examples(page, circle, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    user = write_files(Path.home(), FILES)
    monkeypatch.chdir(repository(tmp_path / "shop", "https://example.com/acme/shop", PROJECT))
    Path("my-agent").chmod(0o700)
    circle("import", user / "notes", user / "runbooks")
    ids = {name: circle("add", f"The entry {name}.")["id"] for name in ("ID", "OLD_ID")}
    every = dict(commands())

    for written in examples(page, "circle"):
        words = [ids.get(word) or os.path.expanduser(word) for word in written]  # noqa: PTH111
        name = parsed([*words])
        if name in RUN and ONLY_PARSED_WITH.isdisjoint(words):
            assert "--data" not in words or "~/hub" in written  # never a real Hub's folder
            asks = any(option.name == "yes" for option in every[name].params)
            done = circle.run(*words, *["--yes"] * asks, input="a long pass phrase\n")
            assert done.exit_code == 0, (shlex.join(written), done.output)
