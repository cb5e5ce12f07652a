-- For each error about a golden record, the contributions to it that this batch changed, under the keys that
-- they had before. An error that has none is listed without a publisher.
SELECT culprit.publisher, culprit.key, fault.field, fault.value, fault.code, fault.message
FROM {faults} AS fault
LEFT JOIN LATERAL (
    SELECT link.publisher, coalesce(change.key, link.key) AS key
    FROM hub_link AS link
    LEFT JOIN LATERAL (
        SELECT key FROM hub_change
        WHERE batch_id = %(batch)s AND entity = %(history)s AND record_id = link.contribution_id OFFSET 0
    ) AS change ON true
    WHERE link.golden_id = fault."row" AND (
        link.first_batch = %(batch)s OR change.key IS NOT NULL
        OR (SELECT true FROM hub_superseded WHERE record_id = link.id AND kind = 'link' AND until = %(batch)s)
    )
    OFFSET 0
) AS culprit ON true
WHERE fault.level = 'error'
