import os
from pathlib import Path

import pytest

from circle_tui.checks.quotations import RULE_VERSION
from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import browse, edits, entries, evidence, trash
from circle_tui.services.knowledge.addresses import address
from circle_tui.services.transfer import importing
from circle_tui.services.upkeep import doctor
from tests import support
from tests.support import all_heads, delete, do, edit, note, paths, text_of, write_files

NOTE = "# Limits\n\nThe timeout is 30s.\nRetries: 3\n"
CODE = "import os\n\nTIMEOUT = 30  # seconds\nRETRIES = 3\n"
CHANGED = "source changed: may be out of date"


def repository(folder, remote="https://example.com/acme/shop.git", files=None):
    return support.repository(folder, remote, files or {"src/config.py": CODE})


async def label(home, item, project=None):
    now = await browse.get(home, item.id, trash=True)
    return (await evidence.caveats(home, [now], project)).get(item.id)


async def actions(home, item):
    return [revision.action for revision in await browse.history(home, item.id)]


@pytest.fixture
async def entry(home):
    await note(home, "/n.md", NOTE)
    return await do(home, entries.add, "Calls give up", source="/n.md", quote="timeout is 30s")


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "shop")


def cite(home, project, file="src/config.py", quote="TIMEOUT = 30", statement="Calls give up"):
    return do(home, entries.add, statement, file=Path(file), quote=quote, project=project)


async def test_an_address_names_one_version_for_ever(home):
    first = address(await note(home, "/a.md", "first"))
    await edit(home, "/a.md", "second")
    second = address(await do(home, edits.move, first, "/x/b.md"))
    await delete(home, "/x")
    await doctor.rebuild(home)
    assert [await text_of(home, ref) for ref in (first, second)] == ["first", "second"]
    assert await browse.raw(home, first) == b"first"
    assert (await browse.read(home, first)).address == first
    with pytest.raises(CircleError, match="No version"):
        await browse.read(home, "rev:" + "0" * 16)


@pytest.mark.parametrize("quote", ["timeout is 31s", "Timeout is 30s", "timeout  is 30s"])
async def test_one_wrong_character_in_a_quotation_unverifies(home, entry, quote):
    wrong = await do(home, entries.add, "Another", source="/n.md", quote=quote)
    assert await label(home, entry) is None
    assert await label(home, wrong) == "unverified: quotation not found in its source"


async def test_one_changed_character_in_the_source_shows_both_passages(home, entry):
    await edit(home, "/n.md", "Intro\n" + NOTE.replace("30s", "60s"))
    assert await label(home, entry) == CHANGED
    [ground] = await evidence.grounds(home, entry.id)
    assert (ground.source.path, ground.reason) == ("/n.md", "source_changed")
    assert ground.passage == ("The timeout is 30s.", (3, 3))
    assert ground.now == ("The timeout is 60s.", (4, 4))
    assert await text_of(home, ground.address) == NOTE


async def test_nothing_stands_beside_a_passage_that_was_removed(home, entry):
    await edit(home, "/n.md", "# Limits\n\nRetries: 3\n")
    assert (await evidence.grounds(home, entry.id))[0].now is None


async def test_an_edit_reanchors_in_the_same_change_and_its_preview(home, entry):
    change = await edits.edit(home, await browse.get(home, "/n.md"), "Intro\n\n" + NOTE)
    shown = [(e.action, e.kind) for e in (await changes.preview(home, change)).effects]
    assert shown == [("edited", "note"), ("anchored", "entry")]
    await changes.apply(home, change)
    [ground] = await evidence.grounds(home, entry.id)
    assert (ground.verified, ground.lines) == (True, (5, 5))
    assert await actions(home, entry) == ["anchored", "created"]


async def test_an_entry_follows_a_move_a_rename_and_a_restore(home, entry):
    await do(home, edits.move, "/n.md", "/x/")
    first = await do(home, edits.rename, "/x/n.md", "m.txt")
    assert await label(home, entry) is None
    await delete(home, "/x")
    assert await label(home, entry) == CHANGED
    await do(home, trash.restore, "/x")
    assert await label(home, entry) is None
    await edit(home, first.id, "gone")
    assert await label(home, entry) == CHANGED
    await do(home, trash.restore, first.id, first.revision)
    assert await label(home, entry) is None


