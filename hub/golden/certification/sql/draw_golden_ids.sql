-- Ids for new golden records, packed as eight bytes each.
SELECT string_agg(int8send(nextval('hub_goldenrecord_id_seq')), '') FROM generate_series(1, %(count)s)
