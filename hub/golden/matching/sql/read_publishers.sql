-- Which of these publishers already have a link to which of these golden records.
SELECT DISTINCT golden_id, publisher
FROM ({contributions}) AS contribution
WHERE golden_id = ANY({golden_ids}) AND publisher = ANY({publishers})
