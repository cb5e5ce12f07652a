"""The options of an upload: how its file is read, and how its batch runs."""

from collections.abc import Iterable
from typing import Any

from django import forms

from hub.config.document import Configuration
from hub.schema.encodings import ENCODINGS

_UNSET = "As the file or the location shows"


class BatchOptions(forms.Form):
    publisher = forms.CharField(
        required=False, max_length=100, help_text="The system that the file comes from. A domain's records need one."
    )
    job = forms.ChoiceField(required=False)
    strict = forms.BooleanField(required=False, label="Apply nothing if any row is rejected")

    def __init__(self, configuration: Configuration, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        jobs = [("", "The one that takes its entities"), *((name, name) for name in configuration.all_jobs)]
        self.fields["job"] = forms.ChoiceField(required=False, choices=jobs)


class FileOptions(forms.Form):
    """What settles a file that could be read two ways. Messages name these settings, so the labels do too."""

    encoding = forms.ChoiceField(required=False)
    date_order = forms.ChoiceField(
        required=False, label="Date order: 03/04/2026 is", choices={"": _UNSET, "dmy": "3 April", "mdy": "4 March"}
    )
    decimal_mark = forms.ChoiceField(
        required=False,
        label="Decimal mark: 1,234 is",
        choices={"": _UNSET, ".": "More than a thousand", ",": "Less than two"},
    )

    def __init__(self, data: Any, initial: dict[str, Any], other_encodings: Iterable[str | None] = ()) -> None:
        super().__init__(data, initial=initial)
        named = {name: f"{script} ({name})" for name, script in ENCODINGS.items()}
        others = {name: name for name in other_encodings if name and name not in named}
        self.fields["encoding"] = forms.ChoiceField(
            required=False, choices={"": _UNSET, **named, **others}, widget=forms.Select({"data-submit": "refresh"})
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are set, as a mapping has them."""
        given = {name: value for name, value in self.cleaned_data.items() if value and name != "save_as"}
        return given | ({"missing": [given["missing"]]} if "missing" in given else {})


class MappingOptions(FileOptions):
    blank = forms.ChoiceField(
        required=False,
        label="An empty cell",
        choices={"clear": "Clears the stored value", "keep": "Leaves the stored value alone"},
    )
    missing = forms.CharField(
        required=False, label="A text that means no value", help_text="Such as Not Available. It changes nothing."
    )
    save_as = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z",
        required=False,
        strip=True,
        max_length=50,
        label="Save as a mapping named",
        help_text="Optional. It is saved when you apply the preview, and offered for files with these headers.",
        error_messages={"invalid": "Use only letters, digits, - and _, and start with a letter or digit."},
    )
