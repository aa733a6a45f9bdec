import gc
import os
from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Set before the package is imported: the language is chosen then, and so are the app's colours.
os.environ["LANGUAGE"] = "en"
os.environ.pop("NO_COLOR", None)

gc.set_threshold(50_000)  # as the command line sets it
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process of a test compiles Circle again


def pytest_addoption(parser):
    parser.addoption("--vectors", help="folder of the sync v1 vectors, for tests/conformance")
    parser.addoption("--postgresql", action="store_true", help="run tests/hub on PostgreSQL")


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test, and no process it starts, reaches a real home, keyring or proxy."""
    user = tmp_path_factory.mktemp("user")
    for name in list(os.environ):
        if name.startswith(("CIRCLE_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("CIRCLE_MEANING", "off")  # or the app would download its models
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")


@pytest.fixture
async def open_machine(tmp_path):
    """Opens homes by name, and closes them after the test."""
    from circle_tui.services.home import open_home

    async with AsyncExitStack() as stack:
        yield lambda name: stack.enter_async_context(open_home(tmp_path / name))


@pytest.fixture
async def home(open_machine):
    return await open_machine("home")


@pytest.fixture(autouse=True)
def cheap_passwords(monkeypatch):
    """A Hub in this process hashes quickly; one in a process of its own, at the real cost."""
    monkeypatch.setattr("circle_tui.hub.passwords._COST", (16, 8, 1))
    monkeypatch.setattr("circle_tui.hub.passwords._NO_PASSWORD", "scrypt:16:8:1:00:")


def pytest_xdist_auto_num_workers():
    """A test waits for other processes and the disk a third of the time."""
    return min(os.cpu_count() + 2, 16)
