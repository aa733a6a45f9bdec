"""Marks hold when an item goes out to a file, or comes in from one."""

import pytest

from circle_tui.services.briefing import catalog
from circle_tui.services.knowledge import browse, entries, lifecycle
from circle_tui.services.transfer import exporting, importing
from tests.support import do, note, repository, text_of, write_files


async def listed(home, folder=None):
    return (await catalog.here(home, folder))[1].text


async def test_an_exported_entry_says_its_marks_and_comes_back_with_them(
    home, open_machine, tmp_path
):
    shop = repository(tmp_path / "shop")
    wrong = await do(home, entries.add, "Retries are free.")
    await do(home, lifecycle.mark, wrong.id, "retracted", reason="No: misread", correction="Billed")
    await do(home, entries.add, "The shop uses pnpm.", project=shop)
    await exporting.export(home, tmp_path / "out")
    other = await open_machine("other")
    await importing.import_paths(other, [tmp_path / "out"])
    assert (await browse.get(other, "/out/Retries are free.entry.md")).lifecycle == "retracted"
    assert await listed(other) == ""
    assert "pnpm" in await listed(other, shop)


async def test_a_file_that_changes_keeps_the_marks_that_its_note_was_given(home, tmp_path):
    async def imported(text):
        return await importing.import_paths(home, [write_files(tmp_path / "n", {"a.md": text})])

    await imported("# Plan\none\n")
    await do(home, lifecycle.mark, "/n/a.md", "stale", layer="plan")
    for text in ("# Plan\ntwo\n", "# Plan\nthree\n"):
        assert not (await imported(text)).counts["conflicts"]
        assert await text_of(home, "/n/a.md") == f"---\nlifecycle: stale\nlayer: plan\n---\n{text}"
        assert (await imported(text)).counts["unchanged"] == 1
    # Here both sides have set the layer.
    assert (await imported("---\nlayer: log\n---\nfour\n")).counts["conflicts"] == 1


@pytest.mark.parametrize(
    "front",
    [
        "title: Plan: part two\nlifecycle: stale",
        "lifecycle: retracted\nreason: Misread: the log\ncorrection: `8443` holds",
        "made: {{date}}\nScope: 'github.com/acme/shop'",
    ],
)
async def test_one_bad_line_of_front_matter_does_not_load_a_note_everywhere(home, front):
    await note(home, "/a.md", f"---\n{front}\n---\nPort 8080\n")
    assert await listed(home) == ""


async def test_text_from_a_file_keeps_the_marks_that_the_file_does_not_state(home):
    async def edited(content):
        item = await browse.get(home, "/a.md")
        await do(home, lifecycle.edit_keeping_marks, item, content)
        return await text_of(home, "/a.md")

    await note(home, "/a.md", "one\n")
    assert await edited(b"two\n") == "two\n"
    await do(home, lifecycle.mark, "/a.md", "stale", reason="Old", layer="plan")
    assert (
        await edited(b"three\n") == "---\nlifecycle: stale\nreason: Old\nlayer: plan\n---\nthree\n"
    )
    stated = await edited(b"---\r\nlifecycle: current\r\n---\r\nfour\r\n")
    assert stated == "---\r\nlifecycle: current\r\nlayer: plan\r\n---\r\nfour\r\n"
