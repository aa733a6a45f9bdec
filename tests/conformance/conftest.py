"""The published sync v1 vectors, from the folder given as `--vectors`."""

import hashlib
import json
from pathlib import Path

import pytest

from circle_tui.format.objects import receive
from tests.hub.support import Site

PINNED = {
    "discovery": "006b5fdc95a8d7a394f310a14d268377fdda8816346f7688712693b1cc53a84f",
    "encoding": "838f5ea2726972f1cf8dc58e3c8833a32d05de299ddc3ea21d56589050a725c7",
    "errors": "a067d845c30aecd0f9a20cedbea7b95ecbf2e9aba6a23aa15c0bc5b4df446b90",
    "exchange": "9f71c6bee0a411ad49a1de612b4a0ee5ff93f310f7287fe74b1e80611f8e8546",
    "http": "1ec8ebaf910ad93f0c8a4942978cbcddcfeb0ada6ac2f03a75a7eddef8e9d9e6",
    "native-links": "9cd12a4fcf155326234b6ff80c29ad36243cee966d2ac08e0e4a290800499b94",
    "scenarios": "5c72d53b283dc86076c2b4547c903b0e109b7f1a8388e29364e6e8024b3e46c7",
}


@pytest.fixture(scope="session")
def vectors(request):
    """Each file's JSON by its name. A missing or changed file fails every test."""
    folder = request.config.getoption("--vectors")
    assert folder, "Name the folder of vectors: --vectors=FOLDER"
    loaded = {}
    for name, digest in PINNED.items():
        data = Path(folder, f"{name}.json").read_bytes()
        assert hashlib.sha256(data).hexdigest() == digest, f"{name}.json is not the pinned file"
        loaded[name] = json.loads(data)
    return loaded


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "hub")
    yield site
    site.hub.close()


@pytest.fixture
def objects(vectors):
    """Each object by its id and, if it has one, by its name."""
    named = vectors["exchange"]["objects"]
    given = {each["id"]: each for each in [*vectors["scenarios"]["objects"], *named.values()]}
    return {
        key: receive(each["id"], each["canonical"].encode())
        for key, each in (given | named).items()
    }
