import pytest

from circle_tui.format import wire
from circle_tui.format.canonical import sha256
from circle_tui.format.graph import depth_of, unite
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import make, receive


@pytest.mark.parametrize("file", ["encoding", "native-links"])
def test_each_input_encodes_to_its_canonical_bytes(vectors, file):
    for case in vectors[file]["cases"]:
        made = make(Kind(case["input"]["kind"]), case["input"]["body"])
        assert (made.canonical.decode(), made.id) == (case["canonical"], case["sha256"])
        assert receive(case["sha256"], case["canonical"].encode()).data == made.data


def test_source_bytes_are_kept_verbatim(vectors):
    cases = {case["name"]: case for case in vectors["encoding"]["cases"]}
    made = make(Kind.BYTES, cases["verbatim-source-and-quote"]["input"]["body"])
    assert sha256(made.data) == vectors["encoding"]["raw_source_sha256"]


def test_routes(vectors):
    ours = {name: {"method": m, "path": wire.BASE + p} for name, (m, p) in wire.ROUTES.items()}
    assert ours == vectors["http"]["routes"]


def test_every_object_decodes_to_its_id(vectors):
    for given in [*vectors["scenarios"]["objects"], *vectors["exchange"]["objects"].values()]:
        assert receive(given["id"], given["canonical"].encode()).id == given["id"]


def test_merges_in_both_orders(vectors):
    scenarios = vectors["scenarios"]
    held = {o["id"]: receive(o["id"], o["canonical"].encode()) for o in scenarios["objects"]}

    def depth(id):
        return depth_of(held[id], depth)

    for merge in scenarios["merges"]:
        for heads in (merge["left"] + merge["right"], merge["right"] + merge["left"]):
            items = {held[head].item_id for head in heads}
            rows = [
                unite([h for h in heads if held[h].item_id == item], held.__getitem__, depth)
                for item in items
            ]
            assert sorted(head for row in rows for head in row) == merge["expected_heads"]
            assert any(len(row) > 1 for row in rows) == merge["conflicted"]
