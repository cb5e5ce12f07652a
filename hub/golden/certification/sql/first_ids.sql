-- Ids that no row will have, to tell the rows made before this moment from those made after it.
SELECT nextval('hub_link_id_seq'), nextval('hub_goldenrecord_id_seq'), nextval('hub_request_id_seq')
