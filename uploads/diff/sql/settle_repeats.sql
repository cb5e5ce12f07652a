-- Leave the last row of each repeated key. Unless that row wins, its fingerprint then covers them all, in any order.
WITH repeated AS (
    SELECT key FROM {side} WHERE may_repeat GROUP BY key HAVING count(*) > 1
), taken AS (
    DELETE FROM {side} AS side USING repeated WHERE side.may_repeat AND side.key = repeated.key RETURNING side.*
), groups AS (
    SELECT key, max("row") AS last_row, bit_xor(DISTINCT high) AS high, bit_xor(DISTINCT low) AS low,
           min(high) <> max(high) OR min(low) <> max(low) AS differs
    FROM taken GROUP BY key
), listed AS (
    INSERT INTO {repeats} SELECT key, "row", "row" = last_row, differs FROM taken JOIN groups USING (key)
)
INSERT INTO {side} (key, "row", high, low)
SELECT key, "row",
       CASE WHEN %(last_wins)s THEN taken.high ELSE groups.high END,
       CASE WHEN %(last_wins)s THEN taken.low ELSE groups.low END
FROM taken JOIN groups USING (key)
WHERE "row" = last_row
