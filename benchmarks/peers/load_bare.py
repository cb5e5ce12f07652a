# /// script
# dependencies = ["psycopg[binary]"]
# ///
"""The floor: COPY a file of sites and upsert it by key, with no checks, report or history.

Usage: load_bare.py DATABASE_URL FILE
"""

import sys

import psycopg

url, path = sys.argv[1:]
fields = ["name", "type", "street", "postal_code", "city", "country", "time_zone", "latitude", "longitude"]
new, old = (", ".join(f"{table}.{field}" for field in fields) for table in ("input", "site"))

with psycopg.connect(url) as database, open(path, "rb") as file:
    database.execute("""
        SET temp_buffers = '256MB'; SET jit = off;
        CREATE TABLE IF NOT EXISTS peer_bare (
            key text COLLATE "C" PRIMARY KEY, name text, type text, street text, postal_code text,
            city text, country text, time_zone text, latitude float8, longitude float8);
        CREATE TEMP TABLE input (LIKE peer_bare)""")
    with database.cursor().copy("COPY input FROM STDIN (FORMAT csv, HEADER)") as copy:
        while block := file.read(1 << 20):
            copy.write(block)
    database.execute("ANALYZE input")
    merged = database.execute(f"""
        MERGE INTO peer_bare site USING input ON site.key = input.key
        WHEN NOT MATCHED THEN INSERT VALUES (input.key, {new})
        WHEN MATCHED AND ({old}) IS DISTINCT FROM ({new}) THEN UPDATE SET ({", ".join(fields)}) = ({new})""")
    print(merged.rowcount)
