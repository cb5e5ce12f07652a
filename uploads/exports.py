"""Scheduled exports: an entity, whole or only its changes, written through a connection."""

import tempfile
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone

from hub.config.document import Configuration, get_configuration
from hub.errors import NotFound, WrongState, ignoring_bad_input, unknown
from hub.models import Location
from hub.records.changed_since import last_applied
from uploads.config.document import with_mappings
from uploads.feeds.schedule import next_time, zoned
from uploads.models import ExportState


def sync(location: Location, new: Configuration) -> None:
    exports, states, zone = with_mappings(new).exports, ExportState.objects.of(location), new.location.time_zone
    states.exclude(name__in=exports).delete()
    for name, export in exports.items():
        schedule = zoned(export.schedule, zone)
        if not states.filter(name=name, schedule=schedule).exists():
            values = {"schedule": schedule, "due_at": next_time(schedule, timezone.now())}
            ExportState.unscoped.update_or_create(location=location, name=name, defaults=values)


def get_export(location: Location, name: str) -> ExportState:
    states = {state.name: state for state in ExportState.objects.of(location)}
    if name not in states:
        raise unknown("export", name, states, NotFound)
    return states[name]


def write_if_due(state_id: int) -> bool:
    with ExportState.claim(state_id) as state:
        if not (state and ExportState.unscoped.filter(pk=state_id, due_at__lte=Now()).exists()):
            return False
        # Each try writes the whole file again, so the pauses begin longer than those of a call.
        with ignoring_bad_input(), state.noting_failure(least_pause=10):
            _write(state)
        return True


def write_now(location: Location, name: str, *, whole: bool = False) -> str | None:
    """Gives the file's path, or None if nothing has changed."""
    with ExportState.claim(get_export(location, name).pk) as state:
        if state is None:
            raise WrongState("export_running", f"The export '{name}' is being written. Try again when it has ended.")
        return _write(state, whole)


def _write(state: ExportState, whole: bool = False) -> str | None:
    from uploads.connections.guard import at_most
    from uploads.connections.opening import open_folder
    from uploads.writers.changes import changes_since
    from uploads.writers.export import export

    location, now = state.location, timezone.now()
    configuration = with_mappings(get_configuration(location))
    wanted = configuration.exports[state.name]
    entity = configuration.entity(wanted.entity)
    # Another entity or another place begins with a whole file.
    target = f"{entity.name} {configuration.connection(wanted.connection).url} {wanted.path}"
    since = state.up_to if wanted.changes and state.target == target and not whole else None
    # Read before the records, so that what commits meanwhile is in the next file too.
    up_to = last_applied(location, entity)
    changes = None if since is None else changes_since(location, entity, since)
    done: dict[str, object] = {"due_at": next_time(state.schedule, now)}
    if changes is not None and (up_to == since or not (changes.ids or changes.ended)):
        state.note_success(**done, up_to=up_to)
        return None
    local = now.astimezone(ZoneInfo(configuration.location.time_zone))
    path = wanted.filled_path(date=f"{local:%Y-%m-%d}", time=f"{local:%H%M%S}", batch=f"{up_to:010}")
    # On disk first, so that a slow partner keeps no snapshot of the database open.
    with tempfile.TemporaryFile() as file:
        file.writelines(
            at_most(settings.ASSAY_MAX_UPLOAD_BYTES, export(location, entity.name, wanted.format, changes=changes))
        )
        size = file.tell()
        file.seek(0)
        with open_folder(location, wanted.connection) as folder:
            folder.write(path, file)
    state.note_success(**done, target=target, up_to=up_to, path=path, size=size, written_at=Now())
    return path
