"""Adding, editing, deleting and erasing records. All but erasing are batches."""

from collections.abc import Callable
from typing import Any, Literal

from django.contrib.messages import WARNING
from django.http import HttpResponse

from hub.batches.maintenance import require_open
from hub.edits import submit_edit
from hub.errors import NotFound, Refused
from hub.golden.stewardship import steward
from hub.models import Batch, Message
from hub.schema.entities import Entity
from portal import erasing
from portal.admin.pages.batches import show
from portal.admin.paging import number
from portal.admin.record_form import RecordForm
from portal.admin.record_values import record_values, zones_of
from portal.admin.referrers import are_referred_to
from portal.admin.site import Visit, page
from portal.admin.wording import counted
from portal.api.waiting import wait_for
from portal.models import Role
from uploads.models import StoredFile

SAVING_SECONDS = 10


@page("records/<slug:name>/add/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def add_record(visit: Visit, name: str) -> HttpResponse:
    form = RecordForm(visit.posted, visit.entity(name, domain=False), None)
    form.initial.update({field.name: visit.query(field.name) for field in form.entity.references})
    return _save(visit, form, f"Add {name}")


@page("records/<slug:name>/edit/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def edit_record(visit: Visit, name: str) -> HttpResponse:
    entity, key = visit.entity(name, domain=False), visit.query("key")
    ids = list(entity.records(visit.location).filter(key=key).values_list("pk", flat=True))
    if not ids:
        gone = f"There is no {name} '{key}'. It may have been renamed or deleted."
        if visit.posted is None:
            raise NotFound("unknown_record", gone)
        form = RecordForm(visit.posted, entity, None)
        form.warn_once(f"{gone} Nothing was saved. Save again to add it as a new one.")
        return _save(visit, form, f"Add {name}")
    form = RecordForm(visit.posted, entity, record_values(visit.location, entity, ids)[0])
    if form.is_valid() and form.record:
        form.require_zone(zones_of(visit.location, entity, [form.record.stored | form.changes()])[0])
    if form.is_valid() and not form.has_changed():
        visit.say("Nothing was changed.", WARNING)
        return visit.redirect("record", name, key=key)
    return _save(visit, form, f"Edit {key}")


@page("records/<slug:name>/delete/", post=Role.PUBLISHER)
def delete_records(visit: Visit, name: str) -> HttpResponse:
    keys = visit.posted.getlist("key") or visit.request.GET.getlist("key")
    if not keys:
        raise Refused("nothing_chosen", "Tick the records to delete first.")
    entity = visit.entity(name, domain=False)
    # A record's own page has already said what depends on it. For records ticked in a list, a preview says that.
    preview = "key" in visit.posted and are_referred_to(visit, entity, keys)
    if entity.is_mastered and visit.may["steward"]:
        # A mastered record is ended. A delete row would remove only the contribution of `hub`.
        return show(visit, steward.end(visit.location, name, *keys, actor=visit.actor, preview=preview))
    return show(visit, submit(visit, entity, [{"key": key, "operation": "delete"} for key in keys], preview=preview))


@page("records/<slug:name>/erase/", get=Role.ADMIN, post=Role.ADMIN)
def erase(visit: Visit, name: str) -> HttpResponse:
    entity, key, publisher = visit.entity(name), visit.query("key"), visit.query("publisher") or None
    if visit.posted is None:
        return visit.render("records/erase", f"Erase {key}", entity=entity, key=key, publisher=publisher)
    if visit.posted.get("key", "").strip() != key:
        raise Refused("not_confirmed", f"Type '{key}' to confirm. Nothing was erased.")
    files = erasing.erase(visit.location, name, key, publisher, actor=visit.actor).files
    return visit.render("records/erased", "Erased", entity=entity, files=files)


@page("files/delete/", post=Role.ADMIN)
def delete_stored_files(visit: Visit) -> HttpResponse:
    files = list(
        StoredFile.objects.of(visit.location).filter(load__in=[number(id) for id in visit.posted.getlist("load")])
    )
    erasing.delete_stored_files(visit.location, files, actor=visit.actor)
    visit.say(f"Deleted {counted(len(files), 'stored file')}.")
    return visit.redirect("home")


def submit(
    visit: Visit,
    entity: Entity,
    rows: list[dict[str, Any]],
    only: Literal["create", "update"] | None = None,
    preview: bool = False,
) -> Batch:
    if not visit.may["admin"]:
        require_open(visit.location)
    return submit_edit(visit.location, entity.name, rows, visit.actor, only, visit.rights.edits_golden_records, preview)


def _save(visit: Visit, form: RecordForm, title: str) -> HttpResponse:
    return save(visit, form, title, "records/form", lambda _: visit.redirect("record", form.entity.name, key=form.key))


def save(
    visit: Visit, form: RecordForm, title: str, template: str, saved: Callable[[Batch], HttpResponse]
) -> HttpResponse:
    """Show the form, or run its batch and go on to `saved`."""
    if form.is_valid():
        try:
            batch = wait_for(
                submit(visit, form.entity, [form.row()], "update" if form.record else "create"), SAVING_SECONDS
            )
        except Refused as refused:
            form.add_error(None, refused.message)
        else:
            form.show_faults(batch.messages.filter(level=Message.Level.ERROR))
            if not form.errors and batch.status != Batch.Status.DONE:
                return visit.redirect("batch", batch.pk)
            if not form.errors:
                visit.say(f"Saved as batch {batch.pk}, which can be undone.", batch=batch.pk)
                return saved(batch)
    form.suggest_keys(lambda target: visit.url("suggest", target))
    return visit.render(template, title, form=form, entity=form.entity, record=form.record)
