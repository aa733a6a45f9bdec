import pytest

from tests.hub.support import Site, folder, ok


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "hub")
    yield site
    site.hub.close()


@pytest.fixture
async def device(site):
    return await site.device()


@pytest.fixture
async def root(device):
    """The root folder, committed by `device`."""
    root = folder()
    ok(await device.save(root))
    return root
