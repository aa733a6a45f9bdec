"""Re-anchoring on two devices makes no conflict of its own."""

import pytest

from circle_tui.services.knowledge import browse, conflicts, entries, evidence
from circle_tui.services.knowledge.addresses import address
from tests.services.test_evidence import cite, repository
from tests.support import delete, do, edit, note, paths, settle, text_of
from tests.sync.test_two_homes import BASE, agree


@pytest.fixture(params=["a first", "b first"])
def homes(request, pair):
    return pair if request.param == "a first" else pair[::-1]


@pytest.fixture
async def entry(pair):
    await note(pair[0], "/n.md", BASE)
    made = await do(pair[0], entries.add, "claim", source="/n.md", quote="two")
    await settle(*pair)
    return made.id


async def statuses(homes, entry):
    return {(await browse.get(home, entry, trash=True)).status for home in homes}


async def test_rival_edits_of_a_note_are_one_conflict(pair, homes, entry):
    a, b = pair
    await edit(a, "/n.md", "zero\n" + BASE)
    await edit(b, "/n.md", BASE + "four\n")
    await agree(*homes, "conflicts")
    [waiting] = await conflicts.waiting(a)
    assert waiting.path == "/n.md"
    await do(a, conflicts.take_merge, waiting)
    await agree(*homes)
    assert await statuses(pair, entry) == {"verified"}


async def test_a_rewording_survives_an_edit_of_the_source(pair, homes, entry):
    await edit(pair[0], "/n.md", "zero\n" + BASE)
    await edit(pair[1], entry, "a better claim")
    await agree(*homes)
    assert await text_of(pair[0], entry) == "a better claim"
    assert await statuses(pair, entry) == {"verified"}


async def test_a_deletion_survives_an_edit_of_the_source(pair, homes, entry):
    await edit(pair[0], "/n.md", "zero\n" + BASE)
    await delete(pair[1], entry)
    await agree(*homes)
    assert await statuses(pair, entry) == {"deleted"}


async def test_rival_rewordings_are_still_a_conflict(pair, homes, entry):
    await edit(pair[0], "/n.md", "zero\n" + BASE)
    for home, text in zip(pair, "xy", strict=True):
        await edit(home, entry, text)
    await agree(*homes, "conflicts")
    assert {v.text for v in (await conflicts.get(pair[0], entry)).versions} == {"x", "y"}


async def test_citing_a_note_that_is_edited_elsewhere(pair, homes, entry):
    await edit(pair[0], "/n.md", "zero\n" + BASE)
    new = await do(pair[1], entries.add, "new", source="/n.md", quote="three")
    upper = await do(pair[1], entries.add, "upper", source=entry, quote="claim")
    await agree(*homes)
    assert await statuses(pair, new.id) == await statuses(pair, upper.id) == {"verified"}


async def test_each_device_edits_one_of_two_sources(pair, homes, entry):
    a, b = pair
    await note(a, "/m.md", BASE)
    await do(a, entries.add, "claim", source="/m.md", quote="three")
    await settle(a, b)
    await edit(a, "/n.md", "zero\n" + BASE)
    await edit(b, "/m.md", "zero\n" + BASE)
    await agree(*homes)
    found = await evidence.grounds(a, entry)
    assert [(g.verified, g.lines) for g in found] == [(True, (3, 3)), (True, (4, 4))]


async def test_an_address_outlives_the_reissuing_of_ids(strangers):
    a, b = strangers
    await note(a, "/n.md", "first")
    old = await note(b, "/n.md", "first")
    newer = await edit(b, "/n.md", "second")
    await agree(a, b)
    assert (await browse.get(b, "/n.md")).id != old.id
    assert [await text_of(b, address(item)) for item in (old, newer)] == ["first", "second"]
    read = await browse.read(b, address(newer))
    assert read.revision in read.item.heads


async def test_two_devices_citing_the_same_code_keep_one_copy(pair, tmp_path):
    for home in pair:
        entry = await cite(home, repository(tmp_path / f"clone-{home.path.name}"))
    await agree(*pair)
    assert len(await paths(pair[0])) == 4  # two folders, the excerpt and the entry
    assert (await browse.get(pair[1], entry.id)).status == "verified"
