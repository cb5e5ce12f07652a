import pytest

from hub.errors import NotFound, Refused, WrongState
from hub.upkeep.locations import create_location, get_location


def test_a_location_is_found_by_its_name(location):
    assert get_location(str(location)) == location


def test_a_location_is_made_once(location):
    with pytest.raises(WrongState):
        create_location(str(location))


def test_only_the_default_location_is_made_on_first_use(database):
    assert str(get_location("default/main")) == "default/main"
    with pytest.raises(NotFound, match="assay location create default/mian"):
        get_location("default/mian")


@pytest.mark.parametrize("name", ["acme", "acme/", "../etc", "a/b/c", "Acme/main", "a b/c", "a/b\n", "a/" + "b" * 51])
def test_a_bad_name_is_refused(database, name):
    with pytest.raises(Refused, match="TENANT/LOCATION"):
        create_location(name)
