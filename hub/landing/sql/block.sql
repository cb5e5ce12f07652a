-- The next rows of a load, in the order of their arrival.
SELECT * FROM {table} WHERE load_id = %(load)s AND load_row > %(after)s ORDER BY load_row LIMIT %(limit)s