async def test_an_entry_restored_after_its_source_was_edited_is_verified(home, entry):
    await delete(home, entry.id)
    await edit(home, "/n.md", "Intro\n" + NOTE)
    assert (await do(home, trash.restore, entry.id)).status == "verified"


async def test_importing_again_reanchors_what_still_occurs(home, tmp_path):
    folder = write_files(tmp_path / "v", {"n.md": NOTE})
    await importing.import_paths(home, [folder])
    kept, lost = [
        await do(home, entries.add, quote, source="/v/n.md", quote=quote)
        for quote in ("30s.\nRetries", "# Limits")
    ]
    write_files(folder, {"n.md": ("a\nb\n" + NOTE[3:]).replace("\n", "\r\n").encode("utf-16")})
    await importing.import_paths(home, [folder])
    assert [await label(home, kept), await label(home, lost)] == [None, CHANGED]


async def test_a_repeated_quotation_stays_with_its_own_place(home):
    text = "same\n" + "x\n" * 20 + "same\n"
    await note(home, "/n.md", text)
    entry = await do(home, entries.add, "s", source="/n.md", quote="same", line=22)
    await edit(home, "/n.md", "new\n" + text)
    assert (await evidence.grounds(home, entry.id))[0].lines == (23, 23)


async def test_entries_on_entries_follow_once_each(home, entry):
    upper = await do(home, entries.add, "Upper", source=entry.id, quote="give up")
    await do(home, entries.add, "Upper", source="/n.md", quote="Retries")
    await edit(home, "/n.md", "Intro\n" + NOTE)
    assert await label(home, upper) is None
    assert await actions(home, upper) == ["anchored", "edited", "created"]
    await edit(home, entry.id, "Slow calls give up")
    assert await label(home, upper) is None
    await edit(home, "/n.md", "Retries")
    assert await label(home, upper) == "unverified: rests on an unverified entry"


async def test_a_ring_of_citations_ends_and_verifies_nothing(home):
    a = await do(home, entries.add, "alpha")
    b = await do(home, entries.add, "beta", source=a.id, quote="alpha")
    await do(home, entries.add, "alpha", source=b.id, quote="beta")
    assert await label(home, a) and await label(home, b)
    assert await doctor.examine(home) == []


async def test_a_waiting_change_is_judged_and_stored_against_todays_source(home, entry):
    waiting = [
        await entries.add(home, quote, source="/n.md", quote=quote) for quote in ("Retries", "30s")
    ]
    await edit(home, "/n.md", "Intro\n" + NOTE.replace("30s", "60s"))
    before = await all_heads(home)
    judged = [await home.store.read(evidence.of_change, change) for change in waiting]
    assert [ground.reason for [ground] in judged] == [None, "source_changed"]
    assert await all_heads(home) == before
    assert [(await changes.apply(home, c)).reason for c in waiting] == [None, "source_changed"]


async def test_citing_an_old_address_uses_todays_version_where_it_can(home):
    old = address(await note(home, "/n.md", NOTE))
    await edit(home, "/n.md", NOTE.replace("30s", "60s"))
    found = [await do(home, entries.add, q, source=old, quote=q) for q in ("Retries", "30s")]
    assert [item.reason for item in found] == [None, "source_changed"]


async def test_quoting_again_repairs_an_entry(home, entry):
    await edit(home, "/n.md", NOTE.replace("30s", "60s"))
    await do(home, entries.add, "Calls give up", source="/n.md", quote="timeout is 60s")
    assert await label(home, entry) is None
    assert [g.quotation for g in await evidence.grounds(home, entry.id)] == ["timeout is 60s"]


async def test_the_observation_is_kept_apart_from_the_objects(home, entry):
    before = await all_heads(home)
    await doctor.rebuild(home)
    assert await evidence.observation(home, entry) == (entry.revision, RULE_VERSION, ["text@1"])
    assert await all_heads(home) == before


async def test_cited_code_is_saved_with_its_path_and_nothing_else_of_the_file(home, project):
    change = await entries.add(
        home, "s", file=Path("src/config.py"), quote="= 30", project=project / "src"
    )
    [planned] = await home.store.read(evidence.of_change, change)
    assert (planned.verified, planned.label) == (True, "src/config.py")
    [ground] = await evidence.grounds(home, (await changes.apply(home, change)).id)
    assert await text_of(home, ground.address) == (
        "Excerpt of: src/config.py\nRepository: example.com/acme/shop\n\nTIMEOUT = 30  # seconds\n"
    )


