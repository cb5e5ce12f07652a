-- Guards the references to sites.
-- A foreign key checks row by row, which takes seconds for a million. These triggers check once a statement.
-- They take no locks: an entity and all that it refers to are written by one queue, a batch at a time.
-- Their plans are cached, perhaps from when the tables were small, so they must take the index.
CREATE OR REPLACE FUNCTION hub_require_site() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM (SELECT DISTINCT location_id, site_id FROM written) AS referring
        WHERE location_id IS DISTINCT FROM (SELECT location_id FROM hub_site WHERE id = site_id)
    ) THEN
        RAISE foreign_key_violation USING MESSAGE = TG_TABLE_NAME || ' refers to no site of its location';
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION hub_keep_referred_site() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    ids bigint[];
    lowest bigint;
    highest bigint;
BEGIN
    -- A quick way out for the undo of a large load: if nothing refers to an id in its range, two index lookups settle
    -- it.
    SELECT min(id), max(id) INTO lowest, highest FROM gone;
    PERFORM FROM hub_source WHERE site_id BETWEEN lowest AND highest
    UNION ALL SELECT FROM hub_event WHERE site_id BETWEEN lowest AND highest LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    ids := ARRAY(SELECT id FROM gone);
    IF EXISTS (SELECT FROM hub_source WHERE site_id = ANY (ids)) OR EXISTS (SELECT FROM hub_event WHERE site_id = ANY (ids)) THEN
        RAISE foreign_key_violation USING MESSAGE = 'a deleted site still has sources or events';
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER inserted_with_site AFTER INSERT ON hub_source
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION hub_require_site();
CREATE OR REPLACE TRIGGER updated_with_site AFTER UPDATE ON hub_source
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION hub_require_site();
CREATE OR REPLACE TRIGGER inserted_with_site AFTER INSERT ON hub_event
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION hub_require_site();
CREATE OR REPLACE TRIGGER updated_with_site AFTER UPDATE ON hub_event
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION hub_require_site();
CREATE OR REPLACE TRIGGER deleted_unreferred AFTER DELETE ON hub_site
    REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION hub_keep_referred_site();
