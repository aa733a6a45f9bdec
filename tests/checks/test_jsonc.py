import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks import jsonc

words = st.sampled_from(["a", "b", "//", "/* */", '",]', "中\\"])
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(words, values, max_size=4)
gaps = st.sampled_from(["", " ", "\n", "\r\n\t", ' // c, "}\n', "/* c, ] */"])


@st.composite
def documents(draw):
    members = draw(objects)
    parts = [
        "".join(draw(gaps) + token for token in (json.dumps(name), ":", json.dumps(value), ""))
        for name, value in members.items()
    ]
    comma = "," * (bool(members) and draw(st.booleans()))
    return members, f"{draw(gaps)}{{{','.join(parts)}{comma}{draw(gaps)}}}{draw(gaps)}"


@given(documents(), values)
def test_adding_keeps_every_comment_and_dropping_takes_it_back(document, value):
    members, text = document
    added = jsonc.put(text, ["new"], value)
    assert jsonc.loads(added) == members | {"new": value}
    dropped = jsonc.drop(added, ["new"])
    assert jsonc.loads(dropped) == members
    assert "".join(dropped.split()) == "".join(text.split())


@given(documents(), values)
def test_any_member_can_be_replaced_or_dropped(document, value):
    members, text = document
    for name in members:
        assert jsonc.loads(jsonc.put(text, [name], value)) == members | {name: value}
        rest = {other: kept for other, kept in members.items() if other != name}
        assert jsonc.loads(jsonc.drop(text, [name])) == rest


@given(objects, values, st.sampled_from([None, 2, 4, "\t"]))
def test_plain_json_stays_plain_and_in_its_style(members, value, indent):
    def written(members):
        return json.dumps({"first": 1, **members}, indent=indent, ensure_ascii=False)

    added = jsonc.put(written(members), ["new"], value)
    assert added == written(members | {"new": value})
    assert jsonc.drop(added, ["new"]) == written(members)


@pytest.mark.parametrize("text", ['{\n"a": 1 "b": 2}', "{\n,}", '{\n"a": "x}', "{}\n/* open"])
def test_a_fault_is_reported_on_its_line(text):
    with pytest.raises(json.JSONDecodeError) as error:
        jsonc.loads(text)
    assert error.value.lineno == 2
