"""What a header says about its column. The values must bear it out."""

import re
import unicodedata

_PARTIES = "company|organi[sz]ation|business|firm|firma|vendor|supplier|manufacturer|employer|societe|bedrijf"
_PEOPLE = "person|people|contact|employee|staff|patient|member|student|owner|manager"

_HINTS = {
    "email": "e ?mail|mail|courriel",
    "phone": "(tele)?phone|tel|telefo+n|mobile|cell|fax|gsm",
    "postcode": "post(al)? ?code|zip( ?code)?|plz|postleitzahl|code postal|^cp$",
    "country": "country|nationality|pays|^land$",
    "latitude": "lat|latitude|breitengrad|breedtegraad",
    "longitude": "lon|lng|long$|longitude|langengrad|lengtegraad",
    "date": "date|datum|dob|born|birth(day)?|since|until|start|end|created|updated|modified",
    "identifier": "id|uid|uuid|guid|key|code|ref|reference|identifier|sku|isbn|ean|gtin|upc|vat|tva|btw|iban|lei|ssn"
    r"|serial|version|symbol|kundennummer|klantnummer|\w+nummer|\w+nr"
    r"|(?<=\w )(no|n|num|number)$|^(no|nr|numero|number)$",
    "person_name": "(first|last|given|family|middle|maiden|full|sur|fore) ?name|prenom|vorname|nachname|voornaam"
    f"|achternaam|({_PEOPLE}) name",
    "organisation": f"({_PARTIES})( name)?$|legal name|raison sociale|^(site|building|property|store|shop) name$",
    "address": "addr|address|adres|adresse|street|straat|strasse|rue",
    "title": "^title$|^(product|item|article)( name| title)?$",
    "name": "^(name|nom|naam|bezeichnung)$|^(customer|client|account) name$",
    "place": "city|town|suburb|municipality|locality|ville|stad|stadt|ort|gemeente|commune",
    "prose": "description|desc|notes?|comments?|remarks?",
    "publisher": "^(publisher|source|system|source system)$",
}
"""By its words, in the order in which they are tried. Most are kinds."""

_PERSONAL = re.compile(r"\b(birth|born|dob|age|gender|sex)\b")
_PRODUCTS = re.compile(r"\b(product|item|article|sku|ean|gtin|upc|price|brand|model|description)s?\b")


def words_of(header: str) -> list[str]:
    """`PostalCode` and `Postal code` both give `postal` and `code`. Accents go; other scripts stay."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    bare = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", apart))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare).casefold())


def hints_of(header: str) -> list[str]:
    text = " ".join(words_of(header))
    return [hint for hint, pattern in _HINTS.items() if re.search(rf"\b(?:{pattern})\d?\b", text)]


def kind_of_names(table: str, headers: list[str]) -> str:
    """Whose names a column called `name` holds, judging by the table's own name and its other headers."""
    text = " ".join(word for each in (table, *headers) for word in words_of(each))
    hints = {hint for header in headers for hint in hints_of(header)}
    if _PERSONAL.search(text) or re.search(f"(^|_)({_PEOPLE})$", table):
        return "person_name"
    is_located = hints & {"address", "postcode", "phone", "email", "latitude", "place"}
    return "title" if _PRODUCTS.search(text) and not is_located else "organisation"
