-- Whether the batch has already recorded a change to a record of this entity. The ORDER BY picks the index.
SELECT true FROM hub_change WHERE batch_id = %(batch)s AND entity = %(entity)s ORDER BY record_id LIMIT 1
