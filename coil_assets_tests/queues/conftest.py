import pytest

from coil_assets_tests.delivery.conftest import no_pauses, receiver  # noqa: F401
from coil_assets_tests.queues.staging import Staging


@pytest.fixture
def staging(plant, sqlite):
    return Staging(plant, sqlite)


@pytest.fixture(params=["postgres", "mariadb"])
def server_staging(request, plant):
    return Staging(plant, request.getfixturevalue(request.param))
