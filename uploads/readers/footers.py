"""Leaves out the rows of a table that are no records: ruled lines, totals, and the notes below it.

A row is skipped only if its first text is unlike the values above it, or if its numbers are their sums. The report
quotes what was skipped.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

import polars as pl

from uploads.readers.tables import Chunk, Note

LAST_ROWS = 60
"""How many rows at a table's end can be notes."""
COMPARED_ROWS = 200
QUOTED_ROWS = 5

_TOTAL_WORDS = (
    "(?:sub|sous|grand|eind|tussen)?[- ]?tota(?:l|ls|al|le|les|ux|li|lt|len)|sum|summ[ae]|somme|som|suma|soma|average"
    "|gesamt(?:summe|ergebnis)?|insgesamt|zwischensumme|ergebnis|razem|ogółem|celkem|spolu|összesen|yhteensä|i alt"
    "|(?:genel |ara )?toplam|ukupno|итого|всего|разом|σύνολο|المجموع|jumlah"
)
# These three patterns also run in Polars.
_TOTAL = rf"(?i)^\W*(?:{_TOTAL_WORDS})(?:[\s:(.]|$)|\s(?:{_TOTAL_WORDS}):?\s*$|[合小総總总]\s*[計计]|[합소총]\s*계"
_RULE = r"^\s*[-=_*~─—+][-=_*~─—+\s]*$"
_FIGURE = r"^(?:\W*|\D{0,5}\d[\d\s.,'’%)-]*\D{0,12}|#.*)$"
# Polars finds plain words far faster than it runs a pattern. Each word of _TOTAL, and each rule, holds one of these.
_HINTS = [
    *"tota sum som average gesamt ergebnis razem celkem spolu sszesen yhteens toplam ukupno jumlah".split(),  # noqa: SIM905
    *["i alt", "ogó", "OGÓ", "того", "ТОГО", "сего", "СЕГО", "азом", "АЗОМ", "νολο", "ΝΟΛΟ", "مجموع", "計", "计", "계"],
    *["--", "==", "__", "**", "~~", "──", "——"],
]

_ROW_COUNT = re.compile(r"(?i)\(\d[\d,.]* [^\d()]+\)|\d[\d,.]* (rows?|records?|lines?)\b.*|no rows selected")
_END_MARK = re.compile(r"(?i)\W*(eof|end|end of \w+|einde|ende|fin|trailer)\W*")
_STATISTIC = re.compile(
    rf"(?i)({_TOTAL_WORDS}|(min|max)(imum)?|avg|mean|median|count|gemiddelde?|aantal|moyenne|nombre|durchschnitt"
    r"|mittelwert|anzahl)\W*"
)
_CODE = re.compile(r"[^\sa-z\u2e80-\uffff]+|\S*[\d@]\S*")
_SIGNS = {
    "label": re.compile(r"[^\W\d]\.? ?(:(\s|$)|：)"),
    "mark": re.compile(r"^[*(\[#©®※†¹²³<]|^--|©|https?://"),
    "date": re.compile(r"\w\s.*\b((19|20)\d\d|\d\d?:\d\d)\b"),
    "page": re.compile(r"(?i)^(page|pagina|página|seite|blad)\s*\d"),
    "words": re.compile(r"[^\W\dA-Z]{2}.*\s\S|\S\s.*[^\W\dA-Z]{2}"),
    "ideographs": re.compile(r"[\u2e80-\ud7a3]{2}"),
}
"""What notes have and keys seldom do. One counts only if no value of the column has it."""


@dataclass(frozen=True)
class _Row:
    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]

    @property
    def label(self) -> str:
        return self.cells[self.filled[0]].strip() if self.filled else ""

    @property
    def others(self) -> list[str]:
        return [self.cells[position] for position in self.filled[1:]]

    @property
    def is_rule(self) -> bool:
        texts = [self.label, *self.others]
        return all(re.match(_RULE, text) for text in texts) and len("".join(texts)) > 2

    @property
    def has_only_figures(self) -> bool:
        return all(re.match(_FIGURE, cell) for cell in self.others)

    @property
    def is_one_text(self) -> bool:
        """A sentence's commas split it into cells that begin with a space."""
        return all(cell.startswith(" ") for cell in self.others)


