"""With `--postgresql`, each `site` has a database of its own in a throw-away cluster."""

from contextlib import nullcontext

import pytest

from tests.hub.cluster import running_cluster
from tests.hub.support import Site, folder, ok


def pytest_collection_modifyitems(config, items):
    other = "sqlite" if config.getoption("postgresql") else "postgresql"
    unfit = [item for item in items if item.get_closest_marker(f"{other}_only")]
    config.hook.pytest_deselected(items=unfit)
    items[:] = [item for item in items if item not in unfit]


@pytest.fixture(scope="session")
def cluster(pytestconfig):
    if pytestconfig.getoption("postgresql"):
        with running_cluster() as cluster:
            yield cluster
    else:
        yield None


@pytest.fixture
def database_url(cluster):
    """What to give as `database` to a Hub that a test builds itself."""
    with cluster.database() if cluster else nullcontext() as url:
        yield url


@pytest.fixture
def on_disk(site, cluster):
    """Reads every file in which the site's database keeps rows."""

    def read():
        files = [*site.data.iterdir(), *(cluster.files(site.database) if cluster else [])]
        return b"".join(file.read_bytes() for file in files)

    return read


@pytest.fixture
def site(tmp_path, database_url):
    site = Site(tmp_path / "hub", database_url)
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
