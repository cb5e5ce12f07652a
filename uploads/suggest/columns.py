"""Works out a column's kind from all its values, with the parsers that will load them."""

from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from hub.schema.declarations import FieldDeclaration
from hub.schema.values import AMBIGUOUS, Conventions
from hub.schema.values.cleaning import clean, clean_text
from hub.schema.values.kinds import DATES, NUMBERS
from uploads.suggest.hints import hints_of

SAMPLES = 3
MOST_CODES = 12
MOST_CATEGORIES = 200
ROWS_FOR_EACH_CODE = 4
LONGEST_CODE = 40
STRAYS = 0.02
"""The share of a column's values that may miss its kind, where that rejects their rows."""
STRAYS_OF_A_DOMAIN = 0.2
"""A domain keeps the row, and only warns of the value."""
FEW_COMMAS = 0.2

NO_VALUE = ["n/a", "na", "#n/a", "null", "none", "nan", "-", "--", "?", "unknown", "not available", "not applicable"]

_NUMBER = r"^[-−]?[\d.,'’\s]*\d$"
_DEGREES = r"^[-+−]?\d*[.,]?\d+([eE]-\d+)?$"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|.*\p{L}{3}.*\d{4})([ T].*)?$"
_FORMS = {
    "boolean": r"(?i)^(true|false|yes|no|y|n)$",
    "latitude": _DEGREES,
    "longitude": _DEGREES,
    "date": _DATE,
    "datetime": _DATE,
    "integer": _NUMBER,
    "decimal": rf"{_NUMBER}|^-?\d(\.\d+)?[eE]-\d+$",
    "email": "@",
    "url": r"(?i)^(https?://|www\.)\S+$",
    "time_zone": r"^[A-Z]\w+/[\w/+-]+$|^UTC$",
    "country": r"^\D{4,}$",
    "phone": r"^\+\d[\d ()./-]{7,}$",
}
"""The kinds that values can prove, in the order of preference, each with the form that its values have."""
_FORMS_IF_HINTED = {"date": r"\d.*\d.*\d.*\d.*\d|\d\W.*\W\d", "country": r"^\D+$", "phone": r"\d.*\d.*\d.*\d"}
_ONLY_IF_HINTED = ("latitude", "longitude")
_NO_NUMBERS = {"identifier", "postcode", "phone"}
_BY_HEADER = ("postcode", "identifier", "person_name", "organisation", "address", "title")
# As a number, these would lose a leading zero, or digits once a spreadsheet has them.
_NO_QUANTITY = r"^-?0\d|^\d{16,}$"
_TIME_OF_DAY = r"[ T]\d\d?:\d\d"
_MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?$"


@dataclass
class Trial:
    """How a column's values fare as one kind."""

    kind: str
    form: str
    strays: int = 0
    example: str = ""
    ambiguous: int = 0
    evidence: set[str] = field(default_factory=set)

    def add(self, values: pl.DataFrame, conventions: Conventions) -> None:
        """`values` has each `text` once, with `typed` and its `count`."""
        has_form = values["text"].str.contains(self.form)
        strays, values = values.filter(~has_form), values.filter(has_form)
        if values.height:
            described = FieldDeclaration.model_validate({"kind": self.kind}).describe(self.kind, {})
            cleaned = clean(described, values["text"], conventions, values["typed"])
            is_ambiguous = cleaned.faults["code"].is_in(AMBIGUOUS)
            self.ambiguous += int(values[cleaned.faults.filter(is_ambiguous)["row"]]["count"].sum())
            self.evidence |= cleaned.evidence
            strays = pl.concat([strays, values[cleaned.faults.filter(~is_ambiguous)["row"]]])
        self.strays += int(strays["count"].sum())
        self.example = self.example or (strays["text"][0][:LONGEST_CODE] if strays.height else "")

    def is_settled(self, location: Conventions) -> bool:
        """Whether the column, or else the location, says how its ambiguous values are read."""
        choices, stated = (
            ({"dmy", "mdy"}, location.date_order) if self.kind in DATES else ({".", ","}, location.decimal_mark)
        )
        shown = len(self.evidence & choices)
        return not self.ambiguous or shown == 1 or (shown == 0 and stated is not None)


@dataclass(frozen=True)
class Verdict:
    kind: str
    note: str = ""


