"""Reads a field's kind from its name, where the domain left it as text or as a plain number."""

import re
from collections.abc import Mapping

from hub.schema.fields import Kind

# Each is the end of a name in lower case, without separators and numbering: "Billing Street 2" is "billingstreet".
_OF_NUMBERS: dict[Kind, str] = {"latitude": "^lat|latitude", "longitude": "^lon|^lng|^long|longitude"}
_OF_TEXTS: dict[Kind, str] = _OF_NUMBERS | {
    "email": "e?mail(?:address)?",
    "url": "^url|^web|website|homepage|webaddress",
    "phone": "(?:phone|mobile|telefoon|telefon|^tel|^gsm)(?:number|no|nr)?",
    "postcode": "postcode|postalcode|zip|zipcode|^plz|codepostal",
    "address": "(?<!^ip)(?<!^mac)(?:address|addr|adres|adresse)(?:line)?|street|straat|strasse",
    "date": "^dob|^born|birthday|birthdate|dateofbirth|geboortedatum",
    "identifier": "^(?:ean|gtin|upc|isbn|vat|duns|lei|ssn|socsec|kvk|siret)(?:number|no|nr|id|code)?",
}
_PEOPLE = "person|people|contact|employee|patient|student|member|donor|voter"
_ORGANISATIONS = "company|companies|org|organi[sz]ation|firm|business|businesses|supplier|vendor|manufacturer"
_PLACES = (
    "place|site|shop|store|venue|building|property|properties|facility|facilities|branch|branches|location"
    "|restaurant|hotel|school|hospital|clinic|office"
)
_WORKS = "product|item|article|book|paper|publication|film|movie"
_NAMED: dict[Kind, str] = {"person_name": _PEOPLE, "organisation": f"{_ORGANISATIONS}|{_PLACES}", "title": _WORKS}
_PARTIES = "customer|client|account|partner|party|parties"
_EQUIPMENT = "meter|sensor|source|asset|device|machine"
_PART_OF_NAME = "(?:first|given|fore|last|family|sur)name|voornaam|achternaam|vorname|nachname|prenom"


def guessed(domain: str, kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    found = {name: _by_name(name, kind) for name, kind in kinds.items()}
    # A `name` may be a person's or a firm's, so it takes its kind from what the domain is called.
    called = next(
        (kind for kind, things in _NAMED.items() if re.search(f"(?:^|_)(?:{things})s?$", domain.lower())), None
    )
    if set(kinds.values()) & set(_NAMED):
        return _led_by_own_name(found, called)
    texts = {_bare(name): name for name, kind in found.items() if kind == "text"}
    if parts := [name for bare, name in texts.items() if re.fullmatch(_PART_OF_NAME, bare)]:
        return found | dict.fromkeys(parts, "person_name")
    if name := texts.get("name") or texts.get("fullname") or (texts.get("title") if called == "title" else None):
        is_place = "latitude" in found.values() and not re.search(_EQUIPMENT, domain.lower())
        return found | {name: called or ("organisation" if is_place else "text")}
    for kind, things in _NAMED.items():
        own = [field for bare, field in texts.items() if re.fullmatch(f"(?:{things})(?:name|title)", bare)]
        # An order's `product_name` names another thing than the order.
        if own and (called == kind or re.search(_PARTIES, domain.lower())):
            return found | {own[0]: kind}
    return found


def _led_by_own_name(kinds: dict[str, Kind], called: Kind | None) -> dict[str, Kind]:
    """A record is matched by its own name. Its owner, brand or contact person is shared with other records."""
    pattern = f"(?:full|{_NAMED[called]})?name" if called else "(?:full)?name"
    named = [name for name, kind in kinds.items() if kind in (*_NAMED, "text") and re.fullmatch(pattern, _bare(name))]
    own = min(named, key=lambda name: (kinds[name] == "text", len(name)), default=None)
    # A customer with a first name is a person, whose `name` may be that of their firm.
    if own is None or (not called and any(re.fullmatch(_PART_OF_NAME, _bare(name)) for name in kinds)):
        return kinds
    kind = called if called and kinds[own] == "text" else kinds[own]
    shared = {"organisation": "person_name", "text": "organisation"}.get(kind)
    return {name: "text" if each == shared else each for name, each in kinds.items()} | {own: kind}


def _by_name(name: str, kind: Kind) -> Kind:
    endings = _OF_TEXTS if kind == "text" else _OF_NUMBERS if kind == "decimal" else {}
    return next((own for own, ending in endings.items() if re.search(f"(?:{ending})$", _bare(name))), kind)


def _bare(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())
