-- Refuses rows for a load that is not open. `kind` is NULL for a plain entity, 'domain', or 'mastered' if the rows
-- need no publisher. `publishers` are those that the domain accepts.
CREATE OR REPLACE FUNCTION assay_admit(
    location bigint, entity text, kind text, publishers text[], wanted_load bigint, named_sender text
) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    load hub_load;
    sender text;
BEGIN
    -- Submitting waits for this lock. FOR KEY SHARE would let a REPEATABLE READ client into a closed load.
    SELECT * INTO load FROM hub_load WHERE location_id = location AND id = wanted_load FOR SHARE;
    IF NOT FOUND THEN
        PERFORM assay_refuse_unknown_load(wanted_load);
    ELSIF load.status <> 'open' THEN
        PERFORM assay_refuse_closed(load);
    END IF;
    PERFORM assay_require_job_takes(location, job, entity) FROM hub_stream WHERE load_id = load.id;
    sender := coalesce(nullif(btrim(named_sender), ''), nullif(load.publisher, ''));
    IF kind IS NULL OR (sender IS NULL AND kind = 'mastered') THEN
        RETURN;
    ELSIF sender IS NULL AND cardinality(publishers) <> 1 THEN
        PERFORM assay_refuse(400, 'missing_publisher', format(
            'Rows of ''%s'' need a publisher. Name the system that sends them%s.',
            entity, ': ' || nullif(array_to_string(publishers, ', '), '')));
    ELSIF cardinality(publishers) > 0 AND sender <> ALL (publishers || text 'hub') THEN
        PERFORM assay_refuse_unknown(400, 'publisher', sender, publishers);
    END IF;
END $$;

-- The trigger of each landing table, with the first arguments of assay_admit. It is one statement, because each
-- session compiles a trigger's function again for every table.
CREATE OR REPLACE FUNCTION assay_admit_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    PERFORM assay_admit(TG_ARGV[0]::bigint, TG_ARGV[1], TG_ARGV[2], TG_ARGV[3:], load_id, publisher)
    FROM (SELECT DISTINCT load_id, publisher FROM arrived ORDER BY load_id) AS arrivals;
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
