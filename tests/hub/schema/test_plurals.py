import pytest

from hub.schema.plurals import plural_of

PLURALS = (
    "companies cost_categories surveys addresses statuses boxes branches analyses gases people contact_people "
    "equipment premises drawings"
)
NAMES = (
    "company cost_category survey address status box branch analysis gas person contact_person "
    "equipment premises drawing"
)


@pytest.mark.parametrize(("name", "plural"), list(zip(NAMES.split(), PLURALS.split(), strict=True)))
def test_default_plurals(name, plural):
    assert plural_of(name) == plural
