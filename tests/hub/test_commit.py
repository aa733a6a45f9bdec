import asyncio

import pytest

from circle_tui.format import wire
from circle_tui.format.inventory import EMPTY_SNAPSHOT, Row, make_page, make_snapshot
from circle_tui.format.kinds import MAX_CONTENT_BYTES, MAX_NOTE_BYTES, MAX_QUOTATION, Kind
from circle_tui.format.objects import blob, revision
from circle_tui.hub import reader, tree
from tests.hub.support import (
    deleted,
    edited,
    entry,
    folder,
    memory,
    new_id,
    note,
    ok,
    refusal,
    rows_for,
)

INVALID = 422, "SYNC_OBJECT_INVALID"
CONFLICT = 409, "SYNC_VERSION_CONFLICT"
MISSING = 422, "SYNC_OBJECT_MISSING"


def page(*heads):
    return make_page(rows_for(*heads))


async def test_a_commit_moves_the_state_and_says_so(device):
    before = await device.state()
    result = ok(await device.save(folder()))
    state, receipt = result["state"], result["receipt"]
    assert state == await device.state()
    assert (state["snapshot"], state["last_synced_at"]) == (device.snapshot, receipt["at"])
    assert receipt["previous_state"] == before["state_version"] != state["state_version"]
    assert receipt["state_version"] == state["state_version"]
    assert receipt["request"] == wire.request_hash("commit", device.session, device.sent)
    assert set(receipt["counts"].values()) == {0}


async def test_the_empty_and_the_current_snapshot_can_be_committed(site, device):
    first = ok(await device.commit(EMPTY_SNAPSHOT))["state"]
    site.now += 60
    again = ok(await device.commit(EMPTY_SNAPSHOT, base_snapshot=EMPTY_SNAPSHOT))["state"]
    assert first["snapshot"] == EMPTY_SNAPSHOT
    assert again["state_version"] == first["state_version"]
    assert again["last_synced_at"] > first["last_synced_at"]
    ok(await device.save(folder(), parents=[EMPTY_SNAPSHOT]))


async def test_a_stale_commit_gets_the_current_state_before_any_other_check(device, root):
    response = await device.commit("0" * 64, expected_state="1" * 64, base_snapshot="2" * 64)
    assert refusal(response) == CONFLICT
    assert response.json()["state"] == await device.state()


async def test_of_two_racing_commits_one_wins(site, device, root):
    other = await site.device()
    other.rows, other.snapshot = device.rows, device.snapshot
    seen = (await device.state())["state_version"]
    replies = await asyncio.gather(
        *(each.save(memory(root), expected_state=seen) for each in (device, other))
    )
    assert sorted(reply.status_code for reply in replies) == [200, 409]


async def test_a_base_must_have_been_committed(device, root):
    first = device.snapshot
    ok(await device.save(memory(root)))
    ok(await device.save(memory(root), base_snapshot=first))
    unknown = await device.save(memory(root), base_snapshot=EMPTY_SNAPSHOT)
    assert refusal(unknown) == (404, "SOURCE_UNAVAILABLE")


async def test_nothing_current_may_be_lost(device, root):
    base = memory(root)
    left, right = edited(base, title="left"), edited(base, title="right")
    ok(await device.save(left, history=[base]))
    stranger = revision(Kind.FOLDER, base.item_id, [], folder("x", root).state)
    for response in [
        await device.save(right),
        await device.save(base),
        await device.save(stranger),
        await device.publish([page(root)]),
        await device.save(memory(root), parents=[]),
        await device.publish([], parents=[]),
    ]:
        assert refusal(response) == CONFLICT
        assert "state" not in response.json()
    ok(await device.save(left, right))


async def test_a_gap_in_the_closure_is_refused_and_leaves_nothing(site, device, root):
    base, source = memory(root), note(root)
    bare = edited(source, name="b.md")
    before = await device.state(), site.sql("select * from closure")
    assert refusal(await device.commit("0" * 64)) == MISSING
    assert refusal(await device.publish([page(root, base)])) == MISSING
    assert refusal(await device.save(edited(base))) == MISSING
    assert refusal(await device.save(entry(root, cites=source))) == MISSING
    assert refusal(await device.publish([page(root, bare)], source, bare)) == MISSING
    assert refusal(await device.save(base, parents=[device.snapshot, "0" * 64])) == MISSING
    assert (await device.state())["state_version"] == before[0]["state_version"]
    assert site.sql("select * from closure") == before[1]


async def test_each_edge_must_reach_the_right_kind(device, root):
    chunk, other, source = blob(b"x"), memory(root), note(root)
    await device.send(chunk, other, source, *source.attached)
    adopted = revision(Kind.MEMORY, new_id(), [other.id], other.state)
    wrong_deletion = revision(
        Kind.DELETION, other.item_id, [other.id], {"target_kind": Kind.NOTE.value}
    )
    misfiled = [Row(new_id(), Kind.MEMORY, (other.id,)), Row(other.item_id, Kind.NOTE, (other.id,))]
    for response in [
        await device.commit(chunk.id),
        await device.publish([page(root), chunk]),
        await device.save(other, parents=[device.snapshot, chunk.id]),
        await device.save(adopted),
        await device.save(wrong_deletion),
        await device.save(edited(source, chunks=[other.id])),
        await device.save(entry(root, cites=source, source=other.id)),
        *[await device.publish([page(root), make_page([row])]) for row in misfiled],
    ]:
        assert refusal(response) == INVALID


