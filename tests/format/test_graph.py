import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.format import graph
from circle_tui.format.canonical import Invalid
from circle_tui.format.folders import Folder, find_cycle, survey
from circle_tui.format.inventory import Row, changed_rows, check_row, paginate, rows_of
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import chunked, revision

ID, OTHER = str(uuid.UUID(int=1, version=4)), str(uuid.UUID(int=2, version=4))


class Space:
    def __init__(self):
        self.held, self.depths = {}, {}
        self.walk = self.held.__getitem__, self.depths.__getitem__

    def add(self, *parents, item=ID):
        made = revision(
            Kind.FOLDER, item, parents, {"parent_directory": OTHER, "name": f"n{len(self.held)}"}
        )
        self.held[made.id] = made
        self.depths[made.id] = graph.depth_of(made, self.depths.__getitem__)
        return made.id


@given(st.lists(st.sets(st.integers(0, 30), max_size=2), min_size=1, max_size=12), st.data())
def test_uniting_drops_exactly_the_ancestors(parent_picks, data):
    space, ids, ancestors = Space(), [], {}
    for picks in parent_picks:
        parents = {ids[pick % len(ids)] for pick in picks if ids}
        ids.append(space.add(*parents))
        ancestors[ids[-1]] = parents.union(*(ancestors[parent] for parent in parents))
    heads = data.draw(st.sets(st.sampled_from(ids), min_size=1))
    expected = heads.difference(*(ancestors[head] for head in heads))
    assert graph.unite(heads, *space.walk) == sorted(expected)


def test_history_of_any_depth_is_walked():
    space = Space()
    first = tip = space.add()
    side = space.add(first)
    for _ in range(3000):
        tip = space.add(tip)
    assert graph.unite([first, tip, side], *space.walk) == sorted([tip, side])
    assert graph.common_ancestor([tip, side], *space.walk).id == first
    assert next(graph.bottom_up([tip], lambda id: space.held[id].parents)) == first


def test_unrelated_versions_have_no_common_ancestor():
    space = Space()
    assert graph.common_ancestor([space.add(), space.add()], *space.walk) is None


def test_edges_must_reach_the_right_things():
    space = Space()
    stranger = space.add(item=OTHER)
    with pytest.raises(Invalid, match="another item"):
        graph.check_edges(space.held[space.add(stranger)], space.walk[0])
    members, [chunk] = chunked(b"abc")
    space.held[chunk.id] = chunk
    state = {"directory_id": OTHER, "name": "a", "media_type": "text/plain"} | members
    graph.check_edges(revision(Kind.NOTE, ID, [], state), space.walk[0])
    for wrong in ({"size": 4}, {"raw_sha256": "0" * 64}, {"chunks": [stranger]}):
        with pytest.raises(Invalid):
            graph.check_edges(revision(Kind.NOTE, ID, [], state | wrong), space.walk[0])


def test_no_head_of_a_row_is_an_ancestor_of_another():
    space = Space()
    old = space.add()
    with pytest.raises(Invalid, match="ancestor"):
        check_row(Row(ID, Kind.FOLDER, (old, space.add(old))), *space.walk)


def test_pages_are_ranges_of_ids_and_changes_are_found_across_layouts():
    kinds = [Kind.NOTE, Kind.FOLDER, Kind.MEMORY]
    rows = [Row(str(uuid.UUID(int=n, version=4)), kinds[n % 3], ("a" * 64,)) for n in range(1001)]
    pages = list(paginate(rows))
    assert [row for page in pages for row in sorted(rows_of(page))] == rows
    assert [len(rows_of(page)) for page in pages] == [333, 334, 334]
    edited = rows[7]._replace(heads=("b" * 64,))
    other_layout = [*paginate([edited, *rows[1:7]]), *paginate(rows[8:])]
    assert changed_rows(pages, other_layout) == ([edited], {rows[0].item_id})
    with pytest.raises(Invalid, match="twice"):
        changed_rows([], [*pages, *paginate([edited])])


def test_trouble_spreads_down_the_folders():
    def folder(parent, name, live=True, forked=False):
        return Folder(parent, name, live, forked)

    places = survey(
        {
            "inner": folder("twin1", "inner"),
            "root": folder(None, ""),
            "twin1": folder("root", "a"),
            "twin2": folder("root", "a"),
            "case": folder("root", "A"),
            "gone": folder("root", "b", live=False),
            "again": folder("root", "b"),
            "orphan": folder("gone", "c"),
        }
    )
    assert places["inner"].path == "/a/inner"
    assert {id for id, place in places.items() if not place.troubled} == {"root", "case", "again"}


def test_cycles():
    assert sorted(find_cycle({"a": {"root", "b"}, "b": {"a"}, "c": {"a"}})) == ["a", "b"]
    assert find_cycle({"a": {"root"}, "b": {"a"}}) == []
