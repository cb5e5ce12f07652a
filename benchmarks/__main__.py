"""Run the benchmarks on an embedded database of their own, then print every saved figure as Markdown."""

import argparse
import os
import pkgutil
import platform
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import django

from benchmarks import results


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="AREA[.BENCHMARK]", help="such as upload; default: all")
    parser.add_argument("--scale", type=float, default=1, help="0.1 runs on a tenth of the rows")
    parser.add_argument("--saved", action="store_true", help="run nothing")
    parser.add_argument("--chart", type=Path, default=results.FOLDER / "chart.svg", help="where the chart goes")
    options = parser.parse_args()
    failed = [] if options.saved else run(options.names, options.scale)
    print(results.markdown())
    options.chart.parent.mkdir(exist_ok=True)
    options.chart.write_text(results.chart())
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def run(names, scale):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from benchmarks.harness import BENCHMARKS, HERE, Bench

    areas = [module.name for module in pkgutil.iter_modules([HERE]) if module.name not in ("__main__", "stopwatch")]
    bench, failed = Bench(scale), []
    for name in names or areas:
        area, _, only = name.partition(".")
        if area in areas:
            import_module(f"benchmarks.{area}")
        chosen = [(i, function) for i, function in enumerate(BENCHMARKS[area]) if only in ("", function.__name__)]
        if names and not chosen:
            sys.exit(f"There is no benchmark '{name}'.")
        for position, function in chosen:
            bench.reset()
            bench.results = []
            print(f"{time.strftime('%X')} {area}.{function.__name__}", file=sys.stderr, flush=True)
            try:
                function(bench)
            except Exception:
                traceback.print_exc()
                results.save_failure(area, function.__name__, traceback.format_exc())
                failed.append(f"{area}.{function.__name__}")
            results.save(area, function.__name__, position, describe_machine(scale), bench.results)
    return failed


def describe_machine(scale):
    from portal.db.database import server_major

    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, PostgreSQL {server_major()}"
    ) + ("" if scale == 1 else f", at {scale:g} of the size that the targets are set for")


main()
