-- After the undo of a rematch, put the links that it decided back in quarantine as they were. Matching them again would
-- only repeat the rematch.
WITH restored AS (
    UPDATE hub_link AS link SET candidates = (before).candidates, candidate_ids = (before).candidate_ids
    FROM certify_undone_links AS undone
    WHERE undone.id = link.id AND link.id = ANY(ARRAY(SELECT id FROM certify_undone_links))
        AND link.golden_id IS NULL AND link.cause = (before).cause AND link.values = (before).values
        AND (before).candidates IS NOT NULL
    RETURNING link.id
)
DELETE FROM certify_due WHERE link_id IN (TABLE restored)
