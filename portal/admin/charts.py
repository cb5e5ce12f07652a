"""Stacked bars, laid out for `parts/chart.html`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log1p
from statistics import median

BARS = 30
_SLOT = 10


@dataclass(frozen=True)
class Bar:
    label: str
    link: str
    x: int
    pieces: list[tuple[str, float, float]]
    """Each piece's colour, top and height. The chart is 100 high."""


@dataclass(frozen=True)
class Chart:
    series: Mapping[str, str]
    bars: list[Bar]
    tallest: int
    compressed: bool
    width: int


def stacked(series: Mapping[str, str], columns: Sequence[tuple[str, str, Mapping[str, int]]]) -> Chart:
    """`series` gives each count its colour. A column is a name, a link and counts; the newest comes first."""
    totals = [sum(counts.get(name, 0) for name in series) for _, _, counts in columns]
    tallest = max(totals, default=0)
    # Compress the scale if one bar dwarfs the others. A first load would otherwise flatten the daily changes beside it.
    compressed = tallest > 20 * median([total for total in totals if total] or [1])
    scale = log1p if compressed else float
    bars: list[Bar] = []
    for (name, link, counts), total in reversed(list(zip(columns, totals, strict=True))):
        present = {key: counts[key] for key in series if counts.get(key)}
        top, pieces = 100.0, []
        for key, count in present.items():
            height = max(96 * scale(total) / scale(tallest) * count / total, 1)
            top -= height
            pieces.append((series[key], round(top, 1), round(height, 1)))
        label = ", ".join(f"{count:,} {key}" for key, count in present.items()) or "no change"
        bars.append(Bar(f"{name}: {label}", link, len(bars) * _SLOT + 1, pieces or [("neutral", 99, 1)]))
    return Chart(series, bars, tallest, compressed, max(len(bars), BARS // 2) * _SLOT)
