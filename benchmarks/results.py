"""Keeps each benchmark's latest figures, and presents them as Markdown tables and a chart."""

import json
from dataclasses import asdict, dataclass
from html import escape
from itertools import groupby
from pathlib import Path

FOLDER = Path(__file__).parent / "results"
TITLES = {"untidy": "Untidy files", "api": "REST", "golden": "Golden records"}


@dataclass
class Result:
    work: str
    value: float
    unit: str
    other: str | None
    other_value: float | None
    faster: float | None
    at_most: float | None
    peer: bool
    at_least: float | None = None

    @property
    def ratio(self):
        return self.value / self.other_value

    def cells(self):
        compared = f"{self.other}: {_amount(self.other_value, self.unit)}" if self.other else ""
        return [self.work, _amount(self.value, self.unit), compared, *self._verdict()]

    def _verdict(self):
        if self.faster:
            shown, target, met = 1 / self.ratio, f"at least {self.faster:g}x", self.ratio * self.faster <= 1
            return [f"{shown:.2f}x as {'small' if self.unit == 'MB' else 'fast'}", target, _met(met)]
        ratio = f"{self.ratio:.2f}x as much" if self.other else ""
        if self.at_least:
            return [ratio, f"at least {self.at_least:g}", _met(self.value >= self.at_least)]
        if self.at_most is None:
            return [ratio, "", ""]
        if self.other:
            return [ratio, f"at most {self.at_most:g}x", _met(self.ratio <= self.at_most)]
        return [ratio, f"at most {self.at_most:g} {self.unit}", _met(self.value <= self.at_most)]


def _met(met):
    return "met" if met else "**missed**"


def _amount(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def save(area, name, position, machine, results):
    FOLDER.mkdir(exist_ok=True)
    saved = {"area": area, "position": position, "machine": machine, "results": list(map(asdict, results))}
    (FOLDER / f"{area}.{name}.json").write_text(json.dumps(saved, indent=1))


def save_failure(area, name, cause):
    """A long run's output may be gone by the time that someone misses a figure."""
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{area}.{name}.failure.txt").write_text(cause)


def _saved():
    runs = [json.loads(path.read_text()) for path in FOLDER.glob("*.json")]
    return sorted(
        runs, key=lambda run: (run["area"] != "untidy", run["area"] != "upload", run["area"], run["position"])
    )


def markdown():
    lines = [f"Measured on {machine}." for machine in sorted({run["machine"] for run in _saved()})]
    for area, runs in groupby(_saved(), lambda run: run["area"]):
        lines += ["", f"### {TITLES.get(area, area.capitalize())}", ""]
        lines += ["| work | Assay | compared with | ratio | target | result |", "| --- " * 6 + "|"]
        lines += [f"| {' | '.join(Result(**result).cells())} |" for run in runs for result in run["results"]]
    return "\n".join(lines)


def chart():
    """Each piece of work that a peer also did, as bars on a scale of its own."""
    by_work = {}
    for result in (Result(**result) for run in _saved() for result in run["results"] if result["peer"]):
        by_work.setdefault((result.work, result.unit), {"Assay": result.value})[result.other] = result.other_value
    shapes, y = [], 4
    for (work, unit), bars in by_work.items():
        y += 26
        shapes.append(f'<text x="16" y="{y}" font-weight="600">{escape(work)}</text>')
        for name, value in sorted(bars.items(), key=lambda bar: bar[1]):
            y += 22
            width, colour = 440 * value / max(bars.values()), "#0f766e" if name == "Assay" else "#b6bec9"
            shapes += [
                f'<text x="220" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="230" y="{y - 12}" width="{width:.1f}" height="15" rx="2" fill="{colour}"/>',
                f'<text x="{238 + width:.1f}" y="{y}">{_amount(value, unit)}</text>',
            ]
        y += 8
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {y + 12}" font-family="sans-serif" '
            'font-size="13" fill="#1f2937">',
            "<title>Assay beside its peers. Shorter is better.</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
