import json

import pytest
from click.testing import CliRunner

from circle_tui.cli import main


def listed(*words, **environment):
    result = CliRunner().invoke(main, [*map(str, words), "ls", "--json"], env=environment)
    return [item["path"] for item in json.loads(result.stdout)]


def test_a_profile_is_a_home_of_its_own(circle):
    circle("mkdir", "/plain")
    circle("--profile", "work", "mkdir", "/work")
    circle("mkdir", "/play", "--profile", "play")
    home = str(circle.home)
    assert listed("--home", home) == ["/plain"]
    assert listed("--profile", "play", CIRCLE_HOME=home, CIRCLE_PROFILE="work") == ["/play"]
    assert listed(CIRCLE_HOME=home, CIRCLE_PROFILE="work") == ["/work"]
    # As an agent runs it after `circle setup`, whatever variables it has inherited.
    assert listed("--home", circle.home / "profiles/work", CIRCLE_PROFILE="play") == ["/work"]


def test_a_profile_needs_no_home():
    assert CliRunner().invoke(main, ["--profile", "work", "mkdir", "/work"]).exit_code == 0
    assert (listed(), listed(CIRCLE_PROFILE="work")) == ([], ["/work"])


@pytest.mark.parametrize("name", ["", "..", "a/b", "Work", "x" * 65])
def test_a_name_that_is_not_one_folder_is_refused(circle, name):
    assert circle("ls", "--profile", name, exit=2)["error"]["code"] == "usage"
    assert not circle.home.exists()