async def test_older_snapshots_in_the_history_are_checked_too(device, root):
    base = memory(root)
    child = edited(base)

    async def through(*pages):
        between = make_snapshot([device.snapshot], [each.id for each in pages])
        await device.send(between, base, child, *pages)
        return await device.save(child, parents=[between.id])

    assert refusal(await through(page(root, base, child))) == INVALID
    assert refusal(await through(page(root, memory(root)))) == MISSING
    assert refusal(await through(base)) == INVALID
    ok(await through(page(root, base)))
    ok(await device.open())
    assert page(root, base).id in await device.inventory()


async def test_no_head_is_an_ancestor_of_another(device, root):
    base = memory(root)
    middle = edited(base)
    assert refusal(await device.save(base, edited(middle), history=[middle])) == INVALID


async def test_chunks_must_add_up(device, root):
    source = note(root)
    for change in [{"size": 3}, {"raw_sha256": "0" * 64}]:
        response = await device.save(edited(source, **change), history=[source])
        assert refusal(response) == (422, "SYNC_OBJECT_HASH_MISMATCH")
    huge = edited(source, size=MAX_NOTE_BYTES + 1)
    assert refusal(await device.save(huge)) == (413, "SYNC_BATCH_LIMIT")


async def test_any_page_layout_is_taken_but_an_item_only_once(device, root):
    a, b = memory(root), memory(root)
    ok(await device.publish([page(root, a), page(b), page()], a, b))
    ok(await device.publish([page(root), page(a, b)]))
    assert refusal(await device.publish([page(root), page(a, b), page(a)])) == INVALID
    again = edited(a)
    assert refusal(await device.publish([page(root), page(a, b), page(again)], again)) == INVALID
    assert refusal(await device.publish([page(root, a), page(a), page(b)])) == INVALID


async def test_there_is_exactly_one_live_root(device):
    root = folder()
    orphan = memory(root)
    assert refusal(await device.save(deleted(orphan), history=[orphan])) == INVALID
    assert refusal(await device.save(root, folder())) == INVALID
    ok(await device.save(root))
    assert refusal(await device.save(folder())) == INVALID
    assert refusal(await device.save(deleted(root))) == INVALID
    ok(await device.save(deleted(root), folder()))


@pytest.mark.parametrize("name", ["", "..", "a/b"])
async def test_folder_names(device, root, name):
    assert refusal(await device.save(folder(name, root))) == INVALID


async def test_every_head_is_in_a_listed_folder(device, root):
    elsewhere, not_a_folder = folder("x", root), memory(root)
    assert refusal(await device.save(memory(elsewhere))) == INVALID
    assert refusal(await device.save(folder("y", elsewhere))) == INVALID
    assert refusal(await device.save(not_a_folder, memory(not_a_folder))) == INVALID


async def test_folders_form_no_cycle_through_any_head(device, root):
    outer = folder("outer", root)
    inner = folder("inner", outer)
    ok(await device.save(outer, inner))
    moved = edited(outer, parent_directory=inner.item_id)
    assert refusal(await device.save(moved)) == INVALID
    assert refusal(await device.save(moved, edited(outer, name="renamed"))) == INVALID


async def test_nesting_cannot_make_paths_without_end(device, root, monkeypatch):
    monkeypatch.setattr(tree, "MAX_TOTAL_PATH_LENGTH", 100)
    chain = [root]
    for _ in range(10):
        chain.append(folder("abc", chain[-1]))
    assert refusal(await device.save(*chain)) == (413, "SYNC_BATCH_LIMIT")
    ok(await device.save(*chain[:4]))


async def test_history_may_be_deeper_than_any_stack_or_cache(device, root, monkeypatch):
    monkeypatch.setattr(reader, "_BUDGET", 20_000)
    history = [memory(root)]
    for _ in range(1100):
        history.append(edited(history[-1]))
    assert refusal(await device.save(history[0], history[-1], history=history)) == INVALID
    ok(await device.save(history[-1]))


async def test_entry_sizes(device, root):
    source, small = note(root), entry(root)
    long_quote = entry(root, cites=source, quote="x" * (MAX_QUOTATION + 1))
    content = small.body["content"] | {"data": {"x": "x " * (MAX_CONTENT_BYTES // 2)}}
    for large in [long_quote, edited(small, content=content)]:
        response = await device.save(source, large, history=[small])
        assert refusal(response) == (422, "SPACE_ENTRY_INVALID")


async def test_memory_limits(device, root):
    too_long = memory(root, "字" * 8001, "disabled")
    assert refusal(await device.save(too_long)) == (422, "MEMORY_DOCUMENT_LIMIT")
    twenty = [memory(root) for _ in range(20)]
    ok(await device.save(*twenty, memory(root, state="disabled")))
    assert refusal(await device.save(memory(root))) == (422, "MEMORY_SPACE_LIMIT")
    ok(await device.save(memory(root), edited(twenty[0], state="disabled")))
    ok(await device.save(memory(root), deleted(twenty[1])))
    ok(await device.save(edited(twenty[2], title="left"), edited(twenty[2], title="right")))


async def test_a_longer_path_can_pass_the_memory_limit(device, root):
    place = folder("m", root)
    ok(await device.save(place, *(memory(place, "x " * 11_995) for _ in range(2))))
    response = await device.save(edited(place, name="much longer name"))
    assert refusal(response) == (422, "MEMORY_SPACE_LIMIT")
