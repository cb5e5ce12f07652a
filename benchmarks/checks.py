"""What checks and identifier formats add to a load, and how long the quality report takes."""

import polars as pl
from stdnum import ean, iban

from benchmarks.harness import benchmark
from benchmarks.upload import MILLION, ROW, upload

FIELDS = """
[entities.product.fields]
name = {}
status = { kind = "code", values = ["ACTIVE", "EOL"] }
end_date = { kind = "date" }
price = { kind = "decimal" }
cost = { kind = "decimal" }
sku = {}
country = { kind = "country" }
ean = { kind = "identifier" }
"""
CHECKS = """
[entities.product]
checks = [
    { name = "end_of_life", when = { status = "EOL" }, field = "end_date", required = true },
    { name = "margin", field = "price", min = "cost" },
    { name = "one_ean", field = "ean", unique = true },
    { name = "sku", field = "sku", pattern = "[A-Z]{2}-[0-9]+" },
    { name = "markets", field = "country", values = ["BE", "FR", "DE"] },
]
"""
FAILING = 1000
"""One row in so many fails a check."""


def one_of(*texts):
    return pl.lit(pl.Series(texts)).gather(ROW % len(texts))


def products(bench, rows, changed_every=None):
    """Three kinds of fault take turns: a price below the cost, an EAN of the row before, and a malformed SKU."""

    def faulty(kind):
        return kind * FAILING + 1 == ROW % (3 * FAILING)

    is_changed = ROW % changed_every == 0 if changed_every else pl.lit(False)
    path = bench.folder / f"products-{changed_every}" / "products.csv"
    path.parent.mkdir(exist_ok=True)
    pl.DataFrame(height=rows).select(
        key=pl.format("P{}", ROW),
        name=pl.format("Product {} of series {}", ROW, ROW % 977),
        status=one_of("EOL", "ACTIVE", "ACTIVE", "ACTIVE"),
        end_date=one_of("2030-06-30", None),
        price=pl.when(faulty(0)).then(0.5).otherwise((ROW % 9000 + 1000) / 10 + is_changed),
        cost=(ROW % 900 + 10) / 10,
        sku=pl.when(faulty(2)).then(pl.lit("none")).otherwise(pl.format("AB-{}", ROW)),
        country=one_of("BE", "FR", "DE"),
        ean=5400000000000 + ROW - faulty(1),
    ).write_csv(path)
    return path


def configure(bench, text):
    bench.reset()
    (bench.folder / "checks.toml").write_text(text)
    bench.assay("configure", "checks.toml", settle=False)


@benchmark
def five_checks(bench):
    rows = bench.rows(MILLION)
    files = {"first load": products(bench, rows), "1% changed": products(bench, rows, 100)}
    configure(bench, FIELDS)
    plain = {work: upload(bench, path, rejected=0).seconds for work, path in files.items()}
    configure(bench, CHECKS + FIELDS)
    for work, path in files.items():
        seconds = upload(bench, path, status=3, rejected=len(range(1, rows, FAILING))).seconds
        against = ("without checks", plain[work])
        bench.record(f"{rows:,} products with five checks, {work}", seconds, against=against, at_most=1.3)
    bench.record(f"quality of {rows:,} products with five checks", bench.assay("quality", "product").seconds)
    bench.record("exporting those that fail one", bench.assay("export", "product", "--failing", "margin").seconds)


NUMBERS = {
    "ean": lambda n: f"54{n:010d}{ean.calc_check_digit(f'54{n:010d}')}",
    "iban": lambda n: f"DE{iban.calc_check_digits(f'DE0037040044{n:010d}')} 3704 0044 {n:010d}",
    "vat": lambda n: f"BE{4_000_000 + n:08d}{97 - (4_000_000 + n) % 97:02d}",
}


@benchmark
def identifiers(bench):
    rows = bench.rows(MILLION)
    for format, number in NUMBERS.items():
        path = bench.folder / "parties.csv"
        path.write_text("key,number\n" + "".join(f"{n},{number(n)}\n" for n in range(rows)))
        seconds = []
        for setting in ("", f', format = "{format}"'):
            configure(bench, f'entities.party.fields.number = {{ kind = "identifier"{setting} }}')
            seconds.append(upload(bench, path, created=rows).seconds)
        bench.record(f"{rows:,} different {format.upper()}s", seconds[1], against=("unchecked", seconds[0]))
