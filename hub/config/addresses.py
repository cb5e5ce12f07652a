"""The addresses of other systems, as a configuration may name them."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def address_with(*schemes: str, user: bool = False) -> AfterValidator:
    """Checks only the form. Whether the address may be reached is decided at each connection."""

    def check(url: str) -> str:
        # No message quotes the address, which may hold a password.
        try:
            parts = urlsplit(url)
            is_whole = parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            is_whole = False
        if not is_whole or parts.scheme not in schemes:
            raise ValueError(f"write a whole address that begins with {' or '.join(f'{each}://' for each in schemes)}")
        if parts.password is not None or (parts.username is not None and not user):
            raise ValueError("an address cannot hold credentials; `assay secret set` stores a secret apart from it")
        return url

    return AfterValidator(check)


WebAddress = Annotated[str, address_with("https", "http")]
