import json

import pytest
from click.testing import CliRunner

from circle_tui.cli import main


class Circle:
    """The command line on one home. Calling it gives the JSON of a command that must succeed."""

    def __init__(self, home):
        self.home = home

    def run(self, *args, input=None):
        words = ["--home", *map(str, [self.home, *args])]
        return CliRunner().invoke(main, words, input=input, catch_exceptions=False)

    def __call__(self, *args, input=None, exit=0):
        result = self.run(*args, "--json", input=input)
        assert result.exit_code == exit, result.output
        return json.loads(result.stdout)

    def refusal(self, *args, input=None):
        return self(*args, input=input, exit=1)["error"]


@pytest.fixture
def circle(tmp_path):
    return Circle(tmp_path / "home")
