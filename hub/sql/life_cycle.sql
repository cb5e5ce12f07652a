-- The life cycle of a load, for Python and SQL clients alike. Locks are taken in the order load, route, gate.
-- Those that every call runs are in PL/pgSQL, which keeps its plans. A function in SQL is planned again each time.

-- The SQLSTATE carries the kind of refusal and DETAIL its code. hub.db.refusals turns them back into exceptions.
CREATE OR REPLACE FUNCTION assay_refuse(status integer, code text, message text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'AS' || status, MESSAGE = message, DETAIL = code;
END $$;

CREATE OR REPLACE FUNCTION assay_refuse_unknown(status integer, what text, name text, valid text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT assay_refuse(status, 'unknown_' || replace(what, ' ', '_'), format(
        'There is no %s ''%s''. %s', what, left(name, 100),
        coalesce('Choose from: ' || string_agg(choice, ', ' ORDER BY choice) || '.', 'This location has none.')))
    FROM unnest(valid) AS choice
$$;

CREATE OR REPLACE FUNCTION assay_require_open(location bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM assay_refuse(503, 'maintenance',
        'This location is in maintenance and takes no new data. Send it again once the maintenance is over.')
    FROM hub_location WHERE id = location AND maintenance;
END $$;

CREATE OR REPLACE FUNCTION assay_refuse_unknown_load(load bigint) RETURNS void
LANGUAGE sql AS $$
    SELECT assay_refuse(404, 'unknown_load', format('This location has no load %s.', coalesce(load::text, 'NULL')))
$$;

CREATE OR REPLACE FUNCTION assay_refuse_closed(closed hub_load) RETURNS void
LANGUAGE sql AS $$
    SELECT assay_refuse(409, 'load_closed', format('Load %s has been %s. Open a new load.', closed.id, closed.status))
$$;

-- The landing tables of a location, by entity.
CREATE OR REPLACE FUNCTION assay_landing_tables(location bigint) RETURNS TABLE (entity text, landing text)
LANGUAGE sql STABLE AS $$
    SELECT substr(class.relname, length('landing_') + 1), format('loc_%s.%I', location, class.relname)
    -- pg_class has no index by schema, and holds every location's tables.
    FROM pg_depend AS member JOIN pg_class AS class ON class.oid = member.objid
    WHERE member.refclassid = 'pg_namespace'::regclass AND member.refobjid = to_regnamespace('loc_' || location)
      AND member.classid = 'pg_class'::regclass AND class.relkind = 'r' AND starts_with(class.relname, 'landing_')
$$;

-- The entities of which a load has rows. A landing table's statistics are always stale, so the index is prescribed.
CREATE OR REPLACE FUNCTION assay_landed_entities(location bigint, load bigint) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    each record;
BEGIN
    FOR each IN SELECT * FROM assay_landing_tables(location) LOOP
        -- Most tables have never had a row, and their size shows that sooner than a query.
        CONTINUE WHEN pg_relation_size(each.landing) = 0;
        RETURN QUERY EXECUTE format('SELECT $1 FROM %s WHERE load_id = $2 LIMIT 1', each.landing)
            USING each.entity COLLATE "default", load;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION assay_clear_landing(location bigint, load bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    entity text;
BEGIN
    FOR entity IN SELECT assay_landed_entities(location, load) LOOP
        EXECUTE format('DELETE FROM loc_%s.%I WHERE load_id = $1', location, 'landing_' || entity) USING load;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION assay_require_job_takes(location bigint, job_name text, entity text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM assay_refuse(400, 'entity_not_in_job', format(
        'The job ''%s'' does not take the entity ''%s''. These jobs do: %s.',
        job_name, entity, coalesce(string_agg(job, ', ' ORDER BY job), 'none')))
    FROM hub_route WHERE location_id = location AND entity = ANY (entities)
    HAVING bool_or(job = job_name) IS NOT TRUE;
END $$;

CREATE OR REPLACE FUNCTION assay_open_load(
    location bigint, kind text, actor text, program text, description text, publisher text, details jsonb, repair boolean
) RETURNS hub_load
LANGUAGE plpgsql AS $$
DECLARE
    opened hub_load;
BEGIN
    PERFORM assay_require_open(location) WHERE NOT repair;
    INSERT INTO hub_load (location_id, kind, actor, program, description, publisher, details, repair)
    VALUES (location, kind, actor, coalesce(program, ''), coalesce(description, ''), coalesce(publisher, ''), details, repair)
    RETURNING * INTO opened;
    RETURN opened;
END $$;

-- Inserts into landing tables share this lock, so it waits until they have committed.
CREATE OR REPLACE FUNCTION assay_lock_load(location bigint, load bigint) RETURNS hub_load
LANGUAGE plpgsql AS $$
DECLARE
    locked hub_load;
BEGIN
    PERFORM assay_refuse(409, 'continuous_load', format(
        'Load %s is the continuous load ''%s'', which stays open. The hub submits its rows by itself.', load, name))
    FROM hub_stream WHERE location_id = location AND load_id = load;
    SELECT * INTO locked FROM hub_load WHERE location_id = location AND id = load FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM assay_refuse_unknown_load(load);
    END IF;
    RETURN locked;
END $$;

CREATE OR REPLACE FUNCTION assay_enqueue(
    load hub_load, job_name text, actor text, preview boolean, strict_mode boolean, undoes bigint, approves bigint
) RETURNS hub_batch
LANGUAGE plpgsql AS $$
DECLARE
    route hub_route;
    batch hub_batch;
BEGIN
    -- A new configuration and the maintenance switch lock the routes, and so wait for this transaction.
    SELECT * INTO route FROM hub_route WHERE location_id = load.location_id AND job = job_name FOR SHARE;
    IF NOT FOUND THEN
        PERFORM assay_refuse_unknown(400, 'job', job_name, array_agg(job)) FROM hub_route WHERE location_id = load.location_id;
    END IF;
    PERFORM assay_require_open(load.location_id) WHERE NOT load.repair;
    -- Nearly always the job takes every entity that there is a table for.
    IF load.kind = 'rows' AND EXISTS (SELECT FROM assay_landing_tables(load.location_id) WHERE entity <> ALL (route.entities)) THEN
        PERFORM assay_require_job_takes(load.location_id, job_name, entity)
        FROM assay_landed_entities(load.location_id, load.id) AS entity;
    END IF;
    -- Lock the queue's gate before the id is drawn. Otherwise a worker could see batch 2 while batch 1 is uncommitted.
    PERFORM FROM hub_queuegate WHERE queue_id = route.queue_id FOR UPDATE;
    INSERT INTO hub_batch (location_id, load_id, queue_id, job, actor, preview, "strict", undoes_id, approves_id, submitted_at)
    VALUES (load.location_id, load.id, route.queue_id, job_name, actor, preview, strict_mode, undoes, approves, clock_timestamp())
    RETURNING * INTO batch;
    RETURN batch;
END $$;

CREATE OR REPLACE FUNCTION assay_submit_load(
    location bigint, load bigint, job text, actor text,
    preview boolean DEFAULT false, strict_mode boolean DEFAULT false, undoes bigint DEFAULT NULL, as_repair boolean DEFAULT false
) RETURNS hub_batch
LANGUAGE plpgsql AS $$
DECLARE
    locked hub_load := assay_lock_load(location, load);
BEGIN
    IF locked.status = 'submitted' THEN
        RETURN (SELECT first FROM hub_batch AS first WHERE load_id = load ORDER BY id LIMIT 1);
    ELSIF locked.status = 'cancelled' THEN
        PERFORM assay_refuse_closed(locked);
    END IF;
    UPDATE hub_load SET status = 'submitted', repair = repair OR as_repair WHERE id = load RETURNING * INTO locked;
    RETURN assay_enqueue(locked, job, actor, preview, strict_mode, undoes, NULL);
END $$;

-- Locks a load whose batches, if it has any, all ended without applying it.
CREATE OR REPLACE FUNCTION assay_lock_unapplied_load(location bigint, load bigint) RETURNS hub_load
LANGUAGE plpgsql AS $$
DECLARE
    locked hub_load := assay_lock_load(location, load);
BEGIN
    PERFORM CASE WHEN status IN ('queued', 'running')
        THEN assay_refuse(409, 'load_closed', format('Load %s is %s as batch %s. Wait for that batch, or cancel it.', load, status, id))
        ELSE assay_refuse(409, 'already_applied', format('Load %s was applied as batch %s. Undo takes it back.', load, id))
    END
    FROM hub_batch WHERE load_id = load AND status IN ('queued', 'running', 'done', 'warning');
    RETURN locked;
END $$;

DROP FUNCTION IF EXISTS assay_cancel_load(bigint, bigint);
CREATE OR REPLACE FUNCTION assay_cancel_load(location bigint, load bigint, canceller text DEFAULT '') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- An older snapshot would miss the rows that the lock waits for, and leave them behind.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM assay_refuse(409, 'wrong_isolation', 'Cancel a load in a READ COMMITTED transaction.');
    END IF;
    PERFORM assay_lock_unapplied_load(location, load);
    UPDATE hub_load SET status = 'cancelled' WHERE id = load AND status <> 'cancelled';
    IF FOUND AND canceller <> '' THEN
        UPDATE hub_batch SET cancelled_by = canceller, cancelled_at = clock_timestamp()
        WHERE id = (SELECT max(id) FROM hub_batch WHERE load_id = load AND status <> 'cancelled');
    END IF;
    PERFORM assay_clear_landing(location, load);
END $$;

CREATE OR REPLACE FUNCTION assay_continuous_load(location bigint, stream text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM assay_refuse_unknown(404, 'continuous load', stream, array_agg(name))
    FROM hub_stream WHERE location_id = location HAVING bool_or(name = stream) IS NOT TRUE;
    RETURN (SELECT load_id FROM hub_stream WHERE location_id = location AND name = stream);
END $$;

CREATE OR REPLACE FUNCTION assay_load_of_stream(location bigint, stream text) RETURNS hub_load
LANGUAGE plpgsql AS $$
DECLARE
    load bigint := assay_continuous_load(location, stream);
BEGIN
    RETURN (SELECT whole FROM hub_load AS whole WHERE id = load);
END $$;

-- The entities that a batch's result speaks of.
CREATE OR REPLACE FUNCTION assay_touched(counts jsonb, field_changes jsonb, extras jsonb, causes jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT jsonb_object_keys(
            counts || field_changes || coalesce(extras -> 'golden', '{}') || coalesce(extras -> 'requests', '{}'))
        UNION
        SELECT cause ->> 'entity' FROM jsonb_array_elements(causes) AS cause WHERE cause ->> 'entity' IS NOT NULL
    )
$$;

-- Any login may listen to these notifications, so they carry nothing but the batch's id.
CREATE OR REPLACE FUNCTION assay_announce_batch() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify(CASE NEW.status WHEN 'queued' THEN 'assay_work' ELSE 'assay_batch_ended' END, NEW.id::text);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER announce AFTER INSERT OR UPDATE OF status ON hub_batch
FOR EACH ROW WHEN (NEW.status <> 'running') EXECUTE FUNCTION assay_announce_batch();

-- How loads and batches name the SQL login that is connected.
CREATE OR REPLACE FUNCTION assay_sql_actor(location bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', 'SQL login', (
        SELECT nullif(name, 'default') FROM hub_sqllogin WHERE location_id = location AND role = session_user
    ))
$$;
