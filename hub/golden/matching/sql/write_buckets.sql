-- Store buckets of the index.
COPY hub_matchbucket (location_id, index_id, recent, number, entries) FROM STDIN (FORMAT binary)
