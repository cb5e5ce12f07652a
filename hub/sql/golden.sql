-- The functions and triggers of golden records.

-- A link's claims in full: per field, [batch, value]. A default counts as older than any batch.
CREATE OR REPLACE FUNCTION hub_claims(link hub_link) RETURNS TABLE (field text, batch bigint, value text)
LANGUAGE sql IMMUTABLE AS $$
    SELECT key,
           CASE
               WHEN link.claims IS NOT NULL THEN (value ->> 0)::bigint
               WHEN link.unsure ->> key = '' THEN 0
               ELSE link.first_batch
           END,
           CASE WHEN link.claims IS NULL THEN value #>> '{}' ELSE value ->> 1 END
    FROM jsonb_each(coalesce(link.claims, link.values))
$$;

CREATE OR REPLACE FUNCTION hub_all_claims(link hub_link) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN coalesce(
        link.claims, (SELECT jsonb_object_agg(field, jsonb_build_array(batch, value)) FROM hub_claims(link)), '{}'
    );
END $$;

-- The union of some objects, in which a later value replaces an earlier one.
CREATE OR REPLACE AGGREGATE hub_overlay(jsonb) (SFUNC = jsonb_concat, STYPE = jsonb);

-- What a link's publisher has, as far as the hub knows: what it sent, overlaid with what it has been told since.
CREATE OR REPLACE FUNCTION hub_held(link bigint, published jsonb) RETURNS TABLE (held jsonb) LANGUAGE sql STABLE AS $$
    SELECT published || coalesce(jsonb_object_agg(told.key, told.value ORDER BY request.id), '{}')
    FROM hub_request AS request, jsonb_each(request.told) AS told
    WHERE request.link_id = link
$$;

-- A text without letter case, spaces and punctuation, which a publisher may change when it stores a value.
CREATE OR REPLACE FUNCTION hub_loosely(value text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(lower(upper(value)), '[[:space:][:punct:]]+', '', 'g')
$$;

-- Undo on a JSON object: each member that is still as the batch left it gets its earlier value. Claims are compared by
-- value.
CREATE OR REPLACE FUNCTION hub_taken_back(earlier jsonb, written jsonb, present jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF present IS NOT DISTINCT FROM written THEN
        RETURN earlier;
    END IF;
    RETURN (
        SELECT jsonb_object_agg(key, value) FILTER (WHERE value IS NOT NULL)
        FROM jsonb_object_keys(coalesce(earlier, '{}') || coalesce(present, '{}')) AS key,
        LATERAL (
            SELECT CASE
                WHEN coalesce(present -> key -> 1, present -> key)
                    IS NOT DISTINCT FROM coalesce(written -> key -> 1, written -> key)
                THEN earlier -> key ELSE present -> key
            END AS value
        ) AS chosen
    );
END $$;

-- The golden record that a stored reference stands for now, or null if it has ended.
-- One that the running batch has yet to insert stands for itself.
CREATE OR REPLACE FUNCTION hub_current_golden(reference text) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    golden record;
BEGIN
    IF reference !~ '^[0-9]{1,18}$' THEN
        RETURN NULL;
    END IF;
    SELECT ended, merged_into INTO golden FROM hub_goldenrecord WHERE id = reference::bigint;
    RETURN CASE
        WHEN golden.merged_into IS NOT NULL THEN hub_current_golden(golden.merged_into::text)
        WHEN golden.ended IS NOT TRUE THEN reference
    END;
END $$;

-- What users call a golden record: its id or, if it is a mastered record, its key.
CREATE OR REPLACE FUNCTION hub_shown_id(golden bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT key FROM hub_masteredkey WHERE golden_id = golden), golden::text)
$$;

-- The link that a publisher's key names. A key that is in use comes before one that a renamed record had.
CREATE OR REPLACE FUNCTION hub_link_named(location bigint, of_domain text, history text, sender text, sent text)
RETURNS TABLE (link_id bigint, golden_id bigint) LANGUAGE sql STABLE AS $$
    SELECT id, golden_id
    FROM (
        SELECT id, publisher, state, golden_id, NULL::bigint AS renamed_in FROM hub_link
        WHERE location_id = location AND domain = of_domain AND key = sent
        UNION ALL
        SELECT link.id, link.publisher, link.state, link.golden_id, change.batch_id
        FROM hub_change AS change,
        LATERAL (SELECT * FROM hub_link WHERE contribution_id = change.record_id OFFSET 0) AS link
        WHERE change.key = sent AND change.before ? 'key' AND change.operation = 'update'
            AND change.location_id = location AND change.entity = history
        OFFSET 0
    ) AS named
    WHERE sender IS NOT NULL AND publisher = sender AND state <> 'withdrawn'
    ORDER BY state <> 'live', renamed_in DESC NULLS FIRST, id DESC
    LIMIT 1
$$;

-- The key of a golden record for the first of these publishers that has one.
CREATE OR REPLACE FUNCTION hub_key_of(golden text, publishers jsonb) RETURNS TABLE (key text) LANGUAGE sql STABLE AS $$
    SELECT link.key
    FROM hub_link AS link
    WHERE link.golden_id = golden::bigint AND link.state = 'live' AND publishers ? link.publisher
        AND NOT EXISTS (
            SELECT FROM hub_request
            WHERE link_id = link.id AND operation = 'delete' AND state IN ('read', 'acked') OFFSET 0
        )
    ORDER BY link.publisher <> publishers ->> 0, link.id
    LIMIT 1
$$;

-- A link's golden record and cause, as a change shows them. A golden record that a preview made shows as 'new', since
-- its id is rolled back.
CREATE OR REPLACE FUNCTION hub_place(link hub_link, first_new bigint) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'golden_id', CASE WHEN link.golden_id > first_new AND hub_shown_id(link.golden_id) = link.golden_id::text
            THEN 'new' ELSE hub_shown_id(link.golden_id) END,
        'cause', link.cause
    )
