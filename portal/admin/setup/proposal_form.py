"""The form in which an admin corrects what Assay proposes for a file."""

from dataclasses import replace
from typing import Any, get_args

from django import forms

from hub.schema.fields import DeclarableKind, fold
from portal.admin.setup.controls import choice_label
from uploads.config.document import EntityMapping
from uploads.suggest.proposal import LEFT_OUT, ONLY_KEY, PUBLISHER, Proposal, ProposedColumn

_READING = {"date_order": ("dmy", "mdy"), "decimal_mark": (".", ",")}


class ProposalForm(forms.Form):
    name = forms.RegexField(
        r"^[a-z][a-z0-9_]{0,49}$",
        label="Each row is one",
        help_text="In the singular, such as supplier.",
        error_messages={"invalid": "Use plain lower-case letters, digits and _, as in cost_centre."},
    )
    stored_as = forms.ChoiceField(
        label="Keep it as",
        choices=[("entity", "An entity: each row is a record"), ("domain", "A domain: duplicates are merged")],
        help_text="Choose a domain if several systems describe these, or one has some twice.",
    )
    publisher = forms.SlugField(
        required=False,
        help_text="The system that this file comes from, such as erp.",
        widget=forms.TextInput({"data-only-for": "stored_as domain"}),
    )

    def __init__(self, proposal: Proposal, taken: list[str], posted: Any) -> None:
        stored_as = "domain" if proposal.is_domain else "entity"
        super().__init__(
            posted, initial={"name": proposal.name, "stored_as": stored_as, "publisher": proposal.publisher}
        )
        self.proposal, self.taken = proposal, taken
        if any(column.kind == PUBLISHER for column in proposal.columns):
            del self.fields["publisher"]
        for name, choices in _READING.items():
            self.fields[name] = forms.ChoiceField(
                choices=[("", "As the file shows"), *((choice, choice_label(choice)) for choice in choices)],
                required=False,
                help_text=EntityMapping.model_fields[name].description or "",
            )
        self.general = list(self.fields)
        for number, column in enumerate(proposal.columns):
            self.fields |= {f"{part}_{number}": field for part, field in _fields_of(column).items()}

    @property
    def general_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.general]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {"column": column} | {part: self[f"{part}_{number}"] for part in ("in_key", "name", "kind")}
            for number, column in enumerate(self.proposal.columns)
        ]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if fold(name) in map(fold, self.taken):
            raise forms.ValidationError("An entity or a mapping has this name already. Choose another.")
        return name

    def clean(self) -> None:
        if self.errors:
            return
        corrected, names = self.corrected(), set()
        for number, column in enumerate(corrected.columns):
            if column.is_field and (not column.name or fold(column.name) in names):
                self.add_error(f"name_{number}", "Give each field a name of its own.")
            if column.kind == PUBLISHER and not corrected.is_domain:
                self.add_error(
                    f"kind_{number}", "Only a domain has publishers. Make this a field, and part of the key."
                )
            if column.kind == ONLY_KEY and not column.in_key:
                self.add_error(f"kind_{number}", "It is no part of the key. Give it a kind, or leave it out.")
            names |= {fold(column.name)} if column.is_field else set()
        if not any(column.in_key for column in corrected.columns):
            self.add_error(None, "Tick the key: the column that tells one row from another, and stays the same.")
        if corrected.is_domain and not corrected.publisher and "publisher" in self.fields:
            self.add_error("publisher", "Name the system that this file comes from, such as erp.")

    def corrected(self) -> Proposal:
        given = self.cleaned_data
        return replace(
            self.proposal,
            name=given["name"],
            is_domain=given["stored_as"] == "domain",
            publisher=given.get("publisher", ""),
            reading=self.proposal.reading | {name: given[name] for name in _READING if given[name]},
            columns=[
                replace(column, **{part: given[f"{part}_{number}"] for part in ("in_key", "name", "kind")})
                for number, column in enumerate(self.proposal.columns)
            ],
        )


def _fields_of(column: ProposedColumn) -> dict[str, forms.Field]:
    kinds = [kind for kind in get_args(DeclarableKind) if kind != "reference" and (kind != "code" or column.codes)]
    others = [(ONLY_KEY, "Only the key"), *([(PUBLISHER, "The publisher")] if column.kind == PUBLISHER else [])]
    choices = [*((kind, choice_label(kind)) for kind in kinds), *others, (LEFT_OUT, "Leave it out")]
    fields = {
        "in_key": forms.BooleanField(label="Key", initial=column.in_key, required=False),
        "name": forms.CharField(label="Name", initial=column.name, required=False),
        "kind": forms.ChoiceField(label="Kind", initial=column.kind, choices=choices, required=False),
    }
    for field in fields.values():
        field.widget.attrs["aria-label"] = f"{field.label}: {column.header}"
    return fields
