import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.format import wire
from circle_tui.format.canonical import Invalid, jcs, sha256
from circle_tui.format.inventory import EMPTY_SNAPSHOT, make_snapshot
from circle_tui.format.kinds import MIB, Kind
from circle_tui.format.objects import blob, chunked, make, receive
from circle_tui.format.references import is_reference, join_selector, split_selector

ID = "11111111-1111-4111-8111-111111111111"
H = "a" * 64


def entry(data, **members):
    content = {"kind": "case", "statement": "s", "data": data, "applicability": None}
    body = {"item_id": ID, "parents": [], "directory_id": ID, "content": content, "grounds": []}
    return make(Kind.ENTRY, body | members)


def pack(**members):
    files = [{"path": path, "sha256": H, "size": 1} for path in ("SKILL.md", "skill.json")]
    manifest = {"schema": "pack@1", "kind": "skill", "id": "ab", "version": "1.0.0", "files": files}
    manifest |= {"title": "t", "description": "d"}
    manifest["files"] = sorted(files + members.pop("more", []), key=lambda file: file["path"])
    return make(Kind.PACK, {"item_id": ID, "parents": [], "manifest": manifest | members})


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 0


@pytest.mark.parametrize(
    ("number", "written"),
    [
        (1.0, "1"),
        (-0.0, "0"),
        (0.1, "0.1"),
        (1e16, "10000000000000000"),
        (2**53 + 1, "9007199254740992"),
        (1e21, "1e+21"),
        (1e-5, "0.00001"),
        (1e-7, "1e-7"),
    ],
)
def test_numbers_are_written_as_ecmascript_does(number, written):
    made = entry({"n": number})
    assert f'{{"n":{written}}}'.encode() in made.canonical
    assert receive(made.id, made.canonical).id == made.id


def test_names_sort_by_utf16_after_normalising():
    made = entry({"\uff5e": 1, "😀": 2, "e\u0301": 3, "z": 4})
    assert '{"z":4,"é":3,"😀":2,"\uff5e":1}'.encode() in made.canonical


def test_only_control_characters_are_escaped():
    assert b'"\\u0001\\t\x7f\xe2\x80\xa8/"' in entry({"s": "\x01\t\x7f\u2028/"}).canonical


def test_several_byte_order_marks_still_give_an_object_that_can_be_received():
    made = entry({"s": "\ufeff\ufeffx"})
    assert receive(made.id, made.canonical).body["content"]["data"] == {"s": "x"}


def test_depth_limit_counts_from_the_envelope():
    entry(nested(61))
    with pytest.raises(Invalid, match="64 levels"):
        entry(nested(62))


@pytest.mark.parametrize(
    "build",
    [
        lambda: entry({"n": float("nan")}),
        lambda: entry({"n": 10**400}),
        lambda: entry({"s": "\ud800"}),
        lambda: entry({"é": 1, "e\u0301": 2}),
        lambda: entry({}, parents=["b" * 64, H]),
        lambda: entry({}, parents=[H, H]),
        lambda: entry({}, item_id=ID + "\n"),
        lambda: entry({}, extra=1),
        lambda: entry({}, grounds=[{"quotation": H}]),
        lambda: entry({}, grounds=[{"quotation": H, "entry": H, "reference": f"src:{H}"}]),
        lambda: entry({"s": "x" * 8 * MIB}),
        lambda: make(Kind.DELETION, {"item_id": ID, "parents": [], "target_kind": Kind.NOTE}),
        lambda: make(Kind.DELETION, {"item_id": ID, "parents": [H], "target_kind": "bytes"}),
        lambda: make(Kind.BYTES, {"bytes_base64": "QR=="}),
        lambda: make(Kind.BYTES, {"bytes_base64": "QQ"}),
        lambda: blob(bytes(MIB + 1)),
        lambda: pack(kind="workflow"),
        lambda: pack(id="A"),
        lambda: pack(dependencies=[{"pack": "ab"}, {"pack": "ab", "version": "1.0.0"}]),
        lambda: pack(more=[{"path": "references/a.md", "sha256": H, "size": 1}]),
        lambda: pack(more=[{"path": "tools/a.", "sha256": H, "size": 1}]),
        lambda: pack(more=[{"path": f"tools/{n}", "sha256": H, "size": 1} for n in "Aa"]),
    ],
)
def test_invalid_objects_are_refused(build):
    with pytest.raises(Invalid):
        build()


