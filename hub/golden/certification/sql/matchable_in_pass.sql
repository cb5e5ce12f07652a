-- What the matcher reads within a batch: the stored links, the new ones that are not in memory already, and those that
-- this batch deleted. A deleted link has no publisher here, so that it leaves room for another where `multiple_links`
-- is false.
{stored}
UNION ALL
SELECT link_id, publisher, key, pinned_to, coalesce("values" || jsonb_strip_nulls(unsure), "values"), unsure
FROM certify_cleaned
WHERE is_new AND (cause IS NULL OR pinned_to IS NOT NULL)
UNION ALL
SELECT link_id, '', key, golden_id, evidence, NULL FROM certify_departed WHERE domain = {domain}
