-- Take the repeated rows that have just been rejected out of the input, and out of what is combined.
WITH rejected AS (
    UPDATE {repeated} SET faulty = true
    WHERE NOT faulty AND "row" IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error')
    RETURNING "row"
)
DELETE FROM {input} WHERE "row" IN (TABLE rejected)
