import polars as pl


def test_two_publishers_places_become_one_estate_with_no_configuration(plain, configure, upload, shared_data):
    folder = shared_data / "matching" / "places-pittsburgh"
    places = pl.read_csv(folder / "records.csv", infer_schema=False)
    configure("[domains.site]")
    upload("sites.csv", places.rename({"address": "street", "postcode": "postal_code"}).write_csv())
    for (publisher,), own in places.group_by("publisher"):
        upload("sources.csv", own.select("key", site="key").write_csv(), publisher=publisher)

    site_of = {link["key"]: link["golden_id"] for link in plain.sites.export(links=True)}
    assert plain.site_of() == site_of
    pairs = pl.read_csv(folder / "pairs.csv")
    linked = [same for a, b, same in pairs.iter_rows() if site_of.get(a, 1) == site_of.get(b, 2)]
    assert sum(linked) > 0.9 * len(linked)
    assert sum(linked) > 0.75 * pairs["same"].sum()
