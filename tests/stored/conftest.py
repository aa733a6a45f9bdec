from tests.cli.conftest import circle
from tests.sync.conftest import hub, pair, strangers, token

__all__ = ["circle", "hub", "pair", "strangers", "token"]
