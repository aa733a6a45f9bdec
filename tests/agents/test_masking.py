from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circle_tui.checks.credentials import scan_text
from circle_tui.checks.credentials.masking import Masker, masked

VALUE = "q7Zp2Lx9" + "Vb4Nc8Rt1Ky6Hd3Ws5Fg0Jm7Ae2U"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
KEY = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}-----END RSA PRIVATE KEY-----"
CASES = [
    (f"Use ghp_{VALUE} for that.", "Use <credential> for that."),
    (f"Authorization: Bearer {VALUE}\nnext", "Authorization: Bearer <credential>\nnext"),
    (f"password:\n  {VALUE}\nuser: ann", "password:\n  <credential>\nuser: ann"),
    ('Set password = "Tr0ub 4dor&3 x9!Q" now', "Set password <credential> now"),
    (f"<password>\n  {VALUE}\n</password> ok", "<credential> ok"),
    (f"Here:\n{KEY}\nDone", "Here:\n<credential>\nDone"),
    (f"令牌是ghp_{VALUE}。请保密", "令牌是<credential>。请保密"),
    (f"a ghp_{VALUE} b ghp_{VALUE}", "a <credential> b <credential>"),
    (f"DB_PASSWORD=\r\n\r\n{VALUE}\r\nok", "DB_PASSWORD=\r\n\r\n<credential>\r\nok"),
    (f"password = \\\n {VALUE}", "password = \\\n <credential>"),
    (
        f"password: |\n  {VALUE}\n  {VALUE[::-1]}\nok",
        "password: |\n  <credential>\n  <credential>\nok",
    ),
    (f"password={VALUE}\nPORT=8080 takes {VALUE}", "<credential>\nPORT=8080 takes <credential>"),
    ("DB_PASSWORD=\n\nDB_HOST=db7Xq2.internal\nTOKEN=\n\nFill them in.",) * 2,
    ("It is plain-old-words, see.", "It is <credential> see."),
]


def streamed(text, size):
    masker = Masker(["plain-old-words"])
    pieces = [masker.feed(text[n : n + size]) for n in range(0, len(text), size)]
    return "".join(pieces) + masker.flush()


@pytest.mark.parametrize(("text", "shown"), CASES)
def test_a_credential_is_masked_wherever_the_chunks_divide_it(text, shown):
    assert {streamed(text, size) for size in (1, 2, 3, 5, 8, 13, 40, 1000)} == {shown}
    assert scan_text(shown) is None and masked(shown) == shown


@settings(max_examples=60)
@given(st.text("ab :=\"'<>\n密BEGIN-", max_size=60), st.integers(1, 9))
def test_other_text_comes_through_exactly(text, size):
    assert streamed(text, size) == text


def test_a_page_of_markdown_comes_through_exactly():
    page = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert streamed(page, 40) == page


def test_only_the_last_word_waits():
    masker = Masker()
    assert [masker.feed(each) for each in ("One tw", "o three", "。你好")] == [
        "One ",
        "two ",
        "three。你好",
    ]
