"""Uploading: drop a file, say how it is read if that is in doubt, and see its preview."""

from contextlib import suppress
from typing import Any

import tomli_w
from django import forms
from django.conf import settings
from django.contrib.messages import ERROR
from django.core.files import File
from django.http import HttpResponse, HttpResponseBase

from hub.batches.loads import cancel_load, get_load
from hub.errors import Refused, WrongState
from hub.models import Load
from hub.schema.fields import ATTRIBUTE
from hub.upkeep.configure import configure
from portal.access.accounts import audit
from portal.admin.column_choices import SheetChoice, choices_for, mapping_of, posted_sheets, suggested_sheets
from portal.admin.pages.batches import show
from portal.admin.site import Visit, page
from portal.downloads import download_written
from portal.models import Role
from uploads.config.document import EntityMapping, Mapping, with_mappings
from uploads.loading.inspect import Inspection, inspect_upload
from uploads.loading.upload import instructions_of, receive_upload, stored_file, submit_received

_UNSET = "As the file or the location shows"


class BatchOptions(forms.Form):
    publisher = forms.CharField(
        required=False, max_length=100, help_text="The system that the file comes from. A domain's records need one."
    )
    job = forms.ChoiceField(required=False)
    strict = forms.BooleanField(required=False, label="Apply nothing if any row is rejected")

    def __init__(self, visit: Visit, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        jobs = [("", "The one that takes its entities"), *((name, name) for name in visit.configuration.all_jobs)]
        self.fields["job"] = forms.ChoiceField(required=False, choices=jobs)


class ReadingOptions(forms.Form):
    blank = forms.ChoiceField(
        required=False,
        label="An empty cell",
        choices={"clear": "Clears the stored value", "keep": "Leaves the stored value alone"},
    )
    date_order = forms.ChoiceField(
        required=False, label="03/04/2026 is", choices={"": _UNSET, "dmy": "3 April", "mdy": "4 March"}
    )
    decimal_mark = forms.ChoiceField(
        required=False, label="1,234 is", choices={"": _UNSET, ".": "More than a thousand", ",": "Less than two"}
    )
    missing = forms.CharField(
        required=False, label="A text that means no value", help_text="Such as Not Available. It changes nothing."
    )
    save_as = forms.SlugField(
        required=False,
        max_length=50,
        label="Save as a mapping named",
        help_text="Optional. It is offered again for a file with these headers.",
        error_messages={"invalid": "Use only letters, digits, - and _."},
    )


@page("upload/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def upload(visit: Visit) -> HttpResponse:
    options = BatchOptions(visit, visit.posted)
    if not options.is_valid():
        return visit.render("upload/file", "Upload a file", options=options, limit=settings.ASSAY_MAX_UPLOAD_BYTES)
    load = receive_upload(visit.location, posted_file(visit), actor=visit.actor)
    entity, inspection = _recognise(load)
    if inspection.is_clean and not inspection.fitting_mappings and not _lacks_publisher(visit, inspection, options):
        batch = submit_received(load, actor=visit.actor, entity=entity, preview=True, **options.cleaned_data)
        return show(visit, batch)
    given = {name: value for name, value in options.cleaned_data.items() if value}
    return visit.redirect("columns", load.pk, mapping=next(iter(inspection.fitting_mappings), None), **given)


@page("upload/<int:id>/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def columns(visit: Visit, id: int) -> HttpResponse:
    load = get_load(visit.location, id)
    visit.rights.require(visit.rights.role_to_settle(load))
    if load.kind != "file" or load.status == Load.Status.CANCELLED:
        raise WrongState("load_closed", f"{load} is no upload that can still be changed. Upload the file again.")
    saved, earlier = visit.query("mapping"), _earlier_mapping(load)
    options = BatchOptions(visit, visit.posted, _earlier_options(visit, load) | visit.request.GET.dict())
    conventions = next((each.as_json() | {"missing": "".join(each.missing[:1])} for each in earlier.values()), None)
    reading = ReadingOptions(visit.posted, initial=conventions)
    inspection = _inspect(load, saved or (earlier if visit.posted is None else posted_sheets(visit.posted)))
    if visit.posted is None and not saved and (guess := suggested_sheets(inspection)):
        inspection = _inspect(load, guess)
    choices = choices_for(inspection, visit.configuration, visit.posted)
    if visit.posted is not None and "refresh" not in visit.posted and options.is_valid() and reading.is_valid():
        try:
            return _preview(visit, load, saved, choices, options, reading)
        except Refused as refused:
            visit.say(refused.message, ERROR)
    return visit.render(
        "upload/columns",
        "Check the columns",
        load=load,
        saved=saved,
        inspection=inspection,
        choices=choices,
        options=options,
        reading=reading,
    )


@page("template.xlsx", get=Role.VIEWER)
def template(visit: Visit) -> HttpResponseBase:
    from uploads.writers.workbooks import write_template

    return download_written(lambda out: write_template(visit.location, out), "template.xlsx")


def posted_file(visit: Visit) -> "File[Any]":
    file = visit.request.FILES.get("file")
    if file is None:
        raise Refused("no_file", "Choose a file first.")
    return file


def _recognise(load: Load) -> tuple[str | None, Inspection]:
    """A lone table needs no telling name if each of its headers is a field of one entity, and of no other."""
    inspection = inspect_upload(load)
    if len(inspection.sheets) == 1 and (entity := inspection.sheets[0].suggested_entity):
        as_entity = inspect_upload(load, entity=entity)
        targets = [column.read_as.get(entity, ATTRIBUTE) for sheet in as_entity.sheets for column in sheet.columns]
        if not any(target.startswith(ATTRIBUTE) for target in targets):
            return entity, as_entity
    return None, inspection


def _earlier_mapping(load: Load) -> Mapping:
    given = instructions_of(load)
    return given.mapping or ({given.entity: EntityMapping(fields=dict(given.map))} if given.entity else {})


def _earlier_options(visit: Visit, load: Load) -> dict[str, Any]:
    """As its last preview had them. A job that was not chosen stays so, as the entity may now change."""
    last, configuration = load.batches.order_by("pk").last(), visit.configuration
    if last is None:
        return {"publisher": load.publisher}
    chosen = any(configuration.job_for(name) != last.job for name in last.counts if name in configuration.all_entities)
    return {"publisher": load.publisher, "strict": last.strict, "job": last.job if chosen else ""}


def _only_entity(mapping: str | Mapping) -> str | None:
    """Naming the one entity skips the sheets that are named for others."""
    return next(iter(mapping)) if isinstance(mapping, dict) and len(mapping) == 1 else None


def _inspect(load: Load, mapping: str | Mapping) -> Inspection:
    return inspect_upload(load, entity=_only_entity(mapping), mapping=mapping)


def _lacks_publisher(visit: Visit, inspection: Inspection, options: BatchOptions) -> bool:
    domains = visit.configuration.domains
    return not options.cleaned_data["publisher"] and any(
        not domains[name].implied_publisher
        and not any(column.read_as.get(name) == "publisher" for column in sheet.columns)
        for sheet in inspection.sheets
        for name in sheet.entities
        if name in domains
    )


def _preview(
    visit: Visit, load: Load, saved: str, choices: list[SheetChoice], options: BatchOptions, reading: ReadingOptions
) -> HttpResponse:
    conventions = {name: value for name, value in reading.cleaned_data.items() if value}
    name = conventions.pop("save_as", "")
    if "missing" in conventions:
        conventions["missing"] = [conventions["missing"]]
    mapping = saved or mapping_of(choices, conventions)
    if not saved:
        _require_as_chosen(visit, choices)
    inspection = _inspect(load, mapping)
    if problems := [*inspection.problems, *(problem for sheet in inspection.sheets for problem in sheet.problems)]:
        raise Refused("unreadable", problems[0])
    if _lacks_publisher(visit, inspection, options):
        raise Refused("unknown_publisher", "Name the publisher below: the system that these records come from.")
    if name and isinstance(mapping, dict):
        _save_mapping(visit, name, mapping)
    if load.status != Load.Status.OPEN:
        load = _start_over(visit, load)
    entity = _only_entity(mapping)
    return show(
        visit,
        submit_received(
            load, actor=visit.actor, entity=entity, mapping=name or mapping, preview=True, **options.cleaned_data
        ),
    )


def _require_as_chosen(visit: Visit, choices: list[SheetChoice]) -> None:
    chosen = {
        sheet
        for sheet, entity in zip(visit.posted.getlist("sheet"), visit.posted.getlist("entity"), strict=False)
        if entity
    }
    if not chosen:
        raise Refused("nothing_recognised", "Say what the file holds first.")
    if unasked := [
        choice.sheet.name for choice in choices if choice.entity and (choice.sheet.name or "") not in chosen
    ]:
        raise Refused(
            "not_skipped", f"The sheet '{unasked[0]}' is read because of its name. To skip it, rename or remove it."
        )


def _save_mapping(visit: Visit, name: str, mapping: Mapping) -> None:
    # A feed may depend on a stored mapping, so only the configuration's editor changes one.
    if name in with_mappings(visit.configuration).mappings:
        raise WrongState("mapping_exists", f"There already is a mapping '{name}'. Choose another name.")
    tables = {entity: each.as_json() for entity, each in mapping.items()}
    configure(visit.location, tomli_w.dumps({"mappings": {name: tables}}), visit.actor)
    audit(visit.location.tenant, visit.actor, f"Saved the mapping {name} in {visit.location}")
    visit.say(f"The mapping {name} is saved.")


def _start_over(visit: Visit, load: Load) -> Load:
    """A submitted load is always read the same way, so the same file gets a new one."""
    stored = stored_file(load)
    with stored.on_disk() as path, path.open("rb") as content:
        fresh = receive_upload(visit.location, File(content, stored.name), actor=visit.actor)
    with suppress(WrongState):  # It has been applied meanwhile.
        cancel_load(load)
    return fresh
