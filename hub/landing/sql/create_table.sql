-- A landing table, before it gets a column for each field. load_row is the order of arrival.
CREATE TABLE {table} (
    load_id bigint NOT NULL,
    load_row bigint GENERATED ALWAYS AS IDENTITY,
    load_marks jsonb,
    publisher text,
    operation text,
    new_key text,
    attributes jsonb CONSTRAINT attributes_must_be_a_json_object CHECK (jsonb_typeof(attributes) = 'object')
        CONSTRAINT attributes_must_have_names CHECK (NOT attributes ? '')
)
-- It is emptied all the time, so vacuum should come soon.
WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX ON {table} (load_id, load_row);
