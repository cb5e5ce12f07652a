"""Sets one field on many records, as one batch that is previewed first."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpResponse

from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.schema.header_names import GOLDEN_ID
from portal.admin.list_query import ListQuery
from portal.admin.pages.batches import show
from portal.admin.pages.edits import submit
from portal.admin.paging import number
from portal.admin.record_form import control, suggesting, with_plain_lines
from portal.admin.record_values import stored_name
from portal.admin.site import Visit, page
from portal.admin.tags import label
from portal.admin.wording import counted
from portal.models import Role

MOST = 100_000
"""The most records of one edit, since its rows are stored in the load itself. A file has no such limit."""


class SetFieldForm(forms.Form):
    """Has a control for each field, of which the page shows the chosen one."""

    def __init__(self, data: Any, visit: Visit, entity: Entity) -> None:
        super().__init__(data, label_suffix="")
        self.settable = {field.name: field for field in entity.fields[1:]}
        for attribute in visit.listing(entity.name).attribute_names():
            if attribute not in map(stored_name, self.settable.values()):
                self.settable[attribute] = Field(attribute)
        choices = [(name, label(name)) for name in self.settable]
        self.fields["set"] = forms.ChoiceField(
            label="Field", choices=choices, widget=forms.Select({"data-shows": True})
        )
        for name, field in self.settable.items():
            each = self.fields[f"to.{name}"] = control(replace(field, required=False), None)
            each.label, each.show_hidden_initial = "New value", False
            each.help_text = f"{field.help} {'' if field.required else 'Leave it empty to clear the field.'}".strip()
            if field.target:
                each.widget.attrs |= suggesting(field, visit.url("suggest", field.target))

    @property
    def controls(self) -> list[tuple[str, Any, bool]]:
        """Each field's name and control, and whether it is shown."""
        chosen = self["set"].value() or next(iter(self.settable), None)
        return [(name, self[f"to.{name}"], name == chosen) for name in self.settable]

    def change(self) -> dict[str, str]:
        name = self.cleaned_data["set"]
        return {name: with_plain_lines(self.cleaned_data[f"to.{name}"])}


@page("records/<slug:name>/set/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def set_field(visit: Visit, name: str) -> HttpResponse:
    """Sets a field on the ticked records or, without any, on all that the list's search and filters find."""
    query = ListQuery.of(visit, name)
    listing, entity = query.listing, query.listing.entity
    if listing.is_golden:
        visit.rights.admit(visit.location, Role.STEWARD, visit.named, False)
    ticked = visit.posted.getlist("key") if visit.posted else []
    if visit.posted is not None and not (ticked or "set" in visit.posted):
        raise Refused("nothing_chosen", f"Tick the {entity.plural} to change first.")
    named = map(number, ticked) if listing.is_golden else ticked
    rows = listing.rows.filter(**{f"{listing.order}__in": named}) if ticked else query.rows
    keys = list(rows.values_list(listing.key, flat=True)[: MOST + 1])
    if len(keys) > MOST:
        remedy = "Narrow the list, or export it, change the file and upload that."
        raise Refused("too_many_records", f"A field is set on at most {counted(MOST, entity)} at once. {remedy}")
    if not keys:
        raise Refused("nothing_chosen", f"There are no such {entity.plural}. Nothing was changed.")
    form = SetFieldForm(visit.posted if visit.posted and "set" in visit.posted else None, visit, entity)
    if form.is_valid():
        named_by, change = ATTRIBUTE + GOLDEN_ID if listing.is_golden else "key", form.change()
        edits = [{named_by: key, **change} for key in sorted(keys)]
        return show(visit, submit(visit, entity, edits, "update", preview=True))
    return visit.render(
        "lists/set_field",
        f"Set a field on {counted(len(keys), entity)}",
        entity=entity,
        form=form,
        ticked=ticked,
        asked=query.encoded(),
    )