class _Column:
    """The values of one column, in the rows that are records."""

    def __init__(self, records: Sequence[_Row], position: int) -> None:
        self.values = [value for row in records if (value := row.cells[position].strip())]
        self.shapes = set(map(_shape, self.values))
        self.has_codes = all(map(_CODE.fullmatch, self.values))
        self.has_digits = len(self.values) > 1 and all(re.search(r"\d", value) for value in self.values)

    def could_hold(self, text: str) -> bool:
        """Whether the text is shaped like the values, or is the start of one, as in a cut-off file."""
        is_long = len(text) > 2 * max(map(len, self.values), default=0) + 2
        return (_shape(text) in self.shapes and not is_long) or any(value.startswith(text) for value in self.values)

    def new_signs(self, text: str) -> set[str]:
        signs = {name for name, sign in _SIGNS.items() if sign.search(text) and not any(map(sign.search, self.values))}
        if not self.has_codes:
            # Among names, another name may well have more words. A sentence has many more.
            is_sentence = len(text.split()) > max(len(value.split()) for value in self.values) + 3
            signs = signs | {"words"} if is_sentence else signs - {"words"}
        return signs


def without_footers(chunks: Iterator[Chunk], notes: list[Note]) -> Iterator[Chunk]:
    """The last rows wait until it is known whether others follow."""
    skipped: list[_Row] = []
    waiting: list[Chunk] = []
    is_whole = True
    for chunk in filter(lambda chunk: chunk.cells.height, chunks):
        if chunk.cells.height > LAST_ROWS or sum(earlier.cells.height for earlier in waiting) > 1000 * LAST_ROWS:
            is_whole = is_whole and not waiting
            yield from _without(waiting, _totals(waiting, whole=False), skipped)
            waiting = []
        waiting.append(chunk)
    waiting = list(_without(waiting, _totals(waiting, whole=is_whole), skipped))
    last = list(_without(waiting, _notes_below(waiting), skipped))
    if skipped:
        notes.append(_note(sorted(skipped, key=lambda row: row.line)))
    yield from last


def _without(chunks: list[Chunk], rows: list[_Row], skipped: list[_Row]) -> Iterator[Chunk]:
    skipped += rows
    lines = [row.line for row in rows]
    kept = (chunk.only(~chunk.cells["line"].is_in(lines)) if lines else chunk for chunk in chunks)
    return (chunk for chunk in kept if chunk.cells.height)


def _totals(chunks: list[Chunk], whole: bool) -> list[_Row]:
    """Ruled lines and rows of totals, wherever they stand. `whole` says that the chunks are the entire table."""
    if not chunks:
        return []
    table = pl.concat([chunk.cells for chunk in chunks])
    names = table.columns[1:]
    first = table[names[0]]
    hinted = first.str.contains_any(_HINTS, ascii_case_insensitive=True)
    if not hinted.any() and first.min():
        return []
    candidates = table.filter(hinted | (first == ""))
    label = pl.coalesce(pl.col(names[:3]).replace("", None))
    candidates = candidates.filter(label.str.contains(f"{_RULE}|{_TOTAL}"))
    rows = [row for row in _rows(candidates) if row.is_rule or (row.others and row.has_only_figures)]
    others = table.filter(~pl.col("line").is_in([row.line for row in rows]))
    records = _rows(others.head(COMPARED_ROWS))
    if len(rows) > others.height + LAST_ROWS:
        return []  # Most rows have such a label, so they are the table's records.
    # A total's label may stand further right than any record begins. Otherwise it is compared with its column.
    start = max((record.filled[0] for record in records if record.filled), default=0)
    columns = [_Column(records, position) for position in range(start + 1)]
    found: list[_Row] = []
    for row in rows:
        if row.is_rule or (records and row.line > records[0].line and _is_total(row, columns, table, found, whole)):
            found.append(row)
    return found


def _is_total(row: _Row, columns: list[_Column], table: pl.DataFrame, earlier: list[_Row], whole: bool) -> bool:
    """Whether a row of figures with a word for total is a total, and not a record with such a name."""
    if row.filled[0] >= len(columns):
        return True
    if not any(re.search(r"\d|^[=#]", cell) for cell in row.others):
        return False
    column = columns[row.filled[0]]
    # `Total` may be a key among names, and `Total Energies Gent` one among codes if its row is full.
    has_gaps = len(row.filled) < len(row.cells) - row.filled[0]
    is_bare = re.fullmatch(rf"(?i)\W*(?:{_TOTAL_WORDS})\W*", row.label)
    if not column.could_hold(row.label) and (is_bare or not row.label.isascii() or (has_gaps and column.has_codes)):
        return True
    if not whole and is_bare and has_gaps and row.line >= table["line"][-min(table.height, 5)]:
        return True  # It ends a long table, whose earlier rows are no longer here to be added up.
    line = pl.col("line")
    previous = next((total.line for total in reversed(earlier) if not total.is_rule), 0)
    if _sums_up(row, table.filter(line > previous, line < row.line)):
        return True
    return bool(previous) and _sums_up(
        row, table.filter(line < row.line, ~line.is_in([total.line for total in earlier]))
    )


