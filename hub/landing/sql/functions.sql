-- What an SQL login may call, unless it is read-only. These run with their owner's rights, on that location alone.
CREATE OR REPLACE FUNCTION {schema}.new_load(program text DEFAULT '', description text DEFAULT '') RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, {home}, pg_temp AS $$
    SELECT id FROM assay_open_load({location}, 'rows', assay_sql_actor({location}), program, description, '', '{{}}', false)
$$;

CREATE OR REPLACE FUNCTION {schema}.submit_load(
    load_id bigint, job text DEFAULT 'default', preview boolean DEFAULT false, "strict" boolean DEFAULT false
) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, {home}, pg_temp AS $$
    -- Until this transaction ends, nobody else can submit to its queue.
    SELECT set_config('idle_in_transaction_session_timeout', '60s', true);
    SELECT id FROM assay_submit_load({location}, load_id, job, assay_sql_actor({location}), preview, "strict")
$$;

CREATE OR REPLACE FUNCTION {schema}.cancel_load(load_id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, {home}, pg_temp AS $$
    SELECT assay_refuse(409, 'not_landed', format('Load %s did not come by SQL or REST. Cancel it in the admin.', id))
    FROM hub_load WHERE location_id = {location} AND id = load_id AND kind <> 'rows';
    SELECT assay_cancel_load({location}, load_id, assay_sql_actor({location}))
$$;

CREATE OR REPLACE FUNCTION {schema}.continuous_load(name text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, {home}, pg_temp AS $$
    SELECT assay_continuous_load({location}, name)
$$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA {schema} FROM PUBLIC;
