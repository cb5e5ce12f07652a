"""Opens a connection of the configuration."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.utils.module_loading import import_string

from hub.config.document import get_configuration
from hub.models import Location
from uploads.config.document import with_mappings
from uploads.connections.folder import Folder
from uploads.connections.guard import Guard
from uploads.connections.secrets import read_secrets

# By name, as each brings a library that is slow to import.
_FOLDERS = {"sftp": "sftp.SftpFolder", "https": "web.WebFolder", "http": "web.WebFolder", "s3": "bucket.BucketFolder"}


@contextmanager
def open_folder(location: Location, name: str) -> Iterator[Folder]:
    """All that is done with the folder shares one limit of time."""
    connection = with_mappings(get_configuration(location)).connection(name)
    secret = next(iter(read_secrets(location, f"connections.{name}")), None)
    kind = import_string(f"{__package__}.{_FOLDERS[connection.scheme]}")
    with Guard() as guard, guard.within(settings.ASSAY_TRANSFER_SECONDS):
        yield kind(location, connection, secret, guard)
