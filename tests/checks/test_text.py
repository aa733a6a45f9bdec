import pytest

from circle_tui.checks import front_matter, text
from circle_tui.errors import CircleError

CHINESE = "每天晚上备份数据库，并在早上检查备份是否完整。\n"
FRENCH = "La crème brûlée est déjà prête, dépêchez-vous d’arriver.\n"


@pytest.mark.parametrize(
    ("typed", "codec"),
    [
        *[(CHINESE, codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "gbk")],
        *[(FRENCH, codec) for codec in ("utf-8", "utf-16", "cp1252")],
        ("每天晚上備份資料庫，並且在早上檢查結果。", "big5"),
        ("", "utf-8"),
    ],
)
def test_a_file_reads_as_it_was_typed(typed, codec):
    content = typed.encode(codec)
    assert text.decode(content, text.sniff("a.md", content)) == typed


@pytest.mark.parametrize(
    ("typed", "codec", "named"),
    [
        ("Каждую ночь мы сохраняем копию базы данных.", "cp1251", "Windows-1251"),
        ("毎晩データベースのバックアップを取ります。", "cp932", "Shift-JIS"),
        ("매일 밤 데이터베이스를 백업합니다.", "cp949", "EUC-KR"),
        ("Każdej nocy tworzymy kopię zapasową i sprawdzamy błędy.", "cp1250", "Windows-1250"),
        ("We back up every night.", "utf-16-le", "UTF-16LE"),
    ],
)
def test_a_charset_that_sync_cannot_carry_is_named_and_read_where_no_bytes_are_kept(
    typed, codec, named
):
    with pytest.raises(CircleError, match=f"a.md seems to be saved as {named}"):
        text.sniff("a.md", typed.encode(codec))
    assert text.read(typed.encode(codec)) == typed


@pytest.mark.parametrize("typed", ["café", "It’s fine", "£5", "È già qui", "Größe", "mañana"])
def test_a_few_western_words_are_not_taken_for_another_charset(typed):
    content = typed.encode("cp1252")
    assert text.decode(content, text.sniff("a.md", content)) == typed


def test_plain_ascii_is_not_labelled_with_a_legacy_charset():
    assert text.sniff("a.MD", b"hello") == "text/markdown"


def test_binary_is_not_text():
    assert text.sniff("a.md", bytes(range(256))) is None


def test_an_edit_keeps_the_encoding_until_it_cannot():
    legacy = "text/plain; charset=windows-1252"
    assert text.encode_like("é", b"", legacy) == (b"\xe9", legacy)
    assert text.encode_like("备", b"", legacy) == ("备".encode(), "text/plain")
    assert text.encode_like("a", b"\xef\xbb\xbfx", "text/plain")[0] == b"\xef\xbb\xbfa"


def test_control_characters_are_shown_not_obeyed():
    assert text.printable("a\x1b[2J\x07\tb\r\n\x9b\r") == "a␛[2J␇\tb\n\ufffd␍"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("note", "title", "tags", "broken"),
    [
        ("---\ntitle: Plan\ntags: [a, '#b']\n---\n# Other\n", "Plan", ("a", "b"), False),
        ("---\nTitle: no\ntags: a, b c\n---\n", "no", ("a", "b", "c"), False),
        ("---\ntags:\n  - two words\n  - [x]\n---\n\n# C#\n", "C#", ("two words",), False),
        ("---\ntitle: >\n  Folded\n  title\n---", "Folded title", (), False),
        ("---\ntitle: Plan: part two\n---\n# Heading\n", "Heading", (), True),
        ("---\nmade: {{date}}\n---\n", "", (), True),
        ("---\n\nA rule, not: front: matter\n---\n", "", (), False),
        ("---\n\ntitle: Spaced\ntags: a\n\n---\n", "Spaced", ("a",), False),
        ("text\n# Late heading\n", "", (), False),
    ],
)
def test_front_matter(note, title, tags, broken, ending):
    found = front_matter.read(note.replace("\n", ending))
    assert (found.title, found.tags, found.broken) == (title, tags, broken)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a\u202eb\U000e0041", "a<U+202E>b<U+E0041>"),
        ("a\u200db\u2028", "a<U+200D>b<U+2028>"),
        ("🙂\ufe0f\ufe01", "🙂<U+FE0F><U+FE01>"),
        ("👩\u200d💻 ❤\ufe0f 会\u200c议", "👩\u200d💻 ❤\ufe0f 会\u200c议"),
    ],
)
def test_invisible_characters_are_spelled_out(written, shown):
    assert text.revealed(written) == shown
