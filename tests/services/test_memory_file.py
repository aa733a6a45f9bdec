import codecs

import pytest

from circle_tui.errors import CircleError
from circle_tui.services import files
from circle_tui.services.knowledge import memory_file
from tests.support import repository, secret_line, write_files

TEXT = """---
tags:
- no point
---
# 记忆

A paragraph.

* 每天晚上备份数据库
* Two
  lines
  - and a child

```
- code
```
"""


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", files={"src/a": ""})


def test_points_are_top_level_items_and_paragraphs(shop):
    write_files(shop, {"MEMORY.md": TEXT})
    assert [point.text for point in memory_file.listing(shop / "src").points] == [
        "A paragraph.",
        "每天晚上备份数据库",
        "Two\nlines\n- and a child",
    ]


def test_nothing_is_written_until_applied_and_a_repeat_adds_nothing(shop):
    edit = memory_file.add(shop / "src", "- Use pnpm\nnot npm")
    assert "+- Use pnpm\n+  not npm" in edit.diff()
    assert not (shop / "MEMORY.md").exists()
    files.apply([edit])
    files.apply([memory_file.add(shop, "Test first")])
    assert (shop / "MEMORY.md").read_text() == "- Use pnpm\n  not npm\n- Test first\n"
    assert not memory_file.add(shop, "use pnpm not npm".capitalize()).changes


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be"), (b"", "gbk")],
)
def test_encoding_line_endings_and_mode_are_kept(shop, mark, codec, newline):
    def saved(text):
        return mark + text.replace("\n", newline).encode(codec)

    path = write_files(shop, {"MEMORY.md": saved(TEXT)}) / "MEMORY.md"
    path.chmod(0o660)
    files.apply([memory_file.add(shop, "先测试")])
    assert path.read_bytes() == saved(TEXT + "\n* 先测试\n")
    files.apply([memory_file.remove(shop, "先测试")])
    assert path.read_bytes() == saved(TEXT)
    files.apply([memory_file.remove(shop, "3")])
    assert path.read_bytes() == saved(TEXT.replace("* Two\n  lines\n  - and a child\n", ""))
    assert path.stat().st_mode & 0o777 == 0o660
    assert sorted(each.name for each in shop.iterdir()) == [".git", "MEMORY.md", "src"]


def test_refusals_leave_the_file_alone(shop):
    content = "- Le café est très chaud à midi\n".encode("cp1252")
    path = write_files(shop, {"MEMORY.md": content}) / "MEMORY.md"
    for plan, words, code in [
        (memory_file.add, secret_line()[0], "credential"),
        (memory_file.add, "中文", "encoding"),
        (memory_file.add, " ", "empty"),
        (memory_file.add, "long " * 5000, "too_large"),
        (memory_file.remove, "Le café", "not_found"),
        (memory_file.remove, "2", "not_found"),
    ]:
        with pytest.raises(CircleError) as refusal:
            plan(shop, words)
        assert refusal.value.code == code
    assert path.read_bytes() == content


def test_a_file_changed_since_the_diff_is_not_overwritten(shop):
    edit = memory_file.add(shop, "mine")
    write_files(shop, {"MEMORY.md": "theirs"})
    with pytest.raises(CircleError, match="changed meanwhile"):
        files.apply([edit])
    assert (shop / "MEMORY.md").read_text() == "theirs"


def test_a_link_is_followed_only_within_the_project(shop, tmp_path):
    (shop / "MEMORY.md").symlink_to("src/a")
    files.apply([memory_file.add(shop, "x")])
    assert (shop / "src/a").read_text() == "- x\n"
    (shop / "MEMORY.md").unlink()
    (shop / "MEMORY.md").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(CircleError, match="leaves the project"):
        memory_file.add(shop, "x")


def test_an_open_code_block_does_not_swallow_a_point(shop):
    write_files(shop, {"MEMORY.md": "```\ncode\n"})
    with pytest.raises(CircleError, match="never closed"):
        memory_file.add(shop, "x")
