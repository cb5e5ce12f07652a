"""Proposing a configuration for a file, and previewing one over stored records."""

from benchmarks.harness import benchmark

DECLARATION = '[entities.shop.fields]\nname = {}\nlatitude = { kind = "%s" }\n'


@benchmark
def suggest(bench):
    rows = bench.rows(1_000_000)
    ours = bench.assay("suggest", bench.sites(rows), "--name", "shop", "--as", "entity", "--json")
    assert ours.json["entities"]["shop"]["fields"]["latitude"] == {"kind": "latitude"}
    bench.record(f"`suggest` for {rows:,} rows of ten columns", ours.seconds)


@benchmark
def preview(bench):
    rows, location, path = bench.rows(100_000), ("--location", bench.location()), bench.folder / "shops.toml"
    path.write_text(DECLARATION % "text")
    bench.assay("configure", path, *location)
    bench.assay("upload", bench.sites(rows), "--entity", "shop", *location)
    path.write_text(DECLARATION % "integer")
    ours = bench.assay("configure", path, "--preview", "--json", *location)
    assert ours.json["unconverted"][0]["count"] > rows / 2
    bench.record(f"`configure --preview`, in which nearly all of {rows:,} values would not convert", ours.seconds)
