-- What was wrong with a block's rows before they landed, and could not be told from their columns.
SELECT position, fault.*
FROM (SELECT row_number() OVER () - 1 AS position, load_marks FROM ({block}) AS block) AS numbered,
     jsonb_to_recordset(load_marks) AS fault ("column" text, code text, message text)
