-- Lets rows into a landing table only while their load is open. Its arguments: location, entity, then for a
-- domain the word 'domain', or 'mastered' if its rows need no publisher, and the publishers that it accepts.
CREATE OR REPLACE FUNCTION assay_admit_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    location bigint := TG_ARGV[0];
    entity text := TG_ARGV[1];
    publishers text[] := TG_ARGV[3:];
    arrival record;
    load hub_load;
    sender text;
BEGIN
    FOR arrival IN SELECT DISTINCT load_id, publisher FROM arrived ORDER BY load_id LOOP
        -- Submitting waits for this lock. FOR KEY SHARE would let a REPEATABLE READ client into a closed load.
        SELECT * INTO load FROM hub_load WHERE location_id = location AND id = arrival.load_id FOR SHARE;
        IF NOT FOUND THEN
            PERFORM assay_refuse_unknown_load(arrival.load_id);
        ELSIF load.status <> 'open' THEN
            PERFORM assay_refuse_closed(load);
        END IF;
        PERFORM assay_require_job_takes(location, job, entity) FROM hub_stream WHERE load_id = load.id;
        CONTINUE WHEN TG_NARGS = 2;
        sender := coalesce(nullif(btrim(arrival.publisher), ''), nullif(load.publisher, ''));
        CONTINUE WHEN sender IS NULL AND TG_ARGV[2] = 'mastered';
        IF sender IS NULL AND cardinality(publishers) <> 1 THEN
            PERFORM assay_refuse(400, 'missing_publisher', format(
                'Rows of ''%s'' need a publisher. Name the system that sends them%s.',
                entity, ': ' || nullif(array_to_string(publishers, ', '), '')));
        ELSIF cardinality(publishers) > 0 AND sender <> ALL (publishers || text 'hub') THEN
            PERFORM assay_refuse_unknown(400, 'publisher', sender, publishers);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- A function that runs with its owner's rights must not find anything by the caller's search path.
DO $$
DECLARE
    function regprocedure;
BEGIN
    EXECUTE format('ALTER FUNCTION assay_admit_rows() SET search_path = pg_catalog, %I, pg_temp', current_schema());
    FOR function IN
        SELECT oid FROM pg_proc WHERE pronamespace = to_regnamespace(quote_ident(current_schema())) AND starts_with(proname, 'assay_')
    LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', function);
    END LOOP;
END $$;
