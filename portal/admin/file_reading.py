"""How an uploaded file is to be read, as far as a person has chosen that on the page "Check the columns"."""

from functools import cached_property

from hub.config.document import Configuration
from hub.errors import Refused
from hub.models import Load, Message
from hub.schema.header_names import is_golden_id
from portal.admin import column_choices, saved_mappings
from portal.admin.site import Visit
from portal.admin.upload_forms import FileOptions, MappingOptions
from uploads.config.document import EntityMapping, Mapping, with_mappings
from uploads.loading.inspect import Inspection, inspect_upload, on_these_sheets
from uploads.loading.upload import Upload, instructions_of


class FileReading:
    """The address names a saved mapping to use (`mapping`) or to start from (`change`), and perhaps an `encoding`."""

    def __init__(self, visit: Visit, load: Load) -> None:
        self.visit, self.load = visit, load
        self.mappings = with_mappings(visit.configuration).mappings
        self.saved = visit.query("mapping") if visit.query("mapping") in self.mappings else ""
        """The saved mapping that is used. With none, the columns are chosen from drop-downs."""
        start = self.mappings.get(self.saved or visit.query("change"))
        earlier = self._earlier_mapping()
        self.form = self._form(earlier if self.saved == Upload.of(load).mapping_name else start or earlier)
        self.encoding = self.form["encoding"].value() or None
        if self.encoding and not self.form.fields["encoding"].valid_value(self.encoding):  # type: ignore[attr-defined]
            self.encoding = None
        mapping = self._sheets_to_read(start, earlier)
        self.inspection = self._inspect(mapping)
        self.mapping = mapping
        self.choices = column_choices.choices_for(self.inspection, mapping, visit.configuration, visit.posted)

    @property
    def other_mappings(self) -> list[str]:
        return [name for name in self.mappings if name not in self.inspection.fitting_mappings]

    @cached_property
    def may_change(self) -> bool:
        rights = self.visit.rights
        return bool(self.saved) and rights.has(saved_mappings.role_to_change(self.visit.location, rights, self.saved))

    @property
    def can_be_changed_here(self) -> bool:
        return column_choices.can_be_chosen(self.mapping)

    def as_chosen(self) -> tuple[Mapping, Inspection]:
        """The mapping that the posted form amounts to, once it is sure that the file can be read with it."""
        if self.saved:
            mapping = {entity: each.model_copy(update=self.form.settings) for entity, each in self.mapping.items()}
        else:
            column_choices.require_as_chosen(self.choices, column_choices.posted_sheets(self.visit.posted))
            mapping = column_choices.mapping_of(self.choices, self.form.settings)
        inspection = self._inspect(mapping)
        if problems := [*inspection.problems, *(problem for sheet in inspection.sheets for problem in sheet.problems)]:
            raise Refused("unreadable", problems[0])
        return mapping, inspection

    def for_later_files(self, mapping: Mapping) -> Mapping:
        """Next month's sheet may have another name, so the mapping names its sheets only if this file needs that."""
        unnamed = {entity: each.model_copy(update={"sheet": None}) for entity, each in mapping.items()}
        with_names, without = self._inspect(mapping), self._inspect(unnamed)
        return unnamed if (without.sheets, without.problems) == (with_names.sheets, []) else mapping

    @staticmethod
    def only_entity(mapping: Mapping) -> str | None:
        """Naming the one entity skips the sheets that are named for others."""
        return next(iter(mapping)) if len(mapping) == 1 else None

    def _earlier_mapping(self) -> Mapping:
        """The mapping that the load's last preview used."""
        given = instructions_of(self.load)
        return given.mapping or ({given.entity: EntityMapping(fields=dict(given.map))} if given.entity else {})

    def _form(self, mapping: Mapping) -> FileOptions:
        first = next(iter(mapping.values()), EntityMapping())
        encoding = self.visit.query("encoding") or first.encoding or instructions_of(self.load).encoding
        initial = first.as_json() | {
            "missing": "".join(first.missing[:1]),
            "encoding": encoding,
            "save_as": self.visit.query("change") or saved_mappings.waiting_name(self.load),
        }
        return (FileOptions if self.saved else MappingOptions)(self.visit.posted, initial, [first.encoding])

    def _sheets_to_read(self, start: Mapping | None, earlier: Mapping) -> Mapping:
        if self.visit.posted is not None and not self.saved:
            # Of two sheets that are set to one entity, the first is shown until the form has been corrected.
            return dict(reversed(column_choices.posted_sheets(self.visit.posted)))
        if start:
            return on_these_sheets(start, self._inspect({}).sheets)
        return earlier or column_choices.suggested_sheets(self._inspect({}))

    def _inspect(self, mapping: Mapping) -> Inspection:
        # Two encodings may first differ late in a file, which only its preview has then noticed.
        doubts = Message.objects.of(self.visit.location).filter(batch__load=self.load, code="ambiguous_encoding")
        return inspect_upload(
            self.load,
            entity=self.only_entity(mapping),
            mapping=mapping,
            encoding=self.encoding,
            to_the_end=not self.encoding and doubts.exists(),
        )


def _edits_golden_records(targets: list[str]) -> bool:
    return "key" not in targets and any(map(is_golden_id, targets))


def lacks_publisher(configuration: Configuration, inspection: Inspection) -> bool:
    """Whether the file has records of a domain, and nothing in it says which system they come from."""
    return any(
        not (configuration.domains[name].implied_publisher or configuration.entity(name).is_mastered)
        and not any(column.read_as.get(name) == "publisher" for column in sheet.columns)
        and not _edits_golden_records([column.read_as.get(name, "") for column in sheet.columns])
        for sheet in inspection.sheets
        for name in sheet.entities
        if name in configuration.domains
    )
