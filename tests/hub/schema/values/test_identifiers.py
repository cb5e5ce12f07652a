import random
import string

import polars as pl
import pytest
from stdnum import ean, iban, numdb, vatin
from stdnum.exceptions import ValidationError
from stdnum.iso7064 import mod_97_10

from hub.schema.fields import Field
from hub.schema.values.check_digits import plainly_right
from hub.schema.values.identifiers import VALIDATORS
from tests.hub.schema.values.helpers import check, message, results

BAD = "!invalid_identifier"


def field(format):
    return Field("value", "identifier", format=format)


def test_identifiers_are_stored_in_one_form():
    check(field("vat"), {"be 0403.019.261": "BE0403019261", "BE403019261": "BE0403019261", "BE0403019262": BAD})
    check(field("vat"), {"0403019261": BAD, "GR094259216": "EL094259216", "EL 094259216": "EL094259216", "": ""})
    check(field("vat"), {"CHE-107.787.577 IVA": "CHE107787577IVA", "ATU13585627": "ATU13585627", "É": BAD})
    check(field("iban"), {"de89 3704 0044 0532 0130 00": "DE89370400440532013000", "DE89370400440532013001": BAD})
    # No bank has the code 539. The second has right IBAN check digits around a wrong Belgian account number.
    check(field("iban"), {"BE68 5390 0754 7034": "BE68539007547034", "BE41539007547035": BAD, "XX": BAD})
    check(field("ean"), {"4 006381 333931": "4006381333931", "4006381333932": BAD, "4.00638E+12": "!lost_digits"})
    check(field("ean"), {"73513537": "73513537", "36000291452": BAD, None: None})
    check(field("lei"), {"213800kud8lajwsq9d15": "213800KUD8LAJWSQ9D15", "213800KUD8LAJWSQ9D16": BAD, "98": BAD})
    assert "check digits" in message(field("ean"), "4006381333932")


def sample(format, chance):
    def some(alphabet, count):
        return "".join(chance.choices(alphabet, k=count))

    if format == "ean":
        body = some(string.digits, chance.choice([7, 10, 11, 12, 13]))
        return body + ean.calc_check_digit(body)
    if format == "vat":
        # Of the hundred endings, or French check digits, at least one is mostly right.
        body = some(string.digits, 9)
        form = chance.choice([f"BE0{body[:7]}{{}}", f"DE{body[:7]}{{}}", f"FR{{}}{body}", f"NL{body[:7]}{{}}B01"])
        return next(filter(vatin.is_valid, (form.format(f"{n:02d}") for n in range(100))), form.format("00"))
    if format == "lei":
        body = some(string.digits + string.ascii_uppercase, 18)
        return body + mod_97_10.calc_check_digits(body)
    _, country, _, facts, _ = chance.choice(numdb.get("iban").prefixes)
    parts = (part.split("!") for part in facts["bban"].replace("n", "n ").replace("a", "a ").replace("c", "c ").split())
    body = "".join(some(string.digits if kind == "n" else string.ascii_uppercase, int(count)) for count, kind in parts)
    return country + iban.calc_check_digits(f"{country}00{body}") + body


@pytest.mark.parametrize("format", ["ean", "iban", "lei", "vat"])
def test_polars_vouches_only_for_what_the_library_accepts(format):
    chance = random.Random(format)
    cells = [sample(format, chance) for _ in range(400)]
    cells += [cell.replace(chance.choice(cell), chance.choice(["", "7", "K", " ", "."]), 1) for cell in cells]

    def by_library(cell):
        try:
            return VALIDATORS[format](cell)
        except ValidationError:
            return BAD

    assert plainly_right(format, pl.Series(cells)).sum() > 200
    assert results(field(format), cells) == list(map(by_library, cells))
