"""Real files that came again and again: OurAirports' runways, the S&P 500 and the ISO country codes."""

import io
from dataclasses import astuple
from itertools import pairwise

import pytest

from tests.uploads.feeds.helpers import changes
from uploads.diff.files import Options, diff_files

SERIES = {
    "runways": ("id", [(1132, 5480, 2), (3, 5, 0)]),
    "sp500": ("Symbol", [(25, 19, 25)]),
}


@pytest.fixture
def run_series(shared_data, feed, configure):
    def run(name, key):
        configure(f'[feeds.series]\nentity = "site"\nkey = ["{key}"]')
        return [feed(path.read_bytes(), "series") for path in sorted(shared_data.glob(f"feeds/{name}-*.csv"))]

    return run


@pytest.mark.parametrize("name", SERIES)
def test_by_diff(database, shared_data, name):
    key, expected = SERIES[name]
    pairs = pairwise(sorted(shared_data.glob(f"feeds/{name}-*.csv")))
    assert [astuple(diff_files(*pair, Options([key]), io.BytesIO()).counts)[2:] for pair in pairs] == expected


@pytest.mark.parametrize("name", SERIES)
def test_as_a_feed(run_series, name):
    key, expected = SERIES[name]
    results = run_series(name, key)[1:]
    assert list(map(changes, results)) == expected
    assert [
        tuple(map(result["counts"]["site"].get, ("created", "updated", "deleted"))) for result in results
    ] == expected


def test_the_damaged_country_codes_never_reach_the_hub(run_series, records):
    statuses = [result["status"] for result in run_series("country-codes", "ISO3166-1-Alpha-3")]
    assert statuses[:4] == ["warning", "held", "held", "held"]
    assert statuses[4] in ("done", "warning")
    assert records("site")["NAM"]["attributes"]["ISO3166-1-Alpha-2"] == "NA"
