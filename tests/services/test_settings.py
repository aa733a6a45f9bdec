import pytest

from circle_tui.errors import CircleError
from circle_tui.services import settings


def test_a_mistake_names_field_and_line_and_costs_only_itself(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_bytes(b"\xef\xbb\xbf# mine\r\ncatalog_tokens = 500\r\ncatalog_token = 9\r\n")
    found, (mistake,) = settings.read(tmp_path)
    assert found.catalog_tokens == 500
    assert mistake.message == (
        f"{file}, line 3: There is no setting `catalog_token`. Did you mean `catalog_tokens`?"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'\ncatalog_tokens = "hunter2"', "line 2: `catalog_tokens` must be a whole number"),
        (b"catalog_tokens = true", "line 1: `catalog_tokens` must be a whole number"),
        (b"\n\ncatalog_tokens 5", "line 3"),
        ("catalog_tokens = 5".encode("utf-16"), "not saved as UTF-8"),
        (b"a = " + b"[" * 5000, "recursion"),
        (b"#" * 100_001, "larger than 100,000 bytes"),
    ],
    ids=range(6),
)
def test_a_broken_file_gives_the_defaults_and_its_cause(tmp_path, content, cause):
    (tmp_path / "settings.toml").write_bytes(content)
    found, (mistake,) = settings.read(tmp_path)
    assert found == settings.DEFAULTS
    assert cause in mistake.message
    assert "hunter2" not in mistake.message


def test_a_change_keeps_the_rest_of_the_file(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text("# mine\ncatalog_tokens = 500  # short\n")
    settings.change(tmp_path, "catalog_tokens", 900)
    assert file.read_text() == "# mine\ncatalog_tokens = 900  # short\n"
    with pytest.raises(CircleError, match="whole number"):
        settings.change(tmp_path, "catalog_tokens", -1)
    settings.change(tmp_path, "catalog_tokens", None)
    assert file.read_text() == "# mine\n"
