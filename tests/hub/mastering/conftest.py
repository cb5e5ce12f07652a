import pytest

from tests.hub.mastering.estate import METERS, SITES, Estate, let_buildings


@pytest.fixture
def plain(location):
    """Nothing is mastered yet."""
    return Estate(location)


@pytest.fixture
def estate(plain, configure):
    """Sites are mastered, and matched by their street."""
    configure(SITES)
    return plain


@pytest.fixture(params=["plain meters", "mastered meters"])
def either(request, plain, configure):
    configure(SITES + (METERS if request.param == "mastered meters" else ""))
    return plain


@pytest.fixture
def leases(location, configure):
    return let_buildings(location, configure)
