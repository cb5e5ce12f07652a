-- Whether the row renames its record to a key that another has.
(incoming.new_key IS NOT NULL
 AND (SELECT true FROM {table} AS holder WHERE {owned} AND holder.key = incoming.new_key AND {same_publisher}))
