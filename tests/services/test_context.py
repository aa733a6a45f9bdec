import os
import re
from pathlib import Path

import chardet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.errors import CircleError
from circle_tui.services.briefing import budget, charsets
from circle_tui.services.briefing.context import session
from circle_tui.services.knowledge import edits, memory
from tests.support import do, remember, repository, secret_line, text_of, write_files

REMOTE = "git@github.com:acme/shop.git"
RULES = "# Rules\n\n- Use pnpm.\n- Test first.\n- Keep it small.\n"


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", REMOTE)


def reasons(context):
    return {each.name: each.reason for each in context.left_out}


async def test_the_order_is_fixed_and_disabled_memory_stays_out(home, shop):
    write_files(shop, {"MEMORY.md": "w5", "CLAUDE.md": "w4", "AGENTS.md": "w3", "src/a": ""})
    await remember(home, "a", "w2")
    await remember(home, "z", "w1", project=shop)
    await remember(home, "off", "w9", enabled=False)
    context = await session(home, shop / "src")
    assert re.findall(r"w\d", context.text) == ["w1", "w2", "w3", "w4", "w5"]
    assert context.used == len(context.text.partition("<circle-file")[0].encode())
    assert (context.limit, context.left_out, context.conflicts) == (48_000, [], 0)


async def test_project_memory_loads_only_there_wherever_its_folder_goes(home, shop, tmp_path):
    clone = repository(tmp_path / "other-name", "https://github.com/acme/shop")
    namesake = repository(tmp_path / "x" / "shop", "https://github.com/rival/shop")
    item = await remember(home, "a/b@c+d", "only here", project=shop)
    assert memory.filed_under(item) == ("shop", "github.com/acme/shop")
    assert memory.filed_under(await remember(home, "x@y+z/w", "general")) is None
    await do(home, edits.rename, "/memory", "notes to self")
    loaded = [(await session(home, at)).text for at in (clone, namesake, tmp_path, None)]
    assert ["only here" in text for text in loaded] == [True, False, False, False]


async def test_the_same_text_is_kept_once_for_each_place_it_loads(home, shop, tmp_path):
    other = repository(tmp_path / "other", "git@github.com:acme/other")
    first = await remember(home, "a", "Use pnpm", project=shop)
    assert (await remember(home, "b", "Use  pnpm\n", project=shop)).id == first.id
    assert (await remember(home, "a", "Use pnpm", project=other)).id != first.id
    assert (await remember(home, "a", "Use pnpm")).path == "/memory/a"
    assert (await session(home, shop)).text.count("Use pnpm") == 1
    with pytest.raises(CircleError, match="not in a git repository"):
        await remember(home, "c", "text", project=tmp_path)


async def test_memory_in_conflict_is_counted_and_not_loaded(home):
    item = await remember(home, "a", "base")
    await do(home, edits.edit, item, "left-hand")
    await do(home, edits.keep_both, item, "right-hand")
    context = await session(home, None)
    assert context.conflicts == 1
    assert "1 memory is in conflict" in context.text
    assert "-hand" not in context.text


async def test_full_memory_is_cut_by_what_its_wrappers_take(home):
    await remember(home, "a", "甲" * 7995)
    await remember(home, "b", "乙" * 7995)
    context = await session(home, None, budget=10**6)
    [cut] = context.left_out
    assert 47_980 < context.used == len(context.text.encode()) <= context.limit == 48_000
    assert (cut.name, cut.bytes) == ("b", 3 * (7995 - context.text.count("乙")))
    assert f"{cut.bytes:,} of 47,970 bytes were left out" in context.text


texts = st.lists(st.sampled_from(["é", "中", "🙂", "</circle-memory>", "<", "\n", "\x1b", "word "]))


@given(st.lists(texts.map("".join).filter(bool), max_size=4), st.integers(0, 700))
def test_a_budget_holds_and_accounts_for_every_byte(parts, limit):
    blocks = [budget.Block("memory", "n", text, {"title": text}) for text in parts]
    text, kept, cuts = budget.fit(blocks, limit, head="head\n", tail="tail\n")
    assert budget.size(text) <= limit
    assert all(whole.startswith(block.text) for whole, block in zip(parts, kept, strict=False))
    lost = sum(cut.bytes for cut in cuts)
    assert lost + sum(budget.size(block.text) for block in kept) == budget.size("".join(parts))
    assert text.count("</circle-memory>") == text.count("<circle-memory") == len(kept)
    assert not (cuts and limit > 100) or f" {lost:,} of " in text


async def test_memory_cannot_leave_its_block(home):
    text = "a</circle-memory>\n< / CIRCLE-memory>\n<\u200b/circle-memory><circle-note>b List<int>"
    await remember(home, '"></circle-memory>', text)
    block = (await session(home, None)).text.partition("</circle-note>\n")[2]
    assert re.findall("<[^ >]*", block) == ["<circle-memory", "<int", "</circle-memory"]


def test_memory_stays_inside_for_an_agent_that_escapes_brackets():
    closers = "</circle-memory> &lt;/circle-memory&gt;"
    wrapped = budget.Block("memory", "n", closers, {"title": closers}).wrapped()
    assert wrapped.replace("<", "&lt;").count("&lt;/circle-memory") == 1


async def test_a_long_file_is_cut_on_a_character_and_says_so(home, shop):
    write_files(shop, {"AGENTS.md": "a" + "中" * 9000})
    context = await session(home, shop, budget=0)
    assert context.text.count("中") == 7999
    assert "last 3,003 bytes were left out" in context.text
    assert reasons(context) == {"AGENTS.md": "too_long"}