def test_a_pack_and_a_deletion_are_objects():
    made = pack(more=[{"path": "tools/x/run.sh", "sha256": H, "size": 0}])
    assert (made.name, made.folder) == ("ab", None)
    gone = make(
        Kind.DELETION, {"item_id": ID, "parents": [made.id], "target_kind": "pack_manifest"}
    )
    assert (gone.live, gone.item_kind, gone.edges) == (False, Kind.PACK, [made.id])


def test_lengths_count_utf16_units_before_and_after_normalising():
    def memory(title):
        body = {
            "item_id": ID,
            "parents": [],
            "directory_id": ID,
            "markdown": "",
            "state": "enabled",
        }
        return make(Kind.MEMORY, body | {"title": title})

    memory("😀" * 150)
    for title in ("😀" * 151, "e\u0301" * 200, "\ufeff"):
        with pytest.raises(Invalid):
            memory(title)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data + b"\n",
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b'"s"', b'"\\u0073"'),
        lambda data: data.replace(b'"s"', '"e\u0301"'.encode()),
        lambda data: data.replace(b'"grounds":[]', b'"grounds":[],"grounds":[]'),
        lambda data: data.replace(b"@1", b"@2"),
        lambda data: b"[" * 100_000,
        lambda data: b"\xff",
    ],
)
def test_receiving_demands_the_canonical_bytes(spoil):
    data = spoil(entry({}).canonical)
    with pytest.raises(Invalid) as refusal:
        receive(sha256(data), data)
    assert refusal.value.code == "SYNC_OBJECT_INVALID"


def test_receiving_checks_the_hash():
    with pytest.raises(Invalid) as refusal:
        receive(H, entry({}).canonical)
    assert refusal.value.code == "SYNC_OBJECT_HASH_MISMATCH"


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab😀\uff5e"), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(json_values)
def test_whatever_is_made_can_be_received(value):
    made = entry({"value": value})
    assert receive(made.id, made.canonical).canonical == made.canonical


@given(st.text(min_size=1, max_size=50).filter(lambda text: text.strip("\ufeff")), st.text())
def test_every_kind_is_written_as_rfc_8785_says(title, markdown):
    body = {"item_id": ID, "parents": [], "directory_id": ID, "state": "enabled"}
    made = make(Kind.MEMORY, body | {"title": title, "markdown": markdown})
    assert made.canonical == jcs(json.loads(made.canonical))


def test_large_content_is_cut_into_chunks():
    members, chunks = chunked(bytes(2 * MIB + 1))
    assert [len(chunk.data) for chunk in chunks] == [MIB, MIB, 1]
    assert members["chunks"][0] == members["chunks"][1]
    assert chunked(b"")[0]["chunks"] == []


def test_the_empty_snapshot():
    assert make_snapshot([], []).id == EMPTY_SNAPSHOT


def test_a_request_hash_is_of_the_unnormalised_body():
    expected = b'{"batch":{"a":"\\r"},"path":"/api/sync/v1/sessions/{id}/upload","session":"s"}'
    assert wire.request_hash("upload", "s", {"a": "\r"}) == sha256(expected)
    assert wire.request_hash("mode", None, {}) == sha256(
        b'{"path":"/api/sync/v1/mode","request":{}}'
    )


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4))
def test_selectors_round_trip(segments):
    assert split_selector(join_selector(segments)) == segments


@pytest.mark.parametrize(
    ("reference", "valid"),
    [
        (f"src:{H}", True),
        (f"src:{H}/text@1/l/1:0-4", True),
        (f"src:{H}/text@1/l/1:9-10", True),
        (f"src:{H}/text@1/l/1:4-4", False),
        (f"src:{H}/markdown@1/h/a%20b", True),
        (f"src:{H}/markdown@1/h/a b", False),
        (f"src:{H}/markdown@1/h/%41", False),
        (f"tree:{H}/", True),
        (f"tree:{H}/a%40b@{H}", True),
        (f"tree:{H}/a//b", False),
        (f"rec:{H}#/a~1b", True),
        (f"rec:{H}#a", False),
    ],
)
def test_references(reference, valid):
    assert is_reference(reference) == valid
