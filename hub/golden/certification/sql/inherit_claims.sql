-- Keep a golden record's values when it loses the link that claimed them. Say that crm sent a city and erp only echoed
-- it. If crm then deletes its record, no claim to that city is left, though erp still has it.

-- If an undo has left only copies without claims, the golden record counts as undone, and the copies get delete
-- requests.
UPDATE hub_goldenrecord AS golden SET undone = NOT undone
FROM certify_bereft AS bereft
WHERE golden.id = bereft.id AND golden.id = ANY(ARRAY(SELECT id FROM certify_bereft)) AND merged_into IS NULL
    AND undone <> ((undone OR %(is_undo)s) AND has_only_copies AND NOT has_claims);

-- A link that has the same value as a contribution which has just been deleted takes over its claim.
UPDATE hub_link AS link SET claims = link.claims || inherited.claims
FROM (
    SELECT heir.id, jsonb_object_agg(claim.field, jsonb_build_array(claim.batch, claim.value)
        ORDER BY claim.batch) AS claims
    FROM certify_bereft AS bereft,
    LATERAL (
        SELECT claim.* FROM hub_link AS gone, hub_claims(gone) AS claim
        WHERE golden_id = bereft.id AND state = 'deleted'
            AND (SELECT true FROM hub_superseded WHERE record_id = gone.id AND kind = 'link' AND until = %(batch)s)
        OFFSET 0
    ) AS claim,
    LATERAL (SELECT * FROM hub_link
        WHERE golden_id = bereft.id AND state = 'live' AND claims IS NOT NULL OFFSET 0) AS heir
    WHERE NOT %(is_undo)s AND claim.value = heir.values ->> claim.field
        AND claim.value IS DISTINCT FROM heir.claims -> claim.field ->> 1
    GROUP BY heir.id
) AS inherited
WHERE inherited.id = link.id AND link.golden_id = ANY(ARRAY(SELECT id FROM certify_bereft));

-- Where only copies are left, they claim each value that they have and that nobody else claims.
UPDATE hub_link AS link SET claims = inherited.claims || hub_all_claims(link)
FROM (
    SELECT heir.id, jsonb_object_agg(held.key, jsonb_build_array(heir.first_batch, held.value)) AS claims
    FROM certify_bereft AS bereft,
    LATERAL (SELECT * FROM hub_link WHERE golden_id = bereft.id AND state = 'live' OFFSET 0) AS heir,
    hub_held(heir.id, heir.values) AS all_held, jsonb_each_text(jsonb_strip_nulls(all_held.held)) AS held
    WHERE bereft.has_only_copies AND (SELECT deleted OR undone FROM hub_goldenrecord WHERE id = bereft.id) IS NOT TRUE
        AND NOT EXISTS (
            SELECT FROM hub_link AS other, hub_claims(other) AS claim
            WHERE other.golden_id = bereft.id AND other.state = 'live' AND claim.field = held.key OFFSET 0
        )
    GROUP BY 1
) AS inherited
WHERE inherited.id = link.id AND link.golden_id = ANY(ARRAY(SELECT id FROM certify_bereft))