class Column:
    """Keeps only counts, so that a file of any size can be looked at whole."""

    def __init__(self, header: str, conventions: Conventions) -> None:
        self.header, self.conventions, self.hints = header, conventions, hints_of(header)
        self.filled = self.blanked = 0
        self.blanks: set[str] = set()
        """Texts such as N/A, which a column of numbers or dates has for no value."""
        self.samples: list[str] = []
        self.counts: Counter[str] | None = Counter()
        """None once there are too many different values."""
        self.has_leading_zeros = False
        self.trials = {kind: Trial(kind, self._form_of(kind)) for kind in _FORMS if self._may_be(kind)}

    def add(self, cells: pl.Series, typed: pl.Series | None) -> None:
        frame = clean_text(cells).values.to_frame("text").with_columns(typed=False if typed is None else typed)
        values = frame.filter(pl.col("text") != "").group_by("text", "typed", maintain_order=True).len("count")
        self.filled += int(values["count"].sum())
        self.samples = self.samples or values["text"].head(SAMPLES).str.head(LONGEST_CODE).to_list()
        if self.counts is not None:
            for text, count in values.select("text", "count").head(MOST_CATEGORIES + 1).iter_rows():
                self.counts[text] += count
            self.counts = self.counts if max(len(self.counts), values.height) <= MOST_CATEGORIES else None
        is_blank = values["text"].str.to_lowercase().is_in(NO_VALUE)
        if "country" in self.hints:
            is_blank &= values["text"] != "NA"  # Namibia.
        self.blanks.update(values.filter(is_blank)["text"])
        self.blanked += int(values.filter(is_blank)["count"].sum())
        values = values.filter(~is_blank)
        self._rule_out(values["text"])
        for kind, trial in list(self.trials.items()):
            # Parsing is most of the work, so coordinates are not parsed again as plain numbers.
            if kind in NUMBERS and any(not each.strays for each in self._degrees) and values.height:
                del self.trials[kind]
                continue
            trial.add(values, replace(self.conventions, date_order=None, decimal_mark=None, tentative=True))
            if trial.strays > self.filled / 2:
                del self.trials[kind]

    @property
    def codes(self) -> list[str]:
        """Its values, if they are few enough to offer as a code list. A list would merge two that differ in case."""
        values = sorted(self.counts or ())
        is_plain = all(len(value) <= LONGEST_CODE for value in values)
        is_distinct = len({"".join(value.casefold().replace("_", "").replace("-", "").split()) for value in values})
        return values if is_plain and is_distinct == len(values) else []

    @property
    def _degrees(self) -> list[Trial]:
        return [trial for kind, trial in self.trials.items() if kind in _ONLY_IF_HINTED]

    @property
    def date_orders(self) -> set[str]:
        dates = (trial for kind, trial in self.trials.items() if kind in DATES and not trial.strays)
        return {order for trial in dates for order in trial.evidence & {"dmy", "mdy"}}

    def verdict(self, kind_of_names: str, of_domain: bool = False) -> Verdict:
        values = self.filled - self.blanked
        if not values:
            return Verdict("text", "It is empty in this file.")
        allowed = values * (STRAYS_OF_A_DOMAIN if of_domain else STRAYS)
        for trial in self.trials.values():
            if trial.strays <= allowed and self._is_plausible(trial):
                return self._of_trial(trial, of_domain)
        if hinted := next((hint for hint in _BY_HEADER if hint in self.hints), None):
            return Verdict(hinted)
        if "name" in self.hints:
            return Verdict(kind_of_names)
        if self.has_leading_zeros:
            return Verdict("identifier", "As a number it would lose leading zeros or digits.")
        if self.counts is None or {"place", "prose", "date"} & set(self.hints):
            return Verdict("text")
        repeats = self.filled >= ROWS_FOR_EACH_CODE * len(self.counts)
        if repeats and 1 < len(self.codes) <= MOST_CODES:
            return Verdict("code")
        return Verdict("category" if repeats else "text")

    def _of_trial(self, trial: Trial, of_domain: bool) -> Verdict:
        if not trial.is_settled(self.conventions):
            setting = "date_order" if trial.kind in DATES else "decimal_mark"
            note = f"Its values can be read two ways, so it stays text. To make it a {trial.kind}, set {setting}."
            return Verdict("text", note)
        if not trial.strays or trial.kind in ("phone", "url"):
            return Verdict(trial.kind)
        fate = "Each gets a warning" if of_domain else "Their rows will be rejected"
        note = f"Values that do not fit: {trial.strays:,}, such as {trial.example!r}. {fate}, unless you make it text."
        return Verdict(trial.kind, note)

    def _is_plausible(self, trial: Trial) -> bool:
        """Whether the values that parse as this kind are also meant as it."""
        whole, decimal = self.trials.get("integer"), self.trials.get("decimal")
        if trial is whole and decimal:
            return trial.strays <= decimal.strays and not decimal.ambiguous
        if trial is decimal and "," in trial.evidence:
            # Among whole numbers or decimal points, a rare `2,3` is more likely two numbers.
            is_usual = self.conventions.dots_may_group or self.conventions.decimal_mark == ","
            return "." not in trial.evidence and (is_usual or not whole or whole.strays > self.filled * FEW_COMMAS)
        if trial.kind == "country":
            # A list of the countries themselves keeps their names, which this kind would turn into codes.
            return self.counts is not None and (len(self.counts) < self.filled or self.filled <= MOST_CODES)
        return True

    def _rule_out(self, texts: pl.Series) -> None:
        is_number = texts.str.contains(r"^-?\d+$")
        if (texts.str.contains(_NO_QUANTITY) & texts.str.contains(_NUMBER)).any():
            self.has_leading_zeros |= bool(is_number.all())
            for kind in NUMBERS:
                self.trials.pop(kind, None)
        if (texts.str.contains(_TIME_OF_DAY) & ~texts.str.contains(_MIDNIGHT)).any():
            self.trials.pop("date", None)

    def _may_be(self, kind: str) -> bool:
        if kind in NUMBERS:
            return not _NO_NUMBERS & set(self.hints)
        if kind == "country":
            return kind in self.hints or not self.hints
        return kind in self.hints or kind not in _ONLY_IF_HINTED

    def _form_of(self, kind: str) -> str:
        hint = "date" if kind in DATES else kind
        return _FORMS_IF_HINTED[hint] if hint in self.hints and hint in _FORMS_IF_HINTED else _FORMS[kind]
