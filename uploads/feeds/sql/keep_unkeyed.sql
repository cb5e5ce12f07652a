-- A row that lost its key but kept its other values is present, and not removed.
DELETE FROM {differences}
WHERE status = 'removed' AND (high, low) IN (SELECT high, low FROM {side} WHERE key IS NULL)
