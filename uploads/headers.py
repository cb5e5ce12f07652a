"""Which header means which field. A target is a field's name, a control such as `operation`, or `attributes.NAME`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, fold
from hub.schema.header_names import declared_as, spellings_of, targets_of
from hub.schema.values.lists import SPACES

MAX_SHEET_NAME_LENGTH = 31
LISTS_SHEET = "Drop-down lists"
"""The template's hidden sheet, which holds the values of its drop-downs."""

_NEARLY = 82
_SYNONYMS = {
    "key": "id uid uuid code ref reference identifier number no nr externalid",
    "name": "title label nom naam bezeichnung propertyname buildingname facilityname metername",
    "street": "address address1 addressline1 streetaddress adresse adres rue straat strasse",
    "postal_code": "zip zipcode postcode plz codepostal cp",
    "city": "town municipality locality ville commune stad gemeente ort stadt",
    "country": "countrycode countryname pays land",
    "time_zone": "tz fuseauhoraire tijdzone zeitzone",
    "latitude": "lat breedtegraad breitengrad",
    "longitude": "lon lng long lengtegraad längengrad",
    "site": "siteid sitecode building buildingid property propertyid facility bâtiment gebouw",
    "sites": "siteid siteids",
    "sources": "meter meters meterid sourceid sourceids",
    "energy_type": "energy commodity fuel fueltype utility medium fluide énergie",
    "unit": "uom unitofmeasure unité eenheid einheit",
    "serial_number": "serial serialno serialnr sn",
    "ean": "eancode eannumber ean18",
    "meter_number": "meterno meternr",
    "description": "desc",
    "tags": "tag labels",
    "start": "startdate starttime begin from début",
    "end": "enddate endtime until to fin",
    "email": "mail emailaddress courriel",
    "first_name": "givenname forename prénom voornaam vorname",
    "last_name": "surname familyname achternaam nachname",
    "language": "lang locale langue taal sprache",
    "phone": "tel telephone phonenumber mobile téléphone telefoon telefon",
    "operation": "action",
}


def tidy_header(header: str) -> str:
    return unicodedata.normalize("NFC", header.strip(SPACES))


def fold_header(header: str) -> str:
    return fold(tidy_header(header))


def numbered_headers(headers: Sequence[str]) -> list[str]:
    """Equal headers become `Notes (1 of 2)` and `Notes (2 of 2)`, so that a mapping can name each."""
    tidied = list(map(tidy_header, headers))
    counts, seen, numbered = (
        Counter(name for name in tidied if name and not name.startswith(ATTRIBUTE)),
        Counter[str](),
        [],
    )
    for header, name in zip(headers, tidied, strict=True):
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]} of {counts[name]})" if counts[name] > 1 else header)
    return numbered


def unnumbered(header: str) -> str:
    return header if header.startswith(ATTRIBUTE) else re.sub(r" \(\d+ of \d+\)$", "", header)


def sheet_name(entity: Entity) -> str:
    return entity.plural.capitalize()[:MAX_SHEET_NAME_LENGTH]


def target_of(entity: Entity, header: str) -> str | None:
    """What a header names by itself: a field, or with `attributes.` an attribute."""
    header = tidy_header(header)
    if (name := header.removeprefix(ATTRIBUTE)) != header and name:
        return declared_as(entity, name) or header
    return spellings_of(entity).get(fold(header))


def target_named(entity: Entity, name: str) -> str:
    """The field or attribute that a mapping or `--map` names."""
    if target := target_of(entity, name):
        return target
    nearest = likely_field(name, targets_of(entity))
    remedy = f"Did you mean '{nearest}'?" if nearest else f"Choose from: {', '.join(entity.field)}."
    raise Refused(
        "unknown_field", f"A {entity.name} has no field '{name}'. {remedy} For an attribute, write '{ATTRIBUTE}{name}'."
    )


def header_of_attribute(entity: Entity, name: str) -> str:
    """The header under which an undeclared attribute is read back as itself."""
    is_plain = name == unnumbered(tidy_header(name)) and not target_of(entity, name) and not batch_corrected([name])
    return name if is_plain and fold(name) not in ("attributes", "goldenid", "links") else ATTRIBUTE + name


def likely_field(header: str, fields: Collection[str]) -> str | None:
    """The one of these fields that a header is nearly, or is a well-known synonym of. Only ever a suggestion."""
    folded = re.sub(r"\(.*\)|\[.*\]|\W", "", fold_header(header))
    bare = re.sub("^(op)?(site|source|event|user)(?=.)", "", folded)
    for word in (folded, bare):
        if synonym := next((name for name in fields if word in _SYNONYMS.get(name, "").split()), None):
            return synonym
    folded = bare if folded.startswith("op") else folded
    from rapidfuzz import fuzz, process
    from rapidfuzz.distance import OSA

    names = {name: fold(name) for name in fields}
    if nearest := process.extractOne(folded, names, scorer=fuzz.ratio, score_cutoff=_NEARLY):
        return str(nearest[2])
    swapped = (name for name, other in names.items() if sorted(other) == sorted(folded))
    return next((name for name in swapped if OSA.distance(folded, names[name]) == 1), None)


def message_header(batch_id: int) -> str:
    """The header of an error workbook's last column. It names the batch, so the fixed rows are read alike."""
    return f"Error (Assay batch {batch_id})"


def batch_corrected(headers: Iterable[str]) -> int | None:
    """The batch whose error workbook has these headers."""
    matches = (re.fullmatch(r"error\(assaybatch([0-9]{1,18})\)", fold_header(header)) for header in headers)
    return next((int(match[1]) for match in matches if match), None)
