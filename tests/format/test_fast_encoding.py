import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from circle_tui.format.canonical import SAFE_INTEGER, Invalid, jcs

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-SAFE_INTEGER, SAFE_INTEGER)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("aB\n") | st.text(), inner),
    max_leaves=8,
)


@given(values)
@example(["".join(map(chr, range(256))) + "\u2028"])
@example({"\uffff": 1, "🙂": [1.0, 1e21]})
def test_the_shortcut_gives_the_bytes_of_the_full_encoder(value):
    assert jcs(value) == rfc8785.dumps(value)


@pytest.mark.parametrize("value", [["\ud800"], [SAFE_INTEGER + 1], {1: 2}])
def test_the_shortcut_refuses_the_same_values(value):
    with pytest.raises(Invalid):
        jcs(value)