def _sums_up(row: _Row, above: pl.DataFrame) -> bool:
    for position in row.filled if above.height else []:
        if row.cells[position].startswith("="):
            return True
        texts = pl.concat([above[str(position)], pl.Series([row.cells[position]])])
        for mark in ".,":
            numbers = texts.str.replace_all(rf"[^\d{mark}-]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
            total, parts = numbers[-1], numbers[:-1]
            if total and abs(total - parts.sum()) <= 1e-6 * abs(total):
                return True
    return False


def _notes_below(chunks: list[Chunk]) -> list[_Row]:
    """Among the last rows, those that are emptier than a record and do not read like one."""
    if not chunks:
        return []
    table = pl.concat([chunk.cells for chunk in chunks])
    rows = _rows(table.tail(LAST_ROWS + COMPARED_ROWS))
    usual = median_high(len(row.filled) for row in rows[: max(1, len(rows) // 2)])
    start = len(rows)
    while start > max(1, len(rows) - LAST_ROWS) and _is_sparse(rows[start - 1], usual):
        start -= 1
    if len(rows) == 1:
        return [row for row in rows if _ROW_COUNT.fullmatch(row.label) and not row.others]
    records, found, is_apart = rows[:start], [], False
    for above, row in zip(rows[start - 1 :], rows[start:], strict=False):
        # A gap in the line numbers is a blank row, a total or a rule, unless a cell above holds line breaks.
        is_apart |= row.line > above.line + 1 + sum(cell.count("\n") for cell in above.cells)
        if _is_note(row, records, is_apart, usual) or _is_unnamed_total(row, records, table):
            found.append(row)
            is_apart = True
        else:
            records.append(row)
            is_apart = False
    return found


def _is_sparse(row: _Row, usual: int) -> bool:
    return row.is_one_text or len(row.filled) < usual or row.label.endswith(":")


def _is_note(row: _Row, records: list[_Row], is_apart: bool, usual: int) -> bool:
    if not row.filled:
        return False
    column = _Column(records, row.filled[0])
    if column.could_hold(row.label):
        return False
    signs = column.new_signs(row.label)
    is_word_among_codes = column.has_codes and not _CODE.fullmatch(row.label)
    if is_word_among_codes and column.has_digits and _is_count(row, records):
        return True
    if is_word_among_codes and _STATISTIC.fullmatch(row.label) and row.others and row.has_only_figures:
        return True
    if not row.is_one_text:
        is_short = len(row.filled) <= max(2, usual // 2)
        is_marked = signs & {"label", "mark", "page"}
        return is_short and bool(is_marked or (signs and is_apart) or _END_MARK.fullmatch(row.label))
    if _ROW_COUNT.fullmatch(row.label) or _END_MARK.fullmatch(row.label) or signs & {"label", "page"}:
        return True
    if usual == 1:
        return bool(signs) and is_apart
    return bool(signs or re.search(_TOTAL, row.label) or (is_word_among_codes and (is_apart or column.has_digits)))


def _is_count(row: _Row, records: list[_Row]) -> bool:
    """As in `Count,3`: one whole number, below a column that holds none."""
    if len(row.others) != 1 or not row.others[0].strip().isdecimal():
        return False
    above = _Column(records, row.filled[1]).values
    return bool(above) and not any(value.isdecimal() for value in above)


def _is_unnamed_total(row: _Row, records: list[_Row], table: pl.DataFrame) -> bool:
    """Sums under no label, or under a word for total that is not listed here."""
    if not row.filled or not row.has_only_figures or len(records) < 2:
        return False
    first_column = _Column(records, 0)
    if not row.filled[0] and (first_column.could_hold(row.label) or not first_column.has_codes):
        return False
    # A code is a record's key, in whichever column it stands. A number after empty cells is one of the sums.
    is_unnamed = not _CODE.fullmatch(row.label) or (row.filled[0] > 0 and not re.search(r"[^\W\d]", row.label))
    return is_unnamed and _sums_up(row, table.filter(pl.col("line").is_between(0, records[-1].line)))


def _shape(text: str) -> str:
    """The pattern of letters, digits and signs: `a-9` for both `BRU-01` and `Gent-7`."""
    return re.sub(r"\d+", "9", re.sub("[\u2e80-\ud7a3]+", "\0", re.sub(r"[^\W\d_\u2e80-\ud7a3]+", "a", text)))


def _rows(cells: pl.DataFrame) -> list[_Row]:
    return [_Row(line, texts) for line, *texts in cells.fill_null("").iter_rows()]


def _note(rows: list[_Row]) -> Note:
    quoted = "; ".join(f"line {row.line}, '{row.label[:60]}'" for row in rows[:QUOTED_ROWS])
    more = f"; and {len(rows) - QUOTED_ROWS:,} more" if len(rows) > QUOTED_ROWS else ""
    return Note("info", "footer", f"Skipped as totals, ruled lines or notes: {quoted}{more}.", rows[0].line)