$$;

CREATE OR REPLACE FUNCTION hub_shown_golden(golden hub_goldenrecord) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT golden.values || jsonb_strip_nulls(jsonb_build_object(
        'ended', nullif(golden.ended, false), 'merged_into', golden.merged_into::text,
        'overrides', (SELECT jsonb_agg(name) FROM jsonb_object_keys(golden.overrides) AS name)
    ))
$$;

-- Keeps each row as it stood before the running batch first changed it. Outside certification, as in an erase,
-- nothing is kept. Nor is it for the exact echo of a create: that link only gains its contribution, whose undo takes
-- the link back to its ack.
CREATE OR REPLACE FUNCTION hub_supersede() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    batch bigint := nullif(current_setting('assay.certifying', true), '');
    is_echo boolean := current_setting('assay.echoing', true) IS NOT DISTINCT FROM 'on';
BEGIN
    INSERT INTO hub_superseded (location_id, kind, record_id, until, golden_id, "row")
    SELECT location_id, TG_ARGV[0], id, batch, ("row" ->> 'golden_id')::bigint, "row"
    FROM earlier, to_jsonb(earlier) AS "row"
    -- A link that an ack made names the next batch as its first, and yet was there before it.
    WHERE (first_batch < batch OR (batch IS NOT NULL AND "row" -> 'contribution_id' = 'null'))
        AND NOT (is_echo AND earlier.values = '{}')
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

-- Notes what certification has to work out again because links changed; see begin.sql for its tables.
-- Set operations and no join, because this plan is kept for statements of any size.
CREATE OR REPLACE FUNCTION hub_note_link_changes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce(current_setting('assay.certifying', true), '') = '' OR current_setting('assay.echoing', true) = 'on' THEN
        RETURN NULL;
    END IF;
    WITH places_left AS (
        SELECT location_id, domain, id, key, golden_id, state FROM earlier
        EXCEPT SELECT location_id, domain, id, key, golden_id, state FROM later
    ), places_taken AS (
        SELECT location_id, domain, id, key, golden_id, state FROM later
        EXCEPT SELECT location_id, domain, id, key, golden_id, state FROM earlier
    ), referrers AS (
        INSERT INTO certify_due (domain, link_id)
        SELECT reference.*
        FROM (TABLE places_left UNION ALL TABLE places_taken) AS moved, LATERAL (
            SELECT domain, link_id FROM hub_reference
            WHERE location_id = moved.location_id AND target = moved.domain AND key = moved.key OFFSET 0
        ) AS reference
    )
    INSERT INTO certify_dirty (domain, golden_id, regrouped, shrunk)
    SELECT domain, golden_id, true, true FROM places_left WHERE golden_id IS NOT NULL
    UNION ALL
    SELECT domain, golden_id, true, false FROM places_taken WHERE golden_id IS NOT NULL
    UNION ALL
    SELECT domain, unnest(array_remove(candidate_ids || golden_id, NULL)), false, false
    FROM (TABLE earlier UNION ALL TABLE later) AS changed;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER supersede AFTER UPDATE ON hub_goldenrecord
REFERENCING OLD TABLE AS earlier FOR EACH STATEMENT EXECUTE FUNCTION hub_supersede('golden');

CREATE OR REPLACE TRIGGER supersede AFTER UPDATE ON hub_link
REFERENCING OLD TABLE AS earlier FOR EACH STATEMENT EXECUTE FUNCTION hub_supersede('link');

CREATE OR REPLACE TRIGGER note_changes AFTER UPDATE ON hub_link
REFERENCING OLD TABLE AS earlier NEW TABLE AS later FOR EACH STATEMENT EXECUTE FUNCTION hub_note_link_changes();
