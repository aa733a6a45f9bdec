import base64

import pytest

from circle_tui.format import wire
from circle_tui.format.canonical import sha256
from circle_tui.format.inventory import EMPTY_SNAPSHOT, make_snapshot
from circle_tui.format.objects import blob, chunked
from circle_tui.hub.operations import RECORD_BYTES
from tests.hub.support import edited, folder, memory, new_id, note, ok, refusal

ABSENT = 404, "SOURCE_UNAVAILABLE"
INVALID = 422, "SYNC_OBJECT_INVALID"
MISMATCH = 422, "IDEMPOTENCY_MISMATCH"
TOO_LARGE = 413, "SYNC_BATCH_LIMIT"
FULL = 422, "SPACE_CAPACITY_EXCEEDED"
A, B, C = blob(b"a"), blob(b"bb"), blob(b"ccc")
SECRET = "export PAY_TOKEN=" + "q7Lm2Xv9Rt4Kp8Wz3Nb6" * 2


async def test_a_client_keeps_its_normalised_name(site):
    http, id = site.http("ann"), new_id()

    def register(name):
        return http.post("/clients", json={"client_id": id.upper(), "name": name})

    assert ok(await register("cafe\u0301")) == {"client_id": id, "name": "café"}
    assert ok(await register("café"))["name"] == "café"
    assert refusal(await register("other")) == MISMATCH
    for name in ["", "\ufeff", "🙂" * 51]:
        assert refusal(await register(name)) == INVALID


async def test_a_session_needs_a_known_client_base_and_epoch(device, root):
    assert refusal(await device.open(client_id=new_id())) == ABSENT
    assert refusal(await device.open(base_snapshot="0" * 64)) == ABSENT
    assert refusal(await device.open(epoch=new_id())) == (409, "SYNC_EPOCH_CHANGED")
    session = wire.Session(**ok(await device.open(base_snapshot=device.snapshot)))
    assert session.expires_at == "2027-01-16T08:00:00.000Z"


async def test_status_follows_sessions_and_commits(site):
    state = ok(await site.http("ann").get("/state"))
    assert (state["status"], state["snapshot"], state["used_bytes"]) == ("idle", None, 0)
    device = await site.device()
    state = await device.state()
    assert (state["status"], state["never_synced"]) == ("syncing", True)
    ok(await device.save(folder()))
    ok(await device.abort())
    state = await device.state()
    assert (state["status"], state["never_synced"]) == ("complete", False)


async def test_with_no_snapshot_the_inventory_is_the_empty_one(device):
    assert await device.inventory() == [EMPTY_SNAPSHOT]
    [sent] = ok(await device.download(make_snapshot([], [])))["objects"]
    assert wire.Blob(**sent).open().id == EMPTY_SNAPSHOT


async def test_the_inventory_is_the_whole_closure_frozen_at_the_start(site, device, root):
    site.restart(limits=wire.Limits(page_items=2))
    source, later = note(root), memory(root)
    ok(await device.save(source))
    reader = await site.device()
    start = ok(await reader.open(base_snapshot=device.snapshot))["inventory_cursor"]
    frozen = device.snapshot
    ok(await device.save(later))
    ok(await device.upload(A))

    path = f"/sessions/{reader.session}/inventory"
    pages = await reader.pages(path, cursor=start)
    assert [(page["snapshot"], len(page["objects"])) for page in pages] == [
        (frozen, count) for count in (2, 2, 2, 1)
    ]
    listed = {each["id"]: each for page in pages for each in page["objects"]}
    assert list(listed) == sorted(listed) == await reader.inventory()
    for obj in (root, source, *source.attached):
        assert listed[obj.id] == {"id": obj.id, "kind": obj.kind, "bytes": len(obj.canonical)}
    assert ok(await reader.download(later, source, A))["missing"] == [later.id, A.id]
    for cursor in ["", "nonsense", f"{device.session}."]:
        assert refusal(await reader.get(path, cursor=cursor)) == ABSENT