async def test_one_changed_character_in_cited_code_shows_at_the_next_recall(home, project):
    entry = await cite(home, project)
    upper = await do(home, entries.add, "Upper", source=entry.id, quote="give up")
    excerpt = (await evidence.grounds(home, entry.id))[0].source
    write_files(project, {"src/config.py": "# moved down\n" + CODE})
    assert await label(home, entry, project) is None
    write_files(project, {"src/config.py": CODE.replace("30", "60")})
    for item in (entry, upper, excerpt):
        assert await label(home, item, project) == "cited code is gone from src/config.py"
    [ground] = await evidence.grounds(home, entry.id, project)
    assert ground.now == ("TIMEOUT = 60  # seconds", (3, 3))
    await cite(home, project, quote="TIMEOUT = 60")
    assert await label(home, entry, project) is None
    (project / "src/config.py").unlink()
    assert await label(home, entry, project) == "cited code is gone from src/config.py"


async def test_code_is_looked_up_in_any_clone_and_in_no_other_project(home, project, tmp_path):
    entry, changed = await cite(home, project), {"src/config.py": "pass\n"}
    clone = repository(tmp_path / "clone", "git@example.com:acme/shop", changed)
    other = repository(tmp_path / "x" / "shop", "https://example.com/else/shop", changed)
    assert await label(home, entry, clone) == "cited code is gone from src/config.py"
    assert [await label(home, entry, at) for at in (other, tmp_path, None)] == [None] * 3


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "gbk"])
async def test_code_is_cited_and_found_in_any_encoding(home, project, codec):
    text = "# 每天晚上备份数据库，然后检查日志是否完整\r\nHOUR = 2\r\n"
    write_files(project, {"b.py": text.encode(codec)})
    entry = await cite(home, project, "b.py", "是否完整\nHOUR = 2\n")
    assert (entry.status, await label(home, entry, project)) == ("verified", None)


async def test_a_file_that_cannot_be_read_is_no_verdict(home, project):
    entry = await cite(home, project)
    os.truncate(project / "src/config.py", 17 * 2**20)
    assert await label(home, entry, project) == "check not finished: cannot read src/config.py"


async def test_citing_a_passage_again_saves_it_once(home, project):
    await cite(home, project)
    before = await all_heads(home)
    await cite(home, project)
    assert await all_heads(home) == before
    await cite(home, project, quote="# seconds", statement="It is in seconds")
    assert len(await all_heads(home)) == len(before) + 1


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("../outside.py", "outside_project"),
        ("{tmp}/outside.py", "outside_project"),
        ("link.py", "outside_project"),
        ("up/outside.py", "outside_project"),
        ("src", "not_found"),
        ("pipe", "not_found"),
        ("loop", "not_found"),
        ("a\0b", "bad_name"),
        ("other.py", "quotation_not_found"),
    ],
)
async def test_only_a_text_file_of_the_project_can_be_cited(home, project, tmp_path, file, code):
    write_files(tmp_path, {"outside.py": CODE, "shop/other.py": "pass\n"})
    for name, target in {"link.py": "../outside.py", "up": "..", "loop": "loop"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    with pytest.raises(CircleError) as refusal:
        await cite(home, project, file.format(tmp=tmp_path))
    assert (refusal.value.code, await paths(home)) == (code, [])


async def test_a_cited_file_that_became_a_link_out_of_the_project_is_gone(home, project, tmp_path):
    entry, file = await cite(home, project), project / "src/config.py"
    file.symlink_to(file.rename(tmp_path / "outside.py"))
    assert await label(home, entry, project) == "cited code is gone from src/config.py"
    assert (await evidence.grounds(home, entry.id, project))[0].now is None


async def test_a_typed_space_finds_a_no_break_space_and_the_source_s_own_is_stored(home):
    await note(home, "/ports.md", "Staging listens on port\xa08443.\n")
    made = await do(home, entries.add, "It is 8443.", source="/ports.md", quote="on port 8443")
    assert made.status == "verified"
    assert [each.text for each in (await browse.read(home, made.id)).quotations] == [
        "on port\xa08443"
    ]
