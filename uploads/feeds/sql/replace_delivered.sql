-- A key that the baseline has already keeps its earlier fingerprint, for an undo.
ON CONFLICT (feed_id, beside, key) DO UPDATE
SET batch_id = excluded.batch_id, high = excluded.high, low = excluded.low,
    previous_high = delivered.high, previous_low = delivered.low
