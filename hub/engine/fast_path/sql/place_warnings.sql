-- Give these warnings their rows and lines.
UPDATE {faults} AS fault SET "row" = found."row", line = found.line
FROM unnest(%(place)s::tid[], %(row)s::bigint[], %(line)s::bigint[]) AS found (place, "row", line)
WHERE fault.ctid = found.place
