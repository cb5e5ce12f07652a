import pytest

from hub.config.document import configuration_class
from hub.config.problems import InvalidConfiguration
from hub.config.shapes import Shape
from hub.upkeep.configure import check

SITE = "[entities.site.attributes]\n"
DOMAIN = "[domains.c]\nfields = { name = {} }\n"

MISTAKES = [
    (SITE + 'floor_area = "decimal"', 'Write: floor_area = { kind = "decimal" }'),
    (SITE + 'floor_area = "float"', 'Write: floor_area = { kind = "decimal" }'),
    (SITE + 'grade = ["A", "B"]', 'Write: grade = { values = ["A", "B"] }'),
    (DOMAIN + "[domains.c.publishers]\nerp = true", "Write: erp = { channel = true }"),
    (DOMAIN + 'publishers = ["erp", "crm"]', "Write: publishers = { erp = {}, crm = {} }"),
    (SITE + "area = { kind = decimal }", 'Write: area = { kind = "decimal" }'),
    ("[entities.site.attributes.area]\nkind = decimal", 'Write: kind = "decimal"'),
    (SITE + "area = { required = yes }", "Write: area = { required = true }"),
    (SITE + "area = { kind = decimal, required = True }", 'Write: area = { kind = "decimal", required = true }'),
    ('[location]\ncountry = "Germany"', 'Write: country = "DE"'),
    (SITE + "grade = { values = [1,2] }", 'Write: values = ["1", "2"]'),
    (SITE + "area = { kind = “decimal” }", 'curly ones. Write: area = { kind = "decimal" }'),
    (SITE + "area = { requierd = true }", "Did you mean `required`?"),
    (SITE + 'area = { type = "date" }', "Did you mean `kind`?"),
    (SITE + 'area = { kind = "decimel" }', 'Write: kind = "decimal"'),
    (SITE + "floor area = {}", 'Write: "floor area" = {}'),
    (SITE + r'code = { pattern = "\d+" }', r"Write: code = { pattern = '\d+' }"),
    (SITE + "area = {\nkind = 'date' }", "on one line"),
    (SITE + 'area = { kind = "date" required = true }', 'Write: area = { kind = "date", required = true }'),
    (SITE + 'area = { kind = "decimal", min = "low" }', "a number or a date"),
    ("[feed.x]", "Did you mean `feeds`?"),
    ('time_zone = "UTC"', "It belongs under [location]"),
    ("[location]\ntime_zone: Europe/Brussels", 'Write: time_zone = "Europe/Brussels"'),
    ("[location]\n[location]", "stands once"),
    ("[location", "Write: [location]"),
    ('[jobs.j]\nentities = "site"', 'Write: entities = ["site"]'),
    ("[jobs.j]\nentities = [site, source]", 'Write: entities = ["site", "source"]'),
    ("[jobs.j]\nmax_cleared = 0,5", "Write: max_cleared = 0.5"),
    ("[jobs.j]\nmax_cleared = 50", "less than or equal to 1"),
    ('[jobs.j]\nstrict = "maybe"', "Write: strict = true"),
    ('[feeds.f]\nkey = "id"', 'Add: entity = "…"'),
    ("[feeds.f]\nschedule = 0 2 * * *", 'Write: schedule = "0 2 * * *"'),
    ('[entities.site.checks]\nname = "x"', "Write: [[entities.site.checks]]"),
    ('[[jobs.j]]\nqueue = "x"', "Write: [jobs.j]"),
    ('[[entities.site.steps]]\ndo = "cas"', 'Write: do = "case"'),
]


def test_each_mistake_is_told_what_to_write(location):
    wrong = {}
    for text, remedy in MISTAKES:
        with pytest.raises(InvalidConfiguration) as refused:
            check(location, text)
        if remedy not in refused.value.message or len(refused.value.problems) > 1:
            wrong[text] = refused.value.message
    assert wrong == {}


def undescribed(shape):
    for name, setting in shape.settings.items():
        if not setting.description and name != "do":
            yield name
    for inner in filter(None, [*shape.settings.values(), shape.item, shape.member, *shape.variants.values()]):
        yield from undescribed(inner)


def test_every_setting_has_a_description():
    assert set(undescribed(Shape.of(configuration_class()))) == set()
