-- Stands for the input table of a batch that brought no rows.
(SELECT 0 AS "row", 0 AS line, text '' AS key, text '' AS new_key, text '' AS publisher WHERE false) AS no_input