async def test_an_upload_is_counted_and_changes_no_state(device, root):
    before = await device.state()
    ok(await device.upload(A))
    receipt = ok(await device.upload(B, A))
    size = len(A.canonical) + len(B.canonical)
    assert receipt["counts"] == {"accepted": 1, "existing": 1, "downloaded": 0, "bytes": size}
    assert receipt["request"] == wire.request_hash("upload", device.session, device.sent)
    used = before["used_bytes"] + size + 2 * RECORD_BYTES
    assert await device.state() == before | {"used_bytes": used}
    assert await device.missing(C, A, root) == [C.id]
    assert await device.missing() == []


async def test_what_missing_finds_outlives_the_session_that_staged_it(site, device):
    other = await site.device()
    ok(await other.upload(A, B))
    assert ok(await device.download(A))["missing"] == [A.id]
    assert await device.missing(A) == await device.missing(A) == []
    used = (await device.state())["used_bytes"]
    ok(await other.abort())
    assert (await device.state())["used_bytes"] == used - len(B.canonical) + RECORD_BYTES
    reply = ok(await device.download(A, B))
    assert (reply["objects"], reply["missing"]) == ([wire.Blob.of(A).model_dump()], [B.id])


async def test_an_abort_ends_the_session_and_keeps_what_was_committed(device, root):
    ok(await device.upload(A))
    receipt = ok(await device.abort(operation_id="end"))
    assert ok(await device.abort(operation_id="end")) == receipt
    assert ok(await device.get("/operations/end")) == receipt
    assert refusal(await device.abort()) == refusal(await device.download(A)) == ABSENT
    ok(await device.open())
    assert await device.missing(A, root) == [A.id]


async def test_expiry_ends_the_session_and_frees_its_staging(site, device, root):
    receipt = ok(await device.upload(A, operation_id="sent"))
    site.now += 86_400
    assert refusal(await device.upload(B)) == (422, "SYNC_SESSION_EXPIRED")
    assert (await device.state())["status"] == "complete"
    ok(await device.open())
    assert await device.missing(A, root) == [A.id]
    assert ok(await device.get("/operations/sent")) == receipt


async def test_operations_replay_their_first_reply_after_a_restart(site, device):
    receipt = ok(await device.upload(A, operation_id="up"))
    result = ok(await device.save(root := folder(), operation_id="first"))
    request = device.sent
    ok(await device.save(memory(root)))
    site.now += 5
    site.restart()
    assert ok(await device.upload(A, operation_id="up")) == receipt
    assert ok(await device.post("commit", **request)) == result
    assert ok(await device.get("/operations/first")) == result
    assert refusal(await device.upload(B, operation_id="up")) == MISMATCH
    assert refusal(await device.abort(operation_id="first")) == MISMATCH
    assert refusal(await device.get("/operations/never")) == ABSENT
    assert (await device.state())["snapshot"] == device.snapshot


async def test_a_refused_operation_leaves_its_key_free(device, root):
    assert (await device.save(folder(), operation_id="key")).status_code == 422
    assert refusal(await device.get("/operations/key")) == ABSENT
    ok(await device.save(memory(root), operation_id="key"))


async def test_accounts_see_nothing_of_each_other(site, device, root):
    ok(await device.upload(A, operation_id="key"))
    bob = await site.device("bob", client_id=device.id, name="another name")
    assert (await bob.state())["snapshot"] is None
    assert await bob.missing(A, root) == ok(await bob.download(A, root))["missing"] != []
    assert refusal(await bob.get("/operations/key")) == ABSENT
    assert refusal(await bob.open(base_snapshot=device.snapshot)) == ABSENT
    assert refusal(await bob.commit(device.snapshot)) == (422, "SYNC_OBJECT_MISSING")
    assert ok(await bob.upload(A, operation_id="key"))["counts"]["accepted"] == 1
    ok(await bob.abort())
    assert await device.missing(A) == []
    bob.session = device.session
    assert refusal(await bob.download(root)) == refusal(await bob.abort()) == ABSENT


async def test_another_epoch_or_mode_stops_a_session(site, device):
    ok(await device.upload(A, operation_id="old"))
    epoch = new_id()
    site.sql(f"update spaces set epoch = '{epoch}'")
    assert refusal(await device.download(A)) == (409, "SYNC_EPOCH_CHANGED")
    device.epoch = epoch
    for response in [device.download(A), device.open(), device.get("/operations/old")]:
        assert refusal(await response) == ABSENT
    site.sql("update spaces set mode = 'local'")
    assert refusal(await device.download(A)) == (409, "SYNC_MODE_LOCAL")
    assert (await device.state())["status"] == "idle"