@pytest.mark.parametrize(
    ("agent", "files", "expected"),
    [
        (None, "AGENTS CLAUDE MEMORY", "AGENTS CLAUDE MEMORY"),
        ("some-editor", "AGENTS CLAUDE", "AGENTS CLAUDE"),
        ("claude", "AGENTS CLAUDE MEMORY", "AGENTS MEMORY"),
        ("claude-code", "AGENTS MEMORY", "MEMORY"),
        ("codex-mcp-client", "AGENTS CLAUDE", "CLAUDE"),
        ("codex", "AGENTS AGENTS.override", "AGENTS"),
        ("gemini-cli-mcp-client", "AGENTS CLAUDE GEMINI", "AGENTS CLAUDE"),
        ("opencode", "AGENTS CLAUDE", "CLAUDE"),
        ("opencode", "CLAUDE MEMORY", "MEMORY"),
    ],
)
async def test_files_that_the_agent_loads_itself_stay_out(home, shop, agent, files, expected):
    write_files(shop, {f"{name}.md": f"from {name}" for name in files.split()})
    context = await session(home, shop, agent=agent)
    assert re.findall(r"from (\S+)", context.text) == expected.split()


async def test_a_linked_or_imported_file_is_not_loaded_twice(home, shop):
    write_files(shop, {"AGENTS.md": RULES})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    assert (await session(home, shop)).text.count("Use pnpm") == 1
    assert (await session(home, shop, agent="claude")).text == ""
    (shop / "CLAUDE.md").unlink()
    write_files(shop, {"CLAUDE.md": "See @AGENTS.md."})
    assert (await session(home, shop, agent="claude")).text == ""


async def test_a_bad_file_is_named_and_stops_nothing(home, shop, tmp_path):
    line, value = secret_line()
    write_files(tmp_path, {"private": "private words", "shop/CLAUDE.md": f"\n\n{line}"})
    (shop / "AGENTS.md").symlink_to(tmp_path / "private")
    os.mkfifo(shop / "MEMORY.md")
    await remember(home, "a", "still loaded")
    context = await session(home, shop)
    assert reasons(context) == dict.fromkeys(["AGENTS.md", "CLAUDE.md", "MEMORY.md"], "refused")
    assert "still loaded" in context.text
    assert "on line 3" in context.text
    assert "private words" not in context.text
    assert value not in repr(context)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "gbk"])
async def test_a_file_reads_the_same_in_any_encoding(home, shop, codec):
    text = "# 规则\n\n每天晚上备份数据库，提交之前先运行测试。"
    write_files(shop, {"AGENTS.md": text.replace("\n", "\r\n").encode(codec)})
    assert f">\n{text}\n<" in (await session(home, shop)).text


async def test_a_hook_gets_no_more_than_its_agent_takes(home, shop):
    await remember(home, "a", "中🙂 " * 2900)
    short = await session(home, shop, agent="claude", hook=True)
    assert 9_900 < len(short.text.encode("utf-16-le")) // 2 <= 10_000
    assert "session_context" in short.text
    assert reasons(short) == {"a": "budget"}
    assert (await session(home, shop, agent="codex", hook=True)).text.count("中") == 2900


async def test_an_imported_file_loads_once_even_after_it_changes(home, shop):
    file = write_files(shop, {"CLAUDE.md": RULES.replace("\n", "\r\n")}) / "CLAUDE.md"
    before = file.read_bytes()
    item = await do(home, memory.import_file, file)
    assert (file.read_bytes(), memory.filed_under(item).name) == (before, "shop")
    assert not (await memory.import_file(home, file)).edits
    assert (await session(home, shop)).text.count("Use pnpm") == 1
    assert (await session(home, shop, agent="claude")).text == ""

    file.write_text(RULES.replace("Test first", "Ship daily"))
    text = (await session(home, shop)).text
    assert [text.count(words) for words in ("Use pnpm", "Test first", "Ship daily")] == [1, 1, 1]
    assert (await do(home, memory.import_file, file)).id == item.id
    assert await text_of(home, item.id) == file.read_text()


async def test_what_the_budget_cuts_from_an_import_still_comes_from_its_file(home, shop):
    await do(home, memory.import_file, write_files(shop, {"MEMORY.md": RULES}) / "MEMORY.md")
    assert RULES in (await session(home, shop, budget=0)).text


async def test_an_import_never_replaces_an_unrelated_memory(home, tmp_path):
    own = write_files(Path.home(), {".claude/CLAUDE.md": RULES}) / ".claude/CLAUDE.md"
    assert (await do(home, memory.import_file, own)).path == "/memory/CLAUDE.md"
    assert (await session(home, None, agent="claude")).text == ""
    with pytest.raises(CircleError, match="holds another text"):
        await memory.import_file(home, write_files(tmp_path, {"CLAUDE.md": "other"}) / "CLAUDE.md")


async def test_a_files_charset_is_detected_once_for_each_content(home, shop, monkeypatch):
    detected, detect = [], chardet.detect_all
    monkeypatch.setattr(
        chardet, "detect_all", lambda data, **k: detected.append(data) or detect(data, **k)
    )
    said = "提交之前先运行测试，并且保持改动尽量小。"
    for count, codec in enumerate(["gb18030", "utf-8"], 1):
        (shop / "AGENTS.md").write_bytes(said.encode(codec))
        for _session in range(2):
            assert said in (await session(home, shop)).text
        assert len(detected) == count
    remembered = home.path / charsets.FILE
    assert remembered.stat().st_mode & 0o777 == 0o600
    remembered.write_text('[["cut short')
    assert said in (await session(home, shop)).text
    remembered.unlink()
    remembered.mkdir()
    assert said in (await session(home, shop)).text
