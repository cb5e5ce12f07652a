"""Whatever the cells, each gets a value or a message, and its neighbours make no difference."""

import random
from datetime import date, datetime
from decimal import Decimal
from typing import get_args

import pytest

from hub.schema.fields import DeclarableKind, Field
from tests.hub.schema.values.helpers import cleaned, results

SEEDS = [
    *("2026-12-31T08:52:00.5+01:00", "0001-01-01", "9999-12-31T23:59:59Z", "03/04/26 8:52 pm", "Thu 31 Dec 2026"),
    *("20261231T085200", "-1 234,5", "1,234.50", "1.5E+17", "9e-99", "0", "BE", "Europe/Brussels", "a@b.be", "yes"),
]
PIECES = [*"0123456789" * 3, *"-+.,:/ TZeE';\"#\0\n\x1f\xa0\u0301\u2000İßǅ٣😀", "00", "99", "am", "mar", "9" * 40]
READERS = {"date": date.fromisoformat, "datetime": datetime.fromisoformat, "decimal": Decimal, "integer": int}


def mutated(rng):
    letters = list(rng.choice(SEEDS))
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(letters) + 1)
        letters[at : at + rng.randrange(3)] = rng.choices(PIECES, k=rng.randrange(3))
    return "".join(letters)


@pytest.mark.parametrize("seed", [1])
@pytest.mark.parametrize("kind", [*get_args(DeclarableKind), "key"])
def test_any_cell_gets_a_canonical_value_or_a_message(kind, seed):
    rng = random.Random(seed)
    field = Field("value", kind, codes={"yes": "Yes"})
    cells = [None, "", *(mutated(rng) for _ in range(5000))]
    result, read = cleaned(field, cells), results(field, cells)
    assert result.faults["row"].is_unique().all()
    assert not result.faults["message"].has_nulls()
    assert not result.values.str.contains("\0").any()
    assert result.values.null_count() == 1

    faulty = set(result.faults["row"])
    good = [value for row, value in enumerate(read) if value and row not in faulty]
    assert results(field, good) == good
    for value in good:
        READERS.get(kind, str)(value)
    for row in rng.sample(range(len(cells)), 25):
        assert results(field, [cells[row]]) == [read[row]], cells[row]


@pytest.mark.parametrize("conventions", [{}, {"tentative": True}, {"dots_may_group": True, "decimal_mark": ","}])
@pytest.mark.parametrize("kind", ["decimal", "integer", "date", "datetime"])
def test_the_short_way_reads_a_cell_as_the_parser_does(kind, conventions):
    rng = random.Random(2)

    def digits():
        return "".join(rng.choices("00159", k=rng.randrange(1, 5)))

    if kind in ("decimal", "integer"):
        cells = [
            rng.choice(["", "-"]) + digits() + rng.choice(["", f".{digits()}", f",{digits()}"]) for _ in range(900)
        ]
    else:
        cells = ["2026-01-31", *(f"{digits()}-{rng.randrange(14):02}-{rng.randrange(33):02}" for _ in range(900))]
    # A space in front keeps a cell off the short way.
    padded = [f" {cell}" for cell in cells]
    assert results(kind, cells, **conventions) == results(kind, padded, **conventions)
    assert cleaned(kind, cells, **conventions).evidence == cleaned(kind, padded, **conventions).evidence