def sent(data, id=None):
    return {"id": id or sha256(data), "bytes_base64": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("bad", "expected"),
    [
        (sent(B.canonical, C.id), (422, "SYNC_OBJECT_HASH_MISMATCH")),
        (sent(B.canonical + b" "), INVALID),
        (sent(A.canonical), INVALID),
        (sent(B.canonical) | {"bytes_base64": "!"}, INVALID),
        (sent(B.canonical) | {"more": 1}, INVALID),
    ],
)
async def test_one_bad_object_refuses_the_batch(device, bad, expected):
    assert refusal(await device.upload(objects=[sent(A.canonical), bad])) == expected
    assert await device.missing(A) == [A.id]


async def test_batch_limits(site, device):
    wide = [blob(letter * 80) for letter in (b"x", b"y")]
    await device.send(*wide)
    limits = wire.Limits(object_bytes=200, batch_bytes=300, batch_objects=2)
    site.restart(limits=limits)
    assert (await device.state())["limits"] == limits.model_dump()
    assert refusal(await device.upload()) == refusal(await device.download(A, A)) == INVALID
    for response in [
        device.upload(A, B, C),
        device.upload(blob(b"z" * 100)),
        device.upload(*wide),
        device.download(A, B, C),
        device.download(*wide),
    ]:
        assert refusal(await response) == TOO_LARGE
    ok(await device.upload(A, B))


async def test_a_full_space_takes_nothing_new_but_still_finishes_a_pull(site, device, root):
    await device.send(staged := make_snapshot([device.snapshot], []))
    site.restart(capacity_bytes=(await device.state())["used_bytes"] + 100)
    assert refusal(await device.upload(A)) == FULL
    assert await device.missing(A, staged) == [A.id]
    ok(await device.commit(device.snapshot))
    ok(await device.abort())


async def test_capacity_is_checked_at_commit_and_freed_by_expiry(site, device):
    ok(await device.upload(blob(b"x " * 2000)))
    site.now += 86_000
    later = await site.device()
    site.restart(capacity_bytes=(await device.state())["used_bytes"])
    assert refusal(await later.commit(EMPTY_SNAPSHOT)) == FULL
    site.now += 400
    ok(await later.commit(EMPTY_SNAPSHOT))


async def test_credentials_are_refused_and_never_echoed(device, root):
    for obj, code in [
        (blob(SECRET.encode()), "SPACE_CREDENTIALS_DETECTED"),
        (note(root, name=SECRET), "SPACE_CREDENTIALS_DETECTED"),
        (memory(root, SECRET), "MEMORY_CREDENTIALS_DETECTED"),
    ]:
        response = await device.upload(A, obj)
        assert refusal(response) == (422, code)
        assert SECRET[-20:] not in response.text
        assert await device.missing(A, obj) == [A.id, obj.id]


async def test_a_credential_across_two_chunks_is_refused_at_commit(site, device, root):
    halves = [blob(SECRET[:14].encode()), blob(SECRET[14:].encode())]
    members = chunked(SECRET.encode())[0] | {"chunks": [half.id for half in halves]}
    source = note(root)
    await device.send(halves[0])
    await device.send(halves[1])
    response = await device.save(edited(source, **members), history=[source])
    assert refusal(response) == (422, "SPACE_CREDENTIALS_DETECTED")
    ok(await device.abort())
    site.restart()
    assert not any(halves[1].data in file.read_bytes() for file in site.data.iterdir())


async def test_a_revision_keeps_its_first_time_and_device(site, device, root):
    dated, then = memory(root), "2020-02-03T04:05:06Z"
    ok(await device.upload(dated, A, times={dated.id: then}))
    other = await site.device(name="desk")
    ok(await other.upload(dated, A, times={dated.id: "2021-01-01T00:00:00Z"}))
    assert ok(await other.download(dated, root, A))["origins"] == {
        dated.id: {"at": then, "device": "laptop"},
        root.id: {"at": "2027-01-15T08:00:00.000Z", "device": "laptop"},
    }
    for time in ["yesterday", "2020-13-01T00:00:00Z", "2020-01-01T00:00:00+01:00"]:
        assert refusal(await device.upload(dated, times={dated.id: time})) == INVALID
