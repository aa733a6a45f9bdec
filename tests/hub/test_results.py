import random

import pytest
import sqlalchemy as sa

from circle_tui.format import wire
from circle_tui.format.inventory import make_page, paginate
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import revision
from tests.hub.support import (
    BRIEF,
    deleted,
    edited,
    entry,
    folder,
    memory,
    note,
    ok,
    refusal,
    rows_for,
)


def flagged(response):
    return {conflict["item_id"] for conflict in ok(response)["conflicts"]}


def verified(response):
    verdicts = ok(response)["verification"]
    return {verdict["object"] for verdict in verdicts if verdict["status"] == "verified"}


def items(*revisions):
    return {revision.item_id for revision in revisions}


async def test_several_heads_are_a_conflict_until_resolved(site, device, root):
    base = memory(root)
    synced = ok(await device.save(base))["state"]["last_synced_at"]
    site.now += 1
    heads = edited(base, title="kept"), deleted(base)
    result = ok(await device.save(*heads))
    assert result["conflicts"] == [{"item_id": base.item_id, "heads": sorted(h.id for h in heads)}]
    assert (result["state"]["status"], result["state"]["last_synced_at"]) == ("conflicted", synced)
    result = ok(await device.save(edited(*heads)))
    assert (result["conflicts"], result["state"]["status"]) == ([], "syncing")
    assert result["state"]["last_synced_at"] > synced


async def test_folders_with_one_path_flag_all_that_lives_in_them(device, root):
    first, second = folder("a", root), folder("a", root)
    inner = folder("b", first)
    held, gone = note(inner), note(inner)
    assert not flagged(await device.save(first, inner, held, deleted(gone), history=[gone]))
    response = await device.save(second, folder("A", root))
    assert flagged(response) == items(first, second, inner, held)
    assert all(conflict["structural"] for conflict in response.json()["conflicts"])
    assert not flagged(await device.save(edited(second, name="c")))


async def test_a_deleted_folder_is_flagged_while_something_lives_in_it(device, root):
    place = folder("a", root)
    held = memory(place)
    assert not flagged(await device.save(deleted(place), history=[place]))
    assert flagged(await device.save(held)) == items(place, held)
    assert not flagged(await device.save(edited(held, directory_id=root.item_id)))


async def test_equal_entries_in_one_folder_are_flagged(device, root):
    first, second, place = entry(root), entry(root), folder("a", root)
    assert not flagged(await device.save(first, place, entry(place), note(root), note(root)))
    assert flagged(await device.save(second)) == items(first, second)
    assert not flagged(await device.save(deleted(first)))


async def test_verdicts_say_what_failed_and_where(device, root):
    source = note(root)
    good = entry(root, "good", source)
    wrong = entry(root, "wrong", source, quote="8080")
    unknown = entry(root, "unknown", source, parser="pdf@1")
    bare = entry(root, "bare")
    result = ok(await device.save(source, good, wrong, unknown, bare))
    verdicts = {verdict.pop("object"): verdict for verdict in result["verification"]}
    assert verdicts[good.id] == {
        "status": "verified",
        "rule_version": "1.0.0",
        "scanner": "credential-scan@3",
        "parser_lock": None,
        "codes": [],
        "checked_at": result["receipt"]["at"],
        "positions": [],
    }
    assert verdicts[wrong.id]["positions"] == [{"ground": 0, "code": "REFERENCE_UNRESOLVED"}]
    assert verdicts[unknown.id]["codes"] == ["SOURCE_UNAVAILABLE"]
    assert verdicts[bare.id]["codes"] == ["REFERENCE_UNRESOLVED"]


async def test_what_happens_to_a_source_reaches_all_that_rests_on_it(device, root):
    place, rival = folder("a", root), folder("a", root)
    source = note(place)
    first = entry(root, "The port is 8443.", source)
    second = entry(root, "So open 8443.", first)
    third = entry(root, "Which is not 80.", second)
    chain = {first.id, second.id, third.id}
    assert verified(await device.save(place, source, first, second, third)) == chain
    assert not verified(await device.save(rival))
    assert verified(await device.save(deleted(rival))) == chain
    assert not verified(await device.save(edited(source, name="moved.md")))
    assert len(ok(await device.save(deleted(third)))["verification"]) == 2


