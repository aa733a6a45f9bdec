import pytest

from tests.sync.conftest import hub  # noqa: F401
from tests.team.support import gather


@pytest.fixture
async def us(open_machine, hub):  # noqa: F811
    return await gather(open_machine, hub)