async def test_a_result_is_paged_and_stays_as_it_was(site, device, root):
    site.restart(limits=wire.Limits(page_items=2))
    entries = [entry(root, statement) for statement in "aaabc"]
    brief = ok(await device.save(*entries, operation_id="op", headers=BRIEF))
    assert (brief["verification"], brief["conflicts"], brief["next"]) == ([], [], None)
    first = ok(await device.post("commit", **device.sent))
    ok(await device.save(*map(deleted, entries), entry(root, "later"), operation_id="other"))

    pages = await device.pages("/operations/op")
    assert pages[0] == first
    assert [(len(p["verification"]), len(p["conflicts"])) for p in pages] == [
        (2, 2),
        (2, 1),
        (1, 0),
    ]
    assert {v["object"] for p in pages for v in p["verification"]} == {e.id for e in entries}
    assert all((p["state"], p["receipt"]) == (brief["state"], brief["receipt"]) for p in pages)
    assert ok(await device.get("/operations/op", headers=BRIEF)) == brief
    for cursor in ["nonsense", first["next"]]:
        response = await device.get("/operations/other", cursor=cursor)
        assert refusal(response) == (404, "SOURCE_UNAVAILABLE")


async def test_many_small_commits_find_what_one_large_commit_finds(site, device, root):
    chance = random.Random(1)
    everything, heads = [root], {}

    def any_of(*kinds):
        return chance.choice([obj for obj in everything if obj.kind in kinds] or [None])

    def changed(*old):
        if not old[0].live or chance.random() < 0.7:
            last = next(o for o in reversed(everything) if o.item_id == old[0].item_id and o.live)
            move = {"name": chance.choice("ab")}
            if last.kind is not Kind.FOLDER:
                move = {"directory_id": any_of(Kind.FOLDER).item_id}
            return revision(last.kind, last.item_id, [o.id for o in old], last.state | move)
        return revision(
            Kind.DELETION, old[0].item_id, [o.id for o in old], {"target_kind": old[0].kind.value}
        )

    for step in range(60):
        place = any_of(Kind.FOLDER)
        if step % 2:
            old = chance.choice(list(heads.values()))
            new = list(
                {obj.id: obj for obj in [changed(*old), changed(*old)][: 1 + step % 3]}.values()
            )
        else:
            cited = any_of(Kind.NOTE, Kind.ENTRY)
            statement = chance.choice(["8443", "Port 8443"])
            made = [folder(chance.choice("ab"), place), note(place), entry(place, statement, cited)]
            new = [made[step // 2 % 3]]
        everything += new
        heads[new[0].item_id] = new
        stepwise = ok(await device.save(*new))
        if step % 6 == 5:
            fresh = await site.device(f"user {step}")
            current = [head for row in heads.values() for head in row]
            at_once = ok(await fresh.save(root, *current, history=everything))
            for topic in ["conflicts", "verification"]:
                assert stepwise[topic] == at_once[topic]


@pytest.mark.sqlite_only
async def test_the_database_work_of_an_edit_does_not_grow_with_the_space(site, device, root):
    steps = 0

    def count():
        nonlocal steps
        steps += 1

    @sa.event.listens_for(site.hub.database.engine, "checkout")
    def watch(connection, *_):
        connection.set_progress_handler(count, 10)

    async def edit(others):
        nonlocal source, steps
        source, steps = edited(source), 0
        ok(await device.open())
        pages = [make_page(rows_for(root, source, citer)), *others]
        await device.missing(source)
        ok(await device.publish(pages, source, headers=BRIEF))
        ok(await device.download(source))
        ok(await device.abort())
        ok(await device.open())
        return steps

    source = note(root)
    citer = entry(root, "cited", source)
    ok(await device.save(source, citer))
    await edit([])
    small = await edit([])

    crowd = [entry(root, f"twin {n // 2}") for n in range(200)] + [note(root) for _ in range(200)]
    pages = list(paginate(rows_for(*crowd)))
    await device.send(*crowd, *crowd[-1].attached)
    ok(await device.publish([make_page(rows_for(root, source, citer)), *pages]))
    assert await edit(pages) < small * 1.2
